package cli

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"guardrails/internal/config"
	"guardrails/internal/fs/files"
)

func (a *app) policy() *cobra.Command {
	command := &cobra.Command{Use: "policy", Short: "Check a policy file", Args: cobra.NoArgs}
	// With no Run, cobra would take a misspelt subcommand for a success.
	command.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	command.AddCommand(&cobra.Command{
		Use: "check [FILE]", Short: "Name each fault in a policy, and exit with 1 if there is one", Args: cobra.MaximumNArgs(1),
		Long: "Checks FILE, or else your own policy and this project's. " +
			"A file named " + config.ProjectPolicyFile + " is a project's, and can only tighten.",
		Example: "  guardrailsctl policy check\n  guardrailsctl policy check " + config.ProjectPolicyFile,
		RunE: func(_ *cobra.Command, paths []string) error {
			if len(paths) == 0 {
				paths = a.policyFiles()
			}
			return a.checkPolicies(paths)
		},
	})
	return command
}

func (a *app) policyFiles() []string {
	_, in := a.here()
	paths := []string{filepath.Join(a.dirs.Config, config.PolicyFile), filepath.Join(in.Root, config.ProjectPolicyFile)}
	return slices.DeleteFunc(paths, func(path string) bool {
		_, err := os.Lstat(path)
		return errors.Is(err, fs.ErrNotExist)
	})
}

func (a *app) checkPolicies(paths []string) (verdict error) {
	if len(paths) == 0 {
		a.printf("There is no %s, and no %s here.\n", config.PolicyFile, config.ProjectPolicyFile)
	}
	for _, path := range paths {
		text, err := files.ReadText(path)
		if err != nil {
			return err
		}
		faults := config.CheckPolicy(a.short(path), text, filepath.Base(path) == config.ProjectPolicyFile)
		for _, fault := range faults {
			a.printf("%s\n", clean(fault))
			verdict = errReported
		}
		if len(faults) == 0 {
			a.printf("%s has no faults.\n", a.short(path))
		}
	}
	return verdict
}
