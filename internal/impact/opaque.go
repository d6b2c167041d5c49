package impact

import (
	"strings"

	"guardrails/internal/effects"
)

func isUnderstood(run effects.Run) bool { return run.Is(effects.Transparent) }

// isOpaque reports whether an effect may change files that it does not name one by one.
func isOpaque(e *effects.Effect) bool {
	switch what := e.What.(type) {
	case effects.Run:
		return !e.Remote && !isUnderstood(what)
	case effects.Unchecked, effects.Execute, effects.Invoke:
		return true
	}
	isVague := e.Recursive || e.Glob || e.Unknown != "" || strings.Contains(e.Path, effects.FreshName)
	return e.ChangesPath() && !e.Remote && (isVague || effects.Is[effects.Move](e))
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
