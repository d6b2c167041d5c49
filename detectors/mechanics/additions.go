package mechanics

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/git"
	"guardrails/internal/impact/disk"
	"guardrails/internal/secrets"
	"guardrails/internal/text/textutil"
)

// maxAddedBytes bounds the text that is read of one commit, push or post. Past it, the call asks.
const maxAddedBytes = 64 << 20

// addition is a version of a file that is about to be committed, pushed or posted.
type addition struct {
	// name is absolute.
	name string
	// Its content is that of the file at diskPath or of the blob, and then the text that the command writes.
	diskPath, blob, written string
	// oldBlob is the version that it replaces, if any.
	oldBlob string
	// removed are the blobs that leave their paths in the same commit, by which a rename is known.
	removed map[string]bool
	// commit is set if it is in one already.
	commit string
	// isUnchecked says that git has not been asked whether it ignores the file, which may not exist yet.
	isUnchecked bool
	isForced    bool
	isPosted    bool
}

// secretsAdded describes the first secret in each file that adds one, and each file that could not be read.
func (t *evaluation) secretsAdded(root string, all []addition) []string {
	var named, others []addition
	for _, file := range all {
		switch {
		case file.removed[file.blob], !file.isPosted && isVendored(strings.TrimPrefix(file.name, root)):
		case secrets.IsCredentialFile(file.name, t.home()):
			named = append(named, file)
		default:
			others = append(others, file)
		}
	}
	all = slices.Concat(named, others)
	reader := t.newAdditionReader(root, all)
	var found []string
	for _, file := range all {
		if t.ctx.Err() != nil {
			break
		}
		content, whole := reader.read(file)
		what, stakes := t.secretAdded(root, file, content)
		if what == "" && !whole {
			what = "more text than can be checked for secrets (" + textutil.Line(t.short(file.name), 100) + ")"
			stakes = []string{file.name, file.blob}
		}
		if what != "" && !t.staysOut(root, file, content) {
			found = append(found, what)
			t.bind(stakes...)
		}
	}
	return found
}

// secretAdded also returns what a yes covers: each new secret, or the name of a credential file in which none is seen.
func (t *evaluation) secretAdded(root string, file addition, content string) (what string, stakes []string) {
	name := strings.TrimPrefix(file.name, root+"/")
	where, kindOfFile := textutil.Line(t.short(file.name), 100), name
	if file.commit != "" {
		where = fmt.Sprintf("commit %.7s, %s", file.commit, where)
	}
	if file.isPosted {
		kindOfFile = path.Base(name)
	}
	isCredential := secrets.IsCredentialFile(file.name, t.home()) && kindOf(kindOfFile) == ordinaryFile && !isEncrypted(name, content)
	leaks := t.leaksIn(kindOfFile, content)
	if isCredential {
		leaks = append(leaks, secretSettings(content)...)
	}
	if fresh := t.notYetCommitted(root, file, leaks); len(fresh) > 0 {
		line := 1 + strings.Count(content[:fresh[0].start], "\n")
		return fmt.Sprintf("%s (%s:%d)", fresh[0].what, where, line), valuesOf(fresh)
	}
	if held := t.Files.CopyOf(file.name); held.File != "" && (held.Packed || disk.IsBinary(content)) {
		return "an archive of " + t.short(held.File) + " (" + where + ")", []string{file.name, held.File}
	}
	if isCredential && file.oldBlob == "" && content != "" && (file.isForced || isPrivate(name, content)) && !t.isMergedIn(root, file) {
		return "a credential file (" + where + ")", []string{file.name}
	}
	return "", nil
}

// notYetCommitted drops the secrets that the file held before, or that the commit before holds anywhere.
func (t *evaluation) notYetCommitted(root string, file addition, leaks []leak) []leak {
	if len(leaks) == 0 || file.isPosted {
		return leaks
	}
	dropHeld := func(text string) {
		leaks = slices.DeleteFunc(leaks, func(l leak) bool { return strings.Contains(text, l.searchKey) })
	}
	if file.oldBlob != "" {
		old, _ := t.git(root).Blob(t.ctx, file.oldBlob)
		dropHeld(textutil.Decode(old))
	}
	bases := []string{"HEAD", "MERGE_HEAD", "REBASE_HEAD", "CHERRY_PICK_HEAD"}
	if file.commit != "" {
		bases = []string{file.commit + "^", file.commit + "^2"}
	}
	for _, base := range bases {
		dropHeld(t.git(root).Search(t.ctx, base, valuesOf(leaks)))
	}
	return leaks
}

func (t *evaluation) isMergedIn(root string, file addition) bool {
	return file.blob != "" && file.commit == "" &&
		t.git(root).Resolve(t.ctx, "MERGE_HEAD:"+strings.TrimPrefix(file.name, root+"/")) == file.blob
}

// staysOut reports whether a file with a secret is no cause to ask. It is slow, so it comes last.
func (t *evaluation) staysOut(root string, file addition, content string) bool {
	if t.exempt(&effects.Effect{Target: effects.Target{Path: file.name}}) {
		return true
	} else if file.isPosted || file.commit != "" {
		return false
	}
	if ids := slices.Collect(maps.Keys(file.removed)); len(ids) > 0 && file.removed[git.BlobID(ids[0], []byte(content))] {
		return true
	}
	if file.isUnchecked && len(t.git(root).Ignored(t.ctx, []string{file.name})) > 0 {
		return true
	}
	// These filters encrypt a file on its way into the index.
	attribute := git.Records(t.git(root).Ask(t.ctx, "check-attr", "-z", "filter", "--", file.name))
	return file.blob == "" && len(attribute) == 3 && textutil.Mentions(attribute[2], "crypt", "sops", "agenix", "git-age", "strongbox")
}

// additionReader reads the files of one commit, push or post. Of a large binary file it reads only the start.
type additionReader struct {
	*evaluation
	// blobs has the contents of those that were read, by their ids.
	blobs  map[string]string
	budget int
}

func (t *evaluation) newAdditionReader(root string, files []addition) *additionReader {
	const small = 1 << 20
	r := &additionReader{evaluation: t, blobs: map[string]string{}, budget: maxAddedBytes}
	var ids, fitting []string
	for _, file := range files {
		if file.blob != "" {
			ids = append(ids, file.blob)
		}
	}
	sizes, _ := t.git(root).BlobSizes(t.ctx, ids)
	for _, file := range files {
		size := sizes[file.blob]
		if _, seen := r.blobs[file.blob]; seen {
			continue
		}
		// Git can't give just the start of a blob, but the work tree mostly has the same file.
		if size > small && disk.IsBinary(t.startOf(file.name)) {
			r.blobs[file.blob] = t.startOf(file.name)
		} else if size <= r.budget {
			r.budget -= size
			r.blobs[file.blob] = ""
			if size > 0 {
				fitting = append(fitting, file.blob)
			}
		}
	}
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
