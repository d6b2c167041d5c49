package checkpoint

import (
	"context"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"sync"
	"syscall"

	"guardrails/internal/fs/files"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git"
)

// Glance returns what is at a path without reading a file. The info is nil if nothing is there.
// A socket, a pipe or a device counts as nothing.
func Glance(path string) (Version, fs.FileInfo, error) {
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		return Version{}, nil, nil
	case err != nil:
		return Version{}, nil, err
	case info.IsDir():
		return Version{Kind: Folder, Mode: info.Mode() & ModeBits, Metadata: metadataOf(path, info)}, info, nil
	case info.Mode().IsRegular():
		version := Version{Kind: File, Mode: info.Mode() & ModeBits, Size: info.Size(), Stamp: pathutil.Stamp(info)}
		version.Metadata = metadataOf(path, info)
		if isPlaceholder(info) {
			version.Gap = Placeholder
		}
		return version, info, nil
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := os.Readlink(path)
		return Version{Kind: Link, Target: Name(target), Metadata: metadataOf(path, info)}, info, err
	}
	return Version{}, nil, nil
}

// Holds reports whether a path now has a version.
func Holds(path string, version Version) bool {
	now, _, err := Glance(path)
	if err != nil || now.Kind != File || version.ID == "" {
		return err == nil && now.Same(version)
	}
	return now.Mode == version.Mode && HasContent(path, version.ID)
}

// HasContent reports whether a file's content has some id.
func HasContent(path, id string) bool {
	found, err := IDOf(context.Background(), path, id)
	return err == nil && found == id
}

// IDOf reads a file for its id, of the same algorithm as the id like.
func IDOf(ctx context.Context, path, like string) (string, error) {
	return readFile(ctx, path, like, io.Discard)
}

// isPlaceholder is a variable so that it can be tested where there are no placeholders.
var isPlaceholder = pathutil.IsPlaceholder

var buffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

// readFile copies a file to out, and returns its id. Its error is a Gap if the file is at fault.
// One that is written meanwhile is Changing, as what was read may never have existed.
func readFile(ctx context.Context, path, like string, out io.Writer) (string, error) {
	file, before, err := files.Open(path)
	if err != nil {
		return "", Unreadable
	}
	defer file.Close()
	if isPlaceholder(before) {
		return "", Placeholder
	}
	buffer, _ := buffers.Get().(*[64 << 10]byte)
	defer buffers.Put(buffer)
	digest := git.NewBlobHash(like, before.Size())
	for left := before.Size(); left > 0; {
		if err := ctx.Err(); err != nil {
			return "", err
		}
		n, err := file.Read(buffer[:min(left, int64(len(buffer)))])
		if errors.Is(err, io.EOF) {
			return "", Changing
		} else if err != nil {
			return "", Unreadable
		}
		left -= int64(n)
		digest.Write(buffer[:n])
		if _, err := out.Write(buffer[:n]); err != nil {
			return "", err
		}
	}
	if after, err := file.Stat(); err != nil || pathutil.Signature(after) != pathutil.Signature(before) {
		return "", Changing
	}
	return hex.EncodeToString(digest.Sum(nil)), nil
}
