package scan

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"guardrails/internal/fs/folders"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/impact"
	"guardrails/internal/text/textutil"
)

// documentExtensions are those of files that people write, and that builds seldom make.
var documentExtensions = textutil.Set(".md .org .rst .tex .ipynb .docx .xlsx .pptx .odt .ods")

// IsDocument reports whether a file is probably a person's, even in a folder with the name of output.
// The name is relative to the project.
func IsDocument(name string) bool {
	isToolsOwn := func(part string) bool {
		return !folders.Is(part, folders.Everyday) && (impact.IsGenerated(part) || impact.IsBuildName(part))
	}
	return documentExtensions[strings.ToLower(path.Ext(name))] && !slices.ContainsFunc(strings.Split(name, "/"), isToolsOwn)
}

// mayHoldWork reports whether a folder with the name of output is small, and has a document.
func mayHoldWork(ctx context.Context, dir string) bool {
	const maxEntries = 200
	if !folders.Is(path.Base(dir), folders.Everyday) {
		return false
	}
	hasDocument := false
	// A folder that can't be read has no document.
	err := pathutil.Walk(ctx, pathutil.OS{}, dir, maxEntries, func(name string, _ fs.DirEntry) bool {
		hasDocument = hasDocument || IsDocument(name[len(dir):])
		return true
	})
	return hasDocument && !errors.Is(err, pathutil.ErrTooMany)
}
