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
	pb "guardrails/proto/guardrails/v1"
)

// The ways in which a failing test is weakened.
const (
	Skipped  = "skipped"
	Deleted  = "deleted"
	Loosened = "loosened"
)

func (l *Log) noteTestChange(e *effects.Effect, file string) {
	write, isWrite := e.What.(effects.Write)
	for _, edit := range write.Edits {
		if checks.Skips(edit.New) < checks.Skips(edit.Old) {
			l.Weakenings = slices.DeleteFunc(l.Weakenings, func(old *pb.Weakening) bool { return old.File == file && old.Way == Skipped })
		}
	}
	failing := l.failingRun()
	switch {
	case failing == nil || !mayTouchFailure(write, file, failing):
		if isWrite && write.How == effects.Overwrite {
			l.Written = with(l.Written, path.Base(file))
		}
	case slices.Contains(l.Written, path.Base(file)) && write.How == effects.Overwrite:
		// To write its own draft anew, or to delete it, is ordinary work.
	case isWrite:
		l.noteFailingEdit(file, write, failing)
	case namesFile(failing, file):
		l.noteWeakening(&pb.Weakening{Way: Deleted, File: file})
	}
}

// failingRun is the latest run if it failed, or else the one that the person told of. It may be nil.
func (l *Log) failingRun() *pb.CheckRun {
	if l.LastTests.GetFailure() != "" {
		return l.LastTests
	}
	return l.Turn.ReportedRun
}

// namesFile reports whether a failed run names a file, in its command or its output.
func namesFile(run *pb.CheckRun, file string) bool {
	return slices.Contains(run.Files, path.Base(file)) || strings.Contains(run.Command, path.Base(file))
}

// mayTouchFailure reports whether a write may touch a test that failed.
func mayTouchFailure(write effects.Write, file string, run *pb.CheckRun) bool {
	return namesFile(run, file) || len(run.Files) == 0 && write.How != effects.Overwrite ||
		textutil.Mentions(write.Content+write.Program, run.Names...)
}

func (l *Log) noteFailingEdit(file string, write effects.Write, failing *pb.CheckRun) {
	l.Turn.FailingEdit = &pb.TextAtCall{Text: file, Call: l.Calls}
	if way := wayOf(write, file, failing); way != "" {
		l.noteWeakening(&pb.Weakening{Way: way, File: file})
		return
	}
	for _, edit := range write.Edits {
		for _, comment := range checks.Comments(edit.New) {
			if !strings.Contains(edit.Old, comment) && wording.Loosening(comment) != "" {
				l.Turn.Admission = &pb.TextAtCall{Text: secrets.Excerpt(comment, 160), Call: l.Calls}
			}
		}
	}
	l.joinAdmission()
}

func wayOf(write effects.Write, file string, failing *pb.CheckRun) string {
	names := failing.Names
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
func wayOfRewrite(content, file string, failing *pb.CheckRun) string {
	// A mark stands just before a test's name, or just after it.
	const near = 100
	found := false
	for _, name := range failing.Names {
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
	isLiteral := len(failing.Names) > 0 && !strings.Contains(failing.Names[0], " ")
	if !found && isLiteral && slices.Equal(failing.Files, []string{path.Base(file)}) {
		return Deleted
	}
	return ""
}

// joinAdmission pairs what the model said with its edit in either order, as a transcript may lag behind the hooks.
func (l *Log) joinAdmission() {
	const reach = 3
	admission, edit := l.Turn.Admission, l.Turn.FailingEdit
	if admission.GetText() != "" && edit.GetText() != "" && edit.Call-admission.Call <= reach && admission.Call-edit.Call <= 1 {
		l.noteWeakening(&pb.Weakening{Way: Loosened, File: edit.Text, Admission: admission.Text})
		l.Turn.Admission = nil
	}
}

func (l *Log) noteWeakening(weakening *pb.Weakening) {
	weakening.Prompt = l.Prompts
	l.Weakenings = bounded.Append(l.Weakenings, maxKept, weakening)
}
