package view

import (
	"strings"

	"guardrails/internal/ctl/timeline"
	"guardrails/internal/fs/pathutil"
	"guardrails/store/journal"
)

// How much of the diffs a page holds. Sizes are in bytes.
const (
	maxTurnFiles   = 40
	maxDiffLines   = 400
	maxDiffLineLen = 500
	maxPageDiffs   = 3 << 20
	// A turn's diffs start open if it has at most fewFiles files, and they are at most shortDiff lines long.
	fewFiles, shortDiff = 3, 30
)

var lineClasses = map[byte]string{'+': "add", '-': "del", '@': "hunk"}

func (p *page) files(row *timeline.Row) {
	for _, file := range row.Files[:min(len(row.Files), maxTurnFiles)] {
		name := journal.Path(pathutil.Relative(file.Path, row.Worktree, p.Home))
		if p.diffSize > maxPageDiffs {
			p.add(`<p class="cut"><code>%s</code> %s. Its diff is cut, as the page is full.</p>`, name, file.Change)
			continue
		}
		// The first two lines name the file.
		lines := strings.Split(strings.TrimSuffix(p.diff(file), "\n"), "\n")
		lines = lines[min(len(lines), 2):]
		state := ""
		if len(row.Files) <= fewFiles && len(lines) <= shortDiff {
			state = " open"
		}
		p.add(`<details%s><summary><code>%s</code> <span class="faint">%s</span>`, state, name, file.Change)
		p.diffLines(lines)
		p.add("</details>")
	}
	if more := len(row.Files) - maxTurnFiles; more > 0 {
		p.add(`<p class="cut">The list is cut here: %s not shown.</p>`, count(more, "more file"))
	}
}

// diffLines ends a file's summary with its counts, and adds its diff.
func (p *page) diffLines(lines []string) {
	counts := map[string]int{}
	classOf := func(text string) string { return lineClasses[(text + " ")[0]] }
	for _, text := range lines {
		counts[classOf(text)]++
	}
	if counts["hunk"] == 0 {
		p.add(`</summary><p class="cut">%s</p>`, strings.Join(lines, " "))
		return
	}
	p.add(` <span class="good">+%d</span> <span class="bad">−%d</span></summary><pre>`, counts["add"], counts["del"])
	for _, text := range lines[:min(len(lines), maxDiffLines)] {
		if text = strings.TrimSuffix(text, "\r"); len(text) > maxDiffLineLen {
			text = strings.ToValidUTF8(text[:maxDiffLineLen], "") + "… [the line is cut]"
		}
		p.diffSize += len(text) + len(`<span class="add"></span>`)
		p.add("<span class=\"%s\">%s\n</span>", classOf(text), text)
	}
	p.add("</pre>")
	if more := len(lines) - maxDiffLines; more > 0 {
		p.add(`<p class="cut">The diff is cut here: %s not shown.</p>`, count(more, "more line"))
	}
}
