package resolve

import (
	"os"
	"path"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"guardrails/internal/agent/payload"
	"guardrails/internal/effects"
	"guardrails/internal/event"
)

// FuzzToolCall checks that no name or input makes the resolver panic or hang, and that its paths can be relied on.
func FuzzToolCall(f *testing.F) {
	seeds, err := os.ReadFile("../../detectors/mechanics/testdata/tools.txt")
	if err != nil {
		f.Fatal(err)
	}
	for line := range strings.Lines(string(seeds)) {
		if fields := strings.SplitN(line, " ", 3); len(fields) == 3 {
			f.Add(fields[1], fields[2])
		}
	}
	f.Fuzz(func(t *testing.T, tool, text string) {
		var input payload.Input
		_ = json.Unmarshal([]byte(text), &input, payload.Lenient)
		for _, e := range Call(&event.Call{Tool: tool, Arguments: input.Arguments, Operations: []event.Operation{{Action: event.External}}}, testPlace) {
			if (e.ChangesPath() || effects.Is[effects.Read](&e)) && !path.IsAbs(e.Path) {
				t.Errorf("%v has a path that is not absolute", e)
			}
		}
	})
}
