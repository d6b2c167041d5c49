package disk

import (
	"path"
	"strings"
	"time"

	"guardrails/internal/bounded"
	"guardrails/internal/fs/folders"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git"
	"guardrails/internal/git/project"
	"guardrails/internal/impact/ownership"
	"guardrails/internal/resolve"
	"guardrails/internal/resolve/programs"
	"guardrails/internal/resolve/scripts"
	"guardrails/internal/text/textutil"
	pb "guardrails/proto/guardrails/v1"
)

// Script returns a file of code, unless it came with an installed tool and the session has not touched it.
func (d *Disk) Script(name string) resolve.Script {
	name = d.Real(name)
	mark := d.ledger.Marks[name]
	if mark.GetDownloaded() {
		return resolve.Script{Downloaded: true}
	} else if mark == nil && d.isInstalled(name) {
		return resolve.Script{}
	}
	text := d.scriptText(name)
	if text == "" {
		return resolve.Script{}
	}
	committed, tracked := d.committedVersion(name, text)
	script := resolve.Script{Text: plainLines(text), TooLarge: len(text) > resolve.MaxSize, CRLF: strings.Contains(text, "\r\n")}
	if script.TooLarge {
		script.Text = ""
	}
	// What the session has committed itself is not the project's own.
	switch {
	case tracked && mark == nil && (committed == text || d.predatesSession(name)):
		script.Trusted = true
		// The project's own programs in other languages are not read at any size.
		script.TooLarge = script.TooLarge && !programs.IsCodeFile(name) && scripts.InterpreterOf(text) == "sh"
	case tracked && (mark == nil || ownership.IsOriginal(mark, git.BlobID("", []byte(committed)))):
		script.Committed = plainLines(committed)
	case tracked && !mark.GetCreated():
		script.Committed = plainLines(d.committedOriginal(name, mark))
	}
	return script
}

// committedOriginal returns the committed text that a file had before the session changed it and committed that, or "".
func (d *Disk) committedOriginal(name string, mark *pb.FileMark) string {
	repo := git.In(d.world, pathutil.WorkTree(d.world, path.Dir(name)))
	since := "--since=" + d.ledger.Started.Add(-time.Second).Format(time.RFC3339)
	log := repo.Ask(d.ctx, "log", since, "--max-count=50", "--format=", "--raw", "--no-abbrev", "--no-renames", "-z", "--", ":(literal)"+name)
	for _, difference := range git.Differences(log) {
		if ownership.IsOriginal(mark, difference.OldID) {
			text, _ := repo.Blob(d.ctx, difference.OldID)
			return text
		}
	}
	return ""
}

// scriptText is "" for a file that is missing or binary.
func (d *Disk) scriptText(name string) string {
	const sample = 512
	content, err := d.world.ReadFile(name, sample)
	// A shell takes a file for binary only by its first line.
	if firstLine, _, _ := strings.Cut(textutil.Decode(string(content)), "\n"); err != nil || IsBinary(firstLine) {
		return ""
	} else if len(content) > sample {
		content, _ = d.world.ReadFile(name, resolve.MaxSize)
	}
	return string(content)
}

// isInstalled reports whether a file came with the system or with some tool.
func (d *Disk) isInstalled(name string) bool {
	root := d.given.Root
	if !pathutil.Inside(name, root) {
		root = d.real.Root
	}
	if folders.InPath(strings.TrimPrefix(name, root), folders.Installed) {
		return true
	} else if pathutil.Inside(name, root) || pathutil.Inside(name, d.real.Home+"/.cache") {
		return false
	}
	return pathutil.InsideAny(name, folders.System) ||
		pathutil.InsideAny(name, []string{"/opt", "/nix", "/snap"}) || strings.HasPrefix(name, d.real.Home+"/.")
}

func (d *Disk) predatesSession(name string) bool {
	info, err := d.world.Lstat(name)
	return err == nil && info.ModTime().Before(d.ledger.Started)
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
func (d *Disk) committedVersion(name, text string) (committed string, tracked bool) {
	const maxKeptLength = 128 << 10
	asCommitted := versionKey{name: name, content: textutil.Digest(text)}
	if _, found := headVersions.Get(asCommitted); found {
		return text, true
	}
	tree := pathutil.WorkTree(d.world, path.Dir(name))
	if tree == "" {
		return "", false
	}
	changed := versionKey{name, asCommitted.content, d.indexStamp(tree)}
	if version, found := headVersions.Get(changed); found {
		return version.text, version.tracked
	}
	committed, err := git.In(d.world, tree).Blob(d.ctx, "HEAD:"+name[len(tree)+1:])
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
func (d *Disk) indexStamp(tree string) uint64 {
	if info, err := d.world.Lstat(project.Find(tree).GitDir() + "/index"); err == nil {
		return pathutil.Stamp(info) | 1
	}
	return 1
}
