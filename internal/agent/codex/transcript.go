package codex

import (
	"bytes"
	"cmp"
	"io"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"guardrails/detectors"
	"guardrails/internal/agent"
	"guardrails/internal/agent/hookfile"
	"guardrails/internal/agent/payload"
	"guardrails/internal/agent/transcript"
	"guardrails/internal/event"
	"guardrails/internal/fs/files"
	"guardrails/internal/text/textutil"
	pb "guardrails/proto/guardrails/v1"
)

// record is a line of a transcript. Its kinds use the same names for different things, so most fields are loose.
type record struct {
	Time    string `json:"timestamp"`
	Type    string `json:"type"`
	Payload struct {
		Type   string                `json:"type"`
		Dir    payload.Loose[string] `json:"cwd"`
		Source jsontext.Value        `json:"source"`
		Model  payload.Loose[string] `json:"model"`
		Usage  payload.Loose[usage]  `json:"usage"`
		Window payload.Loose[int64]  `json:"model_context_window"`
		Info   payload.Loose[struct {
			Last   usage `json:"last_token_usage"`
			Window int64 `json:"model_context_window"`
		}] `json:"info"`
		Item        payload.Loose[item]   `json:"item"`
		Message     payload.Loose[string] `json:"message"`
		LastMessage payload.Loose[string] `json:"last_agent_message"`
		CallID      payload.Loose[string] `json:"call_id"`
		Namespace   payload.Loose[string] `json:"namespace"`
		Name        payload.Loose[string] `json:"name"`
		Arguments   payload.Loose[string] `json:"arguments"`
		Input       payload.Loose[string] `json:"input"`
		Output      jsontext.Value        `json:"output"`
		Error       payload.Input         `json:"error"`
	} `json:"payload"`
}

type usage struct {
	Input int64 `json:"input_tokens"`
}

// item is a finished step of a turn.
type item struct {
	Type     string                `json:"type"`
	ID       string                `json:"id"`
	Status   string                `json:"status"`
	Content  jsontext.Value        `json:"content"`
	Command  jsontext.Value        `json:"command"`
	Dir      string                `json:"cwd"`
	Source   payload.Loose[string] `json:"source"`
	Output   string                `json:"aggregated_output"`
	ExitCode *int                  `json:"exit_code"`
	Changes  map[string]change     `json:"changes"`
}

// change is what a patch did to one file.
type change struct {
	Type    string `json:"type"`
	Content string `json:"content"`
	Diff    string `json:"unified_diff"`
	MovedTo string `json:"move_path"`
}

func (i *item) outcome() event.Outcome {
	switch {
	case i.Status == "declined":
		return event.NotRun
	case i.Status == "failed", i.ExitCode != nil && *i.ExitCode != 0:
		return event.Failed
	case i.Status == "completed":
		return event.Succeeded
	}
	return event.NotEnded
}

func (r *record) reading() event.Reading {
	body := &r.Payload
	switch cmp.Or(body.Type, r.Type) {
	case "token_usage_record":
		return event.Reading{Tokens: body.Usage.Value.Input, Model: payload.Identifier(body.Model.Value)}
	case "token_count":
		return event.Reading{Tokens: body.Info.Value.Last.Input, Window: body.Info.Value.Window}
	case "task_started":
		return event.Reading{Window: body.Window.Value}
	case "item_completed":
		if body.Item.Value.Type == "AgentMessage" {
			return transcript.Said(payload.TextOf(body.Item.Value.Content))
		}
	case "compacted":
		return event.Reading{Compacted: true}
	}
	return event.Reading{}
}

// startOf is the part of a line that says what it is. The rest can be megabytes.
func startOf(line []byte) []byte { return line[:min(len(line), 512)] }

func isTranscript(start []byte) bool {
	return bytes.Contains(startOf(start), []byte(`"session_meta"`))
}

// startDir reads the folder from a transcript's first line. The rest of that line is long, and is not read.
func startDir(path string) string {
	start, _ := files.Read(path, 8<<10)
	_, rest, _ := bytes.Cut(start, []byte(`"cwd":`))
	dir, _ := jsontext.NewDecoder(bytes.NewBuffer(rest), payload.Lenient).ReadValue()
	return payload.Unquote(dir)
}

// lastError is why the latest turn failed, or "". No hook reports that.
func lastError(path string) string {
	line := transcript.LastLine(path, func(line []byte) bool {
		return textutil.Mentions(string(startOf(line)), `"task_complete"`, `"task_started"`)
	})
	return payload.As[record](line).Payload.Error.Text("message")
}

// usefulKinds mark the lines that are worth decoding.
var usefulKinds = []string{`"token_usage_record"`, `"token_count"`, `"task_started"`, `"compacted"`, `"CommandExecution"`, `"AgentMessage"`}

func isUseful(line []byte) bool {
	return textutil.Mentions(string(startOf(line)), usefulKinds...) ||
		bytes.Contains(startOf(line), []byte(`_call_output"`)) && isFromRunningCommand(string(line))
}

// isFromRunningCommand spots output that Codex hands over before a command's end, for which it fires no hook.
// The second form is what a model's JavaScript gets.
func isFromRunningCommand(output string) bool {
	return textutil.Mentions(output, "Process running with session ID", `"session_id\":`)
}

var readingsIn = transcript.ByLine(isUseful, func(r *record) event.Reading {
	reading := r.reading()
	if len(r.Payload.Output) > 0 {
		reading.Unhooked = payload.TextOf(r.Payload.Output)
	}
	// A command that the person types fires no hook.
	if done := &r.Payload.Item.Value; done.Source.Value == "unified_exec_startup" && done.outcome() == event.Succeeded {
		reading.Finished = payload.Identifier(done.ID)
	}
	return reading
})

// windowOf goes by what Codex states, which is 95% of the model's window. By default it compacts at 90%.
func windowOf(use *pb.Context, _ *detectors.Settings) agent.Window {
	return agent.Window{Size: use.GetStatedWindow(), CompactsAt: use.GetStatedWindow() * 90 / 95, Guessed: true}
}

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
