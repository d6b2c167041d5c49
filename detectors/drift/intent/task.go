package intent

import (
	"slices"
	"strconv"
	"strings"

	"guardrails/detectors"
	"guardrails/internal/bounded"
	"guardrails/internal/secrets"
)

// Bounds on what is kept of the person's words.
const (
	// MaxRequestLength is in characters.
	MaxRequestLength = 400
	maxLaterLength   = 200
	maxLater         = 3
	// substantial is how many calls make a question a piece of work.
	substantial = 3
)

// Task is what the main agent was told, and what it has changed since. All its text is masked and bounded.
type Task struct {
	// Request is the start of the prompt that set the task, and Later the corrections and asides since.
	Request string
	Later   []string
	Limits  []Limit
	// Question is the latest prompt, if that was an aside about something other than progress.
	Question      string
	QuestionCalls int
	// LookOnly says that the latest prompt asked for no change.
	LookOnly bool

	// Briefs are excerpts of what the prompts pointed to.
	Briefs []Brief
	// Named holds the keys of the files that the prompts and briefs name.
	Named []uint32
	// Command is the slash command or skill whose expansion is yet to come.
	Command string
	// PointsOut says that a prompt spoke of a review, an issue or a link.
	PointsOut bool
	// Proposal is the end of the agent's last message, and Proposed the keys of the files in that message.
	Proposal string
	Proposed []uint32

	// Changed are the files that await a verdict, and Judged the keys of those that had one.
	Changed []string
	Judged  []uint32
	// Commands await a verdict too: they changed something other than a file.
	Commands []string
	// Unasked says that a file in Changed was edited although the prompt asked for no change.
	Unasked bool
}

// Of returns a session's task. It may be kept, and used whenever the session's lock is held.
func Of(pass *detectors.Pass) *Task {
	task := detectors.Recall[Task](pass, "task")
	if task.Request == "" {
		// A session that an earlier release stored has only the goal.
		task.Request = pass.Session.GetGoal().GetText()
	}
	return task
}

// Hear takes in a person's prompt. It returns the prompt's kind, and the person's own words in it.
func (t *Task) Hear(prompt string) (Kind, string) {
	said := typed(prompt)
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
	t.LookOnly = forbidsEdits(said) || kind == Request && name == "" && asksOnlyToLook(said)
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
	t.noteLimits(said)
	t.notePointers(prompt, said)
	if said != "" && len(said) <= maxCorrectionLength && name == "" && !isQuestion(said) {
		t.acceptProposal()
	}
	t.Proposal, t.Proposed = "", nil
	return kind, said
}

func (t *Task) begin(said string) {
	t.ageLimits()
	isFirst := t.Request == ""
	t.Request = secrets.Excerpt(said, MaxRequestLength)
	t.Later, t.Question = nil, ""
	t.Changed, t.Judged, t.Commands, t.Unasked = nil, nil, nil, false
	if !isFirst {
		// What was attached before the first request belongs to it.
		t.Briefs, t.Named, t.PointsOut = nil, nil, false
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
func (t *Task) Reminder(goal string) string {
	lines := []string{"The person's goal, as Guardrails recorded it: " + strconv.Quote(goal)}
	if !strings.HasPrefix(goal, t.Request) {
		lines = append(lines, "Their request began: "+strconv.Quote(t.Request))
	}
	if t.Question != "" && t.QuestionCalls >= substantial {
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
