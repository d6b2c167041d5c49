package git

import (
	"os"
	"os/exec"
	"reflect"
	"testing"
	"time"

	"guardrails/internal/git/gittest"
)

func check[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func answer[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func id(content string) string { return BlobID("", []byte(content)) }

func TestStatusAndIndex(t *testing.T) {
	work, ctx := gittest.New(t), t.Context()
	const odd = "a b\n\"c\xc3\xa9"
	work.Write(".gitignore", "build/\n")
	work.Write(odd, "one")
	work.Write("src/gone", "gone")
	work.Commit("First")
	work.Write(odd, "two")
	work.Write("src/added", "added")
	work.Git("add", "src")
	work.Git("update-index", "--assume-unchanged", ".gitignore")
	work.Write("build/out", "")
	work.Write("notes/new", "")
	check(t, "remove", os.Remove(work.Dir+"/src/gone"), nil)

	tracked := []StatusEntry{
		{Name: odd, State: Changed, Staged: '.', Unstaged: 'M', HeadID: id("one"), IndexID: id("one"), IndexMode: "100644"},
		{Name: "src/added", State: Changed, Staged: 'A', Unstaged: '.', IndexID: id("added"), IndexMode: "100644"},
		{Name: "src/gone", State: Changed, Staged: '.', Unstaged: 'D', HeadID: id("gone"), IndexID: id("gone"), IndexMode: "100644"},
	}
	repo, below := At(work.Dir), At(work.Dir+"/src")
	check(t, "tracked", answer(repo.Status(ctx, NoUntracked)), tracked)
	check(t, "a pathspec below the top", answer(below.Status(ctx, NoUntracked, "gone")), tracked[2:])
	check(t, "files", answer(repo.Status(ctx, UntrackedFiles))[3:], []StatusEntry{{Name: "notes/new", State: NotTracked}})
	check(t, "areas", answer(repo.Status(ctx, UntrackedAreas))[3:], []StatusEntry{
		{Name: "notes", State: NotTracked, Folder: true}, {Name: "build", State: IgnoredByGit, Folder: true},
	})
	check(t, "index", answer(below.Index(ctx))[:2], []IndexEntry{
		{Name: ".gitignore", Mode: "100644", ID: id("build/\n"), Unwatched: true}, {Name: odd, Mode: "100644", ID: id("one")},
	})
	check(t, "staged", answer(repo.Staged(ctx, "HEAD")), []Difference{{"src/added", "000000", "100644", "", id("added")}})
	check(t, "ignored", repo.Ignored(ctx, []string{"build/", "notes/"}), []string{"build/"})
}

func TestStatusOfAConflict(t *testing.T) {
	work := gittest.New(t)
	work.Write("file", "base")
	work.Commit("Base")
	work.Write("file", "theirs")
	work.Git("stash")
	work.Write("file", "ours")
	work.Commit("Ours")
	if exec.CommandContext(t.Context(), "git", "-C", work.Dir, "stash", "apply").Run() == nil {
		t.Fatal("there was no conflict")
	}
	want := []StatusEntry{{Name: "file", State: Conflicted, Staged: 'U', Unstaged: 'U', HeadID: id("ours")}}
	check(t, "status", answer(At(work.Dir).Status(t.Context(), NoUntracked)), want)
	check(t, "index", answer(At(work.Dir).Index(t.Context()))[0].Conflicted, true)
}

func TestHistory(t *testing.T) {
	work, ctx := gittest.New(t), t.Context()
	repo := At(work.Dir)
	check(t, "head before a commit", repo.Head(ctx), "")
	check(t, "unpushed before a commit", answer(repo.HasUnpushed(ctx)), false)
	work.Write("src/a", "one")
	first := work.Commit("First")
	work.Write("src/a", "two")
	second := work.Commit("Second")
	work.Write("src/a", "three")
	work.Git("stash", "-m", "try")
	stash := work.Git("rev-parse", "stash")

	check(t, "head", repo.Head(ctx), second)
	check(t, "branch", repo.SymbolicRef(ctx, "HEAD"), "refs/heads/main")
	check(t, "an option as a revision", repo.Resolve(ctx, "--git-dir"), "")
	check(t, "config", repo.Config(ctx, "core.bare"), "false")
	check(t, "refs", answer(repo.Refs(ctx, "refs/heads")), []Ref{{"refs/heads/main", second}})
	check(t, "stashes", answer(repo.Stashes(ctx)), []Stash{{stash, "On main: try"}})
	check(t, "has stash", []bool{repo.HasStash(ctx, stash), repo.HasStash(ctx, first)}, []bool{true, false})
	check(t, "reaches", repo.Reaches(ctx, first), true)
	check(t, "unpushed", answer(repo.HasUnpushed(ctx)), true)

	moves := answer(repo.Reflog(ctx, "refs/heads/main", 1))
	check(t, "reflog", moves, []ReflogEntry{{second, moves[0].Time, "commit: Second"}})
	check(t, "reflog's time", time.Since(moves[0].Time) < time.Hour, true)

	edit := []Difference{{"src/a", "100644", "100644", id("one"), id("two")}}
	check(t, "diff", answer(repo.Diff(ctx, first, second)), edit)
	check(t, "diff of the first commit", answer(repo.Diff(ctx, first))[0].NewID, id("one"))
	log := answer(repo.Log(ctx, "HEAD"))
	check(t, "log", log[:1], []Commit{{second, log[0].Time, edit}})
	check(t, "log's end", log[1].ID, first)
	tree := answer(repo.Tree(ctx, first))
	check(t, "tree", tree[1:], []TreeEntry{{"src/a", "100644", id("one")}})
	check(t, "a folder", tree[0].IsBlob(), false)

	ids := []string{id("absent"), id("one"), id("two")}
	check(t, "blob", answer(repo.Blob(ctx, "HEAD:src/a")), "two")
	check(t, "sizes", answer(repo.BlobSizes(ctx, ids)), map[string]int{id("one"): 3, id("two"): 3})
	check(t, "contents", answer(repo.BlobContents(ctx, ids)), map[string]string{id("one"): "one", id("two"): "two"})
	check(t, "search", repo.Search(ctx, "HEAD", []string{"one", "tw"}), "tw\n")
}
