package cli

import (
	"fmt"
	"maps"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"guardrails/detectors"
	"guardrails/internal/config"
	"guardrails/internal/ctl/replay"
	"guardrails/internal/fs/files"
	"guardrails/internal/text/textutil"
)

// replayTotals is also the JSON that replay prints.
type replayTotals struct {
	Calls    int              `json:"calls"`
	Findings []replay.Finding `json:"findings"`
	Files    int              `json:"files"`
	BadLines int              `json:"bad_lines"`
}

func (a *app) replay() *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use: "replay [PATH…]", Short: "Show what Guardrails would have said in past sessions",
		Long:    "Runs transcripts, by default your own history, through the rules and detectors. It changes nothing and uses no network.",
		Example: "  guardrailsctl replay\n  guardrailsctl replay --json ~/.claude/projects/-home-me-shop",
		RunE: func(cmd *cobra.Command, paths []string) error {
			histories := replay.Histories(a.environment, a.dirs.Home)
			if len(paths) == 0 {
				// The slash leads through a symlink.
				paths = slices.DeleteFunc(slices.Clone(histories), func(folder string) bool { return !files.Exists(folder + "/") })
			}
			if len(paths) == 0 {
				fmt.Fprintf(os.Stderr, "There is no history in %s yet. You can name transcripts or folders of them.\n", a.short(histories[0]))
			}
			transcripts, err := replay.Transcripts(paths)
			if err != nil {
				return err
			}
			replayer := replay.Replayer{Config: warnOf(config.NewLoader(a.dirs.Config).Load(a.environment, "")), Dirs: a.dirs}
			// A replay keeps little and makes much garbage, so a larger heap saves a fifth of its time.
			debug.SetGCPercent(300)
			var totals replayTotals
			var unread error
			shown := progress{total: len(transcripts), next: time.Now().Add(time.Second), terminal: isTerminal(os.Stderr)}
			err = replayer.Run(cmd.Context(), transcripts, func(result *replay.Result) {
				shown.clear()
				if result.Err != nil {
					warn(result.Err.Error())
					unread = errReported
				}
				totals.Files, totals.Calls, totals.BadLines = totals.Files+1, totals.Calls+result.Calls, totals.BadLines+result.BadLines
				totals.Findings = append(totals.Findings, result.Findings...)
				shown.show(totals.Files)
			})
			if shown.clear(); err != nil {
				return err
			} else if a.asJSON {
				_ = a.printJSON(&totals)
			} else {
				a.printReplay(&totals)
			}
			return unread
		},
	})
}

// printReplay leads with the summary and the calls that would have been stopped.
// Notices on the context, and stops that it can only assume, are just counted.
func (a *app) printReplay(totals *replayTotals) {
	a.printSummary(totals)
	for _, section := range []struct {
		title   string
		isStops bool
	}{{"Calls that it would have stopped", true}, {"Warnings", false}} {
		title := "\n" + section.title + ":\n"
		for _, finding := range totals.Findings {
			if finding.Stops != section.isStops || finding.Assumed || strings.HasPrefix(finding.Signal, detectors.Context+"-") {
				continue
			}
			a.printf("%s\n%s:%d  %s (%s)\n", title, a.short(finding.File), finding.Line, finding.Signal, finding.Agent)
			a.printf("    %s\n", strings.ReplaceAll(finding.Message, "\n", "\n    "))
			title = ""
		}
	}
}

func (a *app) printSummary(totals *replayTotals) {
	bySignal, assumed := map[string]int{}, 0
	for _, finding := range totals.Findings {
		if finding.Assumed {
			assumed++
		} else {
			bySignal[finding.Signal]++
		}
	}
	a.printf("%s tool calls in %s", textutil.Thousands(int64(totals.Calls)), textutil.Count(totals.Files, "transcript"))
	if totals.BadLines > 0 {
		a.printf("; %s skipped", textutil.Count(totals.BadLines, "bad line"))
	}
	if len(bySignal) == 0 {
		a.printf(". Guardrails would have said nothing.\n")
	} else {
		a.printf(". Guardrails would have said:\n")
	}
	for _, signal := range slices.Sorted(maps.Keys(bySignal)) {
		a.printf("%6d  %s\n", bySignal[signal], signal)
	}
	if assumed > 0 {
		a.printf("Not judged, as the files of that time are gone: %s under git-discard, "+
			"which asks only if work would be lost. See --json.\n",
			textutil.Count(assumed, "call"))
	}
}

// progress tells of a long run on standard error: in place on a terminal, and otherwise a line now and then.
type progress struct {
	total             int
	next              time.Time
	terminal, showing bool
}

func (p *progress) show(done int) {
	if time.Now().Before(p.next) {
		return
	}
	fmt.Fprintf(os.Stderr, "replayed %d of %d transcripts", done, p.total)
	if p.showing = p.terminal; !p.terminal {
		fmt.Fprintln(os.Stderr)
		p.next = time.Now().Add(5 * time.Second)
	}
}

func (p *progress) clear() {
	if p.showing {
		fmt.Fprint(os.Stderr, "\r\x1b[K")
		p.showing = false
	}
}
