package checkpoint

import (
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"guardrails/internal/git"
	"guardrails/internal/git/gittest"
)

// repoFixture is a fixture whose project is a repository.
type repoFixture struct {
	*fixture
	repo gittest.Repo
}

func newRepoFixture(t *testing.T, options ...string) *repoFixture {
	f := &repoFixture{newFixture(t), gittest.New(t, options...)}
	f.project = f.repo.Dir
	return f
}

// commit returns the version of a file that is left to git.
func (f *repoFixture) commit(name, content string) Version {
	path := f.repo.Write(name, content)
	f.repo.Commit("Change " + name)
	version, _, _ := Glance(path)
	version, err := f.Save(f.t.Context(), path, version, Committed{f.repo.Git("rev-parse", "HEAD:"+name), Name(f.project + "/.git")})
	if f.must(err); version.Repository == "" {
		f.t.Fatalf("%s was copied", name)
	}
	return version
}

func (f *repoFixture) push() { f.repo.Git("update-ref", "refs/remotes/origin/main", "HEAD") }

func (f *repoFixture) keep() {
	f.t.Helper()
	f.must(f.KeepUnpushed(f.t.Context(), f.project, KeepOptions{Limit: megabyte}))
}

func (f *repoFixture) wipe() { f.must(os.RemoveAll(f.project + "/.git")) }

func (f *repoFixture) packs() (paths []string) {
	f.eachPack(func(pack string, _ fs.FileInfo, _ series) { paths = append(paths, pack) })
	return paths
}

func (f *repoFixture) assertGap(version Version, want Gap) {
	f.t.Helper()
	_, err := f.read(version)
	if gap := f.gap(version); gap != want || (err == nil) != (want == "") {
		f.t.Errorf("the gap is %q, want %q; reading gives %v", gap, want, err)
	}
}

func inBothFormats(t *testing.T, test func(f *repoFixture, format string)) {
	for _, format := range []string{"--object-format=sha1", "--object-format=sha256"} {
		t.Run(format, func(t *testing.T) { test(newRepoFixture(t, format), format) })
	}
}

func TestUnpushedCommitsOutlastTheRepository(t *testing.T) {
	inBothFormats(t, func(f *repoFixture, format string) {
		f.keep()
		first := f.commit("notes", "first")
		f.keep()
		second := f.commit("notes", "second")
		head := f.repo.Git("rev-parse", "HEAD")
		f.keep()
		f.keep()
		if packs := f.packs(); len(packs) != 2 {
			t.Errorf("packs: %q", packs)
		}
		f.wipe()
		f.assertReads(first, []byte("first"))
		f.repo.Git("init", "-q", format)
		f.commit("notes", "scaffold")
		f.keep()
		f.assertGap(second, "")
		f.must(f.ReturnCommit(t.Context(), f.project, head))
		if got := f.repo.Git("show", head+"^:notes"); got != "first" {
			t.Errorf("the first commit has %q", got)
		}
		if f.ReturnCommit(t.Context(), f.project, git.BlobID(head, []byte("unknown"))) == nil {
			t.Error("a commit that was never kept came back")
		}
	})
}

func TestStashesAndADetachedHeadAreKept(t *testing.T) {
	f := newRepoFixture(t)
	f.commit("notes", "pushed")
	f.push()
	var stashes []string
	for _, text := range []string{"older", "newer"} {
		f.repo.Write("notes", text)
		f.repo.Git("stash", "-q")
		stashes = append(stashes, f.repo.Git("rev-parse", "stash"))
	}
	f.repo.Git("checkout", "-q", "--detach")
	detached := f.commit("notes", "detached")
	f.keep()
	f.repo.Git("checkout", "-q", "main")
	f.repo.Git("stash", "clear")
	f.repo.Git("reflog", "expire", "--expire=now", "--all")
	f.repo.Git("gc", "-q", "--prune=now")
	f.assertReads(detached, []byte("detached"))
	if f.must(f.ReturnCommit(t.Context(), f.project, stashes[0])); f.repo.Git("show", stashes[0]+":notes") != "older" {
		t.Error("the older stash is not back")
	}
}

func TestPushedCommitsAreKeptOnlyOnceTheirRemoteIsGone(t *testing.T) {
	f := newRepoFixture(t)
	version := f.commit("notes", "pushed")
	f.push()
	if f.keep(); len(f.packs()) > 0 {
		t.Errorf("packs: %q", f.packs())
	}
	f.repo.Git("update-ref", "-d", "refs/remotes/origin/main")
	f.keep()
	f.wipe()
	f.assertGap(version, "")
}

func TestWhatWasLeftToGitOutlastsARewriteOfPushedHistory(t *testing.T) {
	inBothFormats(t, func(f *repoFixture, _ string) {
		forgotten, edited, inHead := f.commit("notes", "no entry needs this"), f.commit("notes", "edited"), f.commit("notes", "in HEAD")
		f.record("shop", f.edit("notes", edited, inHead))
		other := f.commit(".env", "KEY=1")
		f.push()
		for range 2 {
			f.must(f.KeepUnpushed(t.Context(), f.project, KeepOptions{Limit: megabyte, AtRisk: true, ReliedOnBy: "shop"}))
		}
		f.wipe()
		for _, version := range []Version{edited, inHead, other} {
			f.assertGap(version, "")
		}
		if f.assertGap(forgotten, NotInGit); len(f.packs()) != 2 {
			t.Errorf("packs: %q", f.packs())
		}
	})
}

func TestAHistoryOverTheLimitLeavesTheFilesOfHead(t *testing.T) {
	f := newRepoFixture(t)
	large := f.commit("file", string(f.noise(2*megabyte)))
	small := f.commit("file", "small")
	f.keep()
	f.wipe()
	f.assertGap(small, "")
	f.assertGap(large, NotInGit)
}

func TestADamagedOrEvictedPackIsMadeAgain(t *testing.T) {
	for _, suffix := range packSuffixes {
		f := newRepoFixture(t)
		version := f.commit("notes", "text")
		f.keep()
		f.must(os.Truncate(f.packs()[0]+suffix, 20))
		f.keep()
		if len(f.packs()) != 2 {
			t.Errorf("with a short %s: %q", suffix, f.packs())
		}
		f.tidy(15*day, megabyte)
		if left := f.storedFiles(mirrorsDir); len(left) > 0 {
			t.Errorf("after 15 days: %q", left)
		}
		f.keep()
		f.wipe()
		f.assertGap(version, "")
	}
}

func TestExcludedAndForgottenFilesAreInNoPack(t *testing.T) {
	f := newRepoFixture(t)
	excluded, notes := f.commit("secrets/key", "KEY=1"), f.commit("notes", "text")
	options := KeepOptions{Limit: megabyte, Excluded: func(path string) bool { return strings.HasPrefix(path, f.project+"/secrets/") }}
	f.must(f.KeepUnpushed(t.Context(), f.project, KeepOptions{Limit: megabyte, Excluded: options.Excluded, AtRisk: true, ReliedOnBy: "shop"}))
	forgotten := f.commit(".env", "KEY=2")
	f.must(f.KeepUnpushed(t.Context(), f.project, options))
	f.wipe()
	if purge, err := Forget(t.Context(), f.Store, f.project+"/.env", true); len(purge.Holders) != 1 || err != nil {
		t.Errorf("%+v, %v", purge, err)
	}
	f.assertGap(excluded, NotInGit)
	f.assertGap(forgotten, NotInGit)
	f.assertGap(notes, "")
}

func TestForgetFindsAFileThatAPackListsUnderAnotherName(t *testing.T) {
	inBothFormats(t, func(f *repoFixture, _ string) {
		f.commit("keys/api", "KEY=1")
		f.repo.Git("mv", "keys/api", "renamed")
		f.commit("notes", "text")
		f.keep()
		f.commit("notes", "more")
		f.keep()
		purge, err := Forget(f.t.Context(), f.Store, f.project+"/keys/api", false)
		if f.must(err); !purge.InGit || len(purge.Holders) > 0 || len(f.packs()) != 1 {
			f.t.Errorf("%+v, with the packs %q left", purge, f.packs())
		}
	})
}

func TestForgetNamesARefsPackThatHasNoListing(t *testing.T) {
	f := newRepoFixture(t)
	pack, err := f.SaveText(f.project+"/.git/refs/stash", "", "an earlier release's pack")
	f.must(err)
	orphan, err := f.SaveText(f.project+"/.git/refs/heads/old", "", "the pack of an entry that has expired")
	f.must(err)
	f.must(f.Write(&Entry{ID: "ab12cd34", Refs: []RefChange{{Tree: Name(f.project), Name: StashRef, Pack: pack}}}))
	for _, force := range []bool{false, true} {
		purge, err := Forget(t.Context(), f.Store, f.project+"/.env", force)
		if f.must(err); len(purge.Holders) != 1 || !purge.Holders[0].Unsure || f.Has(pack.ID) == force || f.Has(orphan.ID) {
			t.Errorf("with force %t: %+v", force, purge)
		}
	}
}

func TestAPrunedStashThatTheMirrorHasCanBeMadeAgain(t *testing.T) {
	f := newRepoFixture(t)
	f.commit("notes", "text")
	f.repo.Write("notes", "more")
	f.repo.Git("stash", "-q")
	ref := RefChange{Tree: Name(f.project), Name: StashRef, Commit: f.repo.Git("rev-parse", StashRef)}
	f.keep()
	f.repo.Git("stash", "clear")
	f.repo.Git("gc", "-q", "--prune=now")
	f.keep()
	if !f.KeepsRef(t.Context(), ref) {
		t.Error("it counts as gone")
	}
	f.must(os.RemoveAll(f.dir + "/" + mirrorsDir))
	if f.KeepsRef(t.Context(), ref) {
		t.Error("it counts as kept with no mirror")
	}
}

func TestAFailureOfGitIsReturned(t *testing.T) {
	f := newRepoFixture(t)
	f.commit("notes", "text")
	f.repo.Write(".git/config", "[broken")
	if err := f.KeepUnpushed(t.Context(), f.project, KeepOptions{Limit: megabyte}); err == nil {
		t.Error("there was no error")
	}
}

func TestAPinnedBlobOutlastsTheRepository(t *testing.T) {
	inBothFormats(t, func(f *repoFixture, _ string) {
		pinned, overLimit := f.commit("notes", "text"), f.commit("data", string(f.noise(2*kilobyte)))
		entry := f.entry("shop", f.deletion("notes", pinned), f.deletion("data", overLimit))
		limits := DefaultLimits
		limits.File = kilobyte
		f.must(errors.Join(os.Remove(f.project+"/notes"), os.Remove(f.project+"/data")))
		if unsaved := f.Pin(t.Context(), entry, limits); len(unsaved) > 0 {
			t.Errorf("git has both, yet %+v", unsaved)
		}
		f.wipe()
		f.assertReads(pinned, []byte("text"))
		if unsaved := f.Pin(t.Context(), entry, limits); len(unsaved) != 1 || unsaved[0] != (Unsaved{Change: &entry.Changes[1], Gap: NotInGit}) {
			t.Errorf("unsaved: %+v", unsaved)
		}
	})
}

func TestPinCopiesAFileWhoseBlobGitHasLost(t *testing.T) {
	f := newRepoFixture(t)
	version := f.commit("notes", "text")
	f.wipe()
	if unsaved := f.Pin(t.Context(), f.entry("shop", f.deletion("notes", version)), DefaultLimits); len(unsaved) > 0 {
		t.Errorf("unsaved: %+v", unsaved)
	}
	f.assertReads(version, []byte("text"))
}

// Pin reports nothing missing only if the copy then reads back, and mends it whenever the file is still there.
func TestPinKeepsItsPromiseAfterAnyDamage(t *testing.T) {
	for seed := range uint64(30) {
		f, random := newFixture(t), rand.New(rand.NewPCG(seed, 1))
		content := f.noise(1 << random.IntN(22))
		version := f.save("file", content)
		f.damage(random)
		isThere := random.IntN(2) == 0
		if !isThere {
			f.must(os.WriteFile(f.project+"/file", []byte("other"), 0o600))
		}
		unsaved := f.Pin(t.Context(), f.entry("shop", f.deletion("file", version)), DefaultLimits)
		if len(unsaved) == 0 {
			f.assertReads(version, content)
		} else if isThere {
			t.Errorf("seed %d: it was not made again: %+v", seed, unsaved)
		}
	}
}
