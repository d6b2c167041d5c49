package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"guardrails/daemon/outside"
	"guardrails/detectors"
	"guardrails/internal/config"
	"guardrails/internal/config/envvar"
	"guardrails/internal/ctl/view"
)

const (
	// listTimeout is how long a local server gets to list its models.
	listTimeout = 3 * time.Second
	maxShown    = 8
	llamaCpp    = "llama.cpp"
)

// localServer is where a kind of model server listens by default.
type localServer struct {
	kind    string
	address config.URL
}

var usualServers = []localServer{
	{llamaCpp, config.FallbackModelURL}, {llamaCpp, config.DefaultModelURL},
	{"ollama", "http://localhost:11434"}, {"lmstudio", "http://localhost:1234"},
}

// modelSetup is the model command.
type modelSetup struct {
	*app
	servers []localServer
	// name and force are the flags of model use.
	name  string
	force bool
}

func (a *app) model(servers []localServer) *cobra.Command {
	m := &modelSetup{app: a, servers: servers}
	command := &cobra.Command{
		Use: "model", Short: "Show or choose the model that watches for intent drift", Args: cobra.NoArgs,
		Example: "  guardrailsctl model\n  guardrailsctl model use claude\n  guardrailsctl model off",
		Run:     func(cmd *cobra.Command, _ []string) { m.show(cmd.Context()) },
	}
	use := &cobra.Command{
		Use: "use URL|ollama|lmstudio|llama.cpp|claude", Short: "Try a model on known cases, and use it if it passes", Args: cobra.ExactArgs(1),
		Example: "  guardrailsctl model use claude\n" +
			"  guardrailsctl model use http://localhost:8000 --model qwen3\n  guardrailsctl model use llama.cpp",
		ValidArgs: []string{"ollama", "lmstudio", "llama.cpp", "claude"},
		RunE:      func(cmd *cobra.Command, args []string) error { return m.use(cmd.Context(), args[0]) },
	}
	use.Flags().StringVar(&m.name, "model", "", "the `name` of the model; by default a local one that is loaded")
	use.Flags().BoolVar(&m.force, "force", false, "use the model even if it fails the trial")
	command.AddCommand(use, &cobra.Command{
		Use: "off", Short: "Ask no model", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return m.save("Intent drift is off: no model is asked.", modelEdits(&config.Settings{}))
		},
	})
	return command
}

func (m *modelSetup) show(ctx context.Context) {
	settings := warnOf(m.settings())
	m.printf("In use   %s\n", clean(m.inUse(ctx, settings)))
	if settings.Disabled.Has(detectors.IntentDrift) {
		m.printf("         No model is asked, as %s names intent-drift.\n", envvar.Disabled)
	}
	if settings.ModelURL != "" {
		m.showServers(ctx)
	}
	m.printf("\nTo choose: guardrailsctl model use claude,\n" +
		"or your largest model: guardrailsctl model use URL|ollama|lmstudio|llama.cpp\n")
}

func (m *modelSetup) showServers(ctx context.Context) {
	label := "Servers"
	for _, found := range survey(ctx, m.servers) {
		if len(found.models) > 0 {
			m.printf("%-8s %s at %s: %s\n", label, found.kind, found.address, clean(describeModels(found.models)))
			label = ""
		}
	}
	if label != "" {
		m.printf("Servers  none lists a chat model at %s\n", addressesOf(m.servers))
	}
}

func (m *modelSetup) inUse(ctx context.Context, settings *config.Config) string {
	url := settings.ValueOf(envvar.ModelURL)
	model := outside.New(nil, nil).Model(settings.Settings)
	switch {
	case settings.ModelURL == "":
		return "none: " + url.Name + " is off in the " + url.Source
	case settings.ModelURL == config.ViaClaude:
		name, _ := model.Name(ctx)
		return name + " through " + m.short(settings.ClaudeProgram) + ", on your quota: " + m.claudeQuestions(settings).String()
	case url.Source == config.FromDefault:
		return "none chosen; llama.cpp at " + string(settings.ModelURL) + " or " + string(settings.ModelFallback) + " is used if it answers"
	}
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	models, err := outside.New(nil, nil).List(ctx, settings.ModelURL, settings.ModelKey)
	text := cmp.Or(settings.ModelName, outside.Pick(models), "the model") + " at " + model.Address()
	text += " (from the " + url.Source + "), with a timeout of " + settings.ModelTimeout.Duration().String()
	if err != nil {
		text += "; the server lists no models: " + err.Error()
	}
	return text
}

// claudeQuestions is nil unless Claude Code is the model.
func (a *app) claudeQuestions(settings *config.Config) *view.Questions {
	if settings.ClaudeProgram == "" {
		return nil
	}
	count := outside.ReadClaudeCount(a.dirs.State, time.Now())
	return &view.Questions{Today: count.Today, Total: count.Total}
}

type surveyed struct {
	localServer
	models []outside.Listed
	err    error
}

// survey asks servers for their models, all at once. It sends no key, as any program may have a port.
func survey(ctx context.Context, servers []localServer) []surveyed {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	services, found := outside.New(nil, nil), make([]surveyed, len(servers))
	var asking sync.WaitGroup
	for i, server := range servers {
		asking.Go(func() {
			models, err := services.List(ctx, server.address, "")
			if server.kind == llamaCpp && len(models) > 0 && !outside.IsLlamaCpp(models) {
				models, err = nil, errors.New("it is some other server")
			}
			found[i] = surveyed{server, models, err}
		})
	}
	asking.Wait()
	return found
}

func describeModels(models []outside.Listed) string {
	var names []string
	for _, model := range models[:min(len(models), maxShown)] {
		if model.Remote {
			model.Name += " (runs elsewhere)"
		} else if model.Loaded {
			model.Name += " (loaded)"
		}
		names = append(names, model.Name)
	}
	if len(models) > maxShown {
		names = append(names, "and more")
	}
	return strings.Join(names, ", ")
}

func addressesOf(servers []localServer) string {
	var addresses []string
	for _, server := range servers {
		addresses = append(addresses, string(server.address))
	}
	return strings.Join(addresses, ", ")
}

// modelEdits makes config.env choose the model of some settings, and no other.
func modelEdits(chosen *config.Settings) []config.Edit {
	url := cmp.Or(string(chosen.ModelURL), config.Off)
	if chosen.ModelURL == config.ViaClaude {
		url = ""
	}
	return []config.Edit{
		{Name: envvar.ModelURL, Value: url}, {Name: envvar.ModelName, Value: chosen.ModelName},
		{Name: envvar.ClaudeProgram, Value: chosen.ClaudeProgram}, {Name: envvar.ClaudeDir, Value: chosen.ClaudeDir},
	}
}

// save writes config.env, and names whatever still overrides it.
func (m *modelSetup) save(outcome string, edits []config.Edit) error {
	if err := m.editSettings(edits...); err != nil {
		return err
	}
	m.printf("%s\nWrote %s. It applies from the next call.\n", clean(outcome), m.short(m.dirs.Config+"/"+config.EnvFile))
	settings := m.settings()
	for _, value := range settings.Values {
		overridden := slices.ContainsFunc(edits, func(edit config.Edit) bool {
			return edit.Name == value.Name && !edit.CommentOut && edit.Value != value.Text
		})
		if overridden && value.Source == config.FromEnvironment {
			m.printf("But %s=%s in your shell or Claude Code's settings overrides that file. Unset it.\n", value.Name, clean(value.Text))
		}
	}
	if settings.ModelURL != "" && settings.Disabled.Has(detectors.IntentDrift) {
		m.printf("But no model is asked while %s names intent-drift.\n", envvar.Disabled)
	}
	return nil
}
