package programs

import (
	"cmp"
	"slices"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/secrets"
	"guardrails/internal/text/textutil"
)

// Setting returns the first of some variables that the command has set, or "".
type Setting func(names ...string) string

// Destruction says what a run erases beyond this machine's files, if anything.
func (t Tool) Destruction(setting Setting) (effects.Destroy, bool) {
	const unconfirmed = "changes live infrastructure with its confirmation switched off, which may replace or delete resources"
	switch {
	case deletesStatefulKind(t.Run), t.Entry.Destroys.Has(t.Args) && !t.Entry.LowRisk.Has(t.Args) && !t.usesEmulator(setting):
		return effects.Destroy{Asset: effects.Infrastructure}, true
	case t.appliesUnconfirmed(setting):
		return effects.Destroy{Asset: effects.Infrastructure, Harm: unconfirmed}, true
	}
	return effects.Destroy{Asset: effects.Data}, t.erasesData(setting)
}

// MadePublic is the harm of opening a repository.
const MadePublic = "makes a repository public, and copies of it can't be recalled"

// Publication says how a run makes something public or final. If it does not, the Harm is "".
// aim returns the arguments of the last run before it that Aims.
func (t Tool) Publication(setting Setting, aim func() []string) effects.Publish {
	switch p := t.Entry; {
	case p.Publishes.Has(t.Args) && !t.usesTrialRegistry(setting):
		return effects.Publish{Kind: effects.Release, Harm: "publishes a package, and a released version can't be taken back"}
	case p.Withdraws.Has(t.Args) && !t.usesTrialRegistry(setting):
		return effects.Publish{Harm: "withdraws a published package, which breaks those who depend on it"}
	case p.MakesPublic != "" && p.MakesPublic.Has(append(slices.Clone(t.Args), "--visibility="+strings.ToLower(t.Option("--visibility")))):
		return effects.Publish{Harm: MadePublic}
	case t.Program == "gh" && t.Fits("pr merge --admin"):
		return effects.Publish{Harm: "merges past the branch's required reviews and checks"}
	case p.Spends != "" && p.Spends.Has(splitValues(t.Args)) && !t.usesEmulator(setting):
		return effects.Publish{Kind: effects.Purchase, Harm: "can run up a large or lasting bill"}
	case p.Promotes.Has(t.Args), (t.deploys() || t.hasDeployVerb()) && !p.Previews.Has(t.Args) && t.namesProduction(setting, aim()):
		return effects.Publish{Kind: effects.Deploy, Harm: "deploys to production"}
	}
	return effects.Publish{}
}

// splitValues makes a word of each value in --name=value, in key=value,key=value and in JSON.
func splitValues(args []string) []string {
	return strings.FieldsFunc(strings.Join(args, " "), func(c rune) bool { return strings.ContainsRune(` =,"{}`, c) })
}

// statefulKinds are the Kubernetes objects that hold data or a whole service, and that no controller brings back.
var statefulKinds = textutil.Set(`all ns namespace project pv persistentvolume pvc persistentvolumeclaim crd customresourcedefinition
	no node sts statefulset deploy deployment`)

// IsStatefulKind reports whether a word names a Kubernetes object that is worth a prompt.
func IsStatefulKind(word string) bool { return statefulKinds[word] }

// deletesStatefulKind reads kinds as kubectl does: in any case, plural, with a group or a name, or in a list.
func deletesStatefulKind(run effects.Run) bool {
	if run.Program != "kubectl" && run.Program != "oc" {
		return false
	}
	args := slices.Clone(run.Args)
	for i, arg := range args {
		kinds, _, named := strings.Cut(strings.ToLower(arg), "/")
		for kind := range strings.SplitSeq(kinds, ",") {
			if kind, _, _ = strings.Cut(kind, "."); !statefulKinds[kind] && !statefulKinds[strings.TrimSuffix(kind, "s")] {
				continue
			}
			if args[i] = "KIND"; named {
				args[i] = "KIND/NAME"
			}
		}
	}
	return effects.Run{Args: args}.Fits("delete KIND", "delete ... KIND/NAME")
}

// usesEmulator reports whether the AWS client is pointed at this machine.
func (t Tool) usesEmulator(setting Setting) bool {
	endpoint := cmp.Or(t.Option("--endpoint-url", "--endpoint"), setting("AWS_ENDPOINT_URL"))
	return t.Program == "aws" && IsDevelopmentHost(effects.HostOf(endpoint))
}

// appliesUnconfirmed reports whether a run applies infrastructure with its confirmation switched off.
func (t Tool) appliesUnconfirmed(setting Setting) bool {
	switch t.Program {
	case "cdk":
		return t.Fits("deploy") && t.Option("--require-approval") == "never"
	case "terraform", "tofu":
		if t.Fits("apply") && (t.isAnswered() || strings.Contains(setting("TF_CLI_ARGS_apply", "TF_CLI_ARGS"), "-auto-approve")) {
			return true
		}
	}
	return t.Entry.Applies.Has(t.Args)
}

// erasesData reports whether a run drops or empties a database, or removes a volume.
func (t Tool) erasesData(setting Setting) bool {
	switch t.Program {
	case "migrate":
		// With no count, down undoes every migration.
		if at := slices.Index(t.Args, "down"); at >= 0 && at == len(t.Args)-1 {
			return true
		}
	case "rails", "rake":
		// Loading the schema recreates every table, and is how a test database is prepared.
		isTest := setting("RAILS_ENV") == "test" || slices.Contains(t.Args, "RAILS_ENV=test")
		if !isTest && t.Fits("... db:schema:load|db:structure:load") {
			return true
		}
	}
	return t.Entry.Erases.Has(t.Args) || t.Entry.Confirms.Has(t.Args) && t.isAnswered()
}

// isAnswered reports whether a yes waits on the input.
func (t Tool) isAnswered() bool {
	return slices.ContainsFunc(strings.Fields(strings.ToLower(t.Input)), func(word string) bool { return word == "y" || word == "yes" })
}

// usesTrialRegistry reports whether a package goes to this machine, or to an index that is meant for trials.
func (t Tool) usesTrialRegistry(setting Setting) bool {
	var registry string
	switch t.Program {
	case "helm":
		registry = t.Args[len(t.Args)-1]
	case "dotnet", "nuget", "choco":
		registry = t.Option("--source", "-s", "-Source")
	case "twine", "uv", "poetry", "pdm", "hatch", "flit", "rye", "maturin":
		registry = cmp.Or(t.Option("--repository-url", "--publish-url", "--repository", "--repo", "-r", "--index"),
			setting("TWINE_REPOSITORY_URL", "TWINE_REPOSITORY", "UV_PUBLISH_URL"))
	default:
		registry = cmp.Or(t.Option("--registry", "--index", "--host"),
			setting("npm_config_registry", "NPM_CONFIG_REGISTRY", "YARN_NPM_PUBLISH_REGISTRY"))
	}
	isFolder := strings.HasPrefix(registry, "/") || strings.HasPrefix(registry, ".") || strings.HasPrefix(registry, "file:")
	host := effects.HostOf(registry)
	isTestIndex := strings.HasPrefix(host, "test.pypi.") || slices.Contains([]string{"testpypi", "test-pypi", "test", "local"}, registry)
	return isFolder || isTestIndex || IsDevelopmentHost(host)
}

// IsDevelopmentHost reports whether a host is this machine, or has a name that is kept for development.
func IsDevelopmentHost(host string) bool {
	return secrets.IsLoopback(host) || host == "localhost.localstack.cloud" ||
		strings.HasSuffix(host, ".test")
}
