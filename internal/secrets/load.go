package secrets

import (
	"context"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"guardrails/internal/bounded"
	"guardrails/internal/fs/files"
	"guardrails/internal/text/textutil"
)

// searchInterval is how long a new file in a subfolder or the home can go unnoticed, if no call names it.
const searchInterval = 15 * time.Second

// Disk is the part of project.World that values are learned through.
type Disk interface {
	files.Disk
	// Real resolves symbolic links.
	Real(path string) string
}

// Place says where to learn from. Paths are absolute, and any may be empty.
type Place struct {
	Root, Home string
	// Main is the main worktree. A linked one seldom has the credential files, but its sessions meet their values all the same.
	Main string
	// Named are paths that a call touches. Credential files among them are learned at once, however deep they lie.
	Named []string
	// Repo is the one at Root. Without it, committed values count as secrets too.
	Repo Repo
}

// stamp tells whether a file has changed. It is zero for one that is missing.
type stamp struct{ size, modified int64 }

type sourceFile struct {
	name  string
	stamp stamp
	// text is kept for an example file, and variables for any other.
	text      string
	variables []Variable
}

// project is what has been learned for one root and home.
type project struct {
	sync.Mutex
	searched time.Time
	top      stamp
	sources  []*sourceFile
	named    []string
	set      *Set
	commits  commitCache
}

type projectKey struct{ root, main, home string }

var projects = bounded.NewCache[projectKey, *project](64)

// Load returns the secrets as they are now, and has Mask hide them from here on.
// While nothing changes it costs one stat for the project's top and one for each credential file.
func Load(ctx context.Context, disk Disk, place Place) *Set {
	if place.Main == place.Root {
		place.Main = ""
	}
	p := &project{}
	key := projectKey{place.Root, place.Main, place.Home}
	if known, ok := projects.Get(key); ok {
		p = known
	} else {
		projects.Add(key, p)
	}
	p.Lock()
	defer p.Unlock()
	p.refresh(disk, place)
	var set Set
	if p.set != nil {
		set = *p.set
		// This is done each time, as other projects' values may have pushed these out.
		remembered.add(set.values)
	}
	if place.Repo != nil && place.Root != "" {
		set.markCommitted = func(values map[string]bool) { p.commits.mark(ctx, place.Repo, values) }
	}
	return &set
}

func (p *project) refresh(disk Disk, place Place) {
	var names []string
	for _, known := range p.sources {
		names = append(names, known.name)
	}
	if top := stampOf(disk, place.Root); top != p.top || time.Since(p.searched) > searchInterval {
		p.top, p.searched = top, time.Now()
		names = slices.Concat(discover(disk, place.Root, place.Home), discover(disk, place.Main, place.Home), p.named)
	}
	names = append(names, p.noteNamed(place)...)
	var sources []*sourceFile
	for _, name := range names {
		isThis := func(s *sourceFile) bool { return s.name == name }
		if slices.ContainsFunc(sources, isThis) {
			continue
		}
		now := stampOf(disk, name)
		if i := slices.IndexFunc(p.sources, isThis); i >= 0 && p.sources[i].stamp == now {
			sources = append(sources, p.sources[i])
		} else if i >= 0 || now != (stamp{}) {
			// A file that has gone stays on the list, as it often comes back.
			sources = append(sources, readSource(disk, name, now))
		}
	}
	if !slices.Equal(sources, p.sources) {
		p.sources, p.set = sources, learn(sources, place.Root+place.Main)
	}
}

// noteNamed returns the credential files that a call names, and keeps the latest for later searches.
func (p *project) noteNamed(place Place) []string {
	var names []string
	for _, name := range place.Named {
		inHome := slices.Contains(homeFiles, strings.TrimPrefix(name, place.Home+"/"))
		if len(names) == maxFiles || !path.IsAbs(name) || !inHome && !isSource(name) {
			continue
		}
		names = append(names, name)
		if !slices.Contains(p.named, name) {
			p.named = append(p.named[max(len(p.named)-maxFiles, 0):], name)
		}
	}
	return names
}

func stampOf(disk Disk, name string) stamp {
	info, err := disk.Lstat(name)
	if err == nil && info.Mode()&fs.ModeSymlink != 0 {
		info, err = disk.Lstat(disk.Real(name))
	}
	// Password managers serve .env through a named pipe, and opening that prompts the person.
	if err != nil || !info.Mode().IsRegular() && !info.IsDir() {
		return stamp{}
	}
	return stamp{info.Size(), info.ModTime().UnixNano()}
}

func readSource(disk Disk, name string, now stamp) *sourceFile {
	file := &sourceFile{name: name, stamp: now}
	if now.size == 0 {
		return file
	}
	content, _ := disk.ReadFile(name, maxFileSize)
	if text := string(textutil.Decode(content)); isExample(name) {
		file.text = text
	} else {
		file.variables = parseFile(name, text)
	}
	return file
}

// learn returns nil if the files hold no secret.
func learn(sources []*sourceFile, roots string) *Set {
	var values []learned
	names := ordinaryNames(sources, roots)
	for _, file := range sources {
		for _, variable := range file.variables {
			for _, value := range secretParts(variable.Name, variable.Value) {
				inExample := slices.ContainsFunc(sources, func(example *sourceFile) bool { return strings.Contains(example.text, value) })
				// A random value in an example may have been copied from the real file.
				if (!inExample || isRandomValue(value) && isGenerated(value)) && !names[value] {
					values = appendLearned(values, learned{value, Source{variable.Name, file.name}, inExample})
				}
			}
		}
	}
	return newSet(values)
}

// ordinaryNames are those of the project's folders, users and databases. A local set-up often has one as its password too,
// and masking it would garble every path and query.
func ordinaryNames(sources []*sourceFile, roots string) map[string]bool {
	names := map[string]bool{}
	for folder := range strings.SplitSeq(roots, "/") {
		names[folder] = true
	}
	for _, file := range sources {
		for _, variable := range file.variables {
			if namesAccount(variable.Name) && isReadable(variable.Value) {
				names[variable.Value] = true
			}
		}
	}
	return names
}
