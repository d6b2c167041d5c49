// Package disk answers the resolver's questions about this machine's files: scripts, globs and credentials.
package disk

import (
	"context"
	"strings"

	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git/project"
	"guardrails/internal/impact"
	"guardrails/internal/impact/ownership"
	"guardrails/internal/resolve"
	"guardrails/internal/text/textutil"
)

// Disk is the resolve.Files of one call.
type Disk struct {
	ctx    context.Context // A Disk lasts for one call.
	world  project.World
	ledger *ownership.Ledger
	// real is given with its symlinks resolved.
	given, real impact.Place
	cutShort    bool
}

// New returns a Disk whose searches end with the context.
func New(ctx context.Context, ledger *ownership.Ledger, place impact.Place) *Disk {
	d := &Disk{ctx: ctx, world: ledger.World, ledger: ledger, given: place}
	if place.Home != "" {
		d.real.Home = d.Real(place.Home)
	}
	if place.Root != "" {
		d.real.Root = d.Real(place.Root)
	}
	return d
}

// RealPlace is the home and the project's root, with their symlinks resolved.
func (d *Disk) RealPlace() impact.Place { return d.real }

// Real follows the symlinks in as much of a path as exists.
func (d *Disk) Real(name string) string { return d.world.Real(name) }

// Glob lists the paths that a pattern matches.
func (d *Disk) Glob(pattern string) []string {
	matches := pathutil.ExpandSkipping(d.ctx, d.world, pattern, d.given.IsDisposable)
	d.cutShort = d.cutShort || d.ctx.Err() != nil
	return matches
}

// CutShort reports whether time ran out while a glob was expanded.
func (d *Disk) CutShort() bool { return d.cutShort }

// Text returns what a file holds, or "" if it is missing or too large.
func (d *Disk) Text(name string) string {
	content, err := d.world.ReadFile(name, resolve.MaxSize)
	if err != nil || len(content) > resolve.MaxSize {
		return ""
	}
	return plainLines(string(content))
}

func plainLines(text string) string {
	return strings.ReplaceAll(textutil.Decode(text), "\r\n", "\n")
}

// Exists reports whether anything is at a path.
func (d *Disk) Exists(name string) bool { return pathutil.Exists(d.world, name) }
