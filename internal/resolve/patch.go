package resolve

import (
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/event"
	"guardrails/internal/resolve/holes"
)

// Patch reads the patch format of OpenAI's models ("*** Begin Patch") into one operation for each change of a file.
// Like the agents' own readers, it allows space around a marker, and none after its colon.
func Patch(text string) []event.Operation {
	var p patchReader
	for line := range strings.Lines(text) {
		p.read(strings.TrimRight(line, "\r\n"))
	}
	p.endFile()
	return p.done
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

type patchReader struct {
	done []event.Operation
	// file is the operation being read, and movedTo its new name if it has one.
	file    *event.Operation
	movedTo string
	// before and after are the two sides of the hunk being read.
	before, after strings.Builder
}

func (p *patchReader) read(line string) {
	marker, name, _ := strings.Cut(strings.TrimSpace(line), ":")
	name = strings.TrimSpace(name)
	switch marker {
	case "*** Add File":
		p.startFile(event.Write, name)
	case "*** Update File":
		p.startFile(event.Edit, name)
	case "*** Delete File":
		p.startFile(event.Delete, name)
	case "*** Move to":
		p.movedTo = name
	default:
		p.readHunk(line)
	}
}

func (p *patchReader) readHunk(line string) {
	switch {
	case p.file == nil, strings.HasPrefix(line, "***"):
	case strings.HasPrefix(line, "@@"):
		p.endHunk()
	case strings.HasPrefix(line, "+"):
		p.after.WriteString(line[1:] + "\n")
	case strings.HasPrefix(line, "-"):
		p.before.WriteString(line[1:] + "\n")
	default:
		context := strings.TrimPrefix(line, " ") + "\n"
		p.before.WriteString(context)
		p.after.WriteString(context)
	}
}

func (p *patchReader) startFile(action event.Action, name string) {
	p.endFile()
	p.file = &event.Operation{Action: action, Path: name}
}

func (p *patchReader) endHunk() {
	if p.file.Action == event.Write {
		p.file.Text += p.after.String()
	} else if p.before.Len()+p.after.Len() > 0 {
		p.file.Edits = append(p.file.Edits, effects.Replacement{Old: p.before.String(), New: p.after.String()})
	}
	p.before.Reset()
	p.after.Reset()
}

func (p *patchReader) endFile() {
	if p.file == nil {
		return
	}
	p.endHunk()
	p.done = append(p.done, *p.file)
	if p.movedTo != "" {
		p.done = append(p.done, event.Operation{Action: event.Move, Path: p.file.Path, To: p.movedTo})
	}
	p.file, p.movedTo = nil, ""
}
