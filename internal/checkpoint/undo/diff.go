package undo

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/aymanbagabas/go-udiff"

	"guardrails/internal/checkpoint"
	"guardrails/internal/fs/files"
	"guardrails/internal/secrets"
)

// maxShownLength bounds a file whose lines are compared.
const maxShownLength = 1 << 20

// Diff shows what a step would do to a file, as a unified diff with secrets masked. label names the file.
// The text may hold control characters.
func (u *Undoer) Diff(ctx context.Context, step *Step, label, home string) string {
	now, target := step.found, step.Target
	var before, after bytes.Buffer
	var err error
	header := "--- " + label + " (now)\n+++ " + label + " (after the undo)\n"
	if max(now.Size, target.Size) > maxShownLength {
		return header + "Too large to show.\n"
	}
	if now.Kind == checkpoint.File && step.Staged {
		err = u.reader(ctx).Copy(&before, now)
	} else if now.Kind == checkpoint.File {
		var content []byte
		content, err = files.Read(step.Path, maxShownLength)
		before.Write(content)
	}
	if target.Kind == checkpoint.File {
		err = cmp.Or(err, u.reader(ctx).Copy(&after, target))
	}
	before.WriteString(linkText(now))
	after.WriteString(linkText(target))
	switch {
	case err != nil:
		return header + "It can't be shown: " + err.Error() + "\n"
	case now.Kind == target.Kind && bytes.Equal(before.Bytes(), after.Bytes()):
		return header + fmt.Sprintf("Its mode changes from %o to %o.\n", now.Mode, target.Mode)
	case before.Len()+after.Len() == 0:
		return header + "It is empty.\n"
	case bytes.IndexByte(before.Bytes(), 0) >= 0 || bytes.IndexByte(after.Bytes(), 0) >= 0:
		return header + "Binary files differ.\n"
	}
	mask := secrets.Mask
	if secrets.IsCredentialFile(step.Path, home) {
		mask = maskValues
	}
	difference := udiff.Unified(label+" (now)", label+" (after the undo)", mask(before.String()), mask(after.String()))
	return cmp.Or(difference, header+"Only masked secrets differ.\n")
}

func linkText(version checkpoint.Version) string {
	if version.Kind != checkpoint.Link {
		return ""
	}
	return "a link to " + string(version.Target) + "\n"
}

var settingName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\s*(?:export\s+)?"?[A-Za-z_][\w.-]{0,39}"?\s*[=:]\s*`)
})

// maskValues keeps only the names in a credential file. Any value, and any line of another form, may be a secret.
func maskValues(text string) string {
	var masked strings.Builder
	for line := range strings.Lines(text) {
		name := settingName().FindString(line)
		// The last line of a key in base64 looks like a name with an empty value.
		if rest := strings.Trim(line[len(name):], "= \t\r\n"); rest == "" && name != strings.ToUpper(name) {
			name = ""
		}
		masked.WriteString(name)
		if strings.TrimSpace(line[len(name):]) != "" {
			masked.WriteString(secrets.MarkerPrefix + "secret]")
		}
		masked.WriteString("\n")
	}
	return masked.String()
}
