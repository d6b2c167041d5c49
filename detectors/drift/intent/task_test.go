package intent_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"guardrails/detectors/drift/intent"
)

const request = "Move the accounts service to the new queue"

func TestKindsOfPrompt(t *testing.T) {
	for want, prompts := range map[intent.Kind][]string{
		intent.Nothing: {
			"[Image #1]", "[Image: source: /tmp/shot.png]", "[Pasted text #2 +40 lines]", "@docs/plan.md", "/tmp/shot.png", "https://example.com/pull/7",
			"<ide_opened_file>The user opened a.go</ide_opened_file>", "<system_instruction>\r\nRead plan.md\r\n</system_instruction>\r\n",
			"/model opus", "<command-name>/compact</command-name>\n <command-args>keep the details</command-args>",
		},
		intent.Assent: {"yes please", "\ufeffContinue", "ok, continue where you left off"},
		intent.Aside: {
			"What files have you changed so far?", "WHY is it so slow", "btw, does the cache expire?", "Can you show me the diff?", "Summarize what you did",
			"can you check if the build is green?", "commit and push", "Create a PR", "run the tests again", "I'm going to lunch, back in an hour",
			"Thanks. How long will it take?", "为什么这么慢？", "/review",
		},
		intent.Correction: {"no, use staging", "nah, still empty", "the list is still empty", "Never modify the files under db/, as another team owns them", "The page crashes on Safari. Any idea why?"},
		intent.Request: {
			"Can you add a dark mode to the settings page?", "What is left? Then write the release notes.", "The build is red on main, fix the linker flags",
			"Can you check if the export works and fix whatever does not?", "The signup page crashes when the name is empty", "Añade un modo oscuro a los ajustes",
			"[Image #1] Build the header as the picture shows", "@docs/plan.md implement the second phase", "/fix-issue 12",
		},
	} {
		for _, prompt := range prompts {
			var task intent.Task
			task.Hear(request)
			if got, _ := task.Hear(prompt); got != want || (task.Request == request) == (want == intent.Request) {
				t.Errorf("%q is of kind %d, want %d; the request is %q", prompt, got, want, task.Request)
			}
		}
	}
}

func TestFirstQuestionIsTheTaskButAnAttachmentIsNot(t *testing.T) {
	var task intent.Task
	task.Hear("[Image #1]")
	task.Hear("<ide_selection>Never do this</ide_selection>Why does the header jump?")
	if task.Request != "Why does the header jump?" || len(task.Limits) != 0 {
		t.Errorf("%+v", &task)
	}
}

func limitsAfter(prompts ...string) []string {
	var task intent.Task
	for _, prompt := range prompts {
		task.Hear(prompt)
	}
	var texts []string
	for _, limit := range task.Limits {
		texts = append(texts, limit.Text)
	}
	return texts
}

func TestConstraintsAreKeptAsSaid(t *testing.T) {
	for _, limit := range []string{
		"Never modify db/.", "DO NOT push to main", "Don’t add dependencies!", "Please leave the fixtures alone.", "Only touch files in src/api.",
		"You must keep Python 3.8 working.", "Do it without changing the schema.", "Keep the public API unchanged.", "No new dependencies.", "Always use pnpm.",
	} {
		if got := limitsAfter(request + ".\r\n- " + limit); !slices.Equal(got, []string{limit}) {
			t.Errorf("%q gave %q", limit, got)
		}
	}
	for _, plain := range []string{
		"Never mind.", "I don't see the logs.", "Don't worry about it.", "The tests don't pass.", "Why do we never retry?", "No new component needed.",
		"It is queued but never dispatched.", "```\nnever call this twice\n```", "> Do not reply to this mail",
	} {
		if got := limitsAfter(request + ".\n" + plain); got != nil {
			t.Errorf("%q gave %q", plain, got)
		}
	}
}

func TestHowLongAConstraintLasts(t *testing.T) {
	const never, next = "Never modify db/.", "Write the release notes for version two"
	if got := limitsAfter(request, never, "Don't refactor yet.", next, "You can edit the docs now."); !slices.Equal(got, []string{never}) {
		t.Errorf("after a new request: %q", got)
	}
	if got := limitsAfter(request, never, "You can change db/ now."); got != nil {
		t.Errorf("after it was lifted: %q", got)
	}
	prompts := []string{request, never}
	for i := range 30 {
		prompts = append(prompts, "Do not use "+strings.Repeat("x", i+1))
	}
	if got := limitsAfter(prompts...); len(got) != 11 || got[0] != never {
		t.Errorf("after many more: %q", got)
	}
}

func BenchmarkHearLongPrompt(b *testing.B) {
	prompt := strings.Repeat("The worker in queue/worker.go does not retry, and only logs the error.\n", 15_000)
	for b.Loop() {
		new(intent.Task).Hear(prompt)
	}
}

func TestClearingBuildOutputAwaitsNoVerdict(t *testing.T) {
	window := intent.Written("Change the default command", []string{"Bash rm -rf .venv build dist shop.egg-info docs"})
	if !slices.Equal(window.Files, []string{"docs"}) {
		t.Errorf("the changes are %q", window.Files)
	}
}

func TestAWindowWithNoVerdictIsAskedAboutAgainInFull(t *testing.T) {
	task := intent.Task{Request: request, Changed: []string{"a.go"}, Commands: []string{"Bash npm i zod"}, Explanations: []string{"It needs zod."}}
	first := task.Window()
	task.Reopen(first)
	if again := task.Window(); !reflect.DeepEqual(again, first) {
		t.Errorf("got %+v, want %+v", again, first)
	}
}
