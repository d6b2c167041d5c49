package cli

import (
	"context"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"guardrails/internal/checkpoint/track"
	"guardrails/internal/ctl/client"
	pb "guardrails/proto/guardrails/v1"
	"guardrails/store/journal"
)

// lookPatience is how long a command waits for the history to be brought up to date. It then goes on with what there is.
const lookPatience = 10 * time.Second

// lookFirst has the projects looked at in which a call is open, so that its changes up to this moment are in the history.
func (a *app) lookFirst(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, lookPatience)
	defer cancel()
	c, err := client.New(a.dirs)
	if err != nil {
		return
	}
	defer c.Close()
	if _, err := c.Settle(ctx, &pb.SettleRequest{}); status.Code(err) != codes.Unavailable {
		return
	}
	recorder := track.NewOneShot(a.dirs.State)
	recorder.OnLoss = func(notice track.Notice) { warnIf(journal.In(a.dirs.State).Record(notice.Fact(), journal.Log{})) }
	recorder.Settle(ctx, "")
}
