package track

import (
	"io"
	"path"
	"slices"
	"strings"

	"guardrails/internal/checkpoint"
	"guardrails/internal/text/textutil"
)

// This file tells the output of a build that was not seen, or not known to be one.

var (
	// codeExtensions show that a folder was built. assetExtensions are those that come along, and leave out data and documents.
	codeExtensions  = textutil.Set(".html .css .js .mjs .cjs .o .class")
	assetExtensions = textutil.Set(".json .xml .txt .png .gif .svg .ico .woff .woff2 .ttf .eot .inv .buildinfo .doctree .d")
)

func isSiteOrCode(name string) bool {
	return codeExtensions[path.Ext(name)] || assetExtensions[path.Ext(name)]
}

// outputFoldersOf returns the folders that a program made for ignored pages or code, or in which it made those again.
func (a assessor) outputFoldersOf(steps []*step) map[string]bool {
	folders := map[string]bool{}
	for _, s := range steps {
		name := string(s.Path)
		dir := path.Dir(name)
		if !a.Intent.Hidden || !codeExtensions[path.Ext(name)] || s.After.IsAbsent() || len(dir) <= len(a.treeFor(name).root) {
			continue
		}
		folder := a.Trails[checkpoint.Name(dir)]
		if s.Before.Owner.Built || s.isIgnored && folder != nil && folder.whole().Before.IsAbsent() {
			folders[dir] = true
		}
	}
	return folders
}

// isNewOutput reports whether a step adds an ignored page, asset or piece of code to one of the outputFolders.
func (a assessor) isNewOutput(s *step) bool {
	if name := string(s.Path); s.isIgnored && s.Before.IsAbsent() && isSiteOrCode(name) {
		for dir := path.Dir(name); len(dir) > 1; dir = path.Dir(dir) {
			if a.outputFolders[dir] {
				return true
			}
		}
	}
	return false
}

var (
	// programSignatures start ELF, Mach-O, archive and WebAssembly files.
	programSignatures = []string{"\x7fELF", "\xcf\xfa\xed\xfe", "\xca\xfe\xba\xbe", "!<ar", "\x00asm"}
	builtExtensions   = textutil.Set(".exe .dll .so .dylib .a .jar .war .wasm .map")
)

// saysGenerated reports whether a header is a generator's. People write "do not edit" too, over what they can't replace.
func saysGenerated(header string) bool {
	header = strings.ToLower(header)
	namesMaker := textutil.Mentions(header, "generat", "built", "compiled", "automatic", "overwritten")
	return strings.Contains(header, "@generated") || strings.Contains(header, "do not edit") && namesMaker
}

// wasBuilt reports whether a step's Before is an ignored file that a build made, even if that build was not seen.
func (a assessor) wasBuilt(s *step) bool {
	name, version := string(s.Path), s.Before.Version
	switch {
	case s.Before.Owner.Built:
		return true
	case !s.isIgnored || version.Kind != checkpoint.File:
		return false
	case builtExtensions[path.Ext(name)], strings.Contains(path.Base(name), ".min."), a.Intent.Compiles && s.harm == checkpoint.Replaced:
		return true
	}
	const headerSize = 200
	header := make(firstBytes, 0, headerSize)
	// It fails as soon as it has the first bytes.
	_ = a.reader.Copy(&header, version)
	start := string(header)
	isProgram := slices.ContainsFunc(programSignatures, func(signature string) bool { return strings.HasPrefix(start, signature) })
	return isProgram && version.Mode&0o100 != 0 || saysGenerated(start)
}

// firstBytes keeps what fits its capacity, and refuses the rest.
type firstBytes []byte

func (f *firstBytes) Write(data []byte) (int, error) {
	if len(*f) == 0 {
		*f = append(*f, data[:min(len(data), cap(*f))]...)
	}
	return 0, io.ErrShortWrite
}
