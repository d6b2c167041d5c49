package resolve

import (
	"cmp"
	"maps"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const terminal = "/dev/tty"

// redirected runs a statement with its input and output moved.
func (sh *shell) redirected(stmt *syntax.Stmt, stdin string) string {
	opened := map[string]string{}
	maps.Copy(opened, sh.descriptors)
	delete(opened, "0")
	appends := false
	for _, r := range stmt.Redirs {
		fd := ""
		if r.N != nil {
			fd = r.N.Value
		}
		switch r.Op {
		case syntax.Hdoc, syntax.DashHdoc:
			stdin = sh.heredoc(r)
		case syntax.WordHdoc:
			stdin = sh.word(r.Word) + "\n"
		case syntax.RdrIn, syntax.RdrInOut:
			opened[cmp.Or(fd, "0")] = sh.word(r.Word)
		case syntax.DplIn:
			opened[cmp.Or(fd, "0")] = opened[sh.word(r.Word)]
		default:
			target := sh.word(r.Word)
			if r.Op == syntax.DplOut && strings.Trim(target, "0123456789-") == "" {
				if target == "2" && opened["2"] == "" {
					opened["2"] = terminal
				}
				opened[cmp.Or(fd, "1")] = opened[target]
				continue
			}
			opened[cmp.Or(fd, "1")] = target
			adds := r.Op == syntax.AppOut || r.Op == syntax.AppAll
			if cmp.Or(fd, "1") == "1" {
				appends = adds
			} else {
				sh.Write(target, "", amendIf(adds))
			}
		}
	}
	if opened["0"] != "" {
		stdin = sh.Read(opened["0"])
	}
	call, _ := stmt.Cmd.(*syntax.CallExpr)
	if call != nil && len(call.Args) == 1 && call.Args[0].Lit() == "exec" {
		sh.descriptors = opened
	}
	// With no command, as in $(<file), the input is the output.
	out := stdin
	if stmt.Cmd != nil {
		out = sh.command(stmt.Cmd, stdin)
	}
	if opened["1"] == "" {
		return out
	}
	sh.Write(opened["1"], out, amendIf(appends))
	return ""
}

func (sh *shell) heredoc(r *syntax.Redirect) string {
	if r.Hdoc == nil {
		return ""
	}
	if delimiter := r.Word.Lit(); delimiter == "" || strings.Contains(delimiter, `\`) {
		return r.Hdoc.Lit()
	}
	s := splitter{whole: true}
	for _, part := range r.Hdoc.Parts {
		// Unlike in double quotes, a backslash before a quote stays.
		if lit, ok := part.(*syntax.Lit); ok {
			s.add(unescape(strings.ReplaceAll(lit.Value, `\"`, `\\"`), true))
		} else {
			sh.parts(&s, []syntax.WordPart{part}, true)
		}
	}
	return string(s.current)
}
