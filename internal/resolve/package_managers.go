package resolve

import (
	"cmp"
	"slices"
	"strings"

	"guardrails/internal/resolve/programs"
)

// packagePrograms are the programs that packages and container images start, where a rule cares.
var packagePrograms = map[string]string{
	"aws-cdk": "cdk", "cdktf-cli": "cdktf", "firebase-tools": "firebase", "aws-cli": "aws", "awscli": "aws",
	"terraform": "terraform", "opentofu": "tofu", "kubectl": "kubectl", "helm": "helm",
	"netlify-cli": "netlify", "eas-cli": "eas", "@go-task/cli": "task", "@railway/cli": "railway", "@shopify/cli": "shopify",
	"opencode-ai": "opencode", "@google/gemini-cli": "gemini",
}

// runPackage runs a package's program, as npx does.
func runPackage(c *call) string {
	if c.Has("call") {
		return c.fork().Script(c.Value("call"), c.stdin)
	}
	return c.fork().Exec(withoutVersion(c.Operands), c.stdin)
}

func withoutVersion(words []string) []string {
	if len(words) == 0 {
		return nil
	}
	unscoped, hasScope := strings.CutPrefix(words[0], "@")
	name, _, _ := strings.Cut(unscoped, "@")
	if hasScope {
		name = "@" + name
	}
	return slices.Concat([]string{cmp.Or(packagePrograms[name], name)}, words[1:])
}

const runnerOptions = "p,package= c,call= with= python= n,name= project= group= extra= env-file= F,filter= from= cwd,directory="

// runner is an environment manager, which runs a command after a word such as "exec".
func runner(c *call) string {
	child := c.in(c.Value("directory"))
	verb := c.Operand(0)
	if at := slices.Index(c.words, "--"); at >= 0 && !slices.Contains([]string{"uv", "poetry", "pipenv"}, c.name) {
		return child.Exec(c.words[at+1:], c.stdin)
	}
	if at := slices.IndexFunc(c.words, func(word string) bool { return word == "-c" || word == "--command" }); c.name == "nix" && at >= 0 {
		return child.Exec(c.words[at+1:], c.stdin)
	}
	switch {
	case c.name == "direnv" && verb == "exec":
		return child.Exec(c.From(2), c.stdin)
	case verb == "run" || isExecVerb(verb):
		c.shell = child
		return c.runInEnvironment(c.From(1))
	case c.name == "dotenv" && verb != "list" && verb != "get" && verb != "set" && verb != "unset":
		return child.Exec(c.Operands, c.stdin)
	}
	return c.opaque()
}

// runInEnvironment runs the words that follow "exec" or "run": options, and then a program or a file of code.
func (c *call) runInEnvironment(words []string) string {
	inner := call{Arguments: programs.Parse(runnerOptions, words, true), stdin: c.stdin}
	inner.shell = c.in(inner.Value("directory"))
	if c.name == "uv" && inner.Has("m", "module") {
		inner.Operands = slices.Concat([]string{"python", "-m"}, inner.Operands)
	} else if programs.IsCodeFile(inner.Operand(0)) && c.name == "bun" {
		inner.Operands = slices.Concat([]string{"node"}, inner.Operands)
	} else if programs.IsCodeFile(inner.Operand(0)) {
		inner.Operands = slices.Concat([]string{"python"}, inner.Operands)
	}
	return runPackage(&inner)
}
