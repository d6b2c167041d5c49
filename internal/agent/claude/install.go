package claude

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"guardrails/internal/agent"
	"guardrails/internal/agent/hookfile"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/socket"
)

const (
	statusLineKey = "statusLine"
	// hookTimeout, in seconds, is above the largest budget: Claude Code lets a call go ahead when its hook times out.
	hookTimeout = 30
)

// form is an agent.Form for a settings file.
type form struct {
	events agent.Events
	// shared marks a project's shared file, which can hold no path of this machine.
	shared bool
	// statusLine is the command to set, unless the user has one of their own. It may be empty.
	statusLine string
}

// beginEdit refuses a file that Claude Code would not read.
func beginEdit(text []byte) (*Settings, *hookfile.Edit, error) {
	settings, err := ParseSettings(text)
	if err != nil {
		return nil, nil, err
	}
	edit, err := hookfile.Begin(text)
	return settings, edit, err
}

func (f form) Wire(text []byte, shim []string) ([]byte, error) {
	settings, edit, err := beginEdit(text)
	if err != nil {
		return nil, err
	}
	for _, event := range f.events {
		edit.Wire(event.Name, f.hookFor(event.Name, shim))
	}
	if f.statusLine != "" {
		if settings.hasOurStatusLine() && settings.StatusLine.Command != f.statusLine {
			edit.Drop(statusLineKey)
		}
		edit.Offer(statusLineKey, hookfile.Command{Type: "command", Command: f.statusLine})
	}
	return edit.Bytes(), nil
}

func (f form) hookFor(event string, shim []string) hookfile.Command {
	var flags []string
	if event == ConfigEvent {
		// An uninstall changes the settings too, and open sessions must not bring the daemon back.
		flags = []string{socket.NoStartFlag}
	}
	if !f.shared {
		return hookfile.Command{Type: "command", Command: shim[0], Args: slices.Concat(shim[1:], flags), Timeout: hookTimeout}
	}
	start := strings.Join(append([]string{"exec", hookfile.ShimName}, flags...), " ")
	script := `PATH="$PATH:$HOME/.local/bin"; command -v ` + hookfile.ShimName + ` >/dev/null && ` + start + `; cat >/dev/null`
	if event == "SessionStart" {
		script += `; echo '{"systemMessage": "This project uses Guardrails, which is not installed here, so this session is not guarded."}'`
	}
	return hookfile.Command{Type: "command", Command: script, Timeout: hookTimeout}
}

func (form) Unwire(text []byte) ([]byte, error) {
	settings, edit, err := beginEdit(text)
	if err != nil || !settings.Hooks.HasOurs() && !settings.hasOurStatusLine() {
		return text, err
	}
	if settings.hasOurStatusLine() {
		edit.Drop(statusLineKey)
	}
	edit.Unwire()
	return edit.Bytes(), nil
}

// ourStatusLine fits the program, bare or quoted as install quotes it, and its one argument.
var ourStatusLine = agent.Finder(`^(([^\s'"|;&$]*/)?guardrailsctl|'[^']*/guardrailsctl'|"/([^"\\]|\\.)*/guardrailsctl") statusline$`)

func (s *Settings) hasOurStatusLine() bool {
	return s.StatusLine != nil && ourStatusLine(s.StatusLine.Command) != nil
}

func prepare(ctx context.Context, site agent.Site, bin string, wantsStatusLine bool) agent.Plan {
	program := findProgram(ctx, site)
	edits := form{events: program.events(), shared: site.Level == agent.Project}
	all := thisMachine().files(site.Dir, site.Root)
	// These are about status lines.
	var hasAny, hasOurs, hasOthers bool
	for _, file := range all {
		hasAny = hasAny || file.StatusLine != nil
		hasOurs = hasOurs || file.hasOurStatusLine() && file.Level == site.Level
		hasOthers = hasOthers || file.StatusLine != nil && !file.hasOurStatusLine()
	}
	// A status line from an earlier install is rewritten, as the programs may have moved.
	if !edits.shared && (hasOurs || wantsStatusLine && !hasAny) {
		quoted, _ := syntax.Quote(filepath.Join(bin, "guardrailsctl"), syntax.LangPOSIX)
		edits.statusLine = quoted + " statusline"
	}
	plan := agent.Plan{Form: edits, SetsStatusLine: edits.statusLine != ""}
	plan.Verify = func(ctx context.Context) error { return verify(ctx, site, program) }
	if !hasAny && !plan.SetsStatusLine {
		plan.Advice = []string{"For a line in Claude Code's status bar: guardrailsctl install --statusline"}
	} else if wantsStatusLine && hasOthers {
		plan.Advice = []string{"Your own status line is kept. It can pipe its input to guardrailsctl statusline."}
	}
	for _, file := range all {
		if scripts := file.replacedScripts(); scripts != "" {
			const format = "Guardrails replaces these hooks in %s, and their variables work unchanged, so you can remove them: %s"
			plan.Advice = append(plan.Advice, fmt.Sprintf(format, pathutil.Relative(file.Path, "", site.Home), scripts))
		}
	}
	return plan
}

func verify(ctx context.Context, site agent.Site, program *program) error {
	s := stateAt(site)
	if len(s.off) > 0 {
		return fmt.Errorf("the hooks are wired, but Claude Code will not run them: remove %s from %s", s.off[0].Name, s.off[0].Place)
	} else if dropped := slices.Concat(s.dropped, program.rejected(ctx, s)); len(dropped) > 0 {
		return fmt.Errorf("the hooks are wired, but will not run until an entry is mended or removed. %s", dropped[0])
	}
	return nil
}

// replacedScripts lists the script hooks in a file whose work Guardrails does, from the same variables.
func (s *Settings) replacedScripts() string {
	scripts := []string{"hallucination_detector.py", "context_window_monitor.py", "intent_drift_detector.py", "axiom_guard_hook.py"}
	hooks := fmt.Sprint(s.Hooks)
	return strings.Join(slices.DeleteFunc(scripts, func(script string) bool { return !strings.Contains(hooks, script) }), ", ")
}
