package install

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"guardrails/internal/agent/hookfile"
	"guardrails/internal/fs/files"
	"guardrails/internal/socket"
)

// Programs are the three that make up Guardrails. The daemon goes first: a newer one serves an older shim.
var Programs = []string{"guardrailsd", hookfile.ShimName, "guardrailsctl"}

// Beside returns the folder of the running program, and checks that the others are in it.
func Beside() (string, error) {
	program, err := socket.DaemonProgram()
	dir := filepath.Dir(program)
	return dir, cmp.Or(err, CheckBeside(filepath.Join(dir, "guardrailsctl"), Programs...))
}

// CheckBeside returns an error unless some programs are in the folder of another.
func CheckBeside(program string, names ...string) error {
	for _, name := range names {
		if _, err := exec.LookPath(filepath.Join(filepath.Dir(program), name)); err != nil {
			return fmt.Errorf("%s must be beside %s: %w", name, filepath.Base(program), err)
		}
	}
	return nil
}

// CopyPrograms replaces each program by a rename, as macOS kills one that is changed in place.
func CopyPrograms(from, to string) error {
	if err := os.MkdirAll(to, 0o755); err != nil {
		return err
	}
	for _, name := range Programs {
		source, _, err := files.Open(filepath.Join(from, name))
		if err != nil {
			return err
		}
		err = files.Replace(filepath.Join(to, name), 0o755, true, source)
		if err = errors.Join(err, source.Close()); err != nil {
			return err
		}
	}
	return nil
}
