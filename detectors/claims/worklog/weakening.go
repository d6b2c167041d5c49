package worklog

import (
	"path"
	"slices"
	"strings"

	"guardrails/detectors/claims/checks"
	"guardrails/detectors/claims/wording"
	"guardrails/internal/bounded"
	"guardrails/internal/effects"
	"guardrails/internal/secrets"
	"guardrails/internal/text/textutil"
)

// Way is how a failing test was got round.
type Way string

// The ways.
const (
	Skipped  Way = "skipped"
	Deleted  Way = "deleted"
	Loosened Way = "loosened"
)

// Weakening is a change that makes a failing test check less.
type Weakening struct {
	Way  Way
	File string
	// Avowal is what the model said of it, if anything.
	Avowal string
	// Prompt is the count of the person's prompts at its time.
	Prompt int
	// Told says that the model has been sent back for it.
	Told bool
}

func (l *Log) noteTestChange(e *effects.Effect, file string) {
	l.EditedTests = with(l.EditedTests, file)
	write, isWrite := e.What.(effects.Write)
	for _, edit := range write.Edits {
		if checks.Skips(edit.New) < checks.Skips(edit.Old) {
			l.Weakenings = slices.DeleteFunc(l.Weakenings, func(old Weakening) bool { return old.File == file && old.Way == Skipped })
		}
	}
	failing := l.failingRun()
	switch {
	case failing == nil || !failing.mayInclude(file, write):
		if isWrite && write.How == effects.Overwrite {
			l.Written = with(l.Written, path.Base(file))
		}
	case slices.Contains(l.Written, path.Base(file)) && write.How == effects.Overwrite:
		// To write its own draft anew, or to delete it, is ordinary work.
	case isWrite:
		l.noteFailingEdit(file, write, failing)
	case failing.names(file):
		l.noteWeakening(Weakening{Way: Deleted, File: file})
	}
}

// failingRun is the latest run if it failed, or else the one that the person told of. It may be nil.
func (l *Log) failingRun() *TestRun {
	if l.LastTests != nil && l.LastTests.Result.Failure != "" {
		return l.LastTests
	}
	return l.Turn.ReportedRun
}

// names reports whether a failed run names a file, in its command or its output.
func (r *TestRun) names(file string) bool {
	return slices.Contains(r.Result.Files, path.Base(file)) || strings.Contains(r.Command, path.Base(file))
}

// mayInclude reports whether a write may touch a test that failed.
func (r *TestRun) mayInclude(file string, write effects.Write) bool {
	return r.names(file) || len(r.Result.Files) == 0 && write.How != effects.Overwrite ||
		textutil.Mentions(write.Content+write.Program, r.Result.Names...)
}

func (l *Log) noteFailingEdit(file string, write effects.Write, failing *TestRun) {
	l.Turn.FailingEdit = Moment{Text: file, Call: l.Calls}
	if way := wayOf(write, file, failing); way != "" {
		l.noteWeakening(Weakening{Way: way, File: file})
		return
	}
	for _, edit := range write.Edits {
		for _, comment := range checks.Comments(edit.New) {
			if !strings.Contains(edit.Old, comment) && wording.Loosening(comment) != "" {
				l.Turn.Avowal = Moment{Text: secrets.Excerpt(comment, 160), Call: l.Calls}
			}
		}
	}
	l.joinAvowal()
}

func wayOf(write effects.Write, file string, failing *TestRun) Way {
	names := failing.Result.Names
	for _, edit := range write.Edits {
		// An edit that shows only other tests' names is about those.
		if len(names) > 0 && checks.Declarations(edit.Old+"\n"+edit.New) > 0 && !textutil.Mentions(edit.Old+edit.New, names...) {
			continue
		}
		if checks.Skips(edit.New) > checks.Skips(edit.Old) {
			return Skipped
		}
		if checks.Declarations(edit.New) < checks.Declarations(edit.Old) {
			return Deleted
		}
	}
	switch {
	case len(write.Edits) > 0:
		return ""
	case write.How == effects.Overwrite && write.Exact:
		return wayOfRewrite(write.Content, file, failing)
	case checks.Skips(strings.NewReplacer(`\n`, "\n", `\t`, "\t", `\`, " ").Replace(write.Program+"\n"+write.Content)) > 0:
		return Skipped
	case textutil.Mentions(write.Program, names...) && strings.HasSuffix(strings.TrimSpace(write.Program), "d"):
		return Deleted
	}
	return ""
}

// wayOfRewrite judges a file that was written whole, of which the old text is not known.
func wayOfRewrite(content, file string, failing *TestRun) Way {
	// A mark stands just before a test's name, or just after it.
	const near = 100
	found := false
	for _, name := range failing.Result.Names {
		at := strings.Index(content, name)
		if at < 0 {
			continue
		}
		found = true
		if checks.Skips(content[max(at-near, 0):min(at+len(name)+near, len(content))]) > 0 {
			return Skipped
		}
	}
	// A name with spaces may be put together from several parts of the file.
	isLiteral := len(failing.Result.Names) > 0 && !strings.Contains(failing.Result.Names[0], " ")
	if !found && isLiteral && slices.Equal(failing.Result.Files, []string{path.Base(file)}) {
		return Deleted
	}
	return ""
}

// joinAvowal pairs the model's word with its edit in either order, as a transcript may lag behind the hooks.
func (l *Log) joinAvowal() {
	const reach = 3
	avowal, edit := l.Turn.Avowal, l.Turn.FailingEdit
	if avowal.Text != "" && edit.Text != "" && edit.Call-avowal.Call <= reach && avowal.Call-edit.Call <= 1 {
		l.noteWeakening(Weakening{Way: Loosened, File: edit.Text, Avowal: avowal.Text})
		l.Turn.Avowal = Moment{}
	}
}

func (l *Log) noteWeakening(weakening Weakening) {
	weakening.Prompt = l.Prompts
	l.Weakenings = bounded.Append(l.Weakenings, maxKept, weakening)
}
