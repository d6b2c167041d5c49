package cli

import (
	"errors"
	"io"
	"testing"

	"guardrails/internal/socket"
)

func TestWithNoConfigFolderNoAddressIsSavedInTheWorkingFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	a := &app{out: io.Discard}
	if err := a.saveWebhook("http://127.0.0.1:1/secret", "saved"); !errors.Is(err, socket.ErrNoHome) {
		t.Errorf("got %v", err)
	}
}
