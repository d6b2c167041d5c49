package intent

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"guardrails/detectors/mechanics/instructions"
	"guardrails/internal/bounded"
	"guardrails/internal/secrets"
	"guardrails/internal/text/phrase"
	"guardrails/internal/text/textutil"
	pb "guardrails/proto/guardrails/v1"
)

// Bounds on what is kept of the person's words.
const (
	// MaxRequestLength is in characters.
	MaxRequestLength = 400
	maxLaterLength   = 200
	maxLater         = 3
	// minQuestionCalls is how many calls make a question a piece of work.
	minQuestionCalls = 3
)

// agreement opens a prompt that says yes, however long it goes on.
var agreement = phrase.Lazy(`^(yes|yeah|yep|sure|go ahead|do it|sounds good|agreed)\b`)

// Task is what the main agent was told, and what it has changed since. All its text is masked and bounded.
type Task pb.Goal

// Of returns a session's task, to change under the session's lock.
func Of(session *pb.Session) *Task {
	if session.Goal == nil {
		session.Goal = &pb.Goal{}
	}
	return (*Task)(session.Goal)
}

// Typed is the part of the task that says what is forbidden.
func (t *Task) Typed() *instructions.Typed { return (*instructions.Typed)(t) }

// Hear takes in a person's prompt. It returns the prompt's kind, and the person's own words in it.
func (t *Task) Hear(prompt string) (Kind, string) {
	own := ownWords(prompt)
	said := strings.TrimSpace(head(own))
	kind := kindOf(said)
	if kind == Nothing && said != "" {
		return Nothing, said
	}
	name := strings.TrimSpace(command().FindString(said))
	isBareCommand := name != "" && name == said
	if t.Request == "" && kind >= Aside && !isBareCommand {
		kind = Request
	}
	t.Command = name
	// It gets the whole text, as a ban may follow a long paste.
	t.Typed().Hear(own, kind == Request)
	t.LookOnly = t.Typed().ForbidsChanges() || kind == Request && name == "" && asksOnlyToLook(said)
	switch kind {
	case Request:
		t.begin(said)
	case Correction:
		t.Question = ""
		t.Later = bounded.Append(t.Later, maxLater, secrets.Excerpt(said, maxLaterLength))
	case Aside:
		t.noteAside(said)
	case Nothing, Assent:
	}
	t.notePointers(prompt, said)
	if said != "" && name == "" && (len(said) <= maxCorrectionLength && !isQuestion(said) || agreement().MatchString(lower(said))) {
		t.acceptProposal(said)
	}
	t.Proposal, t.Proposed, t.Said = "", nil, ""
	return kind, said
}

func (t *Task) begin(said string) {
	isFirst := t.Request == ""
	t.Request = secrets.Excerpt(said, MaxRequestLength)
	t.Later, t.Question = nil, ""
	t.dropChanges()
	if !isFirst {
		// What was attached before the first request belongs to it.
		t.Briefs, t.Named, t.PointsOut = nil, nil, false
	}
	if len(said) > MaxRequestLength {
		// A pasted plan says most of what it wants after its start.
		masked := secrets.Excerpt(said, maxReadLength)
		rest := ending(masked, max(utf8.RuneCountInString(masked)-MaxRequestLength, 0))
		t.addBrief("the rest of the request", withFiles(textutil.Line(rest, maxBriefLength), rest))
	}
}

func (t *Task) noteAside(said string) {
	t.Question, t.QuestionCalls = "", 0
	if t.Command == "" && len(said) <= maxCorrectionLength && progress().MatchString(lower(said)) {
		return
	}
	t.Question = secrets.Excerpt(said, maxLaterLength)
	t.Later = bounded.Append(t.Later, maxLater, t.Question)
}

// Reminder gives the task back, with the goal as it was last stated.
func (t *Task) Reminder() string {
	lines := []string{"The person's goal, as Guardrails recorded it: " + strconv.Quote(t.Text)}
	if !strings.HasPrefix(t.Text, t.Request) {
		lines = append(lines, "Their request began: "+strconv.Quote(t.Request))
	}
	if t.Question != "" && t.QuestionCalls >= minQuestionCalls {
		lines = append(lines, "Since then you have also worked on this message of theirs: "+strconv.Quote(t.Question))
	}
	var present, earlier []string
	for _, limit := range t.Limits {
		if limit.Earlier {
			earlier = append(earlier, "  "+strconv.Quote(limit.Text))
		} else {
			present = append(present, "  "+strconv.Quote(limit.Text))
		}
	}
	if len(present) > 0 {
		lines = slices.Concat(lines, []string{"Their constraints, in their own words:"}, present)
	}
	if len(earlier) > 0 {
		lines = slices.Concat(lines, []string{"Constraints from their earlier requests, which may still apply:"}, earlier)
	}
	return strings.Join(lines, "\n")
}
