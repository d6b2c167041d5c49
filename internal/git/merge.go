package git

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
)

// MergeFile adds to ours the changes from base to theirs. It is false if they conflict.
// It works in a new folder below dir.
func MergeFile(ctx context.Context, dir, ours, base, theirs string) (merged string, isClean bool, err error) {
	if dir, err = os.MkdirTemp(dir, ""); err != nil {
		return "", false, err
	}
	defer os.RemoveAll(dir)
	for name, text := range map[string]string{"ours": ours, "base": base, "theirs": theirs} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			return "", false, err
		}
	}
	merged, err = Output(ctx, dir, "merge-file", "--stdout", "ours", "base", "theirs")
	// Its status is the number of conflicts, up to 127.
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() > 0 && exit.ExitCode() <= 127 {
		return "", false, nil
	}
	return merged, err == nil, err
}
