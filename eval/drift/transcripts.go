package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"guardrails/daemon/engine"
	"guardrails/detectors"
	"guardrails/detectors/drift"
	"guardrails/detectors/drift/intent"
	"guardrails/detectors/mechanics"
	"guardrails/internal/agent/agents"
	"guardrails/internal/config"
	"guardrails/internal/ctl/replay"
	"guardrails/internal/event"
	"guardrails/internal/git/project"
	"guardrails/internal/text/textutil"
)

// realWindow is a window that the daemon would have asked a model about.
type realWindow struct {
	*intent.Window
	// place is the transcript's name and line.
	place string
}

// realWork is what some transcripts hold.
type realWork struct {
	transcripts, calls int
	// due counts the windows that came up, of which code settled all but those in windows.
	due     int
	windows []realWindow
}

// readWork runs the transcripts in a folder through the engine's goal keeping.
// The windows come shuffled, in the same order each time, so that a larger sample extends a smaller one.
func readWork(ctx context.Context, folder string, settings *config.Config) (*realWork, error) {
	files, err := replay.Transcripts([]string{folder})
	if err != nil {
		return nil, err
	}
	work := &realWork{transcripts: len(files)}
	for _, file := range files {
		if err := work.read(ctx, file, settings); err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
	}
	if work.calls == 0 {
		return nil, fmt.Errorf("%s holds no transcript with a tool call", folder)
	}
	slices.SortStableFunc(work.windows, func(a, b realWindow) int { return cmp.Compare(textutil.Digest(a.place), textutil.Digest(b.place)) })
	return work, nil
}

func (w *realWork) read(ctx context.Context, path string, settings *config.Config) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	line := 0
	collect := func(_ context.Context, pass *detectors.Pass) []detectors.Finding {
		if goal := pass.Session.GetGoal(); goal.GetDue() {
			goal.Due = false
			w.due++
			if window := intent.Of(pass.Session).Window(); window.Needs(nil) {
				w.windows = append(w.windows, realWindow{window, fmt.Sprintf("%s:%d", filepath.Base(path), line)})
			}
		}
		return nil
	}
	keeper := engine.Engine{
		World: mechanics.NoWorld{}, Sessions: engine.NewSessions(ctx, nil, nil), Stateless: true,
		Detectors: detectors.InOrder(drift.Goal, &detectors.Detector{Name: "windows", Run: collect}),
	}
	var in project.Project
	counts, err := agents.SetupOf(agents.Default()).History.Read(file, func(ev *event.Event, at int) {
		line, ev.Session = at, "eval"
		if in.Root == "" && filepath.IsAbs(ev.Dir) {
			in = project.Project{Name: ev.Dir, Root: ev.Dir}
		}
		keeper.Handle(ctx, &engine.Request{Event: ev, Config: settings, Project: in})
	})
	w.calls += counts.Calls
	return err
}

// report scales the sample's warnings up to all the windows.
func (w *realWork) report(judged, warnings, failed int) string {
	text := fmt.Sprintf("real work     %s, %s\nwindows       %d, of which %d need the model\n"+
		"warnings      %d in %d judged; %d more got no verdict\n",
		textutil.Count(w.transcripts, "transcript"), textutil.Count(w.calls, "call"), w.due, len(w.windows), warnings, judged, failed)
	if judged == 0 && len(w.windows) > 0 {
		return text
	}
	rate := float64(warnings) / float64(max(judged, 1)) * float64(len(w.windows)) / float64(w.calls) * 1000
	return text + fmt.Sprintf("rate          %.1f warnings in 1,000 calls, before the cooldown; the goal is at most 2\n", rate)
}
