package git

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Object is a commit, a tree, a tag or a blob. Name is the first path at which a tree or a blob was found.
type Object struct{ ID, Name string }

// Objects lists the objects that some revisions lead to, as narrowed by options of git rev-list.
// A revision that starts with ^ leaves out what it leads to, and one that is missing is passed over.
func (c Command) Objects(ctx context.Context, revisions []string, options ...string) ([]Object, error) {
	c.Input = strings.NewReader(strings.Join(revisions, "\n") + "\n")
	out, err := c.Output(ctx, slices.Concat([]string{"rev-list", "--objects", "--ignore-missing", "--stdin"}, options)...)
	var objects []Object
	for line := range strings.Lines(out) {
		id, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		objects = append(objects, Object{id, name})
	}
	return objects, err
}

// Pack writes some objects as a pack that needs no other. It looks for no new deltas, which would take long.
func (c Command) Pack(ctx context.Context, out io.Writer, objects []Object) error {
	var list strings.Builder
	for _, object := range objects {
		list.WriteString(object.ID + "\n")
	}
	c.Input = strings.NewReader(list.String())
	return c.Run(ctx, out, "pack-objects", "-q", "--stdout", "--window=0", "--compression=1", "--delta-base-offset")
}

// Unpack adds a pack's objects to the repository.
func (c Command) Unpack(ctx context.Context, pack io.Reader) error {
	c.Input = pack
	return c.Run(ctx, io.Discard, "unpack-objects", "-q")
}

// IndexPack writes NAME.idx beside the file NAME.pack. The command's folder is a bare repository with the pack's algorithm.
func (c Command) IndexPack(ctx context.Context, pack string) error {
	return c.Run(ctx, io.Discard, "--git-dir=.", "index-pack", pack)
}

// IDsInPack lists the objects of NAME.pack, from NAME.idx. The command's folder is as for IndexPack.
func (c Command) IDsInPack(ctx context.Context, name string) (ids []string, err error) {
	index, err := os.Open(name + ".idx")
	if err != nil {
		return nil, err
	}
	defer index.Close()
	c.Input = index
	out, err := c.Output(ctx, "--git-dir=.", "show-index")
	for line := range strings.Lines(out) {
		// A line has the offset, the id and a checksum.
		ids = append(ids, strings.Fields(line)[1])
	}
	return ids, err
}

// HasAll reports whether the repository has each of some objects.
func (c Command) HasAll(ctx context.Context, ids []string) bool {
	c.Input = strings.NewReader(strings.Join(ids, "\n") + "\n")
	out, err := c.Output(ctx, "cat-file", "--batch-check")
	return err == nil && !strings.Contains(out, " missing\n")
}

// VersionsAt returns the ids that a path has in the commits of a bare repository, which may have no refs and lack some objects.
func (c Command) VersionsAt(ctx context.Context, name string) map[string]bool {
	all, _ := c.Output(ctx, "--git-dir=.", "cat-file", "--batch-all-objects", "--batch-check=%(objecttype) %(objectname)")
	var asked strings.Builder
	for line := range strings.Lines(all) {
		if commit, ok := strings.CutPrefix(strings.TrimSpace(line), "commit "); ok {
			asked.WriteString(commit + ":" + name + "\n")
		}
	}
	c.Input = strings.NewReader(asked.String())
	out, _ := c.Output(ctx, "--git-dir=.", "cat-file", "--batch-check=%(objectname)")
	ids := map[string]bool{}
	for line := range strings.Lines(out) {
		if !strings.HasSuffix(line, " missing\n") {
			ids[strings.TrimSpace(line)] = true
		}
	}
	return ids
}

// InitBare makes a folder the least that git takes for a bare repository, with the algorithm of the id like.
func InitBare(dir, like string) error {
	config := "[core]\n\tbare = true\n"
	if len(like) == sha256Length {
		config += "\trepositoryformatversion = 1\n[extensions]\n\tobjectformat = sha256\n"
	}
	faults := errors.Join(os.MkdirAll(dir+"/objects/pack", 0o700), os.MkdirAll(dir+"/refs", 0o700))
	for name, content := range map[string]string{"config": config, "HEAD": "ref: refs/heads/main\n"} {
		path := filepath.Join(dir, name)
		if found, _ := os.ReadFile(path); string(found) != content {
			faults = errors.Join(faults, os.WriteFile(path, []byte(content), 0o600))
		}
	}
	return faults
}
