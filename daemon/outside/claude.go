package outside

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"guardrails/detectors"
	"guardrails/internal/config"
	"guardrails/internal/process"
	"guardrails/internal/secrets"
	"guardrails/internal/socket"
)

// DefaultClaudeModel is Claude Code's alias for its smallest model.
const DefaultClaudeModel = "haiku"

// claudeFlags leave Claude Code nothing but its login. --bare would also drop a subscription's login.
var claudeFlags = []string{
	"-p", "--output-format", "json", "--no-session-persistence", "--tools", "", "--strict-mcp-config", "--disable-slash-commands",
	"--safe-mode", "--setting-sources", "user", "--settings", `{"disableAllHooks":true,"alwaysThinkingEnabled":false}`,
}

// askClaude runs the person's own Claude Code for one answer.
func (m *Model) askClaude(ctx context.Context, question detectors.Question) (message, error) {
	ctx, cancel := context.WithTimeout(ctx, m.settings.ModelTimeout.Duration())
	defer cancel()
	//nolint:gosec // Only the user's config.env names the program.
	command := process.InOwnGroup(ctx, m.settings.ClaudeProgram, claudeFlags...)
	command.Args = append(command.Args, "--model="+m.claudeModel(), "--system-prompt", systemPrompt(question))
	command.Dir, command.Env = "/", m.claudeEnvironment()
	var stdout, stderr bytes.Buffer
	command.Stdin, command.Stdout, command.Stderr = strings.NewReader(question.Input), &stdout, &stderr
	if err := command.Start(); err != nil && ctx.Err() == nil {
		return message{}, &outage{cause: "it does not start (" + err.Error() + "); run guardrailsctl model use claude again"}
	} else if err != nil {
		return message{}, transportFailure(ctx.Err())
	}
	m.services.countClaudeQuestion(time.Now())
	err := command.Wait()
	if err != nil && ctx.Err() != nil {
		return message{}, transportFailure(ctx.Err())
	}
	result, found := claudeResultIn(stdout.Bytes())
	if found && !result.IsError {
		return message{Content: result.Text}, nil
	}
	err = cmp.Or(err, errors.New("it printed no result"))
	return message{}, &outage{cause: secrets.Excerpt(cmp.Or(result.Text, strings.TrimSpace(stderr.String()), err.Error()), 200)}
}

// OnlyChangedFiles spares the person's Claude Code quota. See intent.IsMetered.
func (m *Model) OnlyChangedFiles() bool { return m.settings.ModelURL == config.ViaClaude }

func (m *Model) claudeModel() string { return cmp.Or(m.settings.ModelName, DefaultClaudeModel) }

// claudeEnvironment is the same in a shell and in the daemon, so that a trial shows what the daemon will get.
func (m *Model) claudeEnvironment() []string {
	environment := []string{
		"HOME=" + os.Getenv("HOME"),
		// An npm install may need the node that lies beside it.
		"PATH=" + filepath.Dir(m.settings.ClaudeProgram) + ":" + socket.SearchPath,
		// Otherwise an @path in the question sends that file.
		"CLAUDE_CODE_DISABLE_ATTACHMENTS=1",
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "CLAUDE_CODE_MAX_RETRIES=1",
	}
	// macOS keeps the login in the keychain under the user's name.
	if current, err := user.Current(); err == nil {
		environment = append(environment, "USER="+current.Username)
	}
	if m.settings.ClaudeDir != "" {
		environment = append(environment, "CLAUDE_CONFIG_DIR="+m.settings.ClaudeDir)
	}
	return environment
}

// systemPrompt holds nothing of the session, as other users can see a program's arguments.
func systemPrompt(question detectors.Question) string {
	parts := []string{question.Instructions}
	for _, example := range question.Examples {
		parts = append(parts, "Example:\n"+example[0]+"\nAnswer: "+example[1])
	}
	parts = append(parts, "Reply with only one JSON object of this schema: "+question.Schema)
	return strings.Join(parts, "\n\n")
}

type claudeResult struct {
	Type    string `json:"type"`
	IsError bool   `json:"is_error"`
	Text    string `json:"result"`
}

// claudeResultIn also reads the list of all messages that Claude Code prints when its verbose setting is on.
func claudeResultIn(output []byte) (result claudeResult, found bool) {
	var all []claudeResult
	if json.Unmarshal(output, &all) == nil && len(all) > 0 {
		result = all[len(all)-1]
	} else if json.Unmarshal(output, &result) != nil {
		return claudeResult{}, false
	}
	return result, result.Type == "result"
}
