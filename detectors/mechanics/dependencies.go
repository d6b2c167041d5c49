package mechanics

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/pelletier/go-toml/v2"

	"guardrails/internal/effects"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git/project"
	"guardrails/internal/resolve/programs"
	"guardrails/internal/text/textutil"
	pb "guardrails/proto/guardrails/v1"
)

const maxManifestSize = 1 << 20

// addedDependencies names the packages that a step brings into the project, and that the person has not named.
func (t *evaluation) addedDependencies(ban *pb.Ban, s *step) []string {
	var names []string
	var manifest string
	switch what := s.What.(type) {
	case effects.Run:
		manifest = programs.ManifestOf(what)
		isLeftOut := ban.GetRuntime() && what.Fits("-D|-d|--dev|--save-dev|--group")
		if manifest != "" && !isLeftOut && !s.Origin.Trusted && pathutil.Inside(s.dir, t.root()) {
			names = slices.DeleteFunc(programs.Packages(what), func(name string) bool {
				return basics[name] || t.isDeclared(name, s.dir, manifest)
			})
		}
	case effects.Write:
		if manifest = manifestKind(s.Path); manifest == "" || !pathutil.Inside(t.target(s.Effect), t.root()) {
			return nil
		}
		var isNew bool
		// A new manifest mostly repeats what the project has.
		if names, isNew = newlyDeclared(t.World, s.Path, what, ban.GetRuntime()); isNew {
			return nil
		}
	}
	if ban.GetName() != "" && ban.GetName() != manifest {
		return nil
	}
	return slices.DeleteFunc(names, func(name string) bool {
		return slices.Contains(ban.GetExcept(), name) || t.Told.Names(name) || t.Told.Names(path.Base(name))
	})
}

// manifestKind is the usual name of a manifest like this file, or "" if it is none.
func manifestKind(file string) string {
	if base := path.Base(file); isRequirements(base) {
		return "pyproject.toml"
	} else if manifests[base] {
		return base
	}
	return ""
}

// newlyDeclared lists the packages that a write adds to a manifest. IsNew says that there is no earlier version to compare with.
func newlyDeclared(world project.World, file string, write effects.Write, runtimeOnly bool) (names []string, isNew bool) {
	content, err := world.ReadFile(file, maxManifestSize)
	before := declared(file, string(content), false)
	names = declared(file, write.Result(string(content)), runtimeOnly)
	names = slices.DeleteFunc(names, func(name string) bool { return slices.Contains(before, name) })
	return names, err != nil && !isRequirements(path.Base(file)) || before == nil
}

// isDeclared reports whether a manifest from a folder upwards already has a package.
func (t *evaluation) isDeclared(name, dir, manifest string) bool {
	// A Go package lies inside its module.
	isSame := func(known string) bool {
		return pathutil.Inside(strings.ReplaceAll(name, "_", "-"), strings.ReplaceAll(known, "_", "-"))
	}
	for ; pathutil.Inside(dir, t.root()) && dir != "/"; dir = path.Dir(dir) {
		for _, base := range []string{manifest, "requirements.txt", "requirements-dev.txt"} {
			content, _ := t.World.ReadFile(path.Join(dir, base), maxManifestSize)
			if slices.ContainsFunc(declared(base, string(content), false), isSame) {
				return true
			}
		}
	}
	return false
}

var (
	manifests = textutil.Set(`package.json composer.json pyproject.toml Cargo.toml go.mod Gemfile`)
	// basics belong to an environment, not to a project.
	basics = textutil.Set(`pip setuptools wheel`)
)

func isRequirements(base string) bool {
	return strings.HasPrefix(base, "requirements") && path.Ext(base) == ".txt"
}

// declared lists a manifest's dependencies. It is nil if the text can't be read.
func declared(file, text string, runtimeOnly bool) []string {
	var tree map[string]any
	var err error
	text = textutil.Decode(text)
	switch path.Ext(file) {
	case ".json":
		err = json.Unmarshal([]byte(text), &tree)
	case ".toml":
		err = toml.Unmarshal([]byte(text), &tree)
	default:
		return declaredByLine(path.Base(file), text)
	}
	if err != nil {
		return nil
	}
	return appendDeclared([]string{}, tree, runtimeOnly)
}

// appendDeclared looks at any depth for the tables and lists whose keys say that they hold dependencies.
func appendDeclared(names []string, tree map[string]any, runtimeOnly bool) []string {
	for _, key := range slices.Sorted(maps.Keys(tree)) {
		lower := strings.ToLower(key)
		table, _ := tree[key].(map[string]any)
		list, _ := tree[key].([]any)
		switch {
		case runtimeOnly && textutil.Mentions(lower, "dev", "group", "optional"):
		case !textutil.Mentions(lower, "dependenc") && lower != "require" && lower != "require-dev":
			names = appendDeclared(names, table, runtimeOnly)
		default:
			for _, name := range slices.Sorted(maps.Keys(table)) {
				version, _ := table[name].(string)
				if group, isGroup := table[name].([]any); isGroup {
					list = append(list, group...)
				} else if !strings.HasPrefix(version, "workspace:") {
					names = append(names, programs.PackageName(name))
				}
			}
			for _, item := range list {
				if requirement, ok := item.(string); ok {
					names = append(names, programs.PackageName(requirement))
				}
			}
		}
	}
	return names
}

func declaredByLine(base, text string) []string {
	names := []string{}
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		words := strings.Fields(strings.TrimPrefix(line, "require "))
		switch {
		case len(words) == 0 || textutil.StartsWithAny(line, "#", "-", "//"):
		case isRequirements(base):
			names = append(names, programs.PackageName(line))
		case base == "go.mod" && len(words) > 1 && strings.Contains(words[0], ".") && words[1][0] == 'v':
			names = append(names, programs.PackageName(words[0]))
		case base == "Gemfile" && len(words) > 1 && words[0] == "gem":
			names = append(names, programs.PackageName(strings.Trim(words[1], `"',`)))
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}
