package cli

import (
	"context"
	"io"
	"os"

	"github.com/spf13/cobra"

	"guardrails/internal/agent/agents"
	"guardrails/internal/ctl/client"
	"guardrails/internal/health"
	pb "guardrails/proto/guardrails/v1"
)

func (a *app) statusLine() *cobra.Command {
	return &cobra.Command{
		Use: "statusline", Short: "Print one line for Claude Code's status bar", Args: cobra.NoArgs,
		Long:    "Reads what Claude Code gives its status line, tells the daemon the true size of the context window, and prints one line.",
		Example: "  guardrailsctl install --statusline",
		Run: func(cmd *cobra.Command, _ []string) {
			var input []byte
			if !isTerminal(os.Stdin) {
				input, _ = io.ReadAll(io.LimitReader(os.Stdin, 1<<20))
			}
			screen := a.screen()
			// Claude Code reads the line through a pipe, and shows its colours.
			screen.Colour = a.wantsColour() && a.environment[agents.Default().Environment.Marker] != ""
			status := a.statusOf(cmd.Context(), a.reportWindow(cmd.Context(), input), nil)
			if len(status.Sessions) > 0 {
				status.Standing = a.needsIn(cmd.Context(), status.Sessions[0].Project, statusLineTimeout)
			}
			a.printf("%s", screen.StatusLine(status))
		},
	}
}

// reportWindow returns a status with the one session, or nil if the daemon doesn't answer.
func (a *app) reportWindow(ctx context.Context, input []byte) *pb.StatusResponse {
	session, window := agents.SetupOf(agents.Default()).ReadStatusLine(input)
	request := &pb.ReportWindowRequest{Session: session, Window: window}
	answer, err := client.Once(ctx, a.dirs, statusLineTimeout, (*client.Client).ReportWindow, request)
	if err != nil {
		return nil
	} else if answer.GetSession() == nil {
		return &pb.StatusResponse{}
	}
	status := &pb.StatusResponse{Sessions: []*pb.SessionStatus{answer.GetSession()}}
	if answer.GetSession().GetUnreported() > 0 {
		status.Problems = []*pb.Problem{health.Unreported.With("no hook reports this session's calls")}
	}
	return status
}
