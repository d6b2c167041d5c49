package tasks

import (
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"guardrails/internal/resolve/holes"
	"guardrails/internal/resolve/scripts"
)

// Manifest is what a package.json says about running things.
type Manifest struct {
	Name    string
	Scripts map[string]PackageScript
	// Order has the scripts' names as the file lists them.
	Order []string
	// Workspaces are patterns for the folders of a monorepo's packages.
	Workspaces []string
}

// PackageScript is one script, with its line in the file.
type PackageScript struct {
	Text string
	Line int
}

// PackageScripts are those that one command runs, in order. Only the one that the call names gets its arguments.
type PackageScripts []string

// Read is the Reader of package.json files.
func (names PackageScripts) Read(sh Shell, call Call) []Step {
	var steps []Step
	e := call.Files[0]
	for _, name := range names {
		script, task := ManifestOf(e.Text).Scripts[name], &Task{Name: name, Shell: sh}
		if script.Text == "" {
			continue
		} else if name == call.Name && len(call.Args) > 0 {
			script.Text, task.Args = script.Text+` "$@"`, call.Args
		}
		task.Steps = []Step{{Line: e.Code(script.Text, script.Line)}}
		steps = append(steps, Step{Task: func() *Task { return task }})
	}
	return steps
}

// ManifestOf reads a package.json. The result is shared, so it must not be changed.
var ManifestOf = scripts.ByContent(readManifest)

// readManifest keeps what comes before a fault in the JSON, and passes over values of the wrong type.
func readManifest(text string) *Manifest {
	m := &Manifest{Scripts: map[string]PackageScript{}}
	decoder := jsontext.NewDecoder(strings.NewReader(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	line, counted := 1, 0
	eachMember(decoder, func(key string) {
		switch key {
		case "name":
			m.Name = nextString(decoder)
		case "scripts":
			eachMember(decoder, func(name string) {
				offset := int(decoder.InputOffset())
				line += strings.Count(text[counted:offset], "\n")
				counted = offset
				m.Order = append(m.Order, name)
				m.Scripts[name] = PackageScript{Text: nextString(decoder), Line: line}
			})
		case "workspaces", "packages":
			m.Workspaces = nextPatterns(decoder)
		default:
			_ = decoder.SkipValue()
		}
	})
	return m
}

// eachMember reads an object. The function must read each member's value.
func eachMember(decoder *jsontext.Decoder, read func(key string)) {
	if decoder.PeekKind() != '{' {
		_ = decoder.SkipValue()
		return
	}
	_, _ = decoder.ReadToken()
	for {
		key, err := decoder.ReadToken()
		if err != nil || key.Kind() != '"' {
			return
		}
		read(key.String())
	}
}

// nextString drops the runes that a JSON escape could pass off as holes.
func nextString(decoder *jsontext.Decoder) string {
	if decoder.PeekKind() != '"' {
		_ = decoder.SkipValue()
		return ""
	}
	token, err := decoder.ReadToken()
	if err != nil {
		return ""
	}
	return holes.Plain(token.String())
}

// nextPatterns reads a list, or Yarn's object that holds one.
func nextPatterns(decoder *jsontext.Decoder) []string {
	value, _ := decoder.ReadValue()
	var nested struct {
		Packages []string `json:"packages"`
	}
	if json.Unmarshal(value, &nested.Packages) != nil {
		_ = json.Unmarshal(value, &nested)
	}
	return nested.Packages
}

// PnpmWorkspaces reads the list under "packages:" in a pnpm-workspace.yaml.
func PnpmWorkspaces(text string) []string {
	var patterns []string
	inList := false
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		item, isItem := strings.CutPrefix(strings.TrimSpace(line), "-")
		if key, inline, isKey := strings.Cut(line, ":"); isKey && !isItem {
			inList, item = key == "packages", inline
		}
		if inList {
			patterns = append(patterns, strings.FieldsFunc(item, func(c rune) bool { return strings.ContainsRune("[]\"', \t\n", c) })...)
		}
	}
	return patterns
}
