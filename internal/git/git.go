// Package git runs git so that it takes no lock, fetches nothing, and starts no program that a repository names.
package git

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"guardrails/internal/fs/pathutil"
	"guardrails/internal/secrets"
	"guardrails/internal/text/textutil"
)

// maxOutput holds the list of about half a million files.
const maxOutput = 64 << 20

// safeSettings switch off the programs that a repository's config or hooks could start.
var safeSettings = []string{"core.fsmonitor=false", "core.hooksPath=/dev/null", "log.showSignature=false", "protocol.allow=never"}

// comparesFiles lists the subcommands that would run a file through a clean filter to compare it.
var comparesFiles = textutil.Set("status diff diff-index diff-files update-index")

// Command is one run of git in a folder.
type Command struct {
	Dir   string
	Input io.Reader
	// Index, if set, is used in the place of the repository's index.
	Index string
}

// Output runs git in a folder, and returns what it printed.
func Output(ctx context.Context, dir string, args ...string) (string, error) {
	return Command{Dir: dir}.Output(ctx, args...)
}

// Output returns what the command printed.
func (c Command) Output(ctx context.Context, args ...string) (string, error) {
	var out limitedText
	if err := c.Run(ctx, &out, args...); err != nil {
		return "", err
	}
	return out.text.String(), nil
}

// Run writes the command's output to out. An error has the first line of git's own message.
func (c Command) Run(ctx context.Context, out io.Writer, args ...string) error {
	command, err := c.Prepare(ctx, args...)
	if err != nil {
		return err
	}
	var complaint limitedText
	command.Stdout, command.Stderr = out, &complaint
	if err := command.Run(); err != nil {
		reason, _, _ := strings.Cut(complaint.text.String(), "\n")
		return fmt.Errorf("git %s: %w: %s", args[0], err, secrets.Excerpt(reason, 200))
	}
	return nil
}

// Prepare returns the command unstarted, for a caller that talks to it through pipes.
func (c Command) Prepare(ctx context.Context, args ...string) (*exec.Cmd, error) {
	settings := slices.Clone(safeSettings)
	if comparesFiles[args[0]] {
		filters, err := repositoryFilters(ctx, c.Dir)
		if err != nil {
			return nil, err
		}
		settings = append(settings, filters...)
	}
	if c.Index != "" {
		// A split index would have its shared half written into the repository.
		settings = append(settings, "core.splitIndex=false")
	}
	options := []string{"--no-optional-locks", "-C", c.Dir}
	for _, setting := range settings {
		options = append(options, "-c", setting)
	}
	command := exec.CommandContext(ctx, "git", append(options, args...)...)
	command.Env = c.environment()
	command.Stdin = c.Input
	// The delay also bounds the reading of the output after a normal exit, which takes a while on a busy machine.
	// Only a cancelled run, whose children may hold the pipes open, is cut short.
	command.WaitDelay = 2 * time.Second
	command.Cancel = func() error {
		command.WaitDelay = 20 * time.Millisecond
		return command.Process.Kill()
	}
	return command, nil
}

func (c Command) environment() []string {
	variables := slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "GIT_") })
	variables = append(variables, "GIT_NO_LAZY_FETCH=1")
	// Past a broken .git, git would go on up and answer for another repository.
	if tree := pathutil.WorkTree(pathutil.OS{}, c.Dir); tree != "" {
		variables = append(variables, "GIT_CEILING_DIRECTORIES="+filepath.Dir(tree))
	}
	if c.Index != "" {
		variables = append(variables, "GIT_INDEX_FILE="+c.Index)
	}
	return variables
}

// repositoryFilters returns settings that switch off each filter in a repository's or a worktree's own config.
// Those of the user, such as git-lfs, stay on.
func repositoryFilters(ctx context.Context, dir string) ([]string, error) {
	const noMatch = 1
	out, err := Output(ctx, dir, "config", "--show-scope", "--includes", "--name-only", "-z", "--get-regexp", `^filter\.`)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == noMatch {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var settings []string
	for pair := range slices.Chunk(Records(out), 2) {
		scope, name := pair[0], pair[len(pair)-1]
		if scope == "system" || scope == "global" {
			continue
		}
		if strings.Contains(name, "=") {
			return nil, errors.New("the repository has a filter that can't be switched off")
		}
		settings = append(settings, name+"=")
	}
	return settings, nil
}

// Records splits the output of a command that was given -z.
func Records(out string) []string {
	return strings.FieldsFunc(out, func(c rune) bool { return c == 0 })
}

type limitedText struct{ text strings.Builder }

func (l *limitedText) Write(data []byte) (int, error) {
	if l.text.Len() > maxOutput {
		return 0, io.ErrShortWrite
	}
	return l.text.Write(data)
}

// Head is Repo.Head.
func Head(ctx context.Context, tree string) string { return At(tree).Head(ctx) }
