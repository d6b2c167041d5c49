package git

import (
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"guardrails/internal/fs/files"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/text/textutil"
)

// Indexes is a folder of private copies of indexes.
//
// We never let git write a repository's own index. So each git status would hash again every file that
// has been touched since, which takes seconds in a large one. A refreshed copy spares that.
type Indexes string

// copyFor names the copy of a work tree's index as that now is.
func (dir Indexes) copyFor(tree, index string) string {
	info, err := os.Lstat(index)
	if err != nil || dir == "" {
		return ""
	}
	return dir.prefixFor(tree) + strconv.FormatUint(pathutil.Signature(info), 36)
}

func (dir Indexes) prefixFor(tree string) string {
	return filepath.Join(string(dir), strconv.FormatUint(textutil.Digest(tree), 36)) + "-"
}

// Current returns the copy of an index, or "" if there is none or the index has changed since.
func (dir Indexes) Current(tree, index string) string {
	if name := dir.copyFor(tree, index); name != "" && pathutil.Exists(pathutil.OS{}, name) {
		return name
	}
	return ""
}

// Refresh replaces the copy of an index with one that knows the files' present times.
func (dir Indexes) Refresh(ctx context.Context, tree, index string) error {
	name := dir.copyFor(tree, index)
	source, info, err := files.Open(index)
	if err != nil {
		return err
	}
	defer source.Close()
	if err := os.MkdirAll(string(dir), 0o700); err != nil {
		return err
	}
	older, _ := os.ReadDir(string(dir))
	for _, entry := range older {
		if path := filepath.Join(string(dir), entry.Name()); strings.HasPrefix(path, dir.prefixFor(tree)) {
			_ = os.Remove(path)
		}
	}
	draft := name + ".draft"
	defer os.Remove(draft)
	err = files.Replace(draft, 0o600, false, func(out io.Writer) error {
		_, err := io.Copy(out, source)
		return err
	})
	// Git trusts only the entries that are older than the index file.
	if err = cmp.Or(err, os.Chtimes(draft, time.Time{}, info.ModTime())); err != nil {
		return err
	}
	refresh := []string{"update-index", "-q", "--ignore-submodules", "--unmerged", "--refresh"}
	if err := (Command{Dir: tree, Index: draft}).Run(ctx, io.Discard, refresh...); err != nil {
		return err
	}
	return os.Rename(draft, name)
}
