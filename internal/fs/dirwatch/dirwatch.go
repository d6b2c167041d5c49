// Package dirwatch tells in which of many folders something has changed, with one system call in place of a stat for each.
// The kernel queues the changes until they are asked for, so a watch wakes nothing.
package dirwatch

// Changes is what a Tree has seen.
type Changes struct {
	// Folders are those in which a file came, went or was written.
	Folders map[string]bool
	// Replaced are the folders that came, went, moved or got another mode. All below them may be new.
	Replaced map[string]bool
	// Missed says that anything may have changed, as the kernel's queue overflowed.
	Missed bool
}
