package undo

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io/fs"

	"github.com/aymanbagabas/go-udiff"

	"guardrails/internal/checkpoint"
	"guardrails/internal/fs/files"
	"guardrails/internal/secrets"
	"guardrails/internal/text/textutil"
)

// maxShownLength bounds a file whose lines are compared.
const maxShownLength = 1 << 20

// Diff shows what a step would do to a file, as DiffOf does. label names the file.
func (u *Undoer) Diff(ctx context.Context, step *Step, label, home string) string {
	return u.DiffOf(ctx, step.Path, home, Side{step.found, label + " (now)"}, Side{step.Target, label + " (after the undo)"})
}

// Side is a version of a file, and its name in a diff.
type Side struct {
	checkpoint.Version
	Label string
}

// DiffOf is a unified diff of two versions of the file at a path, with secrets masked. The text may hold control characters.
func (u *Undoer) DiffOf(ctx context.Context, name, home string, now, target Side) string {
	var before, after bytes.Buffer
	header := "--- " + now.Label + "\n+++ " + target.Label + "\n"
	if max(now.Size, target.Size) > maxShownLength {
		return header + "Too large to show.\n"
	}
	err := cmp.Or(u.read(ctx, &before, name, now.Version), u.read(ctx, &after, name, target.Version))
	switch {
	case err != nil:
		return header + "It can't be shown: " + err.Error() + "\n"
	case now.Kind == target.Kind && now.Mode == target.Mode && bytes.Equal(before.Bytes(), after.Bytes()):
		return header + "Its owner or extended attributes change.\n"
	case now.Kind == target.Kind && bytes.Equal(before.Bytes(), after.Bytes()):
		return header + fmt.Sprintf("Its mode changes from %o to %o.\n", unixMode(now.Mode), unixMode(target.Mode))
	case before.Len()+after.Len() == 0:
		return header + "It is empty.\n"
	case bytes.IndexByte(before.Bytes(), 0) >= 0 || bytes.IndexByte(after.Bytes(), 0) >= 0:
		return header + "Binary files differ.\n"
	}
	mask := secrets.Mask
	if secrets.IsCredentialFile(name, home) {
		mask = maskValues
	} else if checkpoint.GitSetting(name).IsConfig() && textutil.Mentions(name+after.String(), ".git/", "repositoryformatversion") {
		mask = maskConfig
	}
	difference := udiff.Unified(now.Label, target.Label, mask(before.String()), mask(after.String()))
	return cmp.Or(difference, header+"Only masked secrets differ.\n")
}

// unixMode is a mode as chmod takes it.
func unixMode(mode fs.FileMode) fs.FileMode {
	bits := mode.Perm()
	for i, special := range []fs.FileMode{fs.ModeSticky, fs.ModeSetgid, fs.ModeSetuid} {
		if mode&special != 0 {
			bits |= 0o1000 << i
		}
	}
	return bits
}

// read takes a version that has no id from the disk, where the planner saw it.
func (u *Undoer) read(ctx context.Context, out *bytes.Buffer, name string, version checkpoint.Version) error {
	switch {
	case version.Kind == checkpoint.Link:
		out.WriteString("a link to " + string(version.Target) + "\n")
	case version.Kind != checkpoint.File:
	case version.Gap != "":
		return version.Gap
	case version.ID != "":
		return u.reader(ctx).Copy(out, version)
	default:
		content, err := files.Read(name, maxShownLength)
		out.Write(content)
		return err
	}
	return nil
}
