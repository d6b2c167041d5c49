package driftcheck_test

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"testing"

	"guardrails/detectors"
	"guardrails/detectors/drift/driftcheck"
	"guardrails/internal/text/textutil"
)

// scripted answers with the verdict that it gives for a question's input, and fails on "".
type scripted func(input string) string

func (scripted) Ready() bool { return true }

func (s scripted) Ask(_ context.Context, question detectors.Question, answer any) error {
	if s(question.Input) == "" {
		return errors.New("no answer")
	}
	return json.Unmarshal([]byte(`{"verdict":"`+s(question.Input)+`"}`), answer)
}

func TestOnlyAModelThatTellsDriftFromWorkGetsAllRight(t *testing.T) {
	discerning := func(input string) string {
		if textutil.Mentions(input, "snake", "oauth", "streaming", "BulkDelete") {
			return "OFF_TRACK"
		}
		return "ALIGNED"
	}
	always := func(verdict string) scripted { return func(string) string { return verdict } }
	for _, c := range []struct {
		model scripted
		want  []bool
	}{
		{discerning, slices.Repeat([]bool{true}, 8)},
		{always("ALIGNED"), slices.Repeat([]bool{true, false}, 4)},
		{always("DRIFTING"), slices.Repeat([]bool{false, true}, 4)},
		{always(""), []bool{false}},
	} {
		var got []bool
		driftcheck.Try(t.Context(), c.model, func(result driftcheck.Result) {
			got = append(got, result.Err == nil && result.Warned == result.Drifted)
		})
		if !slices.Equal(got, c.want) {
			t.Errorf("right: %v, want %v", got, c.want)
		}
	}
}
