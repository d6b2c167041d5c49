package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/joho/godotenv"
	"golang.org/x/text/encoding"
	utf "golang.org/x/text/encoding/unicode"

	"guardrails/internal/fs/files"
	"guardrails/internal/text/phrase"
	"guardrails/internal/text/textutil"
)

const maxEnvFile = 4 << 20

// Edit is a change to one setting in config.env. An empty Value takes the setting out.
type Edit struct {
	Name, Value string
	// CommentOut keeps the setting's line as a comment instead.
	CommentOut bool
}

var (
	envLine    = phrase.Lazy(`[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+`)
	lineEnding = phrase.Lazy(`\r\n|\r|\n`)
	// assignment captures the start of a line up to its value, the name, and a trailing comment.
	assignment = phrase.Lazy(`^(\s*(?:export\s+)?(\w+)\s*[=:])(?:\s*"[^"]*"|\s*'[^']*')?.*?(\s+#.*)?$`)
	plainValue = phrase.Lazy(`^[\w./:@+-]+$`)
)

// EditEnvFile changes settings in a folder's config.env. Other lines, comments, line endings and the encoding stay.
func EditEnvFile(dir string, edits ...Edit) error {
	path := filepath.Join(dir, EnvFile)
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	content, err := files.Read(path, maxEnvFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	} else if len(content) > maxEnvFile {
		return fmt.Errorf("%s is over 4 MiB", path)
	}
	mark, codec := encodingOf(content)
	text := string(textutil.Decode(content))
	for _, edit := range edits {
		if text, err = edit.apply(text); err != nil {
			return err
		}
	}
	if text, err = codec.NewEncoder().String(text); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	mode := fs.FileMode(0o600)
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return files.Write(path, mode, []byte(mark+text))
}

// encodingOf returns a file's byte order mark, and the encoding to write it back in.
func encodingOf(content []byte) (string, encoding.Encoding) {
	for mark, codec := range map[string]encoding.Encoding{
		"\xef\xbb\xbf": encoding.Nop, "\xff\xfe": utf.UTF16(utf.LittleEndian, utf.IgnoreBOM), "\xfe\xff": utf.UTF16(utf.BigEndian, utf.IgnoreBOM),
	} {
		if bytes.HasPrefix(content, []byte(mark)) {
			return mark, codec
		}
	}
	return "", encoding.Nop
}

func (e Edit) apply(text string) (string, error) {
	value, err := e.quoted()
	if err != nil {
		return "", err
	}
	var edited strings.Builder
	missing := value != ""
	for _, line := range envLine().FindAllString(text, -1) {
		body := strings.TrimRight(line, "\r\n")
		ending := line[len(body):]
		switch parts := assignment().FindStringSubmatch(body); {
		case parts == nil || parts[2] != e.Name:
			edited.WriteString(line)
		case e.CommentOut:
			edited.WriteString("# " + line)
		case missing:
			edited.WriteString(parts[1] + value + parts[3] + ending)
			missing = false
		case parts[3] != "":
			edited.WriteString(strings.TrimSpace(parts[3]) + ending)
		}
	}
	if missing {
		ending := cmp.Or(lineEnding().FindString(text), "\n")
		if kept := edited.String(); kept != "" && kept == strings.TrimRight(kept, "\r\n") {
			edited.WriteString(ending)
		}
		edited.WriteString(e.Name + "=" + value + ending)
	}
	return edited.String(), nil
}

// quoted refuses a value that would not read back as itself. A model's name comes from its server.
func (e Edit) quoted() (string, error) {
	if e.Value == "" || plainValue().MatchString(e.Value) {
		return e.Value, nil
	}
	if !strings.ContainsFunc(e.Value, unicode.IsControl) {
		for _, quote := range []string{`'`, `"`} {
			value := quote + e.Value + quote
			if read, err := godotenv.Unmarshal(e.Name + "=" + value); err == nil && len(read) == 1 && read[e.Name] == e.Value {
				return value, nil
			}
		}
	}
	return "", fmt.Errorf("%s can't hold %q as %s", EnvFile, e.Value, e.Name)
}
