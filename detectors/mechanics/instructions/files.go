package instructions

import (
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"guardrails/internal/bounded"
	"guardrails/internal/fs/files"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/text/textutil"
)

const (
	maxFileSize    = 512 << 10
	maxCommandSize = 64 << 10
	// maxImportDepth is Claude Code's own.
	maxImportDepth    = 5
	maxFilesPerFolder = 64
)

// Disk is where instruction files are read from.
type Disk interface {
	files.Disk
	Real(path string) string
}

// Names are the instruction files that an agent reads in a folder, separated by spaces.
// Of names that are joined by | it reads the first that exists. A name may start with ~/, and end in a glob.
type Names string

// Cache keeps what the instruction files of some folders say, until one of them changes. The zero value is ready for use.
type Cache struct {
	once      sync.Once
	folders   *bounded.Cache[folderKey, *folder]
	documents *bounded.Cache[uint64, *document]
}

type folderKey struct {
	dir   string
	names Names
}

// folder is what the files in one folder say, with their imports.
type folder struct {
	instructions []Instruction
	// signatures has that of each file that was read, and of each folder in which another could appear.
	signatures map[string]uint64
	// isRacy says that something had changed so lately that a second change may leave the same signature.
	isRacy bool
}

func signatureOf(disk Disk, name string) (uint64, time.Time) {
	info, err := disk.Lstat(name)
	if err != nil {
		return 0, time.Time{}
	}
	// The time is added for a folder, whose signature leaves it out.
	changed := pathutil.ChangeTime(info)
	return pathutil.Signature(info) + 2*uint64(changed.UnixNano()), changed
}

func (f *folder) isCurrent(disk Disk) bool {
	for name, earlier := range f.signatures {
		if signature, _ := signatureOf(disk, name); signature != earlier {
			return false
		}
	}
	return !f.isRacy
}

func (c *Cache) in(disk Disk, dir, home string, names Names) []Instruction {
	c.once.Do(func() {
		c.folders, c.documents = bounded.NewCache[folderKey, *folder](2048), bounded.NewCache[uint64, *document](128)
	})
	key := folderKey{dir, names}
	if known, ok := c.folders.Get(key); ok && known.isCurrent(disk) {
		return known.instructions
	}
	l := loader{cache: c, disk: disk, home: home, dir: dir, folder: &folder{signatures: map[string]uint64{}}}
	l.watch(dir)
	for choice := range strings.FieldsSeq(string(names)) {
		for name := range strings.SplitSeq(choice, "|") {
			if l.loadAll(name) {
				break
			}
		}
	}
	c.folders.Add(key, l.folder)
	return l.instructions
}

type loader struct {
	*folder
	cache     *Cache
	disk      Disk
	home, dir string
	// loaded are real paths, as CLAUDE.md is often a link to AGENTS.md.
	loaded []string
}

// watch must come before a path is read. It reports whether the path exists.
func (l *loader) watch(name string) bool {
	signature, changed := signatureOf(l.disk, name)
	l.isRacy = l.isRacy || time.Since(changed).Abs() < pathutil.ClockSlack
	l.signatures[name] = signature
	return signature != 0
}

// loadAll reads the files of one name, and reports whether there were any.
func (l *loader) loadAll(name string) (found bool) {
	dir := l.dir
	if rest, isInHome := strings.CutPrefix(name, "~/"); isInHome {
		dir, name = l.home, rest
		l.watch(dir)
	}
	parts := strings.Split(name, "/")
	for _, part := range parts[:len(parts)-1] {
		if dir = path.Join(dir, part); !pathutil.Exists(l.disk, dir) {
			return false
		}
		l.watch(dir)
	}
	base := parts[len(parts)-1]
	if !pathutil.IsGlob(base) {
		return pathutil.Exists(l.disk, path.Join(dir, base)) && l.load(path.Join(dir, base), 0)
	}
	entries, _ := l.disk.ReadDir(dir)
	for _, entry := range entries {
		if matched, _ := path.Match(base, entry.Name()); matched {
			found = l.load(path.Join(dir, entry.Name()), 0) || found
		}
	}
	return found
}

func (l *loader) load(name string, depth int) bool {
	real := l.disk.Real(name)
	if slices.Contains(l.loaded, real) || len(l.loaded) == maxFilesPerFolder || !l.watch(real) {
		return false
	}
	l.loaded = append(l.loaded, real)
	content, err := l.disk.ReadFile(real, maxFileSize)
	if err != nil {
		return false
	}
	text := textutil.UnixLines(textutil.Decode(string(content)))
	d, ok := l.cache.documents.Get(textutil.Digest(text))
	if !ok {
		d = parseDocument(text)
		l.cache.documents.Add(textutil.Digest(text), d)
	}
	for _, in := range d.instructions {
		in.File, in.Folder = name, l.dir
		l.instructions = append(l.instructions, in)
	}
	for _, imported := range d.imports {
		// Only prose is read, so that an import can't bring a line of a credential file into a message.
		if depth < maxImportDepth && pathutil.IsProse(imported) {
			l.load(path.Clean(pathutil.Absolute(path.Dir(name), pathutil.WithHome(l.home, imported))), depth+1)
		}
	}
	return true
}

// CommandText returns the text of the slash command or the skill that a prompt starts with, from some of an agent's folders.
func CommandText(disk Disk, prompt string, folders ...string) string {
	words := strings.Fields(prompt[:min(len(prompt), 200)])
	if len(words) == 0 || !isSlashCommand(words[0]) {
		return ""
	}
	name := strings.ReplaceAll(words[0][1:], ":", "/")
	for _, dir := range folders {
		for _, file := range []string{"commands/" + name + ".md", "skills/" + name + "/SKILL.md", "prompts/" + path.Base(name) + ".md"} {
			if content, err := disk.ReadFile(path.Join(dir, file), maxCommandSize); err == nil {
				return textutil.Decode(string(content))
			}
		}
	}
	return ""
}
