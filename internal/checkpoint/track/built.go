package track

import (
	"context"
	"io"
	"path"
	"slices"
	"strings"
	"time"

	"guardrails/internal/checkpoint"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/text/textutil"
)

var (
	// programSignatures start ELF, Mach-O, archive and WebAssembly files.
	programSignatures = []string{"\x7fELF", "\xcf\xfa\xed\xfe", "\xca\xfe\xba\xbe", "!<ar", "\x00asm"}
	programExtensions = textutil.Set(".exe .dll .so .dylib .a .jar .war .wasm")
)

// builtPrograms returns the compiled programs and libraries among some changes that git ignores. A build makes them again.
func (r *Recorder) builtPrograms(changes []checkpoint.Change) map[string]bool {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	byTree := map[string][]string{}
	for _, change := range changes {
		name := string(change.Path)
		if ctx.Err() == nil && r.isProgram(name, change.Before) {
			tree := pathutil.WorkTree(pathutil.OS{}, name)
			byTree[tree] = append(byTree[tree], name)
		}
	}
	delete(byTree, "")
	built := map[string]bool{}
	for tree, names := range byTree {
		for _, name := range (&repository{tree: tree}).ignores(ctx, names) {
			built[name] = true
		}
	}
	return built
}

func (r *Recorder) isProgram(name string, version checkpoint.Version) bool {
	if programExtensions[path.Ext(name)] {
		return true
	} else if version.Mode&0o100 == 0 || strings.HasPrefix(path.Base(name), ".") {
		return false
	}
	const signatureLength = 4
	start := string(r.header(version, signatureLength))
	isScript := strings.HasPrefix(start, "#!")
	return slices.Contains(programSignatures, start) || path.Ext(name) == "" && !isScript
}

// header returns the start of a version, or as much of it as can be read.
func (r *Recorder) header(version checkpoint.Version, length int) []byte {
	start := make(firstBytes, 0, length)
	// It fails as soon as it has the first bytes.
	_ = r.store.Copy(&start, version)
	return start
}

// firstBytes keeps what fits its capacity, and refuses the rest.
type firstBytes []byte

func (f *firstBytes) Write(data []byte) (int, error) {
	*f = append(*f, data[:min(len(data), cap(*f))]...)
	return len(*f), io.ErrShortWrite
}
