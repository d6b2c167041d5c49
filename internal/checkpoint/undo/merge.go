package undo

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"guardrails/internal/checkpoint"
	"guardrails/internal/fs/files"
	"guardrails/internal/git"
)

// maxMergedLength bounds a file that is merged.
const maxMergedLength = 16 << 20

var (
	errClash   = errors.New("someone else has changed the same lines")
	errNotText = errors.New("someone else has changed it too, and it is binary, too large or no longer kept")
)

// needsMerge reports whether others have changed a path between some changes, or since.
func (c chain) needsMerge(name string) bool {
	if c[0].Unit != "" || slices.ContainsFunc(c, func(l link) bool { return l.After == nil }) {
		return false
	}
	return !c.isUnbroken() || !holds(name, *c[len(c)-1].After)
}

// merge takes some changes out of what is at a step's path, newest first, and keeps those of others.
// It returns the result as a single change, from what the path would hold without them to what it holds.
func (p *planner) merge(step *Step, changes chain) (link, error) {
	m := merger{planner: p, name: step.Path, now: step.found}
	m.isGitConfig = changes[0].GitSetting && checkpoint.GitSetting(step.Path).IsConfig()
	if m.now.Kind == checkpoint.File {
		m.like = cmp.Or(changes[0].Before.ID, changes[0].After.ID)
		// With no id it is compared by its stamp, as are the versions that were too large to read.
		m.now.ID, _ = checkpoint.IDOf(p.ctx, step.Path, m.like)
	}
	joined := *changes[0].Change
	joined.Before, joined.After = m.now, &m.now
	joined.Shared = slices.ContainsFunc(changes, func(l link) bool { return l.Shared })
	joined.Named, joined.Covered = !slices.ContainsFunc(changes, link.isProbable), false
	for rest := changes; len(rest) > 0; {
		run := rest.lastUnbrokenRun()
		rest = rest[:len(rest)-len(run)]
		var err error
		if joined.Before, err = m.revert(joined.Before, run[0].Before, *run[len(run)-1].After); err != nil {
			return link{}, err
		}
	}
	if m.hasMerged {
		step.Reason = "merged with the edits of others"
	}
	return link{&joined, changes[0].entry}, nil
}

// merger works on one path.
type merger struct {
	*planner
	name string
	// now is what is on the disk, and like an id of the repository's kind.
	now                    checkpoint.Version
	like                   string
	hasMerged, isGitConfig bool
}

// revert takes the change from before to after out of a version.
func (m *merger) revert(version, before, after checkpoint.Version) (checkpoint.Version, error) {
	switch {
	case version.Same(before), before.Same(after):
		return version, nil
	case version.Same(after):
		return before, nil
	case version.Kind == checkpoint.Folder && after.Kind == checkpoint.Folder:
		return before, nil
	case version.Kind == checkpoint.Folder && before.Kind == checkpoint.Folder:
		return version, nil
	case version.Kind == checkpoint.Absent:
		return version, errors.New("someone else has deleted or moved it")
	case before.Kind == checkpoint.Absent:
		return version, errors.New("the agent created it, and someone else has changed it")
	case version.Kind != checkpoint.File || before.Kind != checkpoint.File || after.Kind != checkpoint.File && !m.isRemade(after):
		return version, errors.New("someone else has put something else in its place")
	}
	merged, err := m.mergeContent(version, before, after)
	merged.Mode = version.Mode
	if version.Mode == after.Mode {
		merged.Mode = before.Mode
	}
	m.hasMerged = true
	return merged, err
}

// isRemade reports whether a call deleted a config that git has written again. Both are merged from an empty one.
func (m *merger) isRemade(after checkpoint.Version) bool {
	return m.isGitConfig && after.Kind == checkpoint.Absent
}

func (m *merger) mergeContent(version, before, after checkpoint.Version) (checkpoint.Version, error) {
	switch {
	case version.ID == "" || before.ID == "" || after.ID == "" && !m.isRemade(after):
		return version, errNotText
	case version.ID == after.ID:
		return before, nil
	case version.ID == before.ID, before.ID == after.ID:
		return m.saved(version)
	}
	var texts [3]string
	for i, side := range []checkpoint.Version{version, after, before} {
		var isText bool
		if texts[i], isText = m.text(side); !isText {
			return version, errNotText
		}
	}
	text, err := m.mergeTexts(texts[0], texts[1], texts[2])
	if err != nil {
		return version, err
	}
	return m.store.SaveText(m.name, m.like, text)
}

func (m *merger) mergeTexts(ours, base, theirs string) (string, error) {
	if m.isGitConfig {
		return mergeConfigs(ours, base, theirs)
	}
	// The store's folder is private, and the texts may hold secrets.
	text, isClean, err := git.MergeFile(m.ctx, m.store.TempDir(), ours, base, theirs)
	if err == nil && !isClean {
		return mergeNeighbours(ours, base, theirs)
	}
	return text, err
}

// mergeNeighbours joins edits of lines that only touch each other, which git takes for a conflict.
func mergeNeighbours(ours, base, theirs string) (string, error) {
	edits := slices.Concat(udiff.Lines(base, ours), udiff.Lines(base, theirs))
	udiff.SortEdits(edits)
	edits = slices.Compact(edits)
	for i := 1; i < len(edits); i++ {
		earlier, later := edits[i-1], edits[i]
		bothInsertHere := earlier.Start == later.End
		runsOn := earlier.New != "" && !strings.HasSuffix(earlier.New, "\n")
		if later.Start < earlier.End || bothInsertHere || runsOn {
			return "", errClash
		}
	}
	return udiff.Apply(base, edits)
}

// saved gives the content that is on the disk a copy, so that it can be written with another mode.
func (m *merger) saved(version checkpoint.Version) (checkpoint.Version, error) {
	if version.ID != m.now.ID {
		return version, nil
	}
	return m.store.Save(m.ctx, m.name, version, checkpoint.Committed{ID: m.like})
}

func (m *merger) text(version checkpoint.Version) (text string, isText bool) {
	if version.ID != m.now.ID {
		return m.contents.Text(version, maxMergedLength)
	}
	content, err := files.Read(m.name, maxMergedLength)
	return string(content), err == nil && git.BlobID(m.like, content) == version.ID && !strings.Contains(string(content), "\x00")
}

// mergeConfigs merges section by section. Git adds each at the end, where a merge of the whole text would clash.
func mergeConfigs(ours, base, theirs string) (string, error) {
	var headers []string
	sections := map[string]*[3]string{}
	for side, text := range []string{ours, base, theirs} {
		header := ""
		for line := range strings.Lines(text) {
			line = strings.TrimSuffix(line, "\n") + "\n"
			if strings.HasPrefix(line, "[") {
				header = line
			}
			if sections[header] == nil {
				headers, sections[header] = append(headers, header), &[3]string{}
			}
			sections[header][side] += line
		}
	}
	var merged strings.Builder
	for _, header := range headers {
		sides := sections[header]
		if sides[1] == "" && strings.HasPrefix(sides[2], sides[0]) {
			// The section has been made again with less in it, as by git init.
			sides[0] = ""
		}
		text, err := mergeNeighbours(sides[0], sides[1], sides[2])
		if err != nil || !strings.HasPrefix(text, header) && text != "" {
			return "", errClash
		}
		merged.WriteString(text)
	}
	return merged.String(), nil
}
