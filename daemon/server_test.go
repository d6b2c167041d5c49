package daemon

import (
	"context"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

func TestAHandlerThatPanicsGivesAnError(t *testing.T) {
	_, err := recovered(t.Context(), nil, &grpc.UnaryServerInfo{}, func(context.Context, any) (any, error) { panic("broken") })
	if status.Code(err) != codes.Internal {
		t.Errorf("got %v", err)
	}
}
