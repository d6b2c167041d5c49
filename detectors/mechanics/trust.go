package mechanics

import (
	"path"
	"slices"
	"strings"
	"time"

	"guardrails/internal/bounded"
	"guardrails/internal/effects"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git"
	"guardrails/internal/resolve"
	"guardrails/internal/text/textutil"
)

// installed are the folders, besides the system's, whose scripts came with some tool.
var installed = textutil.Set(`node_modules .venv venv .tox vendor site-packages`)

// Script returns a file of code, unless it came with an installed tool and the session has not touched it.
func (d disk) Script(name string) resolve.Script {
	file := d.scriptFile(name)
	name, text := file.real, file.text
	mark := d.mark(name)
	if mark.GetDownloaded() {
		return resolve.Script{Downloaded: true}
	} else if text == "" || mark == nil && d.isInstalled(name) {
		return resolve.Script{}
	}
	committed, tracked := d.committedVersion(file)
	script := resolve.Script{Text: plainLines(text), TooLarge: len(text) > resolve.MaxSize}
	if script.TooLarge {
		script.Text = ""
	}
	// What the session has committed itself is not the project's own.
	switch {
	case tracked && mark == nil && (committed == text || d.predatesSession(name)):
		script.Trusted = true
	case tracked && (mark == nil || slices.Contains(mark.GetBases(), textutil.Digest(git.BlobID("", []byte(committed))))):
		script.Committed = plainLines(committed)
	}
	return script
}

// scriptFile has no text if it is missing or binary.
type scriptFile struct {
	real, text        string
	signature, digest uint64
}

const (
	// maxKeptLength bounds a text that is cached.
	maxKeptLength = 128 << 10
	// settleTime is how old a file must be to be cached: two quick writes can leave the same time stamps.
	settleTime = 2 * time.Second
)

var scriptFiles = bounded.NewCache[string, scriptFile](128)

// scriptFile reads a file again only if it has changed.
func (d disk) scriptFile(name string) scriptFile {
	const sample = 512
	info, err := d.World.Lstat(name)
	isSettled := err == nil && info.Mode().IsRegular() && time.Since(info.ModTime()) > settleTime
	if file, found := scriptFiles.Get(name); found && isSettled && file.signature == pathutil.Signature(info) {
		return file
	}
	file := scriptFile{real: d.Real(name)}
	if d.mark(file.real) == nil && d.isInstalled(file.real) {
		return file
	}
	content, err := d.World.ReadFile(file.real, sample)
	if err != nil || slices.Contains(content, 0) {
		return file
	} else if len(content) > sample {
		content, _ = d.World.ReadFile(file.real, resolve.MaxSize)
	}
	file.text = string(content)
	file.digest = textutil.Digest(file.text)
	if isSettled && file.text != "" && len(file.text) <= maxKeptLength {
		file.signature = pathutil.Signature(info)
		scriptFiles.Add(name, file)
	}
	return file
}

// isInstalled reports whether a file came with the system or with some tool.
func (d disk) isInstalled(name string) bool {
	root := d.Root
	if !pathutil.Inside(name, root) {
		root = d.root()
	}
	parts := strings.Split(strings.TrimPrefix(name, root), "/")
	if slices.ContainsFunc(parts, func(part string) bool { return installed[part] }) {
		return true
	} else if pathutil.Inside(name, root) || pathutil.Inside(name, d.home()+"/.cache") {
		return false
	}
	return pathutil.InsideAny(name, systemTrees) || pathutil.InsideAny(name, []string{"/opt", "/nix", "/snap"}) || strings.HasPrefix(name, d.home()+"/.")
}

func (d disk) predatesSession(name string) bool {
	info, err := d.World.Lstat(name)
	return err == nil && d.History != nil && info.ModTime().Before(d.History.Started())
}

// versionKey names a file's content. A content that was committed stays so; any other answer lasts until git's index changes.
type versionKey struct {
	name           string
	content, index uint64
}

type headVersion struct {
	text    string
	tracked bool
}

// headVersions spares a run of git for each script.
var headVersions = bounded.NewCache[versionKey, headVersion](256)

// committedVersion returns what HEAD has for a file that now holds some text.
func (d disk) committedVersion(file scriptFile) (committed string, tracked bool) {
	name, text := file.real, file.text
	asCommitted := versionKey{name: name, content: file.digest}
	if _, found := headVersions.Get(asCommitted); found {
		return text, true
	}
	tree := pathutil.WorkTree(d.World, path.Dir(name))
	if tree == "" {
		return "", false
	}
	changed := versionKey{name, asCommitted.content, d.indexStamp(tree)}
	if version, found := headVersions.Get(changed); found {
		return version.text, version.tracked
	}
	committed, err := d.World.Git(d.ctx, tree, "cat-file", "blob", "HEAD:"+name[len(tree)+1:])
	committed = committed[:min(len(committed), resolve.MaxSize+1)]
	if err == nil && plainLines(committed) == plainLines(text) {
		headVersions.Add(asCommitted, headVersion{})
		return text, true
	} else if d.ctx.Err() == nil && len(committed) <= maxKeptLength {
		headVersions.Add(changed, headVersion{committed, err == nil})
	}
	return committed, err == nil
}

// indexStamp is never zero.
func (d disk) indexStamp(tree string) uint64 {
	gitDir := tree + "/.git"
	if linked, ok := strings.CutPrefix(d.Text(gitDir), "gitdir: "); ok {
		gitDir = pathutil.Absolute(tree, strings.TrimSpace(linked))
	}
	if info, err := d.World.Lstat(gitDir + "/index"); err == nil {
		return pathutil.Stamp(info) | 1
	}
	return 1
}

// passesOver reports whether a rule has nothing to say of an effect, because the project itself committed it.
func (r *Rule) passesOver(e *effects.Effect) bool { return e.Origin.Trusted && !r.holdsInProject }
