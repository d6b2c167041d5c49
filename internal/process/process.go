// Package process tells whether another process still runs, and waits for its end.
package process

import (
	"os"
	"slices"
	"strings"
	"sync"

	"guardrails/internal/text/textutil"
)

// ID names one process for good, though its number is used again. The zero value is an unknown process.
type ID struct {
	PID int `json:"pid"`
	// Start differs between two processes with one number.
	Start uint64 `json:"start,string"`
	// Space stands for the machine or the container in which the number holds.
	Space uint64 `json:"space,string"`
}

var thisSpace = sync.OnceValue(func() uint64 { return textutil.Digest(spaceName()) })

// Find returns the zero ID if no process has the number.
func Find(pid int) ID {
	start, err := startOf(pid)
	if pid <= 1 || err != nil {
		return ID{}
	}
	return ID{pid, start, thisSpace()}
}

// IsGone is false for a process that is not known, or that can't be seen from here.
func (id ID) IsGone() bool {
	if id.PID == 0 || id.Space != thisSpace() {
		return false
	}
	start, err := startOf(id.PID)
	return os.IsNotExist(err) || err == nil && start != id.Start
}

// Wait blocks, with no polling, until the process has ended. It reports false if the system can't tell.
func (id ID) Wait() bool {
	if id.PID != 0 && id.Space == thisSpace() {
		awaitExit(id)
	}
	return id.IsGone()
}

// Shells lists the process's children that are shells running a command, as an agent starts one for each shell call.
func (id ID) Shells() []ID {
	if id.PID == 0 || id.Space != thisSpace() {
		return nil
	}
	var shells []ID
	for _, pid := range childrenOf(id.PID) {
		words := Words(pid)
		if len(words) > 2 && strings.HasSuffix(words[0], "sh") && slices.ContainsFunc(words[1:3], isCommandOption) {
			shells = append(shells, Find(pid))
		}
	}
	return shells
}

func isCommandOption(word string) bool { return word == "-c" || word == "-lc" }
