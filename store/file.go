package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"syscall"
	"time"

	"go.etcd.io/bbolt"
	bbolterrors "go.etcd.io/bbolt/errors"
	"google.golang.org/protobuf/proto"
)

// format rises only when an older release would misread the file. A field that is added or reserved is no such change:
// protobuf keeps the fields that a release does not know, and migrate.Session converts each record that has old ones.
const format = 1

const (
	metaBucket, formatKey = "meta", "format"
	// lockWait bounds the wait for a daemon that is still closing the file.
	lockWait = 2 * time.Second
	// maxAside bounds the damaged files that are kept.
	maxAside = 5
)

var (
	errNewer   = errors.New("a newer version wrote it")
	errDamaged = errors.New("it is damaged")
)

// catchFault turns a panic, or a fault in reading a truncated file's mapping, into errDamaged. Defer what it returns.
func catchFault(err *error) func() {
	was := debug.SetPanicOnFault(true)
	return func() {
		debug.SetPanicOnFault(was)
		if cause := recover(); cause != nil {
			*err = fmt.Errorf("%w (%v)", errDamaged, cause)
		}
	}
}

func seal(record []byte) []byte {
	return binary.BigEndian.AppendUint32(record, crc32.ChecksumIEEE(record))
}

func unseal(sealed []byte, record proto.Message) error {
	end := len(sealed) - crc32.Size
	if end < 0 || crc32.ChecksumIEEE(sealed[:end]) != binary.BigEndian.Uint32(sealed[end:]) {
		return errors.New("a record fails its checksum")
	}
	return proto.Unmarshal(sealed[:end], record)
}

// load opens the file read-only, so that one which is newer or damaged stays as it was.
func load(path string) (contents Contents, err error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return contents, nil
	} else if err != nil {
		return contents, err
	} else if info.Size() == 0 || !info.Mode().IsRegular() {
		// Ours are created whole, under another name.
		return contents, fmt.Errorf("%w (it is empty)", errDamaged)
	}
	file, err := os.Open(path)
	if err != nil {
		return contents, err
	}
	defer file.Close()
	defer catchFault(&err)()
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{ReadOnly: true, Timeout: lockWait})
	if err == nil {
		err = db.View(func(tx *bbolt.Tx) error { return contents.read(tx, file, info.Size()) })
		if err == nil {
			// A copy sheds the space that bbolt never gives back, and damage that only a write would meet,
			// such as a wrong list of free pages. If there is no room for one, the file serves as it is.
			_ = create(path, func(fresh *bbolt.DB) error { return bbolt.Compact(fresh, db, 0) })
		}
		_ = db.Close()
	}
	_, ofSystem := errors.AsType[syscall.Errno](err)
	if err == nil || ofSystem || errors.Is(err, errNewer) || errors.Is(err, bbolterrors.ErrTimeout) {
		return contents, err
	}
	return Contents{}, fmt.Errorf("%w (%w)", errDamaged, err)
}

func (c *Contents) read(tx *bbolt.Tx, file io.ReaderAt, fileSize int64) error {
	if tx.Size() > fileSize {
		return errors.New("it is cut short")
	} else if err := checkTrees(tx, file); err != nil {
		return err
	}
	meta := tx.Bucket([]byte(metaBucket))
	if meta == nil {
		return errors.New("it has no format version")
	}
	version, err := strconv.Atoi(string(meta.Get([]byte(formatKey))))
	if err != nil {
		return errors.New("it has no format version")
	} else if version > format {
		return errNewer
	}
	return errors.Join(readAll(tx, Sessions, &c.Sessions), readAll(tx, Breakers, &c.Breakers))
}

func readAll[T any, Record interface {
	*T
	proto.Message
}](tx *bbolt.Tx, kind Kind, records *[]Record,
) error {
	bucket := tx.Bucket([]byte(kind))
	if bucket == nil {
		return fmt.Errorf("it has no %s", kind)
	}
	return bucket.ForEach(func(_, sealed []byte) error {
		record := Record(new(T))
		*records = append(*records, record)
		return unseal(sealed, record)
	})
}

// create builds a database under another name, so that a kill never leaves half of one.
func create(path string, fill func(*bbolt.DB) error) error {
	temp := path + ".new"
	_ = os.Remove(temp)
	defer os.Remove(temp)
	db, err := bbolt.Open(temp, 0o600, &bbolt.Options{Timeout: lockWait})
	if err != nil {
		return err
	}
	if err := errors.Join(fill(db), db.Close()); err != nil {
		return err
	}
	return os.Rename(temp, path)
}

func initialise(tx *bbolt.Tx) error {
	for _, name := range []Kind{Sessions, Breakers, metaBucket} {
		if _, err := tx.CreateBucket([]byte(name)); err != nil {
			return err
		}
	}
	return tx.Bucket([]byte(metaBucket)).Put([]byte(formatKey), []byte(strconv.Itoa(format)))
}

func openForWriting(path string) (*bbolt.DB, error) {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		if err := create(path, func(db *bbolt.DB) error { return db.Update(initialise) }); err != nil {
			return nil, err
		}
	}
	return bbolt.Open(path, 0o600, &bbolt.Options{Timeout: lockWait})
}

func setAside(path string) (string, error) {
	prefix := filepath.Base(path) + ".damaged-"
	older, _ := fs.Glob(os.DirFS(filepath.Dir(path)), prefix+"*")
	slices.Sort(older)
	for _, name := range older[:max(len(older)+1-maxAside, 0)] {
		_ = os.Remove(filepath.Join(filepath.Dir(path), name))
	}
	aside := filepath.Join(filepath.Dir(path), prefix+time.Now().UTC().Format("20060102T150405.000"))
	return aside, os.Rename(path, aside)
}
