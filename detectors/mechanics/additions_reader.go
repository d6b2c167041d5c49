package mechanics

import (
	"guardrails/internal/impact/disk"
	"guardrails/internal/text/textutil"
)

// additionReader reads the files of one commit, push or post. Of a large binary file it reads only the start.
type additionReader struct {
	*evaluation
	// blobs has the contents of those that were read, by their ids.
	blobs  map[string]string
	budget int
}

func (t *evaluation) newAdditionReader(root string, files []addition) *additionReader {
	const small = 1 << 20
	r := &additionReader{evaluation: t, budget: maxAddedBytes}
	var ids, fitting []string
	for _, file := range files {
		if file.blob != "" {
			ids = append(ids, file.blob)
		}
	}
	sizes, _ := t.git(root).BlobSizes(t.ctx, ids)
	starts := map[string]string{}
	for _, file := range files {
		size := sizes[file.blob]
		if _, seen := starts[file.blob]; seen {
			continue
		}
		// Git can't give just the start of a blob, but the work tree mostly has the same file.
		if size > small && disk.IsBinary(t.startOf(file.name)) {
			starts[file.blob] = t.startOf(file.name)
		} else if size <= r.budget {
			r.budget -= size
			starts[file.blob] = ""
			if size > 0 {
				fitting = append(fitting, file.blob)
			}
		}
	}
	r.blobs = starts
	contents, _ := t.git(root).BlobContents(t.ctx, fitting)
	for _, id := range fitting {
		if content, ok := contents[id]; ok {
			r.blobs[id] = textutil.Decode(content)
		} else {
			delete(r.blobs, id)
		}
	}
	return r
}

// read returns a file's text, and whether all of it that could hold a secret was read.
func (r *additionReader) read(file addition) (text string, whole bool) {
	text, whole = r.blobs[file.blob]
	if info, err := r.World.Lstat(file.diskPath); err == nil && info.Mode().IsRegular() {
		text = r.startOf(file.diskPath)
		if info.Size() > disk.BinaryProbe && !disk.IsBinary(text) {
			if whole = info.Size() <= int64(r.budget); whole {
				r.budget -= int(info.Size())
				text = r.regularFile(file.diskPath, maxAddedBytes)
			}
		}
	}
	return text + file.written, whole
}

func (t *evaluation) startOf(name string) string { return t.regularFile(name, disk.BinaryProbe) }

// regularFile is "" for a symlink, of which git stores only the target's name.
func (t *evaluation) regularFile(name string, limit int) string {
	if info, err := t.World.Lstat(name); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	content, _ := t.World.ReadFile(name, limit)
	return string(textutil.Decode(content))
}
