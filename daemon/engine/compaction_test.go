package engine_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestSettingsThatBringCompactionForward(t *testing.T) {
	const large, small = "claude-opus-5-5", "claude-haiku-4-5-20251001"
	for name, c := range map[string]struct {
		model, variable, shared, local string
		tokens                         int
		// point is the compaction that the warning quotes; with none, there is no warning.
		point string
	}{
		"a window":             {model: large, shared: `{"autoCompactWindow": 150000}`, tokens: 100_000, point: "117,000"},
		"a BOM":                {model: large, shared: "\uFEFF{\"autoCompactWindow\": 150000}\r\n", tokens: 100_000, point: "117,000"},
		"the local file wins":  {model: large, shared: `{"autoCompactWindow": 150000}`, local: `{"autoCompactWindow": "auto"}`, tokens: 100_000},
		"the variable wins":    {model: large, variable: "CLAUDE_CODE_AUTO_COMPACT_WINDOW=200000", shared: `{"autoCompactWindow": 150000}`, tokens: 143_000, point: "167,000"},
		"one model's":          {model: small, shared: `{"modelSettings": {"claude-haiku-4-5": {"autoCompactWindow": 150000}}}`, tokens: 100_000, point: "117,000"},
		"another model's":      {model: large, shared: `{"modelSettings": {"claude-opus-5": {"autoCompactWindow": 150000}}}`, tokens: 100_000},
		"too small to count":   {model: large, shared: `{"autoCompactWindow": 60000}`, tokens: 100_000},
		"a broken file":        {model: large, shared: `{"autoCompactWindow": 150000`, tokens: 100_000},
		"a percentage":         {model: small, variable: "CLAUDE_AUTOCOMPACT_PCT_OVERRIDE=50", tokens: 80_000, point: "90,000"},
		"too high to put back": {model: small, variable: "CLAUDE_AUTOCOMPACT_PCT_OVERRIDE=100", tokens: 143_000, point: "167,000"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScript(t, c.variable)
			s.must(s.Write(".claude/settings.json", c.shared))
			s.must(s.Write(".claude/settings.local.json", c.local))
			s.usage(c.model, c.tokens)
			if s.work(1); c.point == "" {
				s.expect("")
			} else {
				s.expect("context-warning", "comes at about "+c.point)
			}
		})
	}
}

func TestALargeWindowQuotesNoGuessAndSaysWhyItIsCritical(t *testing.T) {
	s := newScript(t)
	s.usage("claude-opus-5-6", 257_000)
	s.work(1)
	if s.expect("context-critical", "get worse past about 256,000"); strings.Contains(s.reply.Specific.Context+s.reply.Notice, "comes at") {
		t.Errorf("%+v", s.reply)
	}
	s.usage("claude-opus-5-6", 340_000)
	s.work(1)
	s.expect("context-critical", "compaction may come soon")
}

func TestAWorkflowAgentsTranscriptIsRead(t *testing.T) {
	s := newScript(t)
	for agent, tokens := range map[string]int{"full": 143_000, "fresh": 20_000} {
		dir := s.Home.Home + "/transcript/subagents/workflows/wf_" + agent
		line := fmt.Appendf(nil, `{"type":"assistant","isSidechain":true,"message":{"model":"claude-haiku-4-5","usage":{"input_tokens":%d}}}`+"\n", tokens)
		s.must(os.MkdirAll(dir, 0o700))
		s.must(os.WriteFile(dir+"/agent-"+agent+".jsonl", line, 0o600))
	}
	s.agent = "fresh"
	s.work(1)
	s.expect("")
	s.agent = "full"
	s.work(1)
	s.expect("context-warning", "143,000")
}

func TestAnAssumedWindowIsNotQuoted(t *testing.T) {
	s := newScript(t)
	s.usage("claude-opus-4-6", 143_000)
	s.work(1)
	if s.expect("context-warning"); strings.Contains(s.reply.Specific.Context+s.reply.Notice, "comes at") {
		t.Errorf("%+v", s.reply)
	}
}
