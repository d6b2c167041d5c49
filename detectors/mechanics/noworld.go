package mechanics

import (
	"context"
	"io/fs"
)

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

// GitWithInput finds none either.
func (NoWorld) GitWithInput(context.Context, string, string, ...string) (string, error) {
	return "", fs.ErrNotExist
}
