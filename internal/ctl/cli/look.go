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

// lookTimeout is how long a command waits for the history to be brought up to date. It then goes on with what there is.
const lookTimeout = 10 * time.Second

// lookFirst scans the projects in which a call is open, so that the history is up to date. The daemon does it, if there is one.
func (a *app) lookFirst(ctx context.Context) {
	_, err := client.Once(ctx, a.dirs, lookTimeout, (*client.Client).Settle, &pb.SettleRequest{})
	if status.Code(err) != codes.Unavailable {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	recorder := track.NewOneShot(a.dirs.State)
	recorder.OnLoss = func(notice track.Notice) { warnIf(journal.In(a.dirs.State).Record(notice.Fact(), journal.Log{})) }
	recorder.Settle(ctx, "")
}
