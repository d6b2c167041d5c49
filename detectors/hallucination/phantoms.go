package hallucination

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"guardrails/detectors"
	"guardrails/internal/effects"
	"guardrails/internal/event"
	"guardrails/internal/fs/folders"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git/project"
	"guardrails/internal/text/textutil"
	pb "guardrails/proto/guardrails/v1"
)

// Bounds on the search for a real path.
const (
	maxPaths   = 30_000
	searchTime = 100 * time.Millisecond
)

func invented(call *pb.Call) bool {
	return !call.GetPolls() && (outcome(call) == event.MissingPath || outcome(call) == event.MissingText)
}

func namesMissingPath(call *pb.Call) bool { return outcome(call) == event.MissingPath }

// followsAdvice spots a listing that finds no folder, after a path in that folder was missing or a warning said to list.
func followsAdvice(pass *detectors.Pass, call *event.Call, seen *pb.Call) bool {
	if !namesMissingPath(seen) || !isListing(call) {
		return false
	}
	w := windowFor(pass, detectors.PhantomFiles)
	isBelow := func(earlier *pb.Call) bool {
		isInside := func(name string) bool { return pathutil.InsideAny(path.Dir(name), seen.GetPaths()) }
		return namesMissingPath(earlier) && slices.ContainsFunc(earlier.GetPaths(), isInside)
	}
	wasAdvised := len(w.calls) > 0 && w.lastWarning().GetCall() >= w.calls[0].GetNumber()
	return wasAdvised || slices.ContainsFunc(w.calls, isBelow)
}

func isListing(call *event.Call) bool {
	lists := func(run effects.Run) bool {
		return run.Program == "ls" || run.Program == "find" || run.Program == "tree"
	}
	return call.Action() == event.List || slices.ContainsFunc(effects.Runs(detectors.OwnSteps(call)), lists)
}

// phantoms are the failed calls that one warning is about. A call's record never changes, so they are safe to read without the lock.
type phantoms struct {
	failures   []*pb.Call
	operations int
	root, next string
}

func checkPhantoms(ctx context.Context, pass *detectors.Pass) []detectors.Finding {
	var found *phantoms
	if len(pass.Ended) > 0 {
		pass.Locked(func(locked *detectors.Pass) { found = windowFor(locked, detectors.PhantomFiles).phantoms() })
	}
	if found == nil {
		return nil
	}
	return []detectors.Finding{found.describe(listProject(ctx, pass.World, found.root))}
}

func (w window) phantoms() *phantoms {
	operations := keepOnly(w.calls, func(call *pb.Call) bool { return call.GetFileOperation() && ran(call) })
	failures := keepOnly(operations, invented)
	// An empty search adds to the rate only.
	empty := keepOnly(operations, func(call *pb.Call) bool { return outcome(call) == event.FoundNothing })
	rate := float64(len(failures)+len(empty)) / float64(max(len(operations), 1))
	if len(failures) < minFailures || rate < w.pass.Settings.FailureThreshold || !w.anyFresh(failures) || !w.startCooldown() {
		return nil
	}
	next := "List the folder or search for the name before you open another path. " + advice
	if len(keepOnly(failures, w.wasJustRead)) == len(failures) {
		next = exactTextAdvice
	} else if !slices.ContainsFunc(failures, namesMissingPath) {
		next = "Read the file, and copy the text to replace from what you see. " + advice
	}
	return &phantoms{failures: failures, operations: len(operations), root: w.pass.Session.GetRoot(), next: next}
}

func (p *phantoms) describe(real []string) detectors.Finding {
	var lines []string
	for _, call := range p.failures {
		for _, name := range call.GetPaths() {
			line := pathutil.Relative(name, p.root, "")
			if outcome(call) == event.MissingText {
				line += " (the text to replace is not in it)"
			} else if near := nearest(line, real); near != "" {
				line += " (nearest: " + textutil.Line(near, 200) + ")"
			}
			if !slices.Contains(lines, line) {
				lines = append(lines, line)
			}
		}
	}
	seen := fmt.Sprintf("%d of the last %d file operations named paths or text that do not exist", len(p.failures), p.operations)
	return detectors.Finding{
		Signal: detectors.PhantomFiles, Verdict: detectors.Warn,
		Message: heading + ": phantom files. " + seen + ".\n  " + strings.Join(lines[max(len(lines)-12, 0):], "\n  ") + "\n" + p.next,
		Notice:  seen + ".",
	}
}

func listProject(ctx context.Context, world project.World, root string) []string {
	ctx, cancel := context.WithTimeout(ctx, searchTime)
	defer cancel()
	var names []string
	// Whatever was listed in the time will do.
	_ = pathutil.Walk(ctx, world, root, maxPaths, func(name string, entry fs.DirEntry) bool {
		names = append(names, strings.TrimPrefix(name, root+"/"))
		return !folders.Is(entry.Name(), folders.Bulky)
	})
	return names
}

// nearest returns the real path most like an invented one, or "" if none is much like it.
// The name counts most; the folders decide between like names.
func nearest(name string, real []string) string {
	const minLikeness = 0.45
	stem := func(name string) string { return strings.TrimSuffix(path.Base(name), path.Ext(name)) }
	wantStem, wantPath := pairsOf(stem(name)), pairsOf(name)
	best, bestScore := "", minLikeness
	for _, candidate := range real {
		score := 0.65 * wantStem.likeness(stem(candidate))
		if score < 0.2 {
			continue
		}
		score += 0.3 * wantPath.likeness(candidate)
		if path.Ext(candidate) == path.Ext(name) {
			score += 0.05
		}
		if score > bestScore && candidate != name {
			best, bestScore = candidate, score
		}
	}
	return best
}

// pairs is the set of adjacent letters in a text.
type pairs map[string]bool

func pairsOf(text string) pairs {
	text = "^" + strings.ToLower(text) + "$"
	set := pairs{}
	for i := range len(text) - 1 {
		set[text[i:i+2]] = true
	}
	return set
}

// likeness is Dice's coefficient, from 0 to 1.
func (p pairs) likeness(text string) float64 {
	text = "^" + strings.ToLower(text) + "$"
	shared := 0
	for i := range len(text) - 1 {
		if p[text[i:i+2]] {
			shared++
		}
	}
	return 2 * float64(min(shared, len(p))) / float64(len(p)+len(text)-1)
}
