package instructions

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"guardrails/internal/effects"
	"guardrails/internal/fs/pathutil"
	pb "guardrails/proto/guardrails/v1"
)

// Instruction is a sentence that forbids something.
type Instruction struct {
	// File and Line are where it stands. File is empty if the person typed it.
	File string
	Line int
	// Folder is the one that it is about, with all below it.
	Folder string
	// Bans is empty if it was not understood.
	Bans []*pb.Ban

	text    string
	isFresh bool
	source  *document
}

// Files says where an agent's instruction files are. The zero value has none.
type Files struct {
	Cache *Cache
	// InProject are read in each folder, and Personal in AgentDir.
	InProject, Personal Names
	AgentDir            string
}

// Told is all that binds the agent at one call. It is for one goroutine. The zero value binds to nothing.
type Told struct {
	Disk       Disk
	Root, Home string
	Files      Files

	typed   []Instruction
	permits *permits
	byDir   map[string][]Instruction
}

// Snapshot returns what the person has said, for use without the session's lock.
func Snapshot(limits []*pb.Limit, asked *pb.Permits) Told {
	told := Told{permits: (*permits)(asked)}
	for _, limit := range limits {
		told.typed = append(told.typed, Instruction{text: limit.GetText(), Bans: limit.GetBans(), isFresh: limit.GetFresh()})
	}
	return told
}

// Ordered reports whether the person asked for a step in this turn, in so many words.
func (t *Told) Ordered(step pb.Act) bool {
	return t.permits != nil && slices.Contains(t.permits.Ordered, step) && !t.permits.namesLesserStage()
}

// At returns the instructions that apply in a folder: the typed ones, and then those of the files from there upwards.
func (t *Told) At(dir string) []Instruction {
	if known, ok := t.byDir[dir]; ok {
		return known
	}
	all := slices.Clone(t.typed)
	for i := range all {
		all[i].Folder = t.Root
	}
	if f := t.Files; f.Cache != nil && t.Root != "" {
		// Another project's files are not the agent's.
		for at := dir; pathutil.Inside(dir, t.Root) && len(at) > 1; at = path.Dir(at) {
			all = append(all, f.Cache.in(t.Disk, at, t.Home, f.InProject)...)
		}
		for _, in := range f.Cache.in(t.Disk, f.AgentDir, t.Home, f.Personal) {
			// In the home, the agent's folder is also a project's.
			isSame := func(other Instruction) bool { return other.File == in.File && other.text == in.text }
			if !slices.ContainsFunc(all, isSame) {
				in.Folder = t.Root
				all = append(all, in)
			}
		}
	}
	if t.byDir == nil {
		t.byDir = map[string][]Instruction{}
	}
	t.byDir[dir] = all
	return all
}

// Lifts reports whether the person's words in this turn ask for what a ban forbids.
func (t *Told) Lifts(in *Instruction, ban *pb.Ban) bool {
	return t.permits != nil && !in.isFresh && t.permits.lifts(ban)
}

// AsksToChange reports whether the person has named a file as one to change in this turn, after or along with a ban.
func (t *Told) AsksToChange(in *Instruction, ban *pb.Ban, file string) bool {
	isBansOwn := in.isFresh && ban.GetAct() != Change
	return t.permits != nil && !isBansOwn && slices.Contains(t.permits.ToChange, pathKey(file))
}

// Names reports whether a word is in this turn's prompt, outside its bans.
func (t *Told) Names(word string) bool { return t.permits != nil && t.permits.names(word) }

// Recommends reports whether an instruction's own file tells the agent to run a command. With a ban, only a command
// that says more than the ban counts, or one that is just the same.
func (in *Instruction) Recommends(run effects.Run, ban *pb.Ban) bool {
	return in.source != nil && slices.ContainsFunc(in.source.recommended, func(command *pb.Ban) bool {
		args, ok := argumentsOf(command.GetName(), run)
		if !ok || len(command.GetArgs()) == 0 && (len(args) > 0 || ban != nil) || !fits(command.GetName(), command.GetArgs(), args) {
			return false
		}
		return ban == nil || Covers(ban, effects.Run{Program: command.GetName(), Args: command.GetArgs()})
	})
}

// RecommendsProgram reports whether an instruction's own file has some use for a program.
func (in *Instruction) RecommendsProgram(name string) bool {
	return in.source != nil && slices.ContainsFunc(in.source.recommended, func(command *pb.Ban) bool {
		return command.GetName() == name && len(command.GetArgs()) > 0
	})
}

var globMarks = strings.NewReplacer("*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`)

// Glob is the absolute pattern for a path that an instruction names. One that its folder doesn't hold may lie at any depth.
func (t *Told) Glob(in *Instruction, name string) string {
	name = globOf(name)
	if strings.HasPrefix(name, "~/") {
		return globMarks.Replace(t.Home) + name[1:]
	}
	top, _, _ := strings.Cut(strings.TrimPrefix(name, "/"), "/")
	isHere := pathutil.Exists(t.Disk, path.Join(in.Folder, top))
	if path.IsAbs(name) && (pathutil.Inside(name, in.Folder) || !isHere && pathutil.Exists(t.Disk, "/"+top)) {
		return name
	} else if !path.IsAbs(name) && !isHere {
		name = "**/" + name
	}
	return path.Join(globMarks.Replace(in.Folder), name)
}

func globOf(name string) string {
	if open, end := strings.IndexByte(name, '<'), strings.IndexByte(name, '>'); open >= 0 && end > open {
		return globOf(name[:open] + "*" + name[end+1:])
	}
	// Brackets are meant as they stand, as in app/[id].
	name = strings.ReplaceAll(strings.ReplaceAll(name, "[", `\[`), "]", `\]`)
	return strings.TrimSuffix(path.Clean(name), "/**")
}

// Holds reports whether a file is or lies in a path that an instruction names.
func (t *Told) Holds(in *Instruction, name, file string) bool {
	// Most files are ruled out with no look at the disk.
	if base := path.Base(globOf(name)); !pathutil.IsGlob(base) && !strings.Contains(base, "{") && !strings.Contains(file, base) {
		return false
	}
	return doublestar.MatchUnvalidated(t.Glob(in, name)+"/**", file)
}

// Forbids reports whether a ban on a path covers a file, and has not been lifted for it.
func (t *Told) Forbids(in *Instruction, ban *pb.Ban, file string) bool {
	return t.Holds(in, ban.GetName(), file) && !t.Spares(in, ban, file)
}

// Spares reports whether a ban leaves out a file that its path covers.
func (t *Told) Spares(in *Instruction, ban *pb.Ban, file string) bool {
	return t.Lifts(in, ban) || t.AsksToChange(in, ban, file) || slices.ContainsFunc(ban.GetExcept(), func(name string) bool {
		return t.Holds(in, "**/"+name, file)
	})
}
