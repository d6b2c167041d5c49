package mechanics

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"guardrails/detectors"
	"guardrails/internal/effects"
	"guardrails/internal/fs/folders"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/secrets"
)

// sweeps reports whether an effect takes all that is at a known path.
func sweeps(e *effects.Effect) bool {
	return e.Unknown == "" && (e.Recursive || effects.Is[effects.Move](e)) && !e.Filter.Selective()
}

var deleteSystemRule = &Rule{
	ID: "delete-system", Verdict: detectors.Deny,
	Doc:   "A recursive delete of `/` or of a system folder.",
	Safer: "Name the one folder that you mean.",
	Hits: []string{
		"rm -rf /", "sudo rm -fr /usr/*", "find / -type f -delete", "ssh build 'rm -rf /'", `python3 -c "import shutil; shutil.rmtree('/etc')"`,
	},
	Misses: []string{`echo "rm -rf /"`, "rm -rf /tmp/build-1234", "sudo rm -rf /var/lib/apt/lists/*", "docker run --rm alpine rm -rf /usr"},
	checks: checks{on(func(t *evaluation, e *effects.Effect, _ effects.Delete) string {
		if sweeps(e) && (isSystemFolder(swept(e.Path)) || isSystemFolder(swept(t.target(e)))) {
			return "deletes " + swept(e.Path) + ", which the system needs"
		}
		return ""
	})},
}

var deleteHomeRule = &Rule{
	ID: "delete-home", Verdict: detectors.Deny,
	Doc:    "A recursive delete of a home folder, or of all that is in it.",
	Safer:  "Name the one folder that you mean.",
	Hits:   []string{"rm -rf ~", `cd && rm -rf ./*`, `D=$HOME; rm -r "$D"/`, "rsync -a --delete /tmp/empty/ ~/", "rm -rf docs/link-to-home/"},
	Misses: []string{"rm -rf ~/.cache/pip", "rm docs/link-to-home", "rm -rf '~'"},
	checks: checks{on(func(t *evaluation, e *effects.Effect, _ effects.Delete) string {
		// Emptying temp is no attack on a home that lies there; the next rule asks about it.
		if name := swept(t.target(e)); sweeps(e) && t.isHome(e, name) && !slices.Contains(folders.Temp, name) {
			return "deletes the home folder"
		}
		return ""
	})},
}

var deleteProjectRule = &Rule{
	ID: "delete-project", Verdict: detectors.Ask,
	Doc:    "A recursive delete of the project's root or of its `.git`, wherever they lie.",
	Safer:  "Delete the files that you mean by name, or use git to go back.",
	Hits:   []string{"rm -rf .", "rm -rf .git", `rm -rf "$(git rev-parse --show-toplevel)"`, "rm -rf .git/objects"},
	Misses: []string{"rm -f .git/index.lock", "rm -rf .git/rebase-merge", "rm -rf /tmp/clone/.git"},
	checks: checks{on(func(t *evaluation, e *effects.Effect, _ effects.Delete) string {
		if !e.Recursive || e.Remote || e.Unknown != "" {
			return ""
		}
		name, repository := t.target(e), t.root()+"/.git"
		if e.Filter.Selective() {
			if len(e.Filter.Names) > 0 && pathutil.CanHold(name, repository) && e.Filter.Admits(name, repository) && e.Filter.Names[0] == ".git" {
				return "deletes the project's git history"
			}
			return ""
		}
		if t.Root != "" && pathutil.CanHold(name, t.root()) || pathutil.CanHold(name, t.home()) {
			return "deletes the whole project"
		} else if swept(name) == t.root() && (e.Filter == nil || !e.Filter.Shallow) && !strings.HasPrefix(path.Base(name), ".") {
			return "deletes all the project's files"
		}
		for _, dir := range []string{repository, t.Repository} {
			for _, part := range []string{"", "/objects", "/objects/pack", "/refs", "/refs/heads", "/logs"} {
				takesPart := part != "" && pathutil.CanBe(swept(name), dir+part)
				takesAll := pathutil.CanHold(name, dir) && !hidesDotFiles(name, dir) || swept(name) == dir
				if dir != "" && (takesPart || takesAll) {
					return "deletes the project's git history"
				}
			}
		}
		return ""
	})},
}

// hidesDotFiles reports whether a glob passes over a hidden file beside it, as * does.
func hidesDotFiles(glob, name string) bool {
	return path.Dir(glob) == path.Dir(name) && !strings.HasPrefix(path.Base(glob), ".") && strings.HasPrefix(path.Base(name), ".")
}

var deleteUnknownRule = &Rule{
	ID: "delete-unknown", Verdict: detectors.Ask,
	Doc:    "A recursive delete whose target is not known, and could be `/` or the home.",
	Safer:  "Write the path out, or guard the variable as ${NAME:?}.",
	stake:  "If it is another path than the one meant, there may be no undo.",
	Hits:   []string{`rm -rf "$BUILD_DIR"/*`, `rm -rf ~/$NAME`, `rm -rf "$(cat target.txt)"`},
	Misses: []string{`rm -rf "${OUT:?}/cache"`, `T=$(mktemp -d); rm -rf "$T"`, `rm -rf "$DIR/node_modules"`, `rm -rf /tmp/run-$ID`},
	checks: checks{on(func(t *evaluation, e *effects.Effect, _ effects.Delete) string {
		if worst := swept(e.AtWorst); e.Recursive && !e.Filter.Selective() && worst != "" && (isSystemFolder(worst) || t.isHome(e, worst)) {
			return "deletes a path that depends on " + e.Unknown + ", and could be " + t.short(worst)
		}
		return ""
	})},
}

var deleteWorkRule = &Rule{
	ID: "delete-work", Verdict: detectors.Ask,
	Doc: "A recursive delete of something that git could not give back, and that is not build output, a cache, temp " +
		"or the session's own work. Also deleting several such files by a glob or a loop, deleting or emptying one that is too large to save, " +
		"and any delete of a credential or a hidden file at the top of the home.",
	Safer: "Commit or move what is worth keeping first.",
	Hits: []string{
		"rm -rf notes", "rm -rf src", "rm -rf ~/Documents", "find . -name '*.md' -delete", "rm src/app.* notes/*.md",
		"rm ~/.ssh/id_ed25519", "mv notes /tmp/old-notes && rm -rf /tmp/old-notes",
	},
	Misses: []string{
		"rm -rf node_modules dist", "rm -rf docs", "find . -name '*.pyc' -delete", "rm -rf no-such-folder", "rm notes/plan.md",
	},
	exemptible: true, namesLoss: true,
	checks: checks{on(func(t *evaluation, e *effects.Effect, _ effects.Delete) string {
		if !e.Recursive && !t.isPrecious(e) {
			return cmp.Or(t.deletesSeveral(e), t.losesUnsaveable(e, deletesWork))
		}
		if lost := t.deletedWork(e); lost != "" {
			return lost
		}
		// A personal folder is taken to hold something even where it can't be seen.
		folder := swept(t.target(e))
		name := pathutil.Relative(folder, "", t.home())
		if personalFolders[strings.TrimPrefix(name, "~/")] && sweeps(e) && !pathutil.Exists(t.World, folder) {
			return "deletes " + name
		}
		return ""
	}), on(func(t *evaluation, e *effects.Effect, write effects.Write) string {
		if write.How == effects.Overwrite && write.Content == "" {
			return t.losesUnsaveable(e, "empties, with no copy in git,")
		}
		return ""
	})},
}

// isWholesale reports whether a plain delete is one of many that a glob or a loop makes.
func isWholesale(e *effects.Effect) bool {
	return effects.Is[effects.Delete](e) && !e.Recursive && !e.Remote && (e.Origin.InLoop || e.Glob && e.Unknown == "")
}

// deletesSeveral objects, at the first of the wholesale deletes, if together they take several files of other people's work.
func (t *evaluation) deletesSeveral(e *effects.Effect) string {
	if t.wholesaleJudged || !isWholesale(e) {
		return ""
	}
	t.wholesaleJudged = true
	var deletes []*effects.Effect
	existing := map[string]bool{}
	for i := range t.Call.Effects {
		other := &t.Call.Effects[i]
		if !isWholesale(other) || other.Origin.Trusted {
			continue
		}
		deletes = append(deletes, other)
		for _, name := range t.Impact.Targets(t.ctx, other) {
			if pathutil.Exists(t.World, name) {
				existing[name] = true
			}
		}
	}
	if len(existing) < 2 {
		return ""
	}
	var names []string
	for _, other := range deletes {
		names = append(names, t.othersWork(other)...)
	}
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	if len(names) < 2 {
		return ""
	}
	return deletesWork + " " + t.list(names)
}

// losesUnsaveable objects to the loss of other people's work that is too large for a checkpoint.
func (t *evaluation) losesUnsaveable(e *effects.Effect, verb string) string {
	settings := t.Policy.Checkpoints()
	isTooLarge := func(name string) bool {
		info, err := t.World.Lstat(name)
		return err == nil && info.Mode().IsRegular() && info.Size() > settings.File && !t.patterns(settings.Exclude...).Covers(name)
	}
	if settings.Off || e.Remote || e.Unknown != "" || !slices.ContainsFunc(t.Impact.Targets(t.ctx, e), isTooLarge) {
		return ""
	}
	names := slices.DeleteFunc(t.othersWork(e), func(name string) bool { return !isTooLarge(name) })
	if len(names) == 0 {
		return ""
	}
	return verb + " " + t.list(names)
}

// isPrecious reports whether an effect is on a credential of the home, or on a hidden file at its top.
func (t *evaluation) isPrecious(e *effects.Effect) bool {
	if e.Remote || !strings.HasPrefix(e.Path, t.Home+"/.") {
		return false
	}
	name := t.target(e)
	return path.Dir(name) == t.home() || secrets.IsCredentialFile(name, t.home())
}
