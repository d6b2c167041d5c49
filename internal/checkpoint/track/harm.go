package track

import (
	"context"
	"maps"
	"path"
	"strings"
	"unicode"

	"guardrails/internal/checkpoint"
	"guardrails/internal/checkpoint/scan"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git"
	"guardrails/internal/impact"
	"guardrails/internal/secrets"
)

// maxComparedSize bounds the versions that are read to be compared.
const maxComparedSize = 1 << 20

// assessor finds what a call's steps lost. It needs the call's lock.
type assessor struct {
	*call
	reader *checkpoint.Reader
	// committed has the ids of the contents that git has, and that have left their path.
	committed map[string]bool
	// templates has the ids of the committed files whose content was put over someone's work.
	templates map[string]string
	// outputFolders are those that a program was seen to build into.
	outputFolders map[string]bool
}

// assess fills in the facts of some steps.
func (a assessor) assess(ctx context.Context, steps []*step) {
	unasked := map[string][]*step{}
	a.templates = a.templatesOf(steps)
	for _, s := range steps {
		if s.Before.InGit && s.Before.Version.ID != "" {
			a.committed[s.Before.Version.ID] = true
		}
		if s.isAssessed {
			continue
		}
		name := string(s.Path)
		s.isAssessed, s.harm, s.isOutput = true, a.harmOf(s), a.looksLikeOutput(s)
		s.isDocument = scan.IsDocument(a.relative(name))
		if s.isOfGit() {
			a.assessGitSetting(s)
		}
		mayLose := s.harm != "" && s.Before.IsWork() || s.Before.IsAbsent() && a.Trails[s.Path].hasInterim()
		mayMatter := a.Intent.Quiet || a.Intent.Builds || mayLose || a.Intent.Hidden && s.Before.IsAbsent() && isSiteOrCode(name)
		repository := a.treeFor(name).picture.RepositoryOf(name)
		if mayMatter && repository != nil && !s.After.OfGit && s.After.Committed == "" && !s.isOutput && !isPrecious(name) && len(s.Logs) == 0 {
			unasked[repository.Tree] = append(unasked[repository.Tree], s)
		}
	}
	for workTree, steps := range unasked {
		a.markIgnored(ctx, workTree, steps)
	}
}

// assessGitSetting compares the two versions of a setting. To add lines does no harm,
// nor to change those of branches, as git does all day.
func (a assessor) assessGitSetting(s *step) {
	setting := checkpoint.GitSetting(s.Path)
	old, now, isText := a.textsOf(s)
	s.divertsHooks = s.After.OfGit && setting.DivertsHooks(old, now)
	switch {
	case plainHarm(&s.Change) != "" || !isText:
		s.harmToSetting = s.harm
	case len(setting.LinesOnlyIn(old, now)) > 0:
		s.harmToSetting = checkpoint.Replaced
	}
}

func (a assessor) textsOf(s *step) (before, after string, areTexts bool) {
	before, hasBefore := a.reader.Text(s.Before.Version, maxComparedSize)
	after, hasAfter := a.reader.Text(s.After.Version, maxComparedSize)
	return before, after, hasBefore && hasAfter
}

// holders is scan.Picture.Holders for all the call's trees.
func (a assessor) holders(ids map[string]bool, passes func(t *tree, name string) bool) map[string]string {
	holders := map[string]string{}
	for _, t := range a.trees {
		maps.Copy(holders, t.picture.Holders(ids, func(name string) bool { return passes(t, name) }))
	}
	return holders
}

func (a assessor) templatesOf(steps []*step) map[string]string {
	written := map[string]bool{}
	for _, s := range steps {
		named := a.Intent.Named[s.Path]
		if !s.isAssessed && s.Before.IsWork() && s.After.Version.Size > 0 && (named == nil || named.Step != impact.Edits) {
			written[s.After.Version.ID] = true
		}
	}
	return a.holders(written, func(t *tree, name string) bool { return t.picture.StateOf(name).InGit })
}

func (a assessor) markIgnored(ctx context.Context, workTree string, steps []*step) {
	names := make([]string, len(steps))
	for i, s := range steps {
		names[i] = string(s.Path)
		if s.After.IsAbsent() && s.Before.Version.Kind == checkpoint.Folder {
			names[i] += "/"
		}
	}
	ignored := map[string]bool{}
	for _, name := range git.At(workTree).Ignored(ctx, names) {
		ignored[name] = true
	}
	for i, s := range steps {
		s.isIgnored = ignored[names[i]]
		s.isOutput = s.isIgnored && hasOutputName(a.relative(string(s.Path)))
	}
}

func (a assessor) looksLikeOutput(s *step) bool {
	name := string(s.Path)
	return s.Before.Committed == "" && !isPrecious(name) && hasOutputName(a.relative(name)) && !a.mayBeSource(name)
}

// mayBeSource reports whether a file with an output's name is source unless git ignores it, as src/cache/lru.py is.
func (a assessor) mayBeSource(name string) bool {
	t := a.treeFor(name)
	if !handWritten[path.Ext(name)] || !pathutil.Inside(name, t.root) || impact.IsGenerated(a.relative(name)) {
		return false
	}
	for dir := path.Dir(name); len(dir) > len(t.root); dir = path.Dir(dir) {
		isWhereBuildsWrite := path.Dir(dir) == t.root || impact.IsBesideManifest(pathutil.OS{}, dir)
		if hasOutputName(path.Base(dir)) && isWhereBuildsWrite && !t.picture.IsTracked(dir) {
			return false
		}
	}
	return !hasOutputName(path.Base(name))
}

func hasOutputName(relative string) bool {
	return impact.LooksLikeOutput(relative) || impact.IsGenerated(relative)
}

// isPrecious reports whether a file holds secrets, which no build makes and which can't be typed again.
func isPrecious(name string) bool { return secrets.IsCredentialFile(name, "") }

func isPrivateKey(text string) bool {
	return strings.HasPrefix(text, "-----BEGIN ") && strings.Contains(text, "PRIVATE KEY-----")
}

// isSetting reports whether a step is a program's change to its own settings. A login can be had again, but a key can't.
func (a assessor) isSetting(s *step) bool {
	if named := a.Intent.Named[s.Path]; named == nil || !named.Setting {
		return false
	}
	text, _ := a.reader.Text(s.Before.Version, maxComparedSize)
	return !isPrivateKey(text)
}

func followsHead(s *scan.State) bool { return s.InGit || s.IsAbsent() && s.Committed == "" }

// plainHarm is what can be told without reading the two versions.
func plainHarm(change *scan.Change) checkpoint.Harm {
	before, after := change.Before.Version, change.After.Version
	switch {
	case before.Kind == checkpoint.Absent, before.Kind == checkpoint.Folder, before.Same(after):
		return ""
	case change.Before.InGit && followsHead(&change.After):
		// Git took it from one commit to another.
		return ""
	case after.Kind == checkpoint.Absent:
		return checkpoint.Deleted
	case after.Kind != before.Kind, before.Kind == checkpoint.Link:
		return checkpoint.Replaced
	case before.Size == 0, before.ID != "" && before.ID == after.ID:
		return ""
	case after.Size == 0:
		return checkpoint.Emptied
	case change.After.InGit:
		return checkpoint.Reverted
	}
	return ""
}

// harmOf says how a step lost something. An ordinary edit has no harm.
func (a assessor) harmOf(s *step) checkpoint.Harm {
	before, after := s.Before.Version, s.After.Version
	named := a.Intent.Named[s.Path]
	bothFiles := before.Kind == checkpoint.File && after.Kind == checkpoint.File
	switch harm := plainHarm(&s.Change); {
	case s.Staged && s.After.InGit:
		return checkpoint.Reverted
	case s.Staged:
		return ""
	case named != nil && named.Step == impact.Edits && bothFiles && after.Size > 0 && !a.gutsWork(s):
		// An edit tool's change is an edit, however many words it changed.
		return ""
	case harm != "" || !bothFiles || before.Size == 0 || s.Before.InGit && s.After.InGit:
		return harm
	case len(s.Logs) > 0:
		return a.harmToDatabase(s)
	case before.ID != "" && before.ID == after.ID, before.Same(after):
		return ""
	case named != nil && named.Step == impact.Reverts, s.FromIndex && a.Intent.fits(s):
		return checkpoint.Reverted
	case a.isReplaced(s, named):
		return checkpoint.Replaced
	}
	return ""
}

// gutsWork reports whether a step left next to nothing of a file that the person never committed.
func (a assessor) gutsWork(s *step) bool {
	isPersons := s.Before.IsWork() && s.Before.Committed == "" && !a.owns(s.Before.Owner)
	return isPersons && s.After.Version.Size*10 < s.Before.Version.Size
}

// isReplaced compares the words of two versions, so that a formatter's work is no replacement.
func (a assessor) isReplaced(s *step, named *target) bool {
	isOverwrite := named != nil && named.Step >= impact.Overwrites
	isUnnamed := named == nil || named.Unnamed && named.Step == impact.Mentions
	old, now, isText := a.textsOf(s)
	if !isText {
		before, after := s.Before.Version, s.After.Version
		return isOverwrite || after.Size < before.Size/4 || before.Gap == checkpoint.TooLarge && after.Size < before.Size
	}
	had, has := wordsOf(old), wordsOf(now)
	lost := had.without(has)
	switch {
	case isPrecious(string(s.Path)) && s.Before.IsWork() && (isOverwrite || isUnnamed), a.templates[s.After.Version.ID] != "",
		s.Before.IsWork() && isPrivateKey(old):
		// One value that is gone is as bad as all, however many keys the example shares.
		return len(lost) > 0
	case isOverwrite && s.Before.IsWork() && s.Before.Committed != "" && !a.owns(s.Before.Owner):
		// The work is what it had beyond the committed version.
		committed := s.Before.Version
		committed.ID, committed.Gap = s.Before.Committed, ""
		if repository := a.treeFor(string(s.Path)).picture.RepositoryOf(string(s.Path)); repository != nil {
			committed.Repository = checkpoint.Name(repository.Objects)
		}
		if text, ok := a.reader.Text(committed, maxComparedSize); ok {
			work := had.without(wordsOf(text))
			if len(work) > 0 && work.without(lost).size()*4 < work.size() {
				return true
			}
		}
	}
	return lost.size()*3 > had.size()*2
}

// words counts how often each occurs in a text.
type words map[string]int

func wordsOf(text string) words {
	counts := words{}
	isSeparator := func(c rune) bool { return !unicode.IsLetter(c) && !unicode.IsDigit(c) }
	for word := range strings.FieldsFuncSeq(text, isSeparator) {
		counts[word]++
	}
	return counts
}

func (w words) without(others words) words {
	rest := words{}
	for word, count := range w {
		if count > others[word] {
			rest[word] = count - others[word]
		}
	}
	return rest
}

// size is in bytes, so that a long and rare word counts for more than a short one.
func (w words) size() int {
	total := 0
	for word, count := range w {
		total += len(word) * count
	}
	return total
}
