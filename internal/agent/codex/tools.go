package codex

import (
	"bytes"
	"crypto/sha256"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"mvdan.cc/sh/v3/syntax"

	"guardrails/internal/agent"
	"guardrails/internal/agent/payload"
	"guardrails/internal/agent/transcript"
	"guardrails/internal/event"
	"guardrails/internal/resolve"
	"guardrails/internal/text/textutil"
)

const shellTool, patchTool = "Bash", "apply_patch"

var tools = payload.Tools{
	Actions: map[string]event.Action{
		shellTool: event.Shell, "view_image": event.Read, "read_mcp_resource": event.External, "spawn_agent": event.Delegate,
		"wait_agent": event.Wait, "list_agents": event.Wait, "wait": event.Wait, "write_stdin": event.Wait, "sleep": event.Wait,
	},
	Incidental: textutil.Set("description"),
	Dir:        []string{"workdir"}, File: []string{"path"}, Target: []string{"url", "query", "uri"}, Prompt: []string{"message"},
}

func newCall(id, tool string, in payload.Input) event.Call {
	command := in.Text("command")
	switch tool {
	case patchTool:
		return patchCall(id, command, "")
	case shellTool:
		if patch, dir, isPatch := patchIn(command); isPatch {
			return patchCall(id, patch, dir)
		}
	}
	// A hook gets a tool's namespace and its name run together.
	action := tools.Actions[strings.TrimPrefix(tool, "collaboration")]
	if strings.HasPrefix(tool, "mcp__") {
		action = event.External
	}
	// The defaults of only the shell tool's arguments are known.
	return tools.Call(id, tool, action == event.Shell, in, tools.Operation(action, in))
}

func patchCall(id, patch, dir string) event.Call {
	call := event.Call{ID: payload.Identifier(id), Tool: patchTool, Input: sha256.Sum256([]byte(patchTool + strings.TrimSpace(patch)))}
	for _, op := range resolve.Patch(patch) {
		op.Dir = dir
		call.Add(op)
	}
	return call
}

// patchIn reads a command that is only `[cd DIR &&] apply_patch <<'EOF'`. Codex runs no shell for it, and reports it again as a patch.
// Both reports must make the same call, so that it counts once and one `allow` lifts both.
func patchIn(command string) (patch, dir string, isPatch bool) {
	if !strings.Contains(command, "*** Begin Patch") || len(command) > resolve.MaxSize {
		return "", "", false
	}
	// Only a first line that is plain is worth parsing, and bounds the depth.
	first, _, _ := strings.Cut(strings.TrimSpace(command), "\n")
	if strings.ContainsAny(first, "$`({") || !strings.Contains(first, patchTool) {
		return "", "", false
	}
	var statement *syntax.Stmt
	for next, err := range syntax.NewParser().StmtsSeq(strings.NewReader(command)) {
		if err != nil || statement != nil {
			return "", "", false
		}
		statement = next
	}
	if statement == nil {
		return "", "", false
	}
	if chain, ok := statement.Cmd.(*syntax.BinaryCmd); ok {
		cd := plainWords(chain.X)
		if chain.Op != syntax.AndStmt || len(cd) != 2 || cd[0] != "cd" || len(chain.X.Redirs)+len(statement.Redirs) > 0 {
			return "", "", false
		}
		dir, statement = cd[1], chain.Y
	}
	words := plainWords(statement)
	if len(words) != 1 || words[0] != patchTool || len(statement.Redirs) != 1 || statement.Redirs[0].Hdoc == nil {
		return "", "", false
	}
	patch = statement.Redirs[0].Hdoc.Lit()
	return patch, dir, patch != ""
}

// plainWords is nil unless the statement is a simple command with nothing to expand.
func plainWords(statement *syntax.Stmt) []string {
	call, ok := statement.Cmd.(*syntax.CallExpr)
	if !ok || len(call.Assigns) > 0 {
		return nil
	}
	var words []string
	for _, word := range call.Args {
		text := plainText(word.Parts)
		if text == "" {
			return nil
		}
		words = append(words, text)
	}
	return words
}

func plainText(parts []syntax.WordPart) string {
	if len(parts) != 1 {
		return ""
	}
	switch part := parts[0].(type) {
	case *syntax.SglQuoted:
		return part.Value
	case *syntax.DblQuoted:
		return plainText(part.Parts)
	case *syntax.Lit:
		if !strings.ContainsAny(part.Value, `\*?[`) {
			return part.Value
		}
	}
	return ""
}

// finishLive records the response of PostToolUse. Other than a command, a call that fails fires no such event.
func finishLive(call *event.Call, response jsontext.Value, transcriptPath string) {
	call.Output, call.Outcome = payload.TextOf(response), event.Succeeded
	switch call.Action() {
	case event.Shell:
		call.Outcome = recordedOutcome(transcriptPath, call.ID)
	case event.External:
		if payload.InputOf(response).Flag("isError") {
			call.Outcome = event.Failed
		}
	default:
	}
}

// recordedOutcome finds a command's exit code, which only the transcript has.
func recordedOutcome(path, id string) event.Outcome {
	member := append([]byte(`"id":`), payload.Quote(id)...)
	text := transcript.LastLine(path, func(line []byte) bool {
		return bytes.Contains(startOf(line), member) && bytes.Contains(startOf(line), []byte(`"item_completed"`))
	})
	line := payload.As[record](text)
	return line.Payload.Item.Value.outcome()
}

// What Codex's own messages start with.
var (
	notRun = []string{
		"Command blocked by", "Tool call blocked by", "aborted", "exec command rejected", "patch rejected", "rejected by user",
	}
	toolFailure = []string{
		"apply_patch verification failed", "exec_command failed", "failed to parse", "unsupported call", "tool call error",
		"unable to locate",
	}
)

// finishRecorded records a result that is the text which the model saw.
func finishRecorded(call *event.Call, text string) {
	header, output, hasHeader := strings.Cut(text, "\nOutput:\n")
	call.Output, call.Outcome = text, event.Succeeded
	switch {
	case strings.HasPrefix(text, agent.Replaced):
		call.Outcome = event.NotEnded
	case textutil.StartsWithAny(text, notRun...):
		call.Outcome = event.NotRun
	case textutil.StartsWithAny(text, toolFailure...):
		call.Outcome = failureOf(text)
	case hasHeader:
		call.Output = output
		call.Background = strings.Contains(header, "Process running with")
		for line := range strings.SplitSeq(header, "\n") {
			if textutil.StartsWithAny(line, "Process exited with code ", "Exit code: ") && !strings.HasSuffix(line, " 0") {
				call.Outcome = event.Failed
			}
		}
	}
}

func failureOf(message string) event.Outcome {
	first, _, _ := strings.Cut(message, "\n")
	switch {
	case textutil.Mentions(first, "Failed to find expected lines", "Failed to find context"):
		return event.MissingText
	case strings.Contains(first, "No such file or directory") && !strings.HasPrefix(first, "exec_command"):
		return event.MissingPath
	}
	return event.Failed
}
