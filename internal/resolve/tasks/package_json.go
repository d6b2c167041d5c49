package tasks

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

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
	// section is the latest key at the top, and key the latest one below that, which is on a line.
	var section, key string
	line, counted := 1, 0
	for {
		token, err := decoder.ReadToken()
		depth := decoder.StackDepth()
		if err != nil || depth == 0 {
			return m
		} else if token.Kind() != '"' {
			continue
		}
		parent, position := decoder.StackIndex(depth)
		isKey := parent == '{' && position%2 == 1
		// A JSON escape could otherwise pose as a hole.
		switch value := holes.Plain(token.String()); {
		case isKey && depth == 1:
			section = value
		case isKey:
			offset := int(decoder.InputOffset())
			key, line, counted = value, line+strings.Count(text[counted:offset], "\n"), offset
		case section == "name" && depth == 1:
			m.Name = value
		case section == "scripts" && depth == 2 && parent == '{':
			m.Order = append(m.Order, key)
			m.Scripts[key] = PackageScript{Text: value, Line: line}
		case (section == "workspaces" || section == "packages") && parent == '[' && (depth == 2 || key == "packages"):
			// Yarn may have the list in an object.
			m.Workspaces = append(m.Workspaces, value)
		}
	}
}

// PnpmWorkspaces reads the list under "packages:" in a pnpm-workspace.yaml.
var PnpmWorkspaces = scripts.ByContent(func(text string) []string {
	var file struct{ Packages []string }
	// pnpm runs nothing if the file does not parse.
	_ = yaml.Unmarshal([]byte(text), &file)
	return file.Packages
})
