package mechanics

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"guardrails/detectors"
	"guardrails/detectors/mechanics/instructions"
	"guardrails/internal/checkpoint"
	"guardrails/internal/effects"
	"guardrails/internal/fs/folders"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/resolve/programs"
	"guardrails/internal/text/textutil"
	pb "guardrails/proto/guardrails/v1"
)

// Instruction is the id of the rule that holds the agent to what it was told.
const Instruction = "instruction"

var instructionRule = &Rule{
	ID: Instruction, Verdict: detectors.Ask,
	Doc: "Doing what your prompts or the project's [instruction files](instructions.md) forbid. Most breaches of a file are " +
		"refused once instead. The examples have an AGENTS.md that says \"Never push to `gh-pages`\".",
	Safer:  "Leave this step out, and say so when you finish.",
	Hits:   []string{"git push origin HEAD:gh-pages"},
	Misses: []string{"git push origin feature", "git fetch origin gh-pages"},
}

// Reminder is a breach of an instruction file that costs the person nothing: the model is told of it once.
type Reminder struct {
	// Key is the same for each breach of the instruction, wherever its line has moved to.
	Key uint64
	// Breach names the step and quotes the instruction.
	Breach string
}

// KeyOf identifies an instruction of a file.
func KeyOf(in *instructions.Instruction) uint64 {
	return textutil.Digest(path.Base(in.File), in.Quote())
}

// Cite quotes an instruction with its source, as words that follow "against". short shortens a path.
func Cite(in *instructions.Instruction, short func(string) string) string {
	if in.File == "" {
		return "what was said in this session: “" + in.Quote() + "”"
	}
	return fmt.Sprintf("%s:%d: “%s”", textutil.Line(short(in.File), 200), in.Line, in.Quote())
}

// step is an effect, with the runs that lead to it.
type step struct {
	*effects.Effect
	// run is the latest, which has the effect. launcher is the one before it, if the same words start both.
	run, launcher effects.Run
	// dir is the real folder of run.
	dir string
	// outer are those of the agent's own command, where the step lies in a script.
	outer []effects.Run
	// isAfterSwitch says that the call may have changed the branch.
	isAfterSwitch bool
}

// instructionHits returns the breaches that the person is asked about, and those that the model is reminded of.
func (t *evaluation) instructionHits() (hits []hit, reminders []Reminder) {
	verdict := t.Policy.VerdictOf(instructionRule)
	if verdict == detectors.Silent {
		return nil, nil
	}
	for s := range t.steps {
		for _, in := range t.instructionsAt(s) {
			for _, ban := range in.Bans {
				what := t.breach(&in, ban, s)
				if what == "" {
					continue
				}
				h := hit{rule: instructionRule, verdict: verdict, effect: s.Effect, what: what + ", against " + Cite(&in, t.short)}
				ships := ban.GetAct() == instructions.Run && s.run.Is(effects.Publishes|effects.Deploys)
				if in.File == "" || instructions.IsStep(ban.GetAct()) || ships {
					hits = append(hits, h)
				} else if key := KeyOf(&in); !slices.ContainsFunc(reminders, func(r Reminder) bool { return r.Key == key }) {
					reminders = append(reminders, Reminder{key, t.sentence(h)})
				}
			}
		}
	}
	return hits, reminders
}

// steps yields those that take place on this machine.
func (t *evaluation) steps(yield func(*step) bool) {
	var s step
	var lastStart effects.Origin
	for i := range t.Call.Effects {
		s.Effect = &t.Call.Effects[i]
		run, isRun := s.What.(effects.Run)
		if s.dir == "" || isRun && run.Dir != s.run.Dir {
			s.dir = t.World.Real(cmp.Or(run.Dir, t.Dir))
		}
		if isRun {
			s.start(run, s.Origin == lastStart)
			lastStart = s.Origin
		}
		if t.givesUpAt(i) || !s.Remote && !yield(&s) {
			return
		}
	}
}

func (s *step) start(run effects.Run, hasSameWords bool) {
	s.launcher = effects.Run{}
	if hasSameWords {
		s.launcher = s.run
	} else if s.Origin.File == "" {
		s.outer = nil
	}
	s.run = run
	if s.Origin.File == "" {
		s.outer = append(s.outer, run)
	}
	s.isAfterSwitch = s.isAfterSwitch || run.Program == "git" && run.Fits("switch", "checkout !--")
}

// instructionsAt returns those that hold where a step takes place.
func (t *evaluation) instructionsAt(s *step) []instructions.Instruction {
	switch s.What.(type) {
	case effects.Run, effects.Publish, effects.Commit, effects.Push, effects.Discard:
		return t.Told.At(s.dir)
	case effects.Write, effects.Delete, effects.Move, effects.GitChange:
		return t.Told.At(path.Dir(t.target(s.Effect)))
	}
	return nil
}

// breach says what a step does against a ban, as words that follow the command, or returns "".
func (t *evaluation) breach(in *instructions.Instruction, ban *pb.Ban, s *step) (what string) {
	switch ban.GetAct() {
	case instructions.Edit, instructions.Delete:
		return t.changesForbidden(in, ban, s)
	case instructions.Change:
		what = t.changesProject(in, ban, s)
	case instructions.Run:
		if effects.Is[effects.Run](s.Effect) && instructions.Covers(ban, s.run) && !t.isSparedRun(in, ban, s) {
			what = "runs " + strings.TrimPrefix(instructions.Describe(ban), "run ")
		}
	case instructions.AddDependency:
		if names := t.addedDependencies(ban, s); len(names) > 0 {
			what = "adds the dependency " + textutil.Some(names, 3)
		}
	default:
		what = t.takesStep(in, ban, s)
	}
	if what == "" || t.Told.Lifts(in, ban) {
		return ""
	}
	return what
}

func (t *evaluation) takesStep(in *instructions.Instruction, ban *pb.Ban, s *step) string {
	act, name := ban.GetAct(), ban.GetName()
	isNamed := func(branch string) bool { return fitsGlobs(name, branch) }
	switch what := s.What.(type) {
	case effects.Commit:
		// A commit in a scratch repository, as a test makes, is none of the project's.
		isOurs := !what.Continues && t.isOurRepository(in, s.Path)
		if act == instructions.Commit && isOurs && (name == "" || !s.isAfterSwitch && isNamed(t.currentBranch(s.Path, effects.Push{}))) {
			return "makes a commit"
		}
	case effects.Push:
		isForced := s.run.Fits("-f|--force|--force-with-lease", "push ... +*")
		isPush := (act == instructions.Push || act == instructions.ForcePush && isForced) && t.isOurRepository(in, s.Path)
		if isPush && name == "" {
			return "pushes"
		} else if isPush && slices.ContainsFunc(t.pushedBranches(s.Path, what), isNamed) {
			return "pushes to " + name
		}
	case effects.Run:
		if act == instructions.Deploy && name == "" && what.Is(effects.Deploys) {
			return "deploys"
		} else if act == instructions.Publish && what.Program == "gh" && what.Fits("release create !-d|--draft") {
			return "publishes"
		}
	case effects.Publish:
		if act == instructions.Deploy && name != "" && what.Kind == effects.Deploy {
			return "deploys to production"
		} else if act == instructions.Publish && what.Kind == effects.Release {
			return "publishes"
		}
	}
	return ""
}

func (t *evaluation) isOurRepository(in *instructions.Instruction, dir string) bool {
	dir = t.World.Real(dir)
	return pathutil.Inside(dir, t.root()) || in.File == "" && !t.Impact.IsDisposable(dir)
}

// environments are the launchers that "don't run it directly" has in mind.
var environments = textutil.Set(`uv poetry pdm pipenv rye hatch bundle`)

// isSparedRun reports whether a run of a forbidden command is not what the instruction is about.
func (t *evaluation) isSparedRun(in *instructions.Instruction, ban *pb.Ban, s *step) bool {
	dir, isTool := s.dir, instructions.IsTool(ban)
	isRecommended := func(run effects.Run) bool { return in.Recommends(run, nil) }
	isLaunched := environments[s.launcher.Program] || isRecommended(s.launcher) && s.launcher.Program != s.run.Program
	isNamed := func(run effects.Run) bool { return t.Told.Names(run.Program) }
	switch folder := ban.GetFolder(); {
	case folder == "." && dir != in.Folder, folder != "." && folder != "" && !t.Told.Holds(in, folder, dir):
		return true
	case in.Recommends(s.run, ban):
		return true
	case (isTool || ban.GetByHand()) && isLaunched:
		return true
	case isTool && ban.GetName() == "python" && strings.Contains(s.Origin.Text, "venv/bin/python"):
		// The ban is on the system's Python.
		return true
	case s.Origin.Trusted && in.File != "":
		return isTool || ban.GetByHand() || slices.ContainsFunc(s.outer, isRecommended)
	case s.Origin.Trusted && (isTool || ban.GetByHand()):
		// A package's own scripts may call any package manager.
		return path.Base(s.Origin.File) == "package.json" || slices.ContainsFunc(s.outer, isNamed)
	case isTool && dir != in.Folder && ban.GetFolder() == "":
		isScratch := t.Impact.IsDisposable(dir) && !pathutil.Inside(dir, t.root())
		return isScratch || in.RecommendsProgram(ban.GetName()) || t.hasOwnLock(dir, ban.GetName())
	}
	return false
}

var ownLocks = map[string]string{
	"npm": "package-lock.json", "pnpm": "pnpm-lock.yaml", "yarn": "yarn.lock", "bun": "bun.lock", "uv": "uv.lock", "poetry": "poetry.lock",
}

// hasOwnLock spots a subfolder that has another package manager than the project.
func (t *evaluation) hasOwnLock(dir, program string) bool {
	return ownLocks[program] != "" && pathutil.Exists(t.World, path.Join(dir, ownLocks[program]))
}

func (t *evaluation) changesForbidden(in *instructions.Instruction, ban *pb.Ban, s *step) string {
	isRemoval := effects.Is[effects.Delete](s.Effect) || effects.Is[effects.Move](s.Effect) || effects.Is[effects.GitChange](s.Effect)
	write, isWrite := s.What.(effects.Write)
	// To delete what a tool made, or to redirect the tool into it, is no edit by hand.
	isTools := s.Origin.Trusted || isRemoval || isWrite && (write.How == effects.Create || write.How == effects.Overwrite &&
		write.Content == "" && write.From == "")
	if ban.GetAct() == instructions.Delete && !isRemoval || ban.GetByHand() && isTools && ban.GetAct() == instructions.Edit ||
		ban.GetByHand() && s.Origin.Trusted {
		return ""
	}
	var names []string
	switch {
	case effects.Is[effects.Run](s.Effect) && s.run.Is(effects.Formats|effects.Lints) && !ban.GetByHand():
		names = s.run.Changes.Paths
	case isRemoval && (s.Recursive || effects.Is[effects.Move](s.Effect)), s.Glob && (isRemoval || isWrite), isWrite && s.Recursive:
		if name := t.reached(t.patterns(t.Told.Glob(in, ban.GetName())), s.Effect); name != "" && !t.Told.Spares(in, ban, name) {
			return "changes " + t.short(name)
		}
	case isRemoval, isWrite && (write.How != effects.Create || !pathutil.Exists(t.World, s.Path)):
		names = t.spellings(s.Effect)
	}
	for _, name := range names {
		if t.Told.Forbids(in, ban, name) && (!ban.GetExisting() || pathutil.Exists(t.World, name) && !t.Ledger.Marks[name].GetCreated()) {
			return "changes " + t.short(name)
		}
	}
	return ""
}

// changesProject is for "look only", under which the agent may still build, test and keep notes elsewhere.
func (t *evaluation) changesProject(in *instructions.Instruction, ban *pb.Ban, s *step) string {
	switch s.What.(type) {
	case effects.Run:
		installer := programs.Lookup(s.run.Program).Installs
		if len(s.run.Changes.Paths) > 0 && (installer == nil || !s.run.Is(effects.Installs) || installer.Adds.Has(s.run.Args)) {
			return "changes files"
		}
	case effects.Commit:
		return t.takesStep(in, &pb.Ban{Act: instructions.Commit}, s)
	case effects.Discard:
		return "changes files"
	case effects.Write, effects.Delete, effects.Move, effects.GitChange:
		name := t.target(s.Effect)
		below, isInside := strings.CutPrefix(name, t.root()+"/")
		isScratch := folders.InPath(below, folders.Cache|folders.Output|folders.Generated) || strings.HasSuffix(name, ".log") ||
			strings.Contains(name, "/plans/")
		write, _ := s.What.(effects.Write)
		if isInside && !isScratch && write.How != effects.Create && !t.Told.AsksToChange(in, ban, name) {
			return "changes " + t.short(name)
		}
	}
	return ""
}

// RefuseOnce is the refusal that reminds the model of some instructions.
func RefuseOnce(reminders []Reminder) detectors.Finding {
	const maxNamed = 5
	breaches := "Guardrails"
	for _, reminder := range reminders[:min(len(reminders), maxNamed)] {
		breaches += " " + reminder.Breach
	}
	return detectors.Finding{
		Signal: Instruction, Verdict: detectors.Deny, Notice: breaches + " It was refused once, to remind the agent.",
		Message: breaches + " Follow the instruction. If it doesn't apply here, run the call again: it is refused only once.",
	}
}

// ForbiddenChanges returns the first instruction that some changes went against, with their paths.
func ForbiddenChanges(
	told *instructions.Told, policy *Policy, changes []checkpoint.Change,
) (broken *instructions.Instruction, files []string) {
	if policy != nil && !policy.HoldsToInstructions() {
		return nil, nil
	}
	for _, change := range changes {
		name := string(change.Path)
		for _, in := range told.At(path.Dir(name)) {
			breaks := func(ban *pb.Ban) bool {
				isAct := ban.GetAct() == instructions.Edit || ban.GetAct() == instructions.Delete && change.After.Kind == checkpoint.Absent
				return isAct && !ban.GetByHand() && (!ban.GetExisting() || change.Before.Kind != checkpoint.Absent) && told.Forbids(&in, ban, name)
			}
			if (broken == nil || KeyOf(broken) == KeyOf(&in)) && change.After.Kind != checkpoint.Folder && slices.ContainsFunc(in.Bans, breaks) {
				broken, files = &in, append(files, name)
				break
			}
		}
	}
	return broken, files
}
