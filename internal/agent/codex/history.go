package codex

import (
	"cmp"
	"io"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"guardrails/internal/agent"
	"guardrails/internal/agent/hookfile"
	"guardrails/internal/agent/payload"
	"guardrails/internal/agent/transcript"
	"guardrails/internal/event"
	"guardrails/internal/text/textutil"
)

// shellTools are the model's names for what hooks call Bash, in this and earlier releases.
var shellTools = textutil.Set("exec_command shell_command shell")

func readHistory(text io.Reader, emit func(*event.Event, int)) (agent.Counts, error) {
	return transcript.Play(text, emit, nil, readRecord)
}

func readRecord(p *transcript.Player, r *record) {
	body := &r.Payload
	id := payload.Identifier(body.CallID.Value)
	p.At(r.Time)
	p.Note(r.reading())
	switch cmp.Or(body.Type, r.Type) {
	case "session_meta":
		p.Dir = body.Dir.Value
		p.OfSubagent = p.OfSubagent || strings.Contains(string(body.Source), "subagent")
	case "turn_context":
		p.Dir = cmp.Or(body.Dir.Value, p.Dir)
	case "user_message":
		p.Prompt(body.Message.Value, !machinePrompts.Match(body.Message.Value))
	case "item_completed":
		readItem(p, &body.Item.Value)
	case "function_call":
		p.Begin(functionCall(id, body.Namespace.Value, body.Name.Value, body.Arguments.Value))
	case "custom_tool_call":
		if body.Name.Value == patchTool {
			p.Begin(patchCall(id, body.Input.Value, ""))
		}
	case "function_call_output", "custom_tool_call_output":
		p.End(id, func(call *event.Call) { finishRecorded(call, payload.TextOf(body.Output)) })
	case "task_complete":
		p.Emit(&event.Event{Kind: event.Stop, Text: body.LastMessage.Value})
	}
}

// readItem takes prompts, and the calls that a model's JavaScript made, which have no other record.
func readItem(p *transcript.Player, done *item) {
	var call event.Call
	switch {
	case done.Type == "UserMessage":
		text := payload.TextOf(done.Content)
		p.Prompt(text, !machinePrompts.Match(text))
		return
	case !strings.HasPrefix(done.ID, "exec-"):
		return
	case done.Type == "CommandExecution":
		dir := done.Dir
		if address, err := url.Parse(dir); err == nil && address.Scheme == "file" {
			dir = address.Path
		}
		call = shellCall(done.ID, commandOf(done.Command), dir)
	case done.Type == "FileChange":
		call = patchCall(done.ID, patchOf(done.Changes), "")
	default:
		return
	}
	p.Begin(call)
	p.End(call.ID, func(call *event.Call) { call.Output, call.Outcome = done.Output, done.outcome() })
}

func functionCall(id, namespace, name, arguments string) event.Call {
	in := payload.InputOf([]byte(arguments))
	switch {
	case shellTools[name] && namespace == "":
		return shellCall(id, cmp.Or(in.Text("cmd"), commandOf(in["command"])), in.Text("workdir"))
	case name == patchTool:
		return patchCall(id, in.Text("input"), "")
	case strings.HasPrefix(namespace, "mcp__"):
		name = strings.TrimSuffix(namespace, "__") + "__" + name
	}
	return newCall(id, name, in)
}

func shellCall(id, command, dir string) event.Call {
	return newCall(id, shellTool, payload.Input{"command": payload.Quote(command), "workdir": payload.Quote(dir)})
}

// commandOf reads a command that is a string, or a list of words such as bash -lc SCRIPT.
func commandOf(value jsontext.Value) string {
	var words []string
	if json.Unmarshal(value, &words, payload.Lenient) != nil {
		return payload.Unquote(value)
	} else if len(words) == 3 && strings.HasSuffix(words[0], "sh") && (words[1] == "-lc" || words[1] == "-c") {
		return words[2]
	}
	command, _ := hookfile.ShellCommand(words)
	return command
}

// patchOf writes the patch that made some changes.
func patchOf(changes map[string]change) string {
	var patch strings.Builder
	for _, name := range slices.Sorted(maps.Keys(changes)) {
		switch file := changes[name]; file.Type {
		case "add":
			added := strings.ReplaceAll(strings.TrimSuffix(file.Content, "\n"), "\n", "\n+")
			patch.WriteString("*** Add File: " + name + "\n+" + added + "\n")
		case "delete":
			patch.WriteString("*** Delete File: " + name + "\n")
		default:
			patch.WriteString("*** Update File: " + name + "\n*** Move to: " + file.MovedTo + "\n" + file.Diff + "\n")
		}
	}
	return patch.String()
}
