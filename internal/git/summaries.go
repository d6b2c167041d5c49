package git

import (
	"context"
	"slices"
	"strings"
)

// Summary is what tells a commit again after it has been rewritten. Authored is the author's date, in seconds.
type Summary struct{ ID, Tree, Parents, Authored, Subject string }

// Summaries lists the commits that some revisions and options of git log select. A revision that does not exist is passed over.
func (r Repo) Summaries(ctx context.Context, selection ...string) ([]Summary, error) {
	args := []string{"log", "--ignore-missing", "--no-show-signature", "--format=%H%x00%T%x00%P%x00%at%x00%s"}
	out, err := r.run(ctx, slices.Concat(args, selection, []string{"--"})...)
	var commits []Summary
	for line := range strings.Lines(out) {
		if fields := strings.Split(strings.TrimSuffix(line, "\n"), "\x00"); len(fields) == 5 {
			commits = append(commits, Summary{fields[0], fields[1], fields[2], fields[3], fields[4]})
		}
	}
	return commits, err
}
