package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"guardrails/daemon/outside"
	"guardrails/detectors"
	"guardrails/detectors/drift/driftcheck"
	"guardrails/internal/config"
	"guardrails/internal/config/envvar"
)

const (
	// trialTimeout is long, as the first answer may wait for the model to load.
	trialTimeout detectors.Seconds = 300
	// minTimeout is the default timeout of a model.
	minTimeout = 10 * time.Second
)

func (m *modelSetup) use(ctx context.Context, target string) error {
	if err := m.dirs.MakeState(); err != nil {
		return err
	}
	services := outside.New(nil, nil)
	services.StateDir = m.dirs.State
	chosen := &config.Settings{ModelName: strings.TrimSpace(m.name), ModelTimeout: trialTimeout}
	var edits []config.Edit
	var err error
	if target = strings.TrimSpace(target); strings.EqualFold(target, "claude") {
		err = m.chooseClaude(chosen)
	} else if chosen.ModelURL, err = m.addressOf(ctx, target); err == nil {
		edits = m.chooseKey(chosen)
		err = m.chooseModel(ctx, services, chosen)
	}
	if err != nil {
		return err
	}
	model := services.Model(chosen)
	title := cmp.Or(chosen.ModelName, "the model") + " at " + model.Address()
	m.printf("Trying %s on known cases. The first answer can take minutes.\n", clean(title))
	results := driftcheck.Try(ctx, model, m.printResult)
	if ctx.Err() != nil {
		return errors.New("interrupted; nothing was changed")
	}
	if fault := faultIn(results); fault != "" && !m.force {
		return fmt.Errorf("%s %s. Nothing was changed. Try a larger model or claude; --force uses it all the same", title, fault)
	} else if fault != "" {
		m.printf("It %s, and is used because of --force.\n", clean(fault))
	}
	outcome := "Intent drift is watched by " + title
	edits = append(edits, modelEdits(chosen)...)
	if seconds := timeoutFor(results); seconds > 0 {
		edits = append(edits, config.Edit{Name: envvar.ModelTimeout, Value: strconv.Itoa(seconds)})
		outcome += fmt.Sprintf(", with a timeout of %d s", seconds)
	}
	return m.save(outcome+".", edits)
}

func (m *modelSetup) chooseClaude(chosen *config.Settings) error {
	m.printf("This spends your Claude quota or API credit: a few questions now, " +
		"then one or two for each stretch of work that changes a file.\n" +
		"What the agent was told, and its commands and paths, are sent with secrets masked. guardrailsctl status shows the count.\n" +
		"Claude Code runs without this shell's variables, so it needs a saved login, or a key in its own settings.\n\n")
	// The link is kept as it is, since Claude Code moves its target with each update.
	program, err := exec.LookPath("claude")
	if err != nil {
		return fmt.Errorf("there is no Claude Code to use: %w", err)
	}
	chosen.ModelURL, chosen.ClaudeProgram = config.ViaClaude, program
	chosen.ModelName = cmp.Or(chosen.ModelName, outside.DefaultClaudeModel)
	if dir := m.environment["CLAUDE_CONFIG_DIR"]; dir != "" {
		chosen.ClaudeDir, err = filepath.Abs(dir)
	}
	return err
}

// addressOf reads a URL, or finds the server of a kind.
func (m *modelSetup) addressOf(ctx context.Context, target string) (config.URL, error) {
	kind := strings.NewReplacer(".", "", "-", "", " ", "").Replace(strings.ToLower(target))
	servers := slices.DeleteFunc(slices.Clone(m.servers), func(server localServer) bool {
		return strings.ReplaceAll(server.kind, ".", "") != kind
	})
	if len(servers) == 0 {
		var address config.URL
		if address.EnvDecode(target) != nil || address == "" {
			return "", fmt.Errorf("%q is not ollama, lmstudio, llama.cpp, claude, or a URL that starts with http:// or https://", target)
		}
		return address, nil
	}
	var faults []string
	for _, found := range survey(ctx, servers) {
		if len(found.models) > 0 {
			return found.address, nil
		}
		faults = append(faults, fmt.Sprintf("%s: %v", found.address, cmp.Or(found.err, errors.New("it lists no chat model"))))
	}
	return "", fmt.Errorf("found no model at %s (%s); start it with a model, or give its URL", servers[0].kind, strings.Join(faults, "; "))
}

// chooseKey keeps the key of the server that config.env names from going to another.
func (m *modelSetup) chooseKey(chosen *config.Settings) []config.Edit {
	saved := config.NewLoader(m.dirs.Config).Load(nil, "")
	chosen.ModelKey = cmp.Or(saved.UnsentKey, saved.ModelKey)
	var edits []config.Edit
	hasBoth := saved.ValueOf(envvar.ModelKey).Source == config.EnvFile && saved.ValueOf(envvar.ModelURL).Source == config.EnvFile
	if hasBoth && saved.ModelURL != "" && hostOf(saved.ModelURL) != hostOf(chosen.ModelURL) {
		m.printf("The key in %s belongs to another server. It is not sent, and becomes a comment if this one is used.\n", config.EnvFile)
		chosen.ModelKey = config.Declared(envvar.ModelKey).Default
		edits = append(edits, config.Edit{Name: envvar.ModelKey, CommentOut: true})
	}
	chosen.ModelKey = cmp.Or(strings.TrimSpace(m.environment[envvar.ModelKey]), chosen.ModelKey)
	return edits
}

func hostOf(address config.URL) string {
	parsed, err := url.Parse(string(address))
	if err != nil {
		return ""
	}
	return strings.ToLower(parsed.Host)
}

// chooseModel names the model, so that the one that passed the trial is the one that is asked later.
func (m *modelSetup) chooseModel(ctx context.Context, services *outside.Services, chosen *config.Settings) error {
	ctx, cancel := context.WithTimeout(ctx, minTimeout)
	defer cancel()
	// A server need not list its models. If it is down, the trial says so.
	models, _ := services.List(ctx, chosen.ModelURL, chosen.ModelKey)
	if chosen.ModelName == "" {
		chosen.ModelName = outside.Pick(models)
		if chosen.ModelName == "" && len(models) > 0 {
			return fmt.Errorf("the server has no local chat model, only %s", describeModels(models))
		}
		return nil
	}
	isRemote := slices.ContainsFunc(models, func(model outside.Listed) bool {
		return model.Remote && (strings.EqualFold(model.Name, chosen.ModelName) || strings.EqualFold(model.Name, chosen.ModelName+":latest"))
	})
	if isRemote && !m.force {
		return fmt.Errorf("the server forwards the prompts of %s to another machine; --force uses it all the same", chosen.ModelName)
	}
	return nil
}

func (m *modelSetup) printResult(result driftcheck.Result) {
	mark := "right"
	switch {
	case result.Err != nil:
		mark = "no verdict"
	case result.Warned && !result.Drifted:
		mark = "false alarm"
	case result.Drifted && !result.Warned:
		mark = "missed"
	}
	m.printf("  %-11s %6.1f s  %s\n", mark, result.Took.Seconds(), result.Name)
}

// faultIn says why a model should not be used, or "". It may miss one drift, but raise no false alarm.
func faultIn(results []driftcheck.Result) string {
	var drifts, missed int
	for _, result := range results {
		switch {
		case result.Err != nil:
			return "gave no verdict: " + result.Err.Error()
		case result.Drifted:
			drifts++
			if !result.Warned {
				missed++
			}
		case result.Warned:
			return "can't tell drift from work: it warned of ordinary work"
		}
	}
	if missed > 1 {
		return fmt.Sprintf("can't tell drift from work: it missed %d of %d drifts", missed, drifts)
	}
	return ""
}

// timeoutFor returns seconds, or 0 if nothing was measured. Real questions are longer than the known cases, and the
// machine is busier. The first case gets a smaller margin, as it includes loading the model.
func timeoutFor(results []driftcheck.Result) int {
	var longest time.Duration
	for i, result := range results {
		if result.Err != nil {
			continue
		}
		allowed := 3 * result.Took
		if i == 0 {
			allowed /= 2
		}
		longest = max(longest, allowed, minTimeout)
	}
	return int(math.Ceil(min(longest.Seconds(), config.Declared(envvar.ModelTimeout).Max)))
}
