package store

import (
	"encoding/binary"
	"errors"
	"io"

	"go.etcd.io/bbolt"
)

// The little of bbolt's page layout that is needed to follow its branches.
const (
	pageHeaderSize, branchSize = 16, 16
	branchPage, leafPage       = 1, 2
)

var errCycle = errors.New("the database is corrupt: its pages form a cycle")

// checkTrees refuses pages that lead back to themselves. bbolt would follow them until memory ran out,
// which, unlike its panics, can't be recovered from.
func checkTrees(tx *bbolt.Tx, file io.ReaderAt) error {
	page, seen := make([]byte, tx.DB().Info().PageSize), map[uint64]bool{}
	check := func(_ []byte, bucket *bbolt.Bucket) error {
		// A small bucket lies within its parent, and must be a leaf.
		if bucket == nil || bucket.Root() == 0 && bucket.Stats().InlineBucketInuse == 0 {
			return errCycle
		}
		if bucket.Root() == 0 {
			return nil
		}
		return checkTree(file, uint64(bucket.Root()), page, seen)
	}
	if err := check(nil, tx.Cursor().Bucket()); err != nil {
		return err
	}
	return tx.ForEach(check)
}

func checkTree(file io.ReaderAt, root uint64, page []byte, seen map[uint64]bool) error {
	for pending := []uint64{root}; len(pending) > 0; pending = pending[1:] {
		id := pending[0]
		if _, err := file.ReadAt(page, int64(id)*int64(len(page))); err != nil || seen[id] {
			return errCycle
		}
		seen[id] = true
		kind, count := binary.NativeEndian.Uint16(page[8:]), int(binary.NativeEndian.Uint16(page[10:]))
		if kind == leafPage {
			continue
		} else if kind != branchPage || count == 0 || pageHeaderSize+count*branchSize > len(page) {
			return errCycle
		}
		for i := range count {
			pending = append(pending, binary.NativeEndian.Uint64(page[pageHeaderSize+i*branchSize+8:]))
		}
	}
	return nil
}
