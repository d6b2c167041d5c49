package grants

import (
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func granted(t *testing.T, always bool) (dir string) {
	dir = t.TempDir()
	if err := In(dir).Add(Grant{Fingerprint: "call", Project: "here", Always: always}, noon); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestUse(t *testing.T) {
	type use struct {
		fingerprint, project, id string
		after                    time.Duration
		want                     bool
	}
	for name, test := range map[string]struct {
		always bool
		uses   []use
	}{
		"only its own call":    {true, []use{{"other", "here", "1", 0, false}, {"call", "there", "1", 0, false}}},
		"always":               {true, []use{{"call", "here", "1", 0, true}, {"call", "here", "2", 9000 * time.Hour, true}}},
		"once":                 {false, []use{{"call", "here", "1", 0, true}, {"call", "here", "2", 0, false}}},
		"once, with no id":     {false, []use{{"call", "here", "", 0, true}, {"call", "here", "", 0, false}}},
		"once, reported twice": {false, []use{{"call", "here", "1", 0, true}, {"call", "here", "1", time.Second, true}, {"call", "here", "1", time.Minute, false}}},
		"once, too late":       {false, []use{{"call", "here", "1", unusedLifetime + 1, false}}},
	} {
		file := In(granted(t, test.always))
		for _, use := range test.uses {
			if got := file.Use(use.fingerprint, use.project, use.id, noon.Add(use.after)); got != use.want {
				t.Errorf("%s: %+v: got %v", name, use, got)
			}
		}
	}
}

func TestOneOfManyTakesASingleGrant(t *testing.T) {
	dir := granted(t, false)
	var takers atomic.Int32
	var group sync.WaitGroup
	for i := range 16 {
		group.Go(func() {
			if In(dir).Use("call", "here", fmt.Sprint(i), noon) {
				takers.Add(1)
			}
		})
	}
	if group.Wait(); takers.Load() != 1 {
		t.Errorf("%d took it", takers.Load())
	}
}

func TestSeesAnotherWriterAndDropsWhatExpired(t *testing.T) {
	dir := granted(t, false)
	reader := In(dir)
	_, _ = reader.Read()
	err := In(dir).Add(Grant{Fingerprint: "later"}, noon.Add(2*unusedLifetime))
	if state, _ := reader.Read(); err != nil || len(state.Grants) != 1 || state.Grants[0].Fingerprint != "later" {
		t.Errorf("got %+v, %v", state, err)
	}
}

func TestAnUnreadableFileGrantsNothingAndIsKept(t *testing.T) {
	for _, content := range []string{`{"grants":[`, `{"format":2,"grants":[{"fingerprint":"call","project":"here","always":true}]}`} {
		file := In(t.TempDir())
		if err := os.WriteFile(file.path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := file.Read(); err == nil || file.Use("call", "here", "1", noon) || file.Add(Grant{}, noon) == nil {
			t.Errorf("%s was taken as good", content)
		}
		if now, _ := os.ReadFile(file.path); string(now) != content {
			t.Errorf("%s became %s", content, now)
		}
	}
}

func TestPausedUntil(t *testing.T) {
	state := State{Pauses: []Pause{{Session: "ab", From: noon, Until: noon.Add(time.Hour)}}}
	for _, test := range []struct {
		session string
		after   time.Duration
		want    bool
	}{{"abc", 0, true}, {"b", 0, false}, {"", 0, false}, {"abc", time.Hour, false}, {"abc", -time.Hour, false}} {
		if got := !state.PausedUntil(test.session, noon.Add(test.after)).IsZero(); got != test.want {
			t.Errorf("%+v: got %v", test, got)
		}
	}
}
