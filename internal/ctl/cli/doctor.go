package cli

import (
	"github.com/spf13/cobra"

	"guardrails/internal/config"
	"guardrails/internal/ctl/doctor"
	"guardrails/internal/text/textutil"
)

func (a *app) doctor() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use: "doctor", Short: "Check the whole chain, and give the cure for each fault", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			dir, in := a.here()
			installation := doctor.Installation{Dirs: a.dirs, Environment: a.environment, Dir: dir, Root: in.Root, Config: a.settings()}
			checks, faults := installation.Examine(cmd.Context()), 0
			for _, check := range checks {
				if check.State == doctor.Fault {
					faults++
				}
			}
			if asJSON {
				_ = a.printJSON(struct {
					OK       bool           `json:"ok"`
					Checks   []doctor.Check `json:"checks"`
					Settings []config.Value `json:"settings"`
				}{faults == 0, checks, installation.Config.Values})
			} else {
				a.printChecks(checks, faults)
				_ = a.printSettings(installation.Config)
			}
			if faults > 0 {
				return errReported
			}
			return nil
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	return command
}

// printChecks leads with the result, and then the faults.
func (a *app) printChecks(checks []doctor.Check, faults int) {
	if faults == 0 {
		a.printf("No faults.\n\n")
	} else {
		a.printf("Found %s.\n\n", textutil.Count(faults, "fault"))
	}
	for _, state := range []string{doctor.Fault, doctor.Note, doctor.OK} {
		for _, check := range checks {
			if check.State != state {
				continue
			}
			a.printf("%-5s  %-12s  %s\n", check.State, clean(check.Name), check.Detail)
			if check.Cure != "" {
				a.printf("%21s%s\n", "", clean(check.Cure))
			}
		}
	}
	a.printf("\n")
}
