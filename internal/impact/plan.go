package impact

import (
	"cmp"
	"context"
	"io/fs"
	"path"
	"slices"
	"sort"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git"
)

// Step is what a call is about to do to a path. If it does two things to one path, the higher value counts.
type Step int

// The steps.
const (
	// Mentions is a file given to a program that may change it.
	Mentions Step = iota
	Creates
	// Edits is an edit tool's change, and Amends that of a program, which may change any part.
	Edits
	Amends
	Moves
	Overwrites
	Reverts
	Deletes
)

// Planned is a path that a call names.
type Planned struct {
	File
	Step Step
	// Content is what an Overwrites writes, if Known.
	Content string
	Known   bool
	// Unnamed says that the command itself does not name the path: a script does, or it lies in a folder that a program is given.
	Unnamed bool
	// MovedHere says that an existing file is moved to the path.
	MovedHere bool
	// Setting says that a program keeps its settings there, so that to change it is what was asked for.
	Setting bool
}

// Ref is a stash or a branch that a call would drop.
type Ref struct {
	Tree string
	// Branch is empty for a stash.
	Branch string
	// Tag says that Branch names a tag.
	Tag   bool
	Stash git.Stash
	// Applied says that the stash's changes go into the work tree.
	Applied bool
	// Reset says that the branch is pointed at another commit, not deleted.
	Reset bool
}

// Plan is all that a call is known to change.
type Plan struct {
	// Files has work first, so that it is saved even if time runs out.
	Files []Planned
	// Repositories are the work trees whose .git folder would go.
	Repositories []string
	Refs         []Ref
	// Opaque says that the call may also change files which it does not name, as make does.
	Opaque bool
	// OnlyDestroys says that it deletes or reverts files, and writes nothing new.
	OnlyDestroys bool
	// Swept are the folders in which it destroys whatever work is there when it runs.
	Swept []string
	// Uncovered are the folders outside the project that it may change, and that are too large to plan in full.
	Uncovered []string
	// Output are the folders of build output and caches that it deletes. They are not saved.
	Output []string
	// Incomplete says that some of what it destroys could not be listed.
	Incomplete bool
}

// DestroysWork reports whether the call is known to destroy something that git could not give back.
func (p *Plan) DestroysWork() bool {
	hasWork := slices.ContainsFunc(p.Files, func(file Planned) bool { return file.Worth == Work })
	return hasWork || p.Incomplete || len(p.Repositories)+len(p.Refs) > 0
}

const (
	// maxMapped bounds the listing of a folder that is moved, copied or given another mode. A scan sees the rest.
	maxMapped = 5000
	// maxInTemp and maxIncidentalSize bound what is saved just in case: files in temp, and those that are only mentioned.
	maxInTemp         = 200
	maxIncidentalSize = 8 << 20
)

type planner struct {
	*Assessor
	plan     Plan
	position map[string]int
	inScript bool
	// later are the effects that follow the one being planned.
	later []effects.Effect
	// sampled and sampledBytes count what sampleTree has listed and planned.
	sampled      int
	sampledBytes int64
}

// Plan lists what the call would change.
func (a *Assessor) Plan(ctx context.Context) Plan {
	p := planner{Assessor: a, position: map[string]int{}}
	p.plan.OnlyDestroys = !slices.ContainsFunc(a.effects, mayWrite)
	for i := range a.effects {
		e := &a.effects[i]
		p.plan.Opaque = p.plan.Opaque || isOpaque(e)
		p.inScript, p.later = e.Origin.File != "", a.effects[i+1:]
		// What a project's own scripts write in it is mostly output, and a scan sees the rest.
		isBuildStep := e.Origin.Trusted && (effects.Is[effects.Run](e) || effects.Is[effects.Write](e) && pathutil.Inside(e.Path, a.Root))
		if !e.Remote && !isBuildStep && !strings.HasPrefix(e.Path, "/dev/") {
			p.effect(ctx, e)
		}
	}
	sort.SliceStable(p.plan.Files, func(i, j int) bool {
		a, b := p.plan.Files[i], p.plan.Files[j]
		return cmp.Or(cmp.Compare(b.Worth, a.Worth), cmp.Compare(b.Step, a.Step)) < 0
	})
	return p.plan
}

// ReadsOnly reports whether some effects are known to change no file. It does not look at the disk.
func ReadsOnly(all []effects.Effect) bool {
	return !slices.ContainsFunc(all, func(e effects.Effect) bool { return e.ChangesPath() || isOpaque(&e) })
}

func (p *planner) effect(ctx context.Context, e *effects.Effect) {
	switch what := e.What.(type) {
	case effects.Run:
		p.mentions(ctx, what)
		p.coverSettings(ctx, what)
	case effects.Read:
		p.coverSearch(ctx, e)
	case effects.Write:
		p.write(ctx, e, what)
	case effects.Delete:
		p.delete(ctx, e)
	case effects.Move:
		for _, target := range p.Targets(ctx, e) {
			p.addTree(ctx, target, p.stepOfMove(what), maxMapped)
		}
	case effects.Permit:
		for _, target := range p.Targets(ctx, e) {
			p.add(Planned{File: File{Path: target}, Step: Edits})
			p.coverBelow(ctx, e, target)
		}
	case effects.Discard:
		p.addLoss(p.Of(ctx, e), Reverts)
		if tree := p.treeOf(e); tree != "" {
			p.plan.Swept = append(p.plan.Swept, tree)
		}
	case effects.DropStash:
		stashes, _ := p.DroppedStashes(ctx, e, what)
		for _, stash := range stashes {
			p.plan.Refs = append(p.plan.Refs, Ref{Tree: p.treeOf(e), Stash: stash, Applied: what.Applied})
		}
	case effects.DropBranch:
		if tree := p.treeOf(e); tree != "" {
			p.plan.Refs = append(p.plan.Refs, Ref{Tree: tree, Branch: what.Name, Tag: what.Tag, Reset: what.Reset})
		}
	}
}

// stepOfMove plans a move as a delete if the call later deletes the folder that it leads into.
// A file that is moved out again before then is found at the call's end, and is no loss.
func (p *planner) stepOfMove(move effects.Move) Step {
	for _, e := range p.later {
		if e.DeletesWholeTree() && !e.Remote && pathutil.CanHold(e.Path, move.To) {
			return Deletes
		}
	}
	return Moves
}

func (p *planner) treeOf(e *effects.Effect) string {
	return pathutil.WorkTree(p.world, Target(p.world, e))
}

func (p *planner) add(file Planned) {
	if strings.Contains(file.Path, effects.FreshName) && !pathutil.Exists(p.world, file.Path) {
		return
	}
	if p.IsDisposable(file.Path) && !p.isCheapToCopy(file.Path) {
		return
	}
	file.Worth = max(file.Worth, Recoverable)
	file.Unnamed = file.Unnamed || p.inScript
	at, planned := p.position[file.Path]
	if !planned {
		p.position[file.Path] = len(p.plan.Files)
		p.plan.Files = append(p.plan.Files, file)
		return
	}
	earlier := &p.plan.Files[at]
	earlier.Step, earlier.Worth = max(earlier.Step, file.Step), max(earlier.Worth, file.Worth)
	earlier.Unnamed = earlier.Unnamed && file.Unnamed
	earlier.Setting = earlier.Setting && file.Step <= Amends
	earlier.Known = false
	earlier.MovedHere = earlier.MovedHere || file.MovedHere
	earlier.InGit = append(earlier.InGit, file.InGit...)
	if earlier.Staged == "" {
		earlier.Staged, earlier.StagedMode = file.Staged, file.StagedMode
	}
}

func (p *planner) isRegular(name string) bool {
	info, err := p.world.Lstat(name)
	return err == nil && info.Mode().IsRegular()
}

func (p *planner) isCheapToCopy(name string) bool {
	info, err := p.world.Lstat(name)
	return err != nil || info.Size() <= maxIncidentalSize
}

func (p *planner) addLoss(loss *Loss, step Step) {
	for _, file := range loss.Files {
		p.add(Planned{File: file, Step: step})
	}
	p.plan.Repositories = append(p.plan.Repositories, loss.Repositories...)
	p.plan.Output = append(p.plan.Output, loss.Output...)
	p.plan.Incomplete = p.plan.Incomplete || loss.Unsure
}

// below lists a path and what lies below it, but for generated folders, as suffixes to the path.
// The list is not whole if the limit, the time or a folder that can't be read ended it.
func (p *planner) below(ctx context.Context, top string, limit int) (suffixes []string, isWhole bool) {
	suffixes = []string{""}
	if info, err := p.world.Lstat(top); err != nil || !info.IsDir() {
		return suffixes, true
	} else if pathutil.Inside(p.Home, top) {
		// The home is never copied wholesale.
		return suffixes, false
	}
	// Generated files don't count towards the limit.
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	err := pathutil.Walk(ctx, p.world, top, pathutil.NoLimit, func(name string, entry fs.DirEntry) bool {
		if len(suffixes) >= limit {
			stop()
		} else if !IsGenerated(entry.Name()) {
			suffixes = append(suffixes, name[len(top):])
			return true
		}
		return false
	})
	return suffixes, err == nil && len(suffixes) < limit
}

func (p *planner) addTree(ctx context.Context, top string, step Step, limit int) {
	suffixes, _ := p.below(ctx, top, limit)
	for _, suffix := range suffixes {
		p.add(Planned{File: File{Path: top + suffix}, Step: step})
	}
}

func (p *planner) delete(ctx context.Context, e *effects.Effect) {
	targets := p.Targets(ctx, e)
	// The home is never copied wholesale.
	coversHome := pathutil.CanHold(e.Path, p.Home) || e.Glob && e.Path == p.Home+"/*"
	if coversHome && e.Recursive && !e.Filter.Selective() {
		p.plan.Incomplete = true
		return
	}
	hasFolder := false
	for _, target := range targets {
		info, err := p.world.Lstat(target)
		switch {
		case err != nil && e.Filter == nil && e.Unknown == "" && !e.Glob && !IsGenerated(path.Base(target)):
			// The person may save a file there while the agent's prompt is open.
			p.add(Planned{File: File{Path: target}, Step: Mentions})
		case err != nil:
		case !info.IsDir() && e.Filter.Admits(target, target):
			p.add(Planned{File: File{Path: target}, Step: Deletes})
		case p.IsDisposable(target) && !IsGenerated(target) && !pathutil.Inside(target, p.Home) && e.Filter == nil:
			p.addTree(ctx, target, Deletes, maxInTemp)
		default:
			hasFolder = true
			p.plan.Swept = append(p.plan.Swept, target)
		}
	}
	if e.Recursive && hasFolder || p.losses[e] != nil {
		p.addLoss(p.Of(ctx, e), Deletes)
	}
}

var writeSteps = map[effects.WriteMode]Step{
	effects.Overwrite: Overwrites, effects.Edit: Edits, effects.Amend: Amends, effects.Create: Creates,
}

func (p *planner) write(ctx context.Context, e *effects.Effect, write effects.Write) {
	step := writeSteps[write.How]
	if write.From != "" && write.How != effects.Edit {
		p.copies(ctx, e, write, step)
		return
	}
	if loss := p.losses[e]; loss != nil {
		p.addLoss(loss, step)
	}
	for _, target := range p.Targets(ctx, e) {
		p.add(Planned{File: File{Path: target}, Step: step, Content: write.Content, Known: write.Exact && step == Overwrites})
		p.addMissingFolders(target)
		p.coverBelow(ctx, e, target)
		if info, err := p.world.Lstat(target); err == nil && pathutil.IsHardLinked(info) {
			p.plan.Opaque = true
		}
	}
}

// copies lists the paths that a copy or a move would write: those that match its sources, not all that is at its target.
func (p *planner) copies(ctx context.Context, e *effects.Effect, write effects.Write, step Step) {
	for _, source := range pathutil.Expand(ctx, p.world, write.From) {
		target := e.Path
		if e.Glob {
			target = path.Join(path.Dir(target), path.Base(source))
		}
		target = pathutil.TrueCase(p.world, p.world.Real(target))
		suffixes, _ := p.below(ctx, source, maxMapped)
		for _, suffix := range suffixes {
			p.add(Planned{File: File{Path: target + suffix}, Step: step, MovedHere: write.Moved && p.isRegular(source+suffix)})
		}
	}
	// The source may be one that an earlier part of the command makes.
	if !e.Glob {
		p.add(Planned{File: File{Path: Target(p.world, e)}, Step: step})
	}
}

// addMissingFolders covers the folders that a write makes on its way.
func (p *planner) addMissingFolders(name string) {
	for dir := path.Dir(name); len(dir) > 1 && !pathutil.Exists(p.world, dir); dir = path.Dir(dir) {
		p.add(Planned{File: File{Path: dir}, Step: Creates})
	}
}
