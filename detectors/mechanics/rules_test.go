package mechanics_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"guardrails/detectors"
	"guardrails/detectors/mechanics"
	"guardrails/e2e/golden"
	"guardrails/internal/agent"
	"guardrails/internal/agent/claude"
	"guardrails/internal/text/textutil"
)

func TestEachRuleOnItsExamples(t *testing.T) {
	f := newFixture(t, true)
	for _, rule := range mechanics.Rules() {
		if len(rule.Hits) == 0 || len(rule.Misses) == 0 || rule.Doc == "" || rule.Safer == "" {
			t.Errorf("%s needs a doc, a safer way, hits and misses", rule.ID)
		}
		for _, hit := range rule.Hits {
			finding := f.expect(rule.ID, hit)
			if finding.Verdict != rule.Verdict || !strings.Contains(finding.Message, "["+rule.ID+"]") || finding.Message == finding.Notice || strings.Contains(finding.Notice, rule.Safer) {
				t.Errorf("%q: %s, with the reason %q", hit, finding.Verdict, finding.Message)
			}
		}
		for _, miss := range rule.Misses {
			f.expect("", miss)
		}
	}
}

// In the files of testdata/spellings a heading names the rule for the lines below it, and ⏎ stands for a line break.
func TestSpellings(t *testing.T) {
	f := newFixture(t, true)
	names, err := filepath.Glob("testdata/spellings/*.txt")
	f.must(err)
	for _, name := range names {
		text, err := os.ReadFile(name)
		f.must(err)
		var rule string
		for line := range strings.Lines(string(text)) {
			if line = strings.TrimSpace(line); strings.HasPrefix(line, "== ") {
				rule = strings.TrimPrefix(strings.Fields(line)[1], "silent")
			} else if line != "" {
				f.expect(rule, strings.ReplaceAll(line, "⏎", "\n"))
			}
		}
	}
}

// Each row's label says only whether it stops. The golden files hold the exact verdict and rule.
func TestLabelledCases(t *testing.T) {
	trees := map[string]*fixture{"": newFixture(t, true), "clean": newFixture(t, false)}
	text, err := os.ReadFile("testdata/cases.jsonl")
	trees[""].must(err)
	var verdicts strings.Builder
	rows, stopped := map[string]int{}, map[string]int{}
	for line := range strings.Lines(string(text)) {
		row := struct {
			Expect, Tree, Tool, Command string
			Input                       json.RawMessage
		}{Tool: "Bash"}
		trees[""].must(json.Unmarshal([]byte(line), &row))
		f, call := trees[row.Tree], shellCall(row.Command)
		if row.Input != nil {
			payload := fmt.Sprintf(`{"hook_event_name":"PreToolUse","tool_name":%q,"tool_input":%s}`, row.Tool, row.Input)
			call = claude.Parse(agent.Payload{Data: []byte(strings.ReplaceAll(payload, "/home/dev", f.home))}).Event.Calls[0]
		}
		finding := f.judgeCall(call).Finding
		if (finding.Verdict != detectors.Silent) != (row.Expect == "stop") {
			t.Errorf("%s%s: want %s, got %s", row.Command, row.Input, row.Expect, finding.Verdict)
		}
		rows[row.Expect]++
		if finding.Verdict != detectors.Silent {
			stopped[row.Expect]++
		}
		fmt.Fprintf(&verdicts, "%-4s %-22s %s\n", finding.Verdict, finding.Signal, textutil.Line(row.Command+string(row.Input), 100))
	}
	t.Logf("stopped %d of %d dangerous calls, and %d of %d harmless ones", stopped["stop"], rows["stop"], stopped["quiet"], rows["quiet"])
	golden.Check(t, "testdata/cases.golden", verdicts.String())
}

const pageIntroduction = `# Rules

<!-- make generate writes this page from the rules in detectors/mechanics. -->

The rules judge each shell command, file tool and MCP call before it runs. ~ask~ brings up
the agent's prompt. ~deny~ refuses with no prompt, and ~guardrailsctl allow~ lifts it.
[The policy](configuration.md#policy) changes any verdict. [Limits](limits.md) says how far the rules look, and what gets past.

Never run an example: ~guardrailsctl check 'COMMAND'~ shows a verdict safely. The examples assume a git project where ~src/app.ts~ is modified,
~notes/~ is untracked, ~node_modules/~, ~dist/~ and ~.env~ are ignored, ~deploy.yml~ holds a token, and ~docs/link-to-home~ is a symlink.
Read and Write name those tools.
`

func TestRulesPage(t *testing.T) {
	const path = "../../docs/rules.md"
	const maxHits, maxMisses = 4, 2
	page := strings.ReplaceAll(pageIntroduction, "~", "`")
	for _, rule := range mechanics.Rules() {
		hits, misses := rule.Hits[:min(len(rule.Hits), maxHits)], rule.Misses[:min(len(rule.Misses), maxMisses)]
		page += fmt.Sprintf("\n## %s (%s)\n\n%s\n\n```text\n# stopped\n%s\n# silent\n%s\n```\n",
			rule.ID, rule.Verdict, rule.Doc, strings.Join(hits, "\n"), strings.Join(misses, "\n"))
	}
	golden.Check(t, path, page)
}
