// Package git runs git so that it takes no lock, fetches nothing, and starts no program that a repository names.
package git

import (
	"context"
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
)

// maxOutput holds the list of about half a million files.
const maxOutput = 64 << 20

// Command is one run of git in a folder.
type Command struct {
	Dir   string
	Input io.Reader
	// Alternate, if set, is another folder of objects to read.
	Alternate string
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
	var settings []string
	if !startsNoProgram[args[0]] {
		found, err := programSettings(ctx, c.Dir)
		if err != nil {
			return err
		}
		var runsLFS bool
		if settings, runsLFS, err = overrides(found); err != nil {
			return err
		}
		if runsLFS {
			// Git-lfs keeps a copy of each file that it is asked about, which would else go into .git/lfs.
			storage, err := os.MkdirTemp("", "guardrails-lfs-")
			if err != nil {
				return err
			}
			defer os.RemoveAll(storage)
			settings = append(settings, "lfs.storage="+storage)
		}
	}
	command := c.prepare(ctx, settings, slices.Concat(args[:1], compareOptions[args[0]], args[1:]))
	var complaint limitedText
	command.Stdout, command.Stderr = out, &complaint
	if err := command.Run(); err != nil {
		reason, _, _ := strings.Cut(complaint.text.String(), "\n")
		return fmt.Errorf("git %s: %w: %s", args[0], err, secrets.Excerpt(reason, 200))
	}
	return nil
}

// prepare returns the command unstarted.
func (c Command) prepare(ctx context.Context, settings, args []string) *exec.Cmd {
	options := []string{"--no-optional-locks", "-C", c.Dir}
	for _, setting := range slices.Concat(safeSettings, settings) {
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
	return command
}

func (c Command) environment() []string {
	variables := slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "GIT_") })
	variables = append(variables, "GIT_NO_LAZY_FETCH=1")
	// Past a broken .git, git would go on up and answer for another repository.
	if tree := pathutil.WorkTree(pathutil.OS{}, c.Dir); tree != "" {
		variables = append(variables, "GIT_CEILING_DIRECTORIES="+filepath.Dir(tree))
	}
	if c.Alternate != "" {
		// The quotes let the path hold a colon.
		quoted := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(c.Alternate)
		variables = append(variables, `GIT_ALTERNATE_OBJECT_DIRECTORIES="`+quoted+`"`)
	}
	return variables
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
