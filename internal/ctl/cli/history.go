package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"guardrails/internal/checkpoint"
	"guardrails/internal/ctl/timeline"
	"guardrails/internal/fs/files"
	"guardrails/internal/git/project"
	"guardrails/internal/text/textutil"
)

func (a *app) history() *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use: "history PATH", Short: "List a file's versions, and who made each", Args: cobra.MatchAll(cobra.ExactArgs(1), noEmptyArguments),
		Example: "  guardrailsctl history src/pay.py",
		RunE: func(cmd *cobra.Command, args []string) error {
			_, versions, err := a.versionsOf(cmd.Context(), args[0])
			if len(versions) == 0 {
				return err
			} else if a.asJSON {
				return cmp.Or(a.printJSON(versions), err)
			}
			a.printf("%s", a.reportScreen().Versions(versions))
			return err
		},
	})
}

// versionsOf follows a symlink that has no past of its own, as what is written through one is saved under its target's name.
func (a *app) versionsOf(ctx context.Context, given string) (name string, versions []*timeline.Version, err error) {
	a.undoer(ctx).Close()
	name = storedPath(given)
	versions, err = timeline.Versions(ctx, a.dirs.State, name)
	if target := (project.Machine{}).Real(name); target != name && len(versions) == 1 && versions[0].ID == timeline.OnDisk {
		name = target
		versions, err = timeline.Versions(ctx, a.dirs.State, name)
	}
	if len(versions) == 0 {
		err = errors.Join(fmt.Errorf("%s is no file, and the history has none of that name", a.short(name)), err)
	}
	return name, versions, err
}

func (a *app) show() *cobra.Command {
	return &cobra.Command{
		Use: "show ID PATH", Short: "Print one version of a file", Args: cobra.MatchAll(cobra.ExactArgs(2), noEmptyArguments),
		Example: "  guardrailsctl show 3fa9c1d2 src/pay.py >pay.old.py",
		RunE: func(cmd *cobra.Command, args []string) error {
			name, versions, err := a.versionsOf(cmd.Context(), args[1])
			if len(versions) == 0 {
				return err
			}
			// A version that was on the disk when it was listed may have got a checkpoint since.
			if args[0] == timeline.OnDisk && versions[0].Deleted == nil {
				versions = versions[:1]
			} else {
				versions = slices.DeleteFunc(versions, func(version *timeline.Version) bool { return !strings.HasPrefix(version.ID, args[0]) })
			}
			if len(versions) == 0 {
				return fmt.Errorf("%s has no version %q; guardrailsctl history lists them", a.short(name), args[0])
			} else if len(versions) > 1 {
				return fmt.Errorf("%d ids start with %q; give more of it", len(versions), args[0])
			}
			if !isTerminal(os.Stdout) {
				return a.copyVersion(cmd.Context(), a.out, name, versions[0])
			}
			var text strings.Builder
			err = a.copyVersion(cmd.Context(), &text, name, versions[0])
			a.printf("%s", textutil.Printable(text.String()))
			return err
		},
	}
}

func (a *app) copyVersion(ctx context.Context, out io.Writer, name string, version *timeline.Version) error {
	switch {
	case version.Gap != "":
		return fmt.Errorf("there is no copy of that version: %s", version.Gap.Reason())
	case version.Content.Kind == checkpoint.Link:
		_, err := fmt.Fprintln(out, version.Content.Target)
		return err
	case version.ID == timeline.OnDisk:
		file, _, err := files.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		_, err = io.Copy(out, file)
		return err
	}
	contents := checkpoint.In(a.dirs.State).Reader(ctx)
	defer contents.Close()
	return contents.Copy(out, version.Content)
}
