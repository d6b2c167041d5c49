package mechanics

import (
	"path"
	"slices"
	"strings"

	"guardrails/internal/fs/folders"
	"guardrails/internal/impact/disk"
	"guardrails/internal/secrets"
	"guardrails/internal/text/textutil"
)

// leak is a secret in a text.
type leak struct {
	// what names it without its value.
	what  string
	start int
	// searchKey is one line of the value, by which it is looked for in earlier commits.
	searchKey string
}

func valuesOf(leaks []leak) []string {
	var values []string
	for _, l := range leaks {
		values = append(values, l.searchKey)
	}
	return values
}

// fileKind says how likely a secret in a file is to be made up.
type fileKind int

const (
	ordinaryFile fileKind = iota
	// testFile has made-up passwords and private keys, but a provider's token in it is often real.
	testFile
	// sampleFile is a fixture or an example.
	sampleFile
)

var (
	sampleWords = textutil.Set(`example sample template tmpl tpl fixture fixtures dummy fake mock`)
	testWords   = textutil.Set(`test tests testing spec specs e2e conftest testutil testutils testcert testcerts examples example samples`)
	// clientSettings ship inside an app, so the Google key in them is public.
	clientSettings = []string{"google-services.json", "googleservice-info.plist", "firebase"}
)

func isVendored(name string) bool {
	return folders.InPath(strings.ToLower(path.Dir(name)), folders.Vendored)
}

// kindOf takes a path within the repository.
func kindOf(name string) fileKind {
	dir, base := path.Split(strings.ToLower(name))
	hasWord := func(text string, words map[string]bool) bool {
		parts := strings.FieldsFunc(text, func(c rune) bool { return strings.ContainsRune("/._-", c) })
		return slices.ContainsFunc(parts, func(part string) bool { return words[part] })
	}
	// In com/example/ the word is part of a Java package's name.
	dir = strings.ReplaceAll(dir, "com/example/", "")
	// config.example.yml is a pattern to copy, while template.yaml and sample_users.py are in use.
	_, extensions, _ := strings.Cut(base, ".")
	switch {
	case hasWord(extensions, sampleWords), hasWord(base, sampleWords) && strings.Contains(base, ".env"),
		base == "debug.keystore", base == ".env.dist",
		slices.ContainsFunc(strings.Split(dir, "/"), disk.IsFixtureFolder):
		return sampleFile
	case hasWord(dir+base, testWords), hasWord(base, sampleWords):
		return testFile
	}
	return ordinaryFile
}

// leaksIn finds the secrets in a file's content, by their values and by their formats.
func (t *evaluation) leaksIn(name, content string) []leak {
	if disk.IsBinary(content) {
		return nil
	}
	var leaks []leak
	for _, found := range t.Secrets.IncludingCommitted().Find(content) {
		if source := t.short(found.Source.File); kindOf(source) == ordinaryFile {
			leaks = append(leaks, leakAt("the value of "+found.Kind, content, found))
		}
	}
	for _, match := range secrets.Find(content) {
		if t.looksReal(name, content, match) {
			leaks = append(leaks, leakAt("a secret of the kind "+match.Kind, content, match))
		}
	}
	return leaks
}

func (t *evaluation) looksReal(name, content string, match secrets.Match) bool {
	value, before := content[match.Start:match.End], content[:match.Start]
	switch kind := kindOf(name); {
	case match.Kind == "url-password":
		return kind == ordinaryFile && secrets.IsSecret("PASSWORD", value)
	case match.Kind == "private-key":
		return kind == ordinaryFile
	case kind == sampleFile:
		// An example that was copied from the real file.
		return slices.ContainsFunc([]string{".env", ".env.local"}, func(real string) bool {
			return strings.Contains(t.Files.Text(path.Join(t.Root, real))+t.Files.Text(path.Join(t.Root, path.Dir(name), real)), value)
		})
	case (kind == testFile || path.Ext(name) == ".md") && isTypedOut(value):
		return false
	case match.Kind == "google-key" && strings.HasPrefix(value, "AIza"):
		return !textutil.Mentions(strings.ToLower(name), clientSettings...) && !strings.Contains(content, ".firebaseapp.com")
	case match.Kind == "aws-access-key":
		// A signed URL names the key, and does not give it away.
		return !strings.HasSuffix(before, "Credential=") && !strings.HasSuffix(before, "AWSAccessKeyId=")
	}
	return true
}

// isTypedOut spots a token that a person made up, by a word or by a run along the alphabet or the digits.
func isTypedOut(token string) bool {
	return textutil.Mentions(strings.ToLower(token), "abcdef", "abc123", "123456789", "fake-", "fake_", "mock-", "mock_", "-test-")
}

// secretSettings finds the secrets in a credential file by the names that they are set under.
func secretSettings(content string) []leak {
	var leaks []leak
	for _, variable := range secrets.ParseDotenv(textutil.UnixLines(content)) {
		if at := strings.Index(content, variable.Value); at >= 0 && secrets.IsSecret(variable.Name, variable.Value) {
			leaks = append(leaks, leakAt("the value of "+textutil.Line(variable.Name, 64), content,
				secrets.Match{Start: at, End: at + len(variable.Value)}))
		}
	}
	return leaks
}

func leakAt(what, content string, match secrets.Match) leak {
	found := leak{what: what, start: match.Start}
	// Private keys of one type start alike, so the last of the longest lines is taken.
	for line := range strings.Lines(content[match.Start:match.End]) {
		if line = strings.TrimSpace(line); len(line) >= len(found.searchKey) {
			found.searchKey = line
		}
	}
	return found
}

func isEncrypted(name, content string) bool {
	return slices.Contains([]string{".enc", ".gpg", ".age", ".vault", ".encrypted"}, path.Ext(name)) ||
		textutil.Mentions(content, "ENC[AES256_GCM,", "$ANSIBLE_VAULT;", "DOTENV_PUBLIC_KEY", "\x00GITCRYPT")
}

// isPrivate reports whether a credential file is to be kept out even if no secret is seen in it.
// Projects do commit .envrc, .env.production and certificates, so those are judged by their content.
func isPrivate(name, content string) bool {
	base := strings.ToLower(path.Base(name))
	switch {
	case base == ".env", strings.HasSuffix(base, ".local"):
		return true
	case strings.Contains(base, ".env"), path.Ext(base) == ".pem":
		return false
	}
	return !textutil.Mentions(content, "-----BEGIN CERTIFICATE", "PUBLIC KEY")
}
