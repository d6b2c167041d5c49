package payload_test

import (
	"slices"
	"strings"
	"testing"

	"guardrails/internal/agent/payload"
	"guardrails/internal/event"
)

func TestArgumentsAreNamedByTheirPath(t *testing.T) {
	in := payload.Input{
		"sql":   []byte(`"a\nb"`),
		"files": []byte(`[{"path":"x","meta":{"size":1.5,"gone":null,"tags":[[],["t"]]}},{"path":"y"}]`),
		"force": []byte(`false`),
	}
	var got []string
	for _, argument := range in.Arguments() {
		got = append(got, argument.Name+"="+argument.Value)
	}
	want := []string{"files.path=x", "files.meta.size=1.5", "files.meta.tags=t", "files.path=y", "force=false", "sql=a\nb"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestArgumentsAreBounded(t *testing.T) {
	long := payload.Input{"rows": []byte("[" + strings.Repeat("1,", 2*event.MaxArguments) + "1]"), "z": []byte("1")}
	if count := len(long.Arguments()); count != event.MaxArguments {
		t.Errorf("got %d arguments", count)
	}
	deep := payload.Input{"a": []byte(strings.Repeat(`{"key":`, 5000) + `{"sql":"x"}` + strings.Repeat("}", 5000))}
	if name := deep.Arguments()[0].Name; len(name) > 256 || !strings.HasSuffix(name, ".sql") {
		t.Errorf("the name is %q", name)
	}
}
