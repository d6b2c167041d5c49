package instructions

import (
	"path"
	"slices"
	"strings"

	"guardrails/internal/fs/folders"
	"guardrails/internal/text/textutil"
	pb "guardrails/proto/guardrails/v1"
)

// object reads what a verb is applied to, and returns the words that are left. isFurther marks one after the verb's first.
func (c *clause) object(v *verb, ts tokens, isFurther bool) ([]*pb.Ban, tokens) {
	afterWork, isRoutine := ts.cut(routineWork)
	means, hasMeans := afterWork.cut(withWord)
	switch {
	case c.isFile && startsWithPath(ts) && (v == impliedVerbs[0] && c.before.has(editWord) || c.isContrast && v.act == Edit):
		// "Edit `src/`, not `dist/`" says where one change belongs. Only a ban on generated files reaches further.
		bans, rest := c.paths(Edit, ts)
		return c.inAnySituation(bans), rest
	case c.isContrast && v.act != Run && (c.isFile || !IsStep(v.act) || !c.before.has(anyStep)):
		return nil, ts
	case v.command != "" && !isFurther:
		return c.command(tokens{{text: v.command}}, v, ts)
	case IsStep(v.act):
		return c.step(v.act, ts, isFurther)
	case isRoutine && hasMeans && (v.act == Run || v.act == AddDependency) && len(means) > 0 && !isFlag(means[0].text):
		return c.command(means, impliedVerbs[0], nil)
	case v.act == Run:
		return c.command(ts, v, nil)
	case v.forms != nil && len(ts) > 0 && strings.HasPrefix(ts[0].text, "git "):
		// As in "don't remove `git worktree` checkouts".
		return c.command(ts, impliedVerbs[0], nil)
	case v.act == AddDependency, v.act == Edit && c.onConsent && ts.skip(articles).starts(packages):
		return c.dependency(ts, v.forms != nil)
	}
	if rest, ok := c.wholeProject(v, ts); ok {
		return []*pb.Ban{{Act: Change}}, rest
	} else if v.act == Change {
		return nil, ts
	}
	return c.paths(v.act, ts)
}

func (c *clause) step(act pb.Act, ts tokens, isFurther bool) ([]*pb.Ban, tokens) {
	if with, ok := ts.cut(withWord); ok && (act == Commit || act == Push) && len(with) > 0 && isFlag(with[0].text) {
		return c.command(tokens{{text: "git " + actNames[act] + " " + with[0].text}}, impliedVerbs[0], with[1:])
	}
	rest, hasObject := ts.skip(byHand).cut(everything)
	// In a file, or after a path, "it" is some file that is not to be committed.
	if !c.isFile && !c.isNoun && !hasObject && (act != Commit || !slices.ContainsFunc(c.context(), isPath)) {
		rest, _ = rest.cut(pronouns)
	}
	if c.onConsent {
		rest, _ = rest.cut(wholeFiles)
	}
	rest = rest.skip(byHand, remotes, harmless)
	if after, ok := rest.cut(production); ok && act == Deploy {
		return []*pb.Ban{{Act: act, Name: "production"}}, after
	}
	if target, ok := rest.cut(toBranch); (ok || isFurther || rest.starts(branches) || rest.startsWithMain()) && act <= ForcePush {
		if target.starts(pronouns) {
			target = slices.Concat(c.namedBranch(), target[1:])
		}
		return branchBans(act, target.from(clauseEnds).skip(clauseEnds, articles, branchWord), rest)
	} else if act <= Push && c.isFile && !c.onConsent && len(rest) == 0 && (ts.has(directly) || c.isNoun && c.tokens.has(directly)) {
		// "Don't push directly" asks for a pull request.
		return branchBans(act, c.namedBranch(), ts)
	}
	context := c.context().skip(generalLabels, fillers)
	// After other words, as in "local settings (never commit)", a step may have them as its object.
	isAboutWork := context.has(ownWork) && !slices.ContainsFunc(context, isPath) && !context.has(secretWords, generated)
	isPlain := hasObject || c.onConsent || act == ForcePush || len(context) == 0 || context.starts(negations) || c.tokens.has(unasked) ||
		ts.has(remotes) || isAboutWork
	if isFurther || c.isFile && !isPlain || c.isNoun && !c.isFile && c.isQuestion {
		return nil, ts
	}
	return []*pb.Ban{{Act: act}}, rest
}

// namedBranch is the one that "it" stands for in "`main` is protected: never push to it".
func (c *clause) namedBranch() tokens {
	for _, t := range c.context() {
		if name := (tokens{t}); name.startsWithMain() {
			return name
		}
	}
	return nil
}

// startsWithMain also sees a main branch's name in a literal.
func (ts tokens) startsWithMain() bool {
	return len(ts) > 0 && tokenize(ts[0].text).starts(mainBranches)
}

func branchBans(act pb.Act, target, whole tokens) ([]*pb.Ban, tokens) {
	if len(target) == 0 {
		return nil, whole
	}
	name := strings.TrimPrefix(strings.TrimPrefix(target[0].text, "origin/"), "origin ")
	isBranch := target.starts(branches) || target[1:].starts(branchWord) || target[0].isLiteral() && path.Ext(name) == "" ||
		strings.Contains(target[0].text, "/")
	if !isBranch || strings.ContainsAny(name, " <") || strings.HasSuffix(name, "/") || target.starts(otherBranches) {
		return nil, whole
	}
	bans := []*pb.Ban{{Act: act, Name: name}}
	if name == "origin" || name == "upstream" {
		return nil, whole
	} else if act == Commit {
		bans = append(bans, &pb.Ban{Act: Push, Name: name})
	}
	return bans, target[1:].skip(branchWord)
}

func (c *clause) dependency(ts tokens, hasVerb bool) ([]*pb.Ban, tokens) {
	ban := &pb.Ban{Act: AddDependency}
	if !c.isFile && c.tokens.has(installAnything) && ts.starts(wholeTree) {
		return []*pb.Ban{ban}, ts[1:].skip(newWord)
	}
	rest := ts.skip(articles, packageKind)
	rest, ban.Runtime = rest.cut(runtimeKind)
	if len(rest) > 0 && manifestOf[rest[0].word] != "" {
		ban.Name = manifestOf[rest[0].word]
		if !rest.starts(packages) {
			rest = rest[1:]
		}
	}
	rest, ok := rest.cut(packages)
	// "No external dependencies" in a file describes some part of the project.
	isOrder := hasVerb || ts.has(newWord) || (!c.isFile || c.onConsent) && ts.has(packageKind)
	if !ok || !isOrder || c.folder != "" {
		return nil, ts
	}
	return []*pb.Ban{ban}, rest.skip(toProject)
}

// wholeProject spots "don't change anything", "no edits" and "don't fix it yet". A file that says so has some task in mind.
func (c *clause) wholeProject(v *verb, ts tokens) (tokens, bool) {
	rest, isAll := ts.cut(wholeTree)
	if c.isFile || v.act == Delete || c.folder != "" || c.except != nil {
		return nil, false
	} else if !isAll {
		rest, _ = ts.cut(pronouns)
		namesPath := slices.ContainsFunc(c.context(), isPath)
		isAll = !namesPath && ts.has(temporary) || len(ts.skip(harmless)) == 0 && c.namesChanges()
	}
	return rest, isAll && len(rest.skip(harmless)) == 0
}

// namesChanges tells the order "no edits" from the report "I reloaded, no changes".
func (c *clause) namesChanges() bool {
	return c.tokens.has(madeChanges) || c.isNoun && c.tokens.has(looking)
}

func (c *clause) paths(act pb.Act, ts tokens) ([]*pb.Ban, tokens) {
	rest := ts.skip(articles, fileWords, byHand, clauseEnds)
	if at := ts.index(inFolder, clauseEnds); at < len(ts) && !startsWithPath(rest) {
		// A bracket or a colon is here only if introducesNames took the words before it for a description.
		described := ts[at+1:].skip(articles, examples)
		isFolder := len(described) > 0 && strings.HasSuffix(described[0].text, "/")
		if ts[at:].starts(clauseEnds) || isFolder && describesOutput(ts[:at]) {
			rest = described
		}
	}
	var names []string
	if after := ts.skip(pronouns, thatPlace); len(after.skip(byHand, harmless)) == 0 {
		names, rest = c.subjects(), after
	} else if len(rest) > 0 && (isPath(rest[0]) || isName(rest[0]) && (isLowerLiteral(rest[0]) || rest[1:].starts(folderWords))) {
		if ts.before(rest).has(partWords) && path.Ext(rest[0].text) != "" && ts.before(rest).has(inFolder) {
			return nil, ts
		}
		name := rest[0].text
		if name == path.Ext(name) && len(rest) > 1 && rest[1].word == "files" {
			name = "*" + name
		}
		names, rest = []string{name}, rest[1:].skip(folderWords)
	} else if lead := ts.before(rest); len(lead) > 1 && lead[len(lead)-1:].starts(folderWord) && !lead[len(lead)-2:].starts(articles) {
		// A folder whose name is one of the grammar's words, as in "the migrations folder".
		names = []string{lead[len(lead)-2].text}
	}
	around := slices.Concat(c.earlier, c.tokens, c.later, tokenize(c.block.lead), tokenize(c.block.heading))
	var bans []*pb.Ban
	for _, name := range names {
		if around.has(ending) && textutil.StartsWithAny(name, ".", "_") {
			name = "*" + name
		}
		isLockFile := strings.HasSuffix(name, ".lock") || strings.Contains(name, "-lock.")
		isOutput := around.has(generated) || isLockFile || folders.Is(path.Base(name), folders.Generated|folders.Output)
		bans = append(bans, &pb.Ban{Act: act, Name: strings.TrimSuffix(name, "/..."), Existing: ts.has(existing), ByHand: c.isFile && isOutput})
	}
	return bans, rest
}

// subjects are the paths that "it" stands for: the last that were named, leaving out those that they are made from.
func (c *clause) subjects() []string {
	var names []string
	context := c.context()
	for i, t := range slices.Backward(context) {
		lead := context[max(0, i-2):i]
		isSource := len(lead) > 0 && lead[len(lead)-1:].starts(sources) || len(lead) == 2 && lead.starts(sources) && lead[1:].starts(articles)
		if isPath(t) && !isSource {
			names = slices.Insert(names, 0, t.text)
		} else if len(names) > 0 && !context[i:].starts(separators) {
			break
		}
	}
	return names
}
