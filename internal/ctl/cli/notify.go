package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"guardrails/daemon/outside"
	"guardrails/internal/config"
	"guardrails/internal/config/envvar"
)

func (a *app) notify() *cobra.Command {
	command := &cobra.Command{
		Use: "notify", Short: "Get a message when a session needs you and you are away", Args: cobra.NoArgs,
		Long: "Messages go to ntfy, to a webhook of Slack or Discord, or as JSON to any other URL.\n" +
			"The URL's form tells which. To name it, put ntfy+, slack+, discord+ or json+ before the URL.",
		Example: "  guardrailsctl notify use https://ntfy.sh/a-topic-that-nobody-can-guess\n  guardrailsctl notify off",
		Run: func(*cobra.Command, []string) {
			if address := a.settings().NotifyURL; address != "" {
				a.printf("Messages go to %s.\n", clean(address.Title()))
			} else {
				a.printf("No messages are sent. To get them: guardrailsctl notify use URL\n")
			}
		},
	}
	use := &cobra.Command{
		Use: "use URL", Short: "Send a test message, and save the address", Args: cobra.ExactArgs(1), PreRunE: a.personOnly,
		RunE: func(cmd *cobra.Command, args []string) error {
			var address config.Webhook
			if err := address.EnvDecode(strings.TrimSpace(args[0])); err != nil {
				return fmt.Errorf("that is no address for messages: %w", err)
			} else if address == "" {
				return errors.New("give a URL; guardrailsctl notify off ends the messages")
			}
			if err := outside.New(nil, nil).TryWebhook(cmd.Context(), address); err != nil {
				return fmt.Errorf("the test message did not reach %s: %w. Nothing was changed", address.Title(), err)
			}
			// The address is a secret.
			if err := os.Chmod(filepath.Join(a.dirs.Config, config.EnvFile), 0o600); err != nil && !errors.Is(err, os.ErrNotExist) {
				return err
			}
			return a.saveWebhook(address, "A test message was sent to "+clean(address.Title())+", and the address is saved.")
		},
	}
	off := &cobra.Command{
		Use: "off", Short: "Send no more messages", Args: cobra.NoArgs, PreRunE: a.personOnly,
		RunE: func(*cobra.Command, []string) error { return a.saveWebhook("", "No more messages are sent.") },
	}
	command.AddCommand(use, off)
	return command
}

func (a *app) saveWebhook(address config.Webhook, outcome string) error {
	err := a.editSettings(config.Edit{Name: envvar.NotifyURL, Value: string(address)})
	if err == nil {
		a.printf("%s\n", outcome)
	}
	return err
}
