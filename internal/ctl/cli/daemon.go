package cli

import (
	"github.com/spf13/cobra"

	"guardrails/daemon/version"
	"guardrails/internal/ctl/client"
)

func (a *app) start() *cobra.Command {
	return &cobra.Command{
		Use: "start", Short: "Start the daemon, and return when it is ready", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			status, err := client.Start(cmd.Context(), a.dirs)
			if err == nil {
				a.printf("guardrailsd %s is running (pid %d).\n", clean(status.GetVersion()), status.GetPid())
			}
			return err
		},
	}
}

func (a *app) stop() *cobra.Command {
	return &cobra.Command{
		Use: "stop", Short: "Stop the daemon; the next hook starts it again", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			stopped, err := a.dirs.Stop()
			if err == nil && stopped {
				a.printf("guardrailsd has stopped. The next hook starts it again; to be left alone, use pause.\n")
			} else if err == nil {
				a.printf("guardrailsd is not running.\n")
			}
			return err
		},
	}
}

func (a *app) version() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		Run: func(*cobra.Command, []string) { a.printf("guardrails %s\n", version.Name) },
	}
}
