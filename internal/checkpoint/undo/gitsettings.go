package undo

import (
	"cmp"
	"slices"
	"strings"

	"guardrails/internal/checkpoint"
	"guardrails/internal/fs/files"
	"guardrails/internal/text/phrase"
)

const repositoryGone = "its repository is gone; clone it or run git init, then undo again"

// dropGitWork removes the changes to git's settings that stay.
func (p *planner) dropGitWork() {
	kept := map[string]chain{}
	for name, changes := range p.chains {
		if slices.ContainsFunc(changes, func(l link) bool { return l.GitSetting }) {
			kept[name] = p.settingChanges(changes)
		}
	}
	for name, changes := range kept {
		all := p.chains[name]
		if len(changes) > 0 {
			p.chains[name] = changes
			continue
		}
		delete(p.chains, name)
		isHarmed := slices.ContainsFunc(all, func(l link) bool { return l.Unsure && l.Harm != "" && (p.Entry == nil || p.Entry == l.entry) })
		if isHarmed && p.isWanted(name) && all[0].Before.Kind != checkpoint.Absent && !holds(name, all[0].Before) {
			p.steps[name] = newStep(name, all[0].Before)
			p.steps[name].hold(Skip, "you may have changed it yourself; name it in an undo to restore it")
		}
	}
}

// settingChanges returns those of a setting's changes that are taken back.
func (p *planner) settingChanges(all chain) (changes chain) {
	// own are the lines that the calls added, and that stay. To lose only those is no harm.
	own := map[string]bool{}
	for _, l := range all {
		setting := checkpoint.GitSetting(l.Path)
		before, _ := p.contents.Text(l.Before, maxMergedLength)
		after, _ := p.contents.Text(*cmp.Or(l.After, &l.Before), maxMergedLength)
		lost := setting.LinesOnlyIn(before, after)
		isHarm := l.Harm != "" && (len(lost) == 0 || slices.ContainsFunc(lost, func(line string) bool { return !own[line] }))
		// If core.hooksPath outlasted the folder that it names, no hook would run.
		if !l.GitSetting || p.takesBackSetting(l, isHarm || p.Clean && setting.DivertsHooks(before, after)) {
			changes = append(changes, l)
			continue
		}
		for _, line := range setting.LinesOnlyIn(after, before) {
			own[line] = !l.Unsure
		}
	}
	return changes
}

// takesBackSetting is false for most additions to a config, such as a remote. They go with branches and commits, which stay too.
func (p *planner) takesBackSetting(l link, isHarm bool) bool {
	setting := checkpoint.GitSetting(l.Path)
	config := p.chains[setting.GitFolder()+"/config"]
	switch {
	case l.entry == p.Entry && l.Harm != "" && (!l.Unsure || !l.entry.LostWork()):
		return true
	case len(config) > 0 && config[0].Before.Kind == checkpoint.Absent:
		// The calls made the repository, and the rest of its git folder stays.
		return false
	case l.entry == p.Entry && !l.entry.IsLoss():
		return true
	case len(p.chains[setting.GitFolder()+"/HEAD"]) > 0:
		// A call named the whole git folder, which comes back as it was at that time.
		return false
	}
	return slices.Contains(p.Paths, string(l.Path)) || !l.Unsure && (isHarm || setting.IsHook())
}

var repositoryFormat = phrase.Lazy(`(?i)(?:objectformat *= *sha256|refstorage *= *reftable)`)

// holdGitSettings leaves alone the settings that would make half a git folder, or break a whole one.
func (p *planner) holdGitSettings() {
	for name, step := range p.steps {
		setting := checkpoint.GitSetting(name)
		isSetting := slices.ContainsFunc(p.chains[name], func(l link) bool { return l.GitSetting })
		if !step.changes() || !isSetting && !strings.HasSuffix(name, "/.git/config") {
			continue
		}
		switch head := setting.GitFolder() + "/HEAD"; {
		case files.Exists(name + ".lock"):
			step.hold(Blocked, "git has locked it")
		case !isSetting, !step.writes(), p.steps[head].writes():
		case !files.Exists(head):
			step.hold(Blocked, repositoryGone)
		case setting.IsConfig() && p.changesFormat(step):
			step.hold(Blocked, "the repository has been made again in another format")
		}
	}
}

// changesFormat reports whether a config that git has written names another hash or store of refs than a step's target does.
func (p *planner) changesFormat(step *Step) bool {
	now, _ := files.Read(step.Path, maxMergedLength)
	target, _ := p.contents.Text(step.Target, maxMergedLength)
	formatOf := func(text string) []string {
		return slices.Sorted(slices.Values(repositoryFormat().FindAllString(text, -1)))
	}
	return strings.Contains(string(now), "repositoryformatversion") && !slices.Equal(formatOf(string(now)), formatOf(target))
}
