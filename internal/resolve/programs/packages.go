package programs

import (
	"slices"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/text/textutil"
)

var (
	// installers take packages as their operands, and packageRunners fetch and run their first one.
	installers = effects.Uses{
		"npm pnpm bun deno": {"install|i|in|add|a"}, "yarn": {"add", "global add"},
		"pip pip3 pipx pipenv conda mamba micromamba gem brew apt apt-get dnf yum snap": {"install|inject"},
		"uv": {"add", "pip|tool install"}, "poetry pdm rye pixi bundle apk": {"add"}, "cargo": {"add|install|binstall"},
		"go": {"get|install"}, "composer": {"require", "global require"}, "dotnet": {"add ... package", "tool install"},
		"dart flutter": {"pub add"},
	}
	packageRunners = effects.Uses{
		"npx bunx pnpx uvx": {"*"}, "npm pnpm yarn bun": {"exec|x|dlx"}, "pipx go deno": {"run"}, "uv": {"tool run", "run --with"},
	}
	packageVerbs = textutil.Set(`install i in add a global inject pip tool binstall get require package pub exec x dlx run`)
)

const packageOptions = `p,package,with,from,spec= r,requirement= c,constraint= e,editable= t,target= i,index-url= extra-index-url= registry=
	prefix= C,dir,cwd= F,filter= workspace= group= python= features= version= source= channel=`

// Packages lists those that a run fetches by name, to install or to run, without their versions.
func Packages(run effects.Run) []string {
	run = Lookup(run.Program).Innermost(run).Run
	installs := installers.Has(run)
	if !installs && !packageRunners.Has(run) || run.IsRehearsal() {
		return nil
	}
	a := Parse(packageOptions, run.Args, false)
	specs := slices.DeleteFunc(a.Operands, func(word string) bool { return packageVerbs[word] })
	if !installs {
		specs = specs[:min(len(specs), 1)]
	}
	var names []string
	for _, spec := range slices.Concat(specs, a.Values("spec")) {
		spec = strings.ToLower(strings.TrimPrefix(strings.TrimPrefix(spec, "npm:"), "git+"))
		if _, address, isURL := strings.Cut(spec, "://"); isURL {
			spec = address
		}
		isSourceFile := run.Program == "go" && strings.HasSuffix(spec, ".go")
		if spec = strings.TrimPrefix(spec, "github:"); spec == "" || strings.ContainsAny(spec[:1], "./~$") || isSourceFile {
			continue
		}
		names = append(names, PackageName(spec))
	}
	return names
}

// PackageName drops the version and the extras of a requirement such as "@scope/name@1" or "name[extra]>=2".
func PackageName(spec string) string {
	if end := strings.IndexAny(spec[min(1, len(spec)):], "@=<>~![:#; "); end >= 0 {
		spec = spec[:1+end]
	}
	return strings.ToLower(spec)
}

// ManifestOf names the file that lists the dependencies which a run adds to its project. It is "" for any other run.
func ManifestOf(run effects.Run) string {
	tool := Lookup(run.Program).Innermost(run)
	switch installer := tool.Entry.Installs; {
	case installer == nil || tool.Fits("-g|--global|--no-save|--user|--path|--workspace=true"):
	case tool.Program == "pip" || tool.Program == "pip3" || tool.Fits("pip install"):
		return pythonPackages.Manifests
	case installer.Adds.Has(tool.Args):
		return installer.Manifests
	}
	return ""
}
