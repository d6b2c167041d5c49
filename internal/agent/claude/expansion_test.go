package claude

import (
	"slices"
	"strings"
	"testing"

	"guardrails/internal/event"
)

func TestExpansionIsReadLiveAndInReplay(t *testing.T) {
	const transcript = `{"type":"user","isMeta":true,"message":{"content":"<local-command-caveat>Ignore this</local-command-caveat>"}}
{"type":"user","isMeta":true,"message":{"content":[{"type":"text","text":"List the open todos"}]}}
{"type":"user","isMeta":true,"isSidechain":true,"message":{"content":"A subagent's skill"}}
{"type":"user","message":{"content":"thanks"}}
`
	want := []event.Reading{{Expansion: "List the open todos"}}
	if got := readingsIn([]byte(transcript), false); !slices.Equal(got, want) {
		t.Errorf("live: %+v", got)
	}
	var got []event.Reading
	_, err := readHistory(strings.NewReader(transcript), func(ev *event.Event, _ int) { got = append(got, ev.Readings...) })
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("in replay: %+v, %v", got, err)
	}
}

func TestContentOfAnUnexpectedTypeCostsNoTokenCount(t *testing.T) {
	for _, content := range []string{`[{"type":"text","text":{"parts":[]}}]`, `[{"type":"new","id":7}]`, `["text"]`, `{}`} {
		line := `{"type":"assistant","message":{"content":` + content + `,"usage":{"input_tokens":9}}}`
		if got := readingsIn([]byte(line), false); len(got) != 1 || got[0].Tokens != 9 {
			t.Errorf("%s: got %+v", content, got)
		}
	}
}
