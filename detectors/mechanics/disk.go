package mechanics

import (
	"context"
	"io/fs"
	"strings"

	"guardrails/internal/fs/pathutil"
	"guardrails/internal/resolve"
)

// disk answers the resolver's questions about files.
type disk struct{ *trial }

func (d disk) Real(name string) string { return d.World.Real(name) }

func (d disk) Glob(pattern string) []string { return pathutil.Expand(d.ctx, d.World, pattern) }

func (d disk) Text(name string) string {
	content, err := d.World.ReadFile(name, resolve.MaxSize)
	if err != nil || len(content) > resolve.MaxSize {
		return ""
	}
	return plainLines(string(content))
}

func plainLines(text string) string {
	return strings.ReplaceAll(strings.TrimPrefix(text, "\uFEFF"), "\r\n", "\n")
}

func (d disk) Exists(name string) bool { return pathutil.Exists(d.World, name) }

// NoWorld is a machine with no files and no git, for judging calls that were not made here and now.
type NoWorld struct{}

// Real returns the path as it is.
func (NoWorld) Real(name string) string { return name }

// Lstat finds nothing.
func (NoWorld) Lstat(string) (fs.FileInfo, error) { return nil, fs.ErrNotExist }

// ReadDir finds nothing.
func (NoWorld) ReadDir(string) ([]fs.DirEntry, error) { return nil, fs.ErrNotExist }

// ReadFile finds nothing.
func (NoWorld) ReadFile(string, int) ([]byte, error) { return nil, fs.ErrNotExist }

// Git finds no repository.
func (NoWorld) Git(context.Context, string, ...string) (string, error) { return "", fs.ErrNotExist }
