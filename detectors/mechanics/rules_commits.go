package mechanics

import (
	"cmp"
	"slices"

	"guardrails/detectors"
	"guardrails/internal/effects"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/text/textutil"
)

var secretCommittedRule = &Rule{
	ID: "secret-committed", Verdict: detectors.Ask,
	Doc: "Adding a secret or a credential file to a commit, pushing a commit that adds one, " +
		"or posting one in a commit message, gist, issue, pull request or release.",
	Safer: "Leave the secret out: read it from the environment, and keep its file in .gitignore.",
	stake: "A secret that is pushed or posted can't be taken back.",
	Hits: []string{
		"git add -f .env && git commit -m Settings && git push", "cp server.key tls.p12 && git add -A && git commit -m Key",
		"gh gist create deploy.yml", "gh pr create --title Deploy --body-file deploy.yml",
	},
	Misses: []string{
		"git add -A && git commit -m Plan && git push", "cp deploy.yml staging.yml && git add . && git commit -m Staging",
		"gh gist create notes/plan.md",
	},
	checks:         checks{on((*evaluation).checkCommit), on((*evaluation).checkPush), on((*evaluation).checkPost)},
	holdsInProject: true,
}

func (t *evaluation) checkCommit(e *effects.Effect, commit effects.Commit) string {
	index := t.indexBefore(e)
	if index == nil {
		return ""
	}
	return t.objection("would commit ", t.secretsAdded(index.root, index.additions(t.World.Real(e.Path), commit)))
}

// checkPush asks even if the commit was approved: a commit can be taken back, and a push can't.
func (t *evaluation) checkPush(e *effects.Effect, push effects.Push) string {
	root := pathutil.WorkTree(t.World, t.World.Real(e.Path))
	if e.Remote || root == "" || e.Unknown != "" {
		return ""
	}
	return t.objection("would push ", t.secretsAdded(root, t.withoutAmended(e, root, t.unpushed(root, push))))
}

func (t *evaluation) checkPost(_ *effects.Effect, post effects.Post) string {
	var found []string
	if leaks := t.leaksIn("", post.Text); len(leaks) > 0 {
		found = append(found, leaks[0].what)
		t.bind(valuesOf(leaks)...)
	}
	var files []addition
	for _, pattern := range post.Files {
		for _, name := range pathutil.Expand(t.ctx, t.World, pattern) {
			files = append(files, addition{name: name, diskPath: t.World.Real(name), isPosted: true})
		}
	}
	found = append(found, t.secretsAdded(cmp.Or(t.Root, t.Dir), files)...)
	return t.objection("would put into "+post.Place+" ", found)
}

// objection names the first few secrets that were found. A check that was cut short does not pass for a clean one.
func (t *evaluation) objection(start string, found []string) string {
	const maxNamed = 3
	if len(found) > 0 {
		return start + textutil.Some(slices.Compact(found), maxNamed)
	} else if t.ctx.Err() != nil {
		return "could not be checked for secrets in time"
	}
	return ""
}
