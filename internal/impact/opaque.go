package impact

import (
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/text/textutil"
)

var (
	// understoodPrograms change no file but those in the effects that the resolver gives for them.
	understoodPrograms = textutil.Set(`cat ls head tail wc grep egrep fgrep rg ag echo printf pwd cd pushd popd test [ true false : which type stat file du df
		diff cmp comm cut tr jq basename dirname realpath readlink date whoami id uname hostname nproc printenv sleep nl tac rev tree less more column paste seq
		ps pgrep lsof od hexdump strings md5sum sha1sum sha256sum shasum export set unset read exit return break continue shift
		env command sudo time timeout nice nohup xargs find sed sort uniq awk rm unlink mkdir touch cp mv ln tee chmod truncate`)
	// hiddenWrites are the uses of those that do write elsewhere.
	hiddenWrites = effects.NewUses(effects.Uses{
		"sort": {"-o|--output|-o*"}, "uniq": {"* *"}, "find": {"-fprint*|-fls"}, "tree": {"-o"}, "sed": {"-i?*|--in-place=*"},
		"awk": {"... *>*|*system*", "-i|-f"}, "cp mv ln": {"-b|--backup"},
	})
	gitReaders = []string{
		"status|log|show|diff|blame|grep|ls-files|ls-tree|rev-parse|rev-list|describe|shortlog|cat-file|merge-base|check-ignore !--output",
		"stash|worktree list", "branch --show-current|--list|-vv|-v|-a|-r !-d|-D|--delete|-m|-M|-f",
	}
)

func isUnderstood(run effects.Run) bool {
	if run.Program == "git" {
		return run.Fits(gitReaders...)
	}
	return understoodPrograms[run.Program] && !hiddenWrites().Has(run)
}

// isOpaque reports whether an effect may change files that it does not name one by one.
func isOpaque(e *effects.Effect) bool {
	switch what := e.What.(type) {
	case effects.Run:
		return !e.Remote && !isUnderstood(what)
	case effects.Unchecked, effects.Execute, effects.Invoke:
		return true
	}
	return e.ChangesPath() && !e.Remote && (e.Recursive || e.Glob || e.Unknown != "" || strings.Contains(e.Path, effects.FreshName) || effects.Is[effects.Move](e))
}

// mayWrite reports whether an effect can leave a file with content that HEAD and the index don't have.
func mayWrite(e effects.Effect) bool {
	switch what := e.What.(type) {
	case effects.Delete:
		return false
	case effects.Discard:
		return len(what.Pathspecs) > 0 && what.Commit != "" && what.Commit != "HEAD"
	case effects.Run:
		discards := what.Program == "git" && what.Fits("reset --hard", "clean|checkout|restore !-m|--merge|--ours|--theirs")
		return !discards && !isUnderstood(what)
	}
	return isOpaque(&e) || e.ChangesPath() && !strings.HasPrefix(e.Path, "/dev/")
}
