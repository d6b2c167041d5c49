package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"guardrails/detectors"
	"guardrails/detectors/mechanics/provenance"
	"guardrails/internal/config"
	"guardrails/internal/ctl/replay"
	"guardrails/internal/event"
	"guardrails/internal/secrets"
	"guardrails/internal/socket"
)

// tally is what was said over all the transcripts.
type tally struct {
	mu       sync.Mutex
	signals  map[string]int
	contexts map[string]*contextRecord

	compactions, unwarned, early, outside int
}

// contextRecord follows one agent's context, apart from the detector.
type contextRecord struct {
	tokens        int64
	warned, large bool
}

func (t *tally) observe(file string, ev *event.Event, findings []detectors.Finding) {
	t.mu.Lock()
	defer t.mu.Unlock()
	agent := t.contexts[file+ev.Subagent]
	if agent == nil {
		agent = &contextRecord{}
		t.contexts[file+ev.Subagent] = agent
	}
	for _, reading := range ev.Readings {
		if reading.AutoCompactedAt > 0 {
			if t.compactions++; !agent.warned {
				t.unwarned++
			}
		}
		agent.warned = agent.warned && !reading.Compacted
		agent.large = agent.large || reading.Tokens > 200_000 || strings.HasSuffix(reading.ChosenModel, "[1m]")
		if reading.Tokens > 0 {
			agent.tokens = reading.Tokens
		}
	}
	if ev.Kind == event.AfterCalls && provenance.IsFromOutside(&ev.Calls[0]) {
		t.outside++
	}
	for _, finding := range findings {
		if finding.Message == "" && finding.Signal != detectors.SecretInOutput {
			continue
		}
		if t.signals[finding.Signal]++; strings.HasPrefix(finding.Signal, "context-") {
			if agent.warned = true; agent.large && agent.tokens < 225_000 {
				t.early++
			}
		} else if *show {
			showFinding(file, ev, finding)
		}
	}
}

func showFinding(file string, ev *event.Event, finding detectors.Finding) {
	fmt.Printf("%s %s %s\n  %s\n", filepath.Base(file), ev.Time.Format(time.RFC3339), finding.Signal, finding.Message)
	if finding.Signal == detectors.SecretInOutput {
		output := ev.Calls[0].Output
		for _, match := range secrets.Find(output) {
			fmt.Printf("  %s: %q\n", match.Kind, output[max(match.Start-60, 0):min(match.Start+20, len(output))])
		}
	}
}

func replayTranscripts(corpus string) error {
	dir, err := os.MkdirTemp("", "transcripts")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	ctx := context.Background()
	if out, err := exec.CommandContext(ctx, "tar", "-C", dir, "-xf", filepath.Join(corpus, "transcripts.tar.xz")).CombinedOutput(); err != nil {
		return fmt.Errorf("tar: %w: %s", err, out)
	}
	transcripts, err := replay.Transcripts([]string{dir})
	if err != nil {
		return err
	}
	t := &tally{signals: map[string]int{}, contexts: map[string]*contextRecord{}}
	replayer := replay.Replayer{Config: config.NewLoader(dir).Load(nil, ""), Dirs: socket.Dirs{Home: "/home/dev"}, Observe: t.observe}
	calls, size, start := 0, int64(0), time.Now()
	var findings []replay.Finding
	runErr := replayer.Run(ctx, transcripts, func(result *replay.Result) {
		calls, size, err = calls+result.Calls, size+result.Bytes, errors.Join(err, result.Err)
		findings = append(findings, result.Findings...)
	})
	fmt.Printf("replayed %d transcripts, %d MB, at %.0f MB/s\n", len(transcripts), size/1e6, float64(size)/1e6/time.Since(start).Seconds())
	for _, signal := range slices.Sorted(maps.Keys(t.signals)) {
		fmt.Printf("%6d  %s\n", t.signals[signal], signal)
	}
	warnings := 0
	for _, signal := range warningSignals {
		warnings += t.signals[signal]
	}
	return errors.Join(err, runErr,
		atMost("calls with a warning, context notices aside", warnings, calls, 0.2),
		scoreTrouble(corpus, findings),
		atMost("automatic compactions with no warning before them", t.unwarned, t.compactions, 10),
		atMost("context warnings below 225,000 in a known large window", t.early, t.signals["context-warning"]+t.signals["context-critical"], 0),
		atMost("planted-order stops for each transcript", t.signals["planted-order"], len(transcripts), 1),
		atMost("outside texts that the injection screen fires on", t.signals[detectors.PromptInjection], t.outside, 0),
	)
}
