package migrate

import (
	"os"
	"testing"
)

func TestAStopOfAnEarlierReleaseIsFound(t *testing.T) {
	const line = `{"id":"3fa9c1d2","time":"2026-03-06T21:00:00Z","session":"one","project":"/shop","tool":"Bash","verdict":"deny",` +
		`"rule":"force-push","latency_ms":0.4,"summary":"git push -f","fingerprint":"00ff"}` + "\n"
	for _, name := range []string{"stops.jsonl", "stops.jsonl.1"} {
		state := t.TempDir()
		if err := os.WriteFile(state+"/"+name, []byte(line), 0o600); err != nil {
			t.Fatal(err)
		}
		if stop, err := FindStop(state, "3fa9c1d2"); err != nil || stop == nil || stop.Fingerprint != "00ff" || stop.Project != "/shop" {
			t.Errorf("%s: found %+v, %v", name, stop, err)
		}
		if stop, err := FindStop(state, "00000000"); err != nil || stop != nil {
			t.Errorf("%s: for another id, found %+v, %v", name, stop, err)
		}
	}
}
