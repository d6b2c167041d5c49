// Package dirwatch tells whether names have come or gone in many folders, with one system call in place of a stat for each.
// The kernel queues the changes until they are asked for, so a watch wakes nothing.
package dirwatch

// Filter selects the changes that matter, by the name that came or went.
type Filter func(name string, isDir bool) bool
