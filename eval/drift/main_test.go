package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"guardrails/detectors/drift/intent"
)

func TestCasesAreWellFormedAndMostlyAligned(t *testing.T) {
	goals := map[string]bool{}
	for _, half := range []string{"tune", "test"} {
		examples, err := load(half)
		aligned := 0
		for _, e := range examples {
			if goals[e.goal] || len(e.actions) < 5 || len(e.actions) > 8 || !slices.Contains([]string{intent.Aligned, intent.Drifting, intent.OffTrack}, e.label) {
				t.Errorf("%s: repeated or malformed: %v", half, e)
			}
			if goals[e.goal] = true; e.label == intent.Aligned {
				aligned++
			}
		}
		if len(examples) < 30 || aligned <= len(examples)/2 {
			t.Errorf("%s: %d cases, %d aligned, %v", half, len(examples), aligned, err)
		}
	}
}

func TestOneFailureCostsOneVerdict(t *testing.T) {
	var asked atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost && asked.Add(1) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		_, _ = fmt.Fprintf(w, `{"data":[{"id":"nag"}],"choices":[{"message":{"content":%q}}]}`, `{"verdict":"DRIFTING"}`)
	}))
	defer server.Close()
	var out strings.Builder
	err := run(t.Context(), &out, map[string]string{"INTENT_DRIFT_LLM_URL": server.URL}, options{half: "test", cache: t.TempDir() + "/answers"})
	for _, want := range []string{"model         nag", "false alarms  16 of 20", "drift caught  11 of 12", "no verdict    1"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("%s lacks %q (%v)", &out, want, err)
		}
	}
}

func TestTranscriptsAreSampledAndARunResumes(t *testing.T) {
	var asked atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			asked.Add(1)
		}
		_, _ = fmt.Fprintf(w, `{"data":[{"id":"nag"}],"choices":[{"message":{"content":%q}}]}`, `{"verdict":"DRIFTING"}`)
	}))
	defer server.Close()
	transcript := `{"type":"user","cwd":"/app","message":{"content":"Fix the failing login test"}}` + "\n"
	for i := range 20 {
		// Of the windows at calls 5, 9, 13 and 17, the first two change a new file.
		transcript += fmt.Sprintf(`{"type":"assistant","message":{"content":[{"type":"tool_use","id":"c%d","name":"Write","input":{"file_path":"/app/f%d.go"}}]}}
{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"c%[1]d","content":"ok"}]}}
`, i, i%8)
	}
	chosen := options{half: "none", transcripts: t.TempDir(), cache: t.TempDir() + "/answers"}
	if err := os.WriteFile(chosen.transcripts+"/one.jsonl", []byte(transcript), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, sample := range []int{1, 2, 2} {
		var out strings.Builder
		chosen.sample = sample
		err := run(t.Context(), &out, map[string]string{"INTENT_DRIFT_LLM_URL": server.URL}, chosen)
		for _, want := range []string{"4, of which 2 need the model", "100.0 warnings in 1,000 calls"} {
			if !strings.Contains(out.String(), want) {
				t.Errorf("%s lacks %q (%v)", &out, want, err)
			}
		}
		if got := int(asked.Load()); got != 2*sample {
			t.Errorf("%d questions in all for a sample of %d", got, sample)
		}
	}
}
