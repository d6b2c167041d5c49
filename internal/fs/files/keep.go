package files

import (
	"io"
	"os"
	"path/filepath"
)

// Keep saves what can be done without, so it waits for no flush and reports no error.
// It makes the file's own folder, but none above: that would bring back a state folder that was purged.
func Keep(path string, content []byte) {
	_ = os.Mkdir(filepath.Dir(path), 0o700)
	_ = Replace(path, 0o600, false, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
}
