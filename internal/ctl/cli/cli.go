// Package cli is the commands of guardrailsctl.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"guardrails/daemon/version"
	"guardrails/internal/agent/agents"
	"guardrails/internal/config"
	"guardrails/internal/ctl/install"
	"guardrails/internal/ctl/view"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git/project"
	"guardrails/internal/socket"
	"guardrails/internal/text/textutil"
)

// errReported ends a command with status 1 after it has said why itself.
var errReported = errors.New("already reported")

// app is what every command works with.
type app struct {
	dirs        socket.Dirs
	environment map[string]string
	out         io.Writer
	// asJSON is the flag --json.
	asJSON bool
}

// Main runs the command in the process's arguments, and returns its exit status.
func Main() int {
	a := &app{environment: config.Environment(), out: os.Stdout}
	a.dirs = install.PinnedDirs(socket.DefaultDirs(), a.environment)
	root := &cobra.Command{
		Use:     "guardrailsctl",
		Short:   "Install, watch and control Guardrails, a guard for coding agents",
		Version: version.Name,
		Example: "  guardrailsctl install\n  guardrailsctl status --watch\n  guardrailsctl check 'git reset --hard'",
		// Errors are printed below, with nothing in them that a terminal would obey.
		SilenceErrors: true, SilenceUsage: true,
	}
	root.PersistentFlags().StringVar(&a.dirs.State, socket.StateFlag[2:], a.dirs.State, "the state `folder`")
	root.PersistentFlags().StringVar(&a.dirs.Config, socket.ConfigFlag[2:], a.dirs.Config, "the config `folder`")
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"See what is happening:", []*cobra.Command{a.status(), a.activityReport(), a.log(), a.replay(), a.statusLine()}},
		{"Go back:", []*cobra.Command{a.timeline(), a.rewind(), a.undo(), a.diff(), a.history(), a.show(), a.db()}},
		{"Have the last word:", []*cobra.Command{a.allow(), a.dismiss(), a.pause(), a.resume(), a.check(), a.rules(), a.instructions()}},
		{"Set up:", []*cobra.Command{
			a.install(), a.uninstall(), a.model(usualServers), a.notify(), a.doctor(), a.config(), a.policy(), a.start(), a.stop(), a.version(),
		}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, command := range group.commands {
			command.GroupID = group.title
			root.AddCommand(command)
		}
	}
	addUsageToErrors(root)
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	} else if !errors.Is(err, errReported) {
		fmt.Fprintln(os.Stderr, "guardrailsctl:", clean(err.Error()))
	}
	return 1
}

// addUsageToErrors has a command, and all below it, show its usage when it is given the wrong arguments.
func addUsageToErrors(command *cobra.Command) {
	if check := command.Args; check != nil {
		command.Args = func(_ *cobra.Command, args []string) error {
			if err := check(command, args); err != nil {
				return fmt.Errorf("%w; usage: %s", err, command.UseLine())
			}
			return nil
		}
	}
	for _, child := range command.Commands() {
		addUsageToErrors(child)
	}
}

// allowOneOf has a command refuse any two of some flags together.
func allowOneOf(command *cobra.Command, flags ...string) {
	command.Args = cobra.MatchAll(command.Args, func(*cobra.Command, []string) error {
		given := slices.DeleteFunc(slices.Clone(flags), func(flag string) bool { return !command.Flags().Changed(flag) })
		if len(given) > 1 {
			return fmt.Errorf("--%s can't be used with --%s, so nothing was done", given[0], given[1])
		}
		return nil
	})
}

// clean makes outside text safe for a terminal.
func clean(text string) string { return textutil.Line(text, 2000) }

func (a *app) printf(format string, args ...any) { _, _ = fmt.Fprintf(a.out, format, args...) }

func (a *app) printJSON(value any) error {
	err := json.MarshalWrite(a.out, value, jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true))
	a.printf("\n")
	return err
}

// withJSON gives a command the flag --json.
func (a *app) withJSON(command *cobra.Command) *cobra.Command {
	command.Flags().BoolVar(&a.asJSON, "json", false, "print JSON")
	return command
}

// here is the working folder and its project.
func (a *app) here() (string, project.Project) {
	dir, _ := os.Getwd()
	return dir, project.Find(cmp.Or(a.environment[agents.Default().Environment.Project], dir))
}

// settings are those that a hook in this project would get: Claude Code adds the env of its own settings to the shell's.
func (a *app) settings() *config.Config { return a.settingsIn(a.here()) }

func (a *app) settingsIn(dir string, in project.Project) *config.Config {
	target := a.targets()[0]
	loader := config.NewLoader(a.dirs.Config)
	loader.StateDir = a.dirs.State
	settings, _ := loader.ForHook(context.Background(), config.Hook{
		Agent: target.Agent, Environment: target.HookEnvironment(), Home: a.dirs.Home, Dir: dir, Project: in,
	})
	return settings
}

// warnOf prints what is wrong with some settings, and returns them.
func warnOf(settings *config.Config) *config.Config {
	for _, problem := range settings.Problems {
		warn(problem.GetText() + ". " + problem.GetCure())
	}
	return settings
}

func warn(text string) { fmt.Fprintln(os.Stderr, "warning:", clean(text)) }

func (a *app) short(path string) string { return clean(pathutil.Relative(path, "", a.dirs.Home)) }

// editSettings changes config.env.
func (a *app) editSettings(edits ...config.Edit) error {
	if a.dirs.Config == "" {
		return socket.ErrNoHome
	}
	return config.EditEnvFile(a.dirs.Config, edits...)
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

func canAsk() bool { return isTerminal(os.Stdin) && isTerminal(os.Stderr) }

// saysYes asks the person a question.
func saysYes(ctx context.Context, question string) bool {
	fmt.Fprint(os.Stderr, question, " [y/N] ")
	answer := strings.ToLower(strings.TrimSpace(view.ReadInput(ctx, os.Stdin)))
	return answer == "y" || answer == "yes"
}
