package process

import (
	"context"
	"os/exec"
	"syscall"
	"time"
)

// InOwnGroup is exec.CommandContext for a program that may be a wrapper script. The context's end kills its whole process group,
// and a Ctrl-C in our terminal does not reach it.
func InOwnGroup(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = time.Second
	return cmd
}
