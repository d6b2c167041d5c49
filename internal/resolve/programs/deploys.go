package programs

import (
	"path"
	"slices"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/text/textutil"
)

// appSettings give an app its mode or an address. It runs in its production mode on every stage.
const appSettings = "RAILS_ENV=*|RACK_ENV=*|MIX_ENV=*|*=http*://*"

var (
	productionWords = textutil.Set(`prod production prd`)
	otherStageWords = textutil.Set(`staging stg preview dev development qa uat sandbox test local kind minikube`)
	// targetOptions say where a deploy goes, and contentOptions only what is deployed.
	targetOptions = textutil.Set(`-a --app -n --namespace --context --kube-context -e --env --environment --stage --target --project
		--branch --stack`)
	contentOptions = textutil.Set(`-m --message --description --build-arg --build-env --build-target --dockerfile --image --var
		--set-env-vars --update-env-vars`)
	// lookingWords, in the name of a task or a script, say that it only prepares a deploy or looks at one.
	lookingWords = textutil.Set(`check test tests lint verify validate plan dry diff status logs list build prepare pre post
		get describe show view ls info history preview report`)
	// stageVariables choose where a deploy goes. NODE_ENV only chooses how the app is built.
	stageVariables = []string{
		"ENV", "ENVIRONMENT", "STAGE", "DEPLOY_ENV", "TARGET", "CLOUDFLARE_ENV", "FLY_APP", "HEROKU_APP",
		"AWS_PROFILE", "KUBECONFIG", "SST_STAGE",
	}
)

// deploys reports whether a run is a deploy: by its row, or by the name of its task or script.
func (t Tool) deploys() bool {
	p := t.Entry
	var names []string
	switch operands := operandsOf(t.Args); {
	case p.Deploys != "" || p.Promotes != "":
		return (p.Deploys.Has(t.Args) || p.Promotes.Has(t.Args)) && !t.IsRehearsal()
	case p == unknown:
		names = []string{t.Program}
	case interpreters[t.Program] && len(t.Args) > 0 && isScriptFile(t.Args[0]):
		names = []string{path.Base(t.Args[0])}
	case p.RunsTasks && p.Is.Has(launcher) && !t.Fits("-n|--dry|--just-print") && (t.Program != "pnpm" || !t.Fits("deploy")):
		// pnpm's own deploy only copies a package to a folder.
		names = operands[slices.Index(operands, "run")+1:]
		if !takesManyTasks[t.Program] {
			names = names[:min(len(names), 1)]
		}
	}
	return slices.ContainsFunc(names, isDeployName) && !t.IsRehearsal()
}

// hasDeployVerb reports whether a program that is in no row is told to deploy, as in `databricks bundle deploy`.
func (t Tool) hasDeployVerb() bool {
	return t.Entry == unknown && t.Fits("deploy", "* deploy") && isDeployName(strings.Join(operandsOf(t.Args), " "))
}

func isDeployName(name string) bool {
	words := wordsIn(name)
	return slices.Contains(words, "deploy") && !slices.ContainsFunc(words, func(word string) bool { return lookingWords[word] })
}

// namesProduction looks first at the words that choose the target. If those name another stage, a file called prod.yml doesn't count.
func (t Tool) namesProduction(setting Setting, aim []string) bool {
	targets := []string{t.Program}
	for _, name := range stageVariables {
		targets = append(targets, setting(name))
	}
	others := slices.Clone(aim)
	namesOtherStage := false
	for i, arg := range t.Args {
		option, value := "", arg
		if name, joined, ok := strings.Cut(arg, "="); ok && strings.HasPrefix(arg, "-") {
			option, value = name, joined
		} else if i > 0 && strings.HasPrefix(t.Args[i-1], "-") && !strings.Contains(t.Args[i-1], "=") {
			option = t.Args[i-1]
		}
		switch {
		case value == "false", contentOptions[option], strings.HasPrefix(value, "NODE_ENV="):
		case option != "" && effects.MatchesWord(appSettings, value):
		case strings.HasPrefix(value, "-"):
			targets = append(targets, arg)
		case targetOptions[option] && !strings.Contains(value, "="):
			targets = append(targets, value)
			namesOtherStage = namesOtherStage || slices.ContainsFunc(SplitName(value), func(word string) bool { return otherStageWords[word] })
		default:
			others = append(others, arg)
		}
	}
	return slices.ContainsFunc(targets, isProduction) || !namesOtherStage && slices.ContainsFunc(others, isProduction)
}

func isProduction(text string) bool {
	words := SplitName(text)
	at := slices.IndexFunc(words, func(word string) bool { return productionWords[word] })
	return at == 0 || at > 0 && !slices.Contains([]string{"non", "pre", "no"}, words[at-1])
}
