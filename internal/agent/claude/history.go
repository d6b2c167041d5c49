package claude

import (
	"cmp"
	"io"
	"strings"

	"guardrails/internal/agent"
	"guardrails/internal/agent/payload"
	"guardrails/internal/agent/transcript"
	"guardrails/internal/event"
)

const unnamedSubagent = "sidechain"

func readHistory(text io.Reader, emit func(*event.Event, int)) (agent.Counts, error) {
	isWholeProgress := func(line []byte) bool { return isProgress(line) && line[len(line)-1] == '}' }
	return transcript.Play(text, emit, isWholeProgress, readEntry)
}

func readEntry(p *transcript.Player, e *entry) {
	p.At(e.Time)
	p.Dir, p.Subagent = cmp.Or(e.Dir, p.Dir), ""
	if e.Sidechain {
		p.Subagent = cmp.Or(payload.Identifier(e.Agent), unnamedSubagent)
	}
	p.Note(e.reading())
	if e.Type == "assistant" {
		readAssistant(p, e)
	} else {
		readUser(p, e)
	}
}

func readAssistant(p *transcript.Player, e *entry) {
	for _, b := range e.Message.Content {
		switch {
		case b.Type == "text" && !e.Sidechain && e.Message.Model != "<synthetic>":
			p.Said, p.SaidLine = b.Text, p.Line
			p.Note(transcript.Said(b.Text))
		case b.Type == "tool_use":
			if !e.Sidechain {
				p.Said = ""
			}
			p.Begin(newCall(b.ID, b.Name, b.Input), e.issued(b.ID)...)
		}
	}
}

func readUser(p *transcript.Player, e *entry) {
	var prompt []string
	for _, b := range e.Message.Content {
		switch b.Type {
		case "tool_result":
			p.End(b.ToolUseID, b.finish)
		case "text":
			prompt = append(prompt, b.Text)
		}
	}
	switch text := strings.Join(prompt, "\n"); {
	case text == "", e.Meta, e.Summary:
	case p.Subagent == unnamedSubagent:
		// Old transcripts name no subagent, so a new one shows only by its prompt.
		p.Emit(&event.Event{Kind: event.SubagentStop})
	case p.Subagent == "":
		if strings.HasPrefix(text, "[Request interrupted") {
			p.Said = ""
		}
		p.EndTurn()
		p.Prompt(text, !machinePrompts.Match(text) && cmp.Or(e.Origin.Kind, "human") == "human")
	}
}

func (b *block) finish(call *event.Call) {
	text := payload.TextOf(b.Content)
	finish(call, text, b.Failed || strings.HasPrefix(text, errorTag))
}
