package resolve

import (
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/event"
	"guardrails/internal/resolve/holes"
)

// patchActions are the markers that start a file's part of a patch.
var patchActions = map[string]event.Action{"*** Add File": event.Write, "*** Update File": event.Edit, "*** Delete File": event.Delete}

// Patch reads the patch format of OpenAI's models ("*** Begin Patch") into one operation for each change of a file.
// Like the agents' own readers, it allows space around a marker, and none after its colon.
func Patch(text string) []event.Operation {
	var all []event.Operation
	// The lines are the hunk being read, which belongs to all[file].
	var lines []string
	file := -1
	endHunk := func() {
		if file >= 0 {
			addHunk(&all[file], lines)
		}
		lines = nil
	}
	for line := range strings.Lines(text) {
		marker, name, _ := strings.Cut(strings.TrimSpace(line), ":")
		name = strings.TrimSpace(name)
		switch action, startsFile := patchActions[marker]; {
		case startsFile:
			endHunk()
			file = len(all)
			all = append(all, event.Operation{Action: action, Path: name})
		case marker == "*** Move to" && file >= 0 && name != "":
			all = append(all[:file+1], event.Operation{Action: event.Move, Path: all[file].Path, To: name})
		case strings.HasPrefix(line, "@@"):
			endHunk()
		case !strings.HasPrefix(line, "***"):
			lines = append(lines, strings.TrimRight(line, "\r\n")+"\n")
		}
	}
	endHunk()
	return all
}

func addHunk(file *event.Operation, lines []string) {
	var before, after strings.Builder
	for _, line := range lines {
		switch line[0] {
		case '+':
			after.WriteString(line[1:])
		case '-':
			before.WriteString(line[1:])
		default:
			before.WriteString(strings.TrimPrefix(line, " "))
			after.WriteString(strings.TrimPrefix(line, " "))
		}
	}
	if file.Action == event.Write {
		file.Text += after.String()
	} else if len(lines) > 0 {
		file.Edits = append(file.Edits, effects.Replacement{Old: before.String(), New: after.String()})
	}
}

// applyPatch is the program that Codex puts on the PATH. It takes the patch as its operand or its input.
func applyPatch(c *call) {
	text := c.stdin
	if len(c.Operands) > 0 {
		text = c.Operands[0]
	}
	for _, op := range Patch(text) {
		if holes.Known(op.Path) && holes.Known(op.To) {
			c.operation(&event.Call{}, &op)
		}
	}
}
