// Package replay runs transcripts through the engine, on their own clock, with no daemon, no network
// and no stored change. The files that they speak of are long gone, so the disk is read only for secrets to mask.
package replay

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"guardrails/daemon/engine"
	"guardrails/detectors"
	"guardrails/detectors/all"
	"guardrails/detectors/mechanics"
	"guardrails/internal/agent"
	"guardrails/internal/agent/agents"
	"guardrails/internal/config"
	"guardrails/internal/event"
	"guardrails/internal/fs/files"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git/project"
	"guardrails/internal/socket"
)

// Finding is something that Guardrails would have said.
type Finding struct {
	Agent   string `json:"agent"`
	File    string `json:"file"`
	Line    int    `json:"line"`
	Signal  string `json:"signal"`
	Message string `json:"message"`
	// Stops is true for a call that would have been asked about or refused.
	Stops bool `json:"stops"`
	// Assumed is true for a stop that depends on files which a replay can't see. Live, it comes only if work would be lost.
	Assumed bool `json:"assumed,omitzero"`
}

// Result is the replay of one transcript.
type Result struct {
	Bytes int64
	agent.Counts
	Findings []Finding
	Err      error
}

// Transcripts lists the files that some paths name, and the .jsonl files below the folders.
func Transcripts(paths []string) ([]string, error) {
	var found []string
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return nil, err
		} else if !info.IsDir() {
			found = append(found, path)
			continue
		}
		// The slash leads through a symlink.
		err = filepath.WalkDir(path+"/", func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && strings.HasSuffix(name, ".jsonl") {
				found = append(found, name)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return found, nil
}

// Replayer replays with one set of settings.
type Replayer struct {
	Config *config.Config
	Dirs   socket.Dirs
	// Observe, if set, sees each event and what was said to it, from several goroutines at once.
	Observe func(file string, ev *event.Event, findings []detectors.Finding)
}

// Run replays transcripts on all cores, and reports each in the order given.
func (r *Replayer) Run(ctx context.Context, transcripts []string, report func(*Result)) error {
	// Results are small, so all may wait here while a long transcript holds up the report.
	queue := make(chan chan *Result, len(transcripts))
	running := make(chan struct{}, runtime.GOMAXPROCS(0))
	go func() {
		defer close(queue)
		for _, file := range transcripts {
			if ctx.Err() != nil {
				return
			}
			done := make(chan *Result, 1)
			queue <- done
			running <- struct{}{}
			go func() {
				done <- r.replay(ctx, file)
				<-running
			}()
		}
	}()
	for done := range queue {
		report(<-done)
	}
	return ctx.Err()
}

func (r *Replayer) replay(ctx context.Context, path string) *Result {
	file, info, err := files.Open(path)
	if err != nil {
		return &Result{Err: err}
	}
	defer file.Close()
	result := &Result{Bytes: info.Size()}
	// Closing the file ends a replay that is cancelled.
	defer context.AfterFunc(ctx, func() { _ = file.Close() })()
	judge := engine.Engine{
		Dirs: r.Dirs, World: mechanics.NoWorld{}, Sessions: engine.NewSessions(ctx, nil, nil), Detectors: r.detectors(), Stateless: true,
	}
	var in project.Project
	transcript := bufio.NewReaderSize(file, startSize)
	start, _ := transcript.Peek(startSize)
	sender := authorOf(start)
	emit := func(ev *event.Event, line int) {
		ev.Agent, ev.Session = sender.Name, "replay"
		if in.Root == "" && filepath.IsAbs(ev.Dir) {
			in = project.Project{Name: ev.Dir, Root: ev.Dir}
			project.Find(ev.Dir).LearnSecrets(ctx, r.Dirs.Home)
			judge.Dirs.Home = homeOf(ev.Dir, r.Dirs.Home)
		}
		findings := judge.Handle(ctx, &engine.Request{Event: ev, Config: r.Config, Project: in, AgentDir: sender.Dir(nil, judge.Dirs.Home)})
		if r.Observe != nil {
			r.Observe(path, ev, findings)
		}
		for _, finding := range findings {
			if finding.Message != "" && isReplayed(finding.Signal) {
				result.Findings = append(result.Findings, Finding{
					Agent: sender.Name, File: path, Line: line, Signal: finding.Signal, Message: finding.Message,
					Stops: finding.Verdict >= detectors.Ask, Assumed: finding.Signal == assumesLoss,
				})
			}
		}
	}
	result.Counts, err = agents.SetupOf(sender).History.Read(transcript, emit)
	if err != nil {
		result.Err = fmt.Errorf("%s: %w", path, cmp.Or(ctx.Err(), err))
	}
	return result
}

// detectors leaves out those whose findings nobody would see, and the state that only they need. They take a third of the time.
func (r *Replayer) detectors() []*detectors.Detector {
	if r.Observe != nil {
		return all.Detectors()
	}
	shown := slices.DeleteFunc(all.Detectors(), func(detector *detectors.Detector) bool {
		return !isReplayed(detector.Name)
	})
	return detectors.InOrder(shown...)
}

// assumesLoss is the rule that stops a call when it can't read the repository.
const assumesLoss = "git-discard"

// startSize is how much of a transcript is read to tell which agent wrote it.
const startSize = 4 << 10

func authorOf(start []byte) *agent.Agent {
	for _, known := range agents.All() {
		if history := agents.SetupOf(known).History; history != nil && history.Recognises != nil && history.Recognises(start) {
			return known
		}
	}
	return agents.Default()
}

// Histories lists the folders in which the agents would keep their transcripts, the default agent's first.
func Histories(environment map[string]string, home string) []string {
	var folders []string
	for _, known := range agents.All() {
		if history := agents.SetupOf(known).History; history != nil {
			folders = append(folders, filepath.Join(known.Dir(environment, home), history.Folder))
		}
	}
	return folders
}

// isReplayed leaves out what needs a live session to mean anything.
func isReplayed(signal string) bool {
	return signal != detectors.SecretInOutput && signal != detectors.PromptInjection && signal != detectors.IntentDrift
}

// homeOf is the home of whoever worked in a folder, as a transcript may come from another machine.
func homeOf(dir, ours string) string {
	if parts := strings.Split(dir, "/"); !pathutil.Inside(dir, ours) && len(parts) > 2 && (parts[1] == "home" || parts[1] == "Users") {
		return strings.Join(parts[:3], "/")
	}
	return ours
}
