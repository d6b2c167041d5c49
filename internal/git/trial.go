package git

import (
	"context"
	"errors"
	"os/exec"
	"strings"
	"time"

	"guardrails/internal/fs/pathutil"
)

// TrialTime is how long Try should be given.
const TrialTime = 10 * time.Second

// Try runs git in a folder as the rules would, and returns its version and path. An error says why it can't be used there.
func Try(ctx context.Context, dir string) (string, error) {
	program, err := exec.LookPath("git")
	if err != nil {
		return "", err
	}
	version, err := Output(ctx, dir, "version")
	if err != nil {
		return "", err
	}
	found := strings.TrimSpace(version) + " at " + program
	if pathutil.WorkTree(pathutil.OS{}, dir) == "" {
		return found, nil
	}
	// This reads the config, the index and the attributes, and is quick in a large repository.
	large, err := Output(ctx, dir, "ls-files", "-z", "--", ":(attr:filter=lfs)")
	if err != nil || large == "" {
		return found, err
	}
	// Without the filter in its config, git never starts git-lfs.
	if filter, _ := Output(ctx, dir, "config", "--get-regexp", `^filter\.lfs\.`); filter == "" {
		return found, nil
	} else if _, err := Output(ctx, dir, "lfs", "version"); err != nil {
		return found, errors.New("the project uses Git LFS, and git-lfs does not run")
	}
	return found, nil
}
