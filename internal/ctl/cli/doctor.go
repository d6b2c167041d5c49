package cli

import (
	"github.com/spf13/cobra"

	"guardrails/internal/config"
	"guardrails/internal/ctl/doctor"
	"guardrails/internal/text/textutil"
)

func (a *app) installation() *doctor.Installation {
	dir, in := a.here()
	return &doctor.Installation{Dirs: a.dirs, Environment: a.environment, Dir: dir, Root: in.Root, Config: a.settings()}
}

func (a *app) doctor() *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use: "doctor", Short: "Check the whole chain, and give the cure for each fault", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			installation, faults := a.installation(), 0
			checks, protected := installation.Examine(cmd.Context())
			for _, check := range checks {
				if check.State == doctor.Fault {
					faults++
				}
			}
			if a.asJSON {
				_ = a.printJSON(struct {
					OK        bool           `json:"ok"`
					Protected bool           `json:"protected"`
					Checks    []doctor.Check `json:"checks"`
					Settings  []config.Value `json:"settings"`
				}{faults == 0, protected, checks, installation.Config.Values})
			} else {
				a.printChecks(checks, faults, protected)
				_ = a.printSettings(installation.Config)
			}
			if faults > 0 {
				return errReported
			}
			return nil
		},
	})
}

// printChecks leads with the result, and then the faults.
func (a *app) printChecks(checks []doctor.Check, faults int, protected bool) {
	verdict := "You are protected."
	if !protected {
		verdict = "You are NOT protected."
	}
	if faults == 0 {
		a.printf("No faults. %s\n\n", verdict)
	} else {
		a.printf("Found %s. %s\n\n", textutil.Count(faults, "fault"), verdict)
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
