package git

import (
	"os"
	"os/exec"
	"testing"

	"guardrails/internal/git/gittest"
)

// witness returns a command that only leaves a file behind, and a check that it has not run.
func witness(t *testing.T) (command string, assertNotRun func()) {
	mark := t.TempDir() + "/ran"
	return "touch " + mark + "; cat", func() {
		t.Helper()
		if os.Remove(mark) == nil {
			t.Error("a program that the repository's config names has run")
		}
	}
}

// askEverything makes the calls that compare files, write an index or move a ref.
func askEverything(t *testing.T, dir string) {
	ctx := t.Context()
	answer(At(dir).Status(ctx, UntrackedAreas))
	answer(Output(ctx, dir, "diff", "HEAD"))
	answer(Output(ctx, dir, "diff-index", "HEAD"))
	answer(Output(ctx, dir, "update-ref", "refs/heads/restored", "HEAD"))
	answer(Output(ctx, dir, "update-index", "-q", "--ignore-submodules", "--unmerged", "--refresh"))
	_, _ = Try(ctx, dir)
	_, _ = Output(ctx, dir, "no-such-command")
}

func TestARepositorysConfigStartsNoProgram(t *testing.T) {
	command, assertNotRun := witness(t)
	for name, configure := range map[string]func(gittest.Repo){
		"filter":    func(work gittest.Repo) { work.Git("config", "filter.own.clean", command) },
		"fsmonitor": func(work gittest.Repo) { work.Git("config", "core.fsmonitor", command) },
		"alias":     func(work gittest.Repo) { work.Git("config", "alias.no-such-command", "!"+command) },
		"diff":      func(work gittest.Repo) { work.Git("config", "diff.external", command) },
		"textconv":  func(work gittest.Repo) { work.Git("config", "diff.own.textconv", command) },
		"included": func(work gittest.Repo) {
			work.Git("config", "--file", "more", "filter.own.clean", command)
			work.Git("config", "include.path", "../more")
		},
		"worktree": func(work gittest.Repo) {
			work.Git("config", "extensions.worktreeConfig", "true")
			work.Git("config", "--worktree", "filter.own.clean", command)
		},
		"submodule": func(work gittest.Repo) {
			work.Git("clone", "-q", ".", "inner")
			work.Git("add", "inner")
			work.Git("-C", "inner", "config", "filter.own.clean", command)
			touch(t, work.Dir+"/inner/file")
		},
		"hook": func(work gittest.Repo) {
			work.Git("config", "hook.own.command", command)
			work.Git("config", "--add", "hook.own.event", "post-index-change")
			work.Git("config", "--add", "hook.own.event", "reference-transaction")
		},
	} {
		t.Run(name, func(t *testing.T) {
			work := gittest.New(t)
			work.Write(".gitattributes", "file filter=own diff=own\n")
			work.Write("file", "text")
			work.Commit("First")
			configure(work)
			touch(t, work.Write("file", "edit"))
			askEverything(t, work.Dir)
			assertNotRun()
		})
	}
}

func TestTheUsersFilterRunsAsTheUserSetIt(t *testing.T) {
	command, assertNotRun := witness(t)
	work := gittest.New(t)
	work.Git("config", "--global", "filter.upper.clean", "tr a-z A-Z")
	work.Write(".gitattributes", "file filter=upper\n")
	path := work.Write("file", "text")
	work.Commit("First")
	work.Git("config", "filter.upper.clean", command)
	touch(t, path)
	check(t, "status", answer(At(work.Dir).Status(t.Context(), NoUntracked)), nil)
	assertNotRun()
}

func TestAnLFSExtensionSwitchesTheFilterOff(t *testing.T) {
	filter := setting{"filter.lfs.process", "git-lfs filter-process", true}
	settings, runsLFS, err := overrides([]setting{filter, {"lfs.extension.own.clean", "program", false}})
	check(t, "overrides", []any{settings, runsLFS, err}, []any{[]string{"filter.lfs.process="}, false, nil})
}

func TestATouchedLFSFileIsNoChange(t *testing.T) {
	if _, err := exec.LookPath("git-lfs"); err != nil {
		t.Skip("git-lfs is not installed")
	}
	command, assertNotRun := witness(t)
	for _, scope := range []string{"--local", "--skip-repo"} {
		work := gittest.New(t)
		work.Git("lfs", "install", scope)
		work.Git("lfs", "track", "*.bin")
		path := work.Write("model.bin", "weights")
		work.Commit("First")
		touch(t, path)
		check(t, "remove", os.RemoveAll(work.Dir+"/.git/lfs"), nil)
		check(t, "status", answer(At(work.Dir).Status(t.Context(), NoUntracked)), nil)
		if _, err := os.Stat(work.Dir + "/.git/lfs"); err == nil {
			t.Error("git-lfs wrote into the repository")
		}
		work.Git("config", "lfs.extension.own.clean", "sh "+work.Write("extension", command))
		askEverything(t, work.Dir)
		assertNotRun()
	}
}
