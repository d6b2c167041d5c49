package scan

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"

	"guardrails/internal/checkpoint"
	"guardrails/internal/fs/files"
	"guardrails/internal/git"
)

func isBlobOf(id string, content []byte) bool { return id != "" && git.BlobID(id, content) == id }

// isSameOnceConverted reports whether git would store a file as its committed blob: with other line ends,
// or as a pointer of Git LFS. No filter is run for that.
func isSameOnceConverted(name string, old *node, version checkpoint.Version) bool {
	const maxTextSize = 8 << 20
	if old.InGit && !old.unread && !old.recheck && version.ID != "" && version.ID == old.Version.ID {
		return true
	}
	file, _, err := files.Open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	digest := sha256.New()
	var text bytes.Buffer
	out := io.Writer(digest)
	if version.Size <= maxTextSize {
		out = io.MultiWriter(digest, &text)
	} else if old.InGit && !old.unread && old.Version.Size != version.Size {
		return false
	}
	size, err := io.Copy(out, file)
	pointer := fmt.Appendf(nil, "version https://git-lfs.github.com/spec/v1\noid sha256:%x\nsize %d\n", digest.Sum(nil), size)
	withUnixLineEnds := bytes.ReplaceAll(text.Bytes(), []byte("\r\n"), []byte("\n"))
	return err == nil && (isBlobOf(old.Committed, pointer) || text.Len() > 0 && isBlobOf(old.Committed, withUnixLineEnds))
}
