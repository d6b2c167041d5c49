package undo

import (
	"context"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

func renameExclusive(from, to string) error { return unix.RenamexNp(from, to, unix.RENAME_EXCL) }

// writersOf asks lsof. If that fails, the check for locks is all there is.
func writersOf(ctx context.Context, names []string) map[string]process {
	const maxArguments = 1000
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	writers := map[string]process{}
	for some := range slices.Chunk(names, maxArguments) {
		// It exits with 1 unless each file is open. Each line is one field, whose first letter says which.
		out, _ := exec.CommandContext(ctx, "/usr/sbin/lsof", append([]string{"-w", "-Fpcan", "--"}, some...)...).Output()
		var current process
		var writes bool
		for line := range strings.Lines(string(out)) {
			switch value := strings.TrimSuffix(line[1:], "\n"); line[0] {
			case 'p':
				current.id, _ = strconv.Atoi(value)
			case 'c':
				current.name = value
			case 'a':
				writes = value == "w" || value == "u"
			case 'n':
				if writes && slices.Contains(some, value) {
					writers[value] = current
				}
			}
		}
	}
	return writers
}
