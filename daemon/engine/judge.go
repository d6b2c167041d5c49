package engine

import (
	"cmp"
	"context"
	"path"
	"slices"
	"time"

	"guardrails/detectors"
	"guardrails/detectors/mechanics"
	"guardrails/detectors/mechanics/provenance"
	"guardrails/internal/effects"
	"guardrails/internal/event"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git"
	"guardrails/internal/impact"
	"guardrails/internal/impact/disk"
	"guardrails/internal/impact/ownership"
	"guardrails/internal/resolve"
	"guardrails/internal/secrets"
	pb "guardrails/proto/guardrails/v1"
)

const defaultLookTime = 1500 * time.Millisecond

// judgedCall is what is known of a call before it runs.
type judgedCall struct {
	mechanics.Judgement
	impact  *impact.Assessor // It assesses on demand: first for the rules, then for saveFiles.
	ledger  *ownership.Ledger
	secrets *secrets.Set
	// writes are the paths that it may create or change.
	writes []*pb.PendingWrite
}

func (j *judgedCall) hasObjection() bool { return j.Finding.Verdict != detectors.Silent }

// Check applies the rules to a call that belongs to no session, and sets its Effects. It stores nothing.
func (e *Engine) Check(ctx context.Context, request *Request) mechanics.Judgement {
	judgement := e.judge(ctx, request, history{origins: &provenance.Memory{}}).Judgement
	if len(judgement.Reminders) > 0 && judgement.Finding.Verdict == detectors.Silent {
		judgement.Finding = mechanics.RefuseOnce(judgement.Reminders)
	}
	return judgement
}

// judge sets a call's Effects, gathers the facts about it, and applies the rules. If any of that fails, the verdict is Ask.
func (e *Engine) judge(ctx context.Context, request *Request, past history) *judgedCall {
	ctx, cancel := withTimeLimit(ctx, cmp.Or(e.LookTime, defaultLookTime))
	defer cancel()
	ev, call := request.Event, &request.Event.Calls[0]
	judged := &judgedCall{ledger: e.ledgerOf(request, past)}
	if ev.Unreadable != "" {
		judged.Finding = mechanics.Unchecked(ev.Unreadable)
		return judged
	}
	finished := e.runWithRecover("rules", func() {
		var picture impact.Picture
		if view := e.viewOf(ctx, request); view != nil {
			judged.ledger.Owners, picture = view, view
		}
		files := e.resolveCall(ctx, request, judged.ledger, call)
		judged.impact = impact.New(e.World, files.RealPlace(), ev.Dir, call.Effects)
		judged.impact.Picture = picture
		judged.secrets = e.learnSecrets(ctx, request)
		judged.Judgement = mechanics.Judge(ctx, &mechanics.Facts{
			Call: call, Dir: ev.Dir, Home: e.Dirs.Home, Root: request.Project.Root, Repository: request.Project.Repository,
			Own: []string{e.Dirs.State, e.Dirs.Config}, Agent: ev.Agent, AgentDir: request.AgentDir,
			Policy: cmp.Or(request.Config.Policy, &mechanics.Policy{}),
			World:  e.World, Files: files, Impact: judged.impact, Ledger: judged.ledger, Secrets: judged.secrets,
			Told: e.Told(request, past.told), Origins: past.origins, Repeats: past.repeats, Environment: request.Environment,
		})
		if !e.Stateless {
			judged.writes = judged.ledger.ExpectedWrites(call)
		}
	})
	if !finished {
		e.learnSecrets(ctx, request)
		judged.Judgement = mechanics.Judgement{Finding: mechanics.Unchecked("the rules failed on it")}
	}
	return judged
}

// resolveCall sets a call's Effects, and returns the view of the disk that it used.
func (e *Engine) resolveCall(ctx context.Context, request *Request, ledger *ownership.Ledger, call *event.Call) *disk.Disk {
	home, root := e.Dirs.Home, request.Project.Root
	files := disk.New(ctx, ledger, impact.Place{Home: home, Root: root})
	place := resolve.Place{Home: home, Dir: request.Event.Dir, Root: root, Files: files, State: e.Dirs.State}
	if e.Dirs.State != "" {
		place.Copies = savedCopies{ctx: ctx, world: ledger.World, dirs: e.Dirs, project: request.Project}
	}
	call.Effects = resolve.Call(call, place)
	return files
}

// resolveIfMissing resolves the finished calls whose effects were not kept.
func (e *Engine) resolveIfMissing(ctx context.Context, request *Request, past history, ended []endedCall) {
	for _, call := range ended {
		if call.Effects != nil {
			continue
		}
		ctx, cancel := withTimeLimit(ctx, cmp.Or(e.LookTime, defaultLookTime))
		e.runWithRecover("resolver", func() { e.resolveCall(ctx, request, e.ledgerOf(request, past), call.Call) })
		cancel()
	}
}

func (e *Engine) ledgerOf(request *Request, past history) *ownership.Ledger {
	ledger := &ownership.Ledger{World: e.World, Marks: past.marks, Started: past.started}
	if request.ProjectHidden {
		ledger.World = mechanics.NoWorld{}
	}
	return ledger
}

// learnSecrets must come before any of the event's text is stored or sent, so that masking knows the latest values.
func (e *Engine) learnSecrets(ctx context.Context, request *Request) (known *secrets.Set) {
	place := secrets.Place{Home: e.Dirs.Home}
	if !request.ProjectHidden {
		place.Root, place.Main = request.Project.Root, request.Project.Name
		place.Repo = git.In(e.World, place.Root)
		if dir := request.Event.Dir; dir != place.Root {
			// The search of a large project may not get this far.
			place.Named = []string{path.Join(dir, ".env"), path.Join(dir, ".env.local")}
		}
		for i := range request.Event.Calls {
			call := &request.Event.Calls[i]
			place.Named = slices.Concat(place.Named, effects.Paths(call.Effects), searchedSources(call, request.Event.Dir))
		}
	}
	defer e.recoverFrom("secrets")
	known = secrets.Load(ctx, e.World, place)
	// A password that a prompt or a call gives away may turn up later with nothing to mark it.
	if request.Event.FromPerson {
		secrets.RememberSaid(request.Event.Text)
	}
	for i := range request.Event.Calls {
		secrets.Remember(effects.Secrets(request.Event.Calls[i].Effects))
	}
	return known
}

// searchedSources lists the credential files that a finished search came upon, however deep they lie.
func searchedSources(call *event.Call, dir string) []string {
	var dirs []string
	for _, run := range effects.Runs(call.Effects) {
		if run.Is(effects.Searches) {
			dirs = append(dirs, cmp.Or(run.Dir, dir))
		}
	}
	if call.Action() == event.Search {
		dirs = append(dirs, dir, pathutil.Absolute(dir, call.First().Path))
	}
	if len(dirs) == 0 {
		return nil
	}
	return secrets.NamedIn(call.Output, slices.Compact(dirs))
}
