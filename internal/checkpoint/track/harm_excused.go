package track

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"guardrails/internal/checkpoint"
	"guardrails/internal/checkpoint/scan"
	"guardrails/internal/fs/files"
	"guardrails/internal/git"
	"guardrails/internal/text/textutil"
)

// excuse marks the steps whose Before still lies somewhere. It returns the files that have so become its only holder.
func (a assessor) excuse(ctx context.Context, steps []*step) (holders []string) {
	wanted := map[string]bool{}
	for _, s := range steps {
		s.isExcused = false
		if s.harm != "" && s.Before.IsWork() && s.Before.Version.ID != "" && s.Before.Version.Size > 0 && !a.owns(s.Before.Owner) {
			wanted[s.Before.Version.ID] = true
		}
	}
	kept := keptWork{ids: map[string]bool{}, paths: map[string]bool{}}
	if slices.ContainsFunc(steps, func(s *step) bool { return s.harm != "" }) {
		for workTree, move := range a.Moves {
			move.newlyKept(ctx, string(workTree), kept)
		}
	}
	// Output goes without a notice, so a copy there is not safe.
	elsewhere := a.holders(wanted, func(_ *tree, name string) bool { return !hasOutputName(a.relative(name)) })
	arrived, written := a.arrivals()
	for _, s := range steps {
		name, id := string(s.Path), s.Before.Version.ID
		switch {
		case s.harm == "":
		case kept.ids[id], s.Staged && kept.paths[name] && !a.harmsFile(s.Path, kept):
			// git commit -a replaces a staged version with the file's later one, which loses nothing.
			s.isExcused = true
		case s.Staged:
		case s.harm == checkpoint.Deleted && (arrived[contentKey(s.Before.Version)] || hasOtherForm(name, written)):
			s.isExcused = true
		case wanted[id] && elsewhere[id] != "" && !s.Before.Outdated && !s.hadLogs() && !hasLogs(elsewhere[id]):
			s.isExcused = true
		}
		if s.isExcused && wanted[id] && elsewhere[id] != "" && !kept.ids[id] {
			holders = append(holders, elsewhere[id])
		}
	}
	return holders
}

// A database with a log holds more than its main file shows.
func (s *step) hadLogs() bool {
	return slices.ContainsFunc(s.Logs, func(log scan.Change) bool { return !log.Before.IsAbsent() })
}

func hasLogs(name string) bool { return slices.ContainsFunc(scan.UnitOf(name)[1:], files.Exists) }

func (a assessor) harmsFile(name checkpoint.Name, kept keptWork) bool {
	t := a.Trails[name]
	return t != nil && t.whole().harm != "" && !kept.ids[t.whole().Before.Version.ID]
}

// arrivals returns the contents that came to a path, and the paths that were written.
func (a assessor) arrivals() (contents, paths map[string]bool) {
	contents, paths = map[string]bool{}, map[string]bool{}
	for name, t := range a.Trails {
		if s := t.whole(); !s.After.IsAbsent() && !s.IsNone() {
			contents[contentKey(s.After.Version)] = true
			paths[string(name)] = s.After.Version.Size > 0
		}
	}
	return contents, paths
}

func contentKey(v checkpoint.Version) string {
	return v.ID + string(v.Target) + strconv.FormatUint(v.Stamp, 36)
}

// compressedExtensions are those that a compressor adds to a file's name when it replaces the file.
var compressedExtensions = textutil.Set(".gz .bz2 .xz .zst .lz4 .lzma .lz .br .Z")

// hasOtherForm reports whether a file's compressed or unpacked form is among some paths.
func hasOtherForm(name string, paths map[string]bool) bool {
	for extension := range compressedExtensions {
		if unpacked, ok := strings.CutSuffix(name, extension); paths[name+extension] || ok && paths[unpacked] {
			return true
		}
	}
	return false
}

// keptWork is what has just gone into a commit or a stash, and so is not lost.
type keptWork struct{ ids, paths map[string]bool }

// newlyKept adds the files in the commits and stashes that a move made.
func (m *move) newlyKept(ctx context.Context, workTree string, kept keptWork) {
	const maxCommits = "50"
	tips := m.Refs.tips("")
	if m.Head != "" {
		tips = append(tips, m.Head)
	} else if len(tips) == 0 {
		return
	}
	revisions := strings.Join(append(tips, m.RefsBefore.tips("^")...), "\n")
	command := git.Command{Dir: workTree, Input: strings.NewReader(revisions + "\n")}
	out, _ := command.Output(ctx, "log", "--ignore-missing", "--stdin", "--max-count="+maxCommits, "--format=",
		"--raw", "--no-abbrev", "--no-renames", "--root", "-m", "-z")
	for _, difference := range git.Differences(out) {
		if difference.NewID != "" {
			kept.ids[difference.NewID], kept.paths[workTree+"/"+difference.Name] = true, true
		}
	}
}
