package resolve

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"guardrails/internal/resolve/holes"
	"guardrails/internal/resolve/scripts"
)

// maxRounds is how many rounds of a for loop are followed one by one. A longer one is followed once, for all its values.
const maxRounds = 8

// chain runs a && b || c or a | b | c. They nest to the left, so they are flattened: a long one is not deep.
func (sh *shell) chain(last *syntax.BinaryCmd, stdin string) string {
	links := []*syntax.BinaryCmd{last}
	for {
		first := links[len(links)-1].X
		inner, ok := first.Cmd.(*syntax.BinaryCmd)
		if !ok || len(first.Redirs) > 0 || isPipe(inner) != isPipe(last) {
			break
		}
		links = append(links, inner)
	}
	slices.Reverse(links)
	if isPipe(last) {
		sh.forks++
		stream := sh.fork().statement(links[0].X, stdin)
		for _, link := range links {
			stream = sh.fork().statement(link.Y, stream)
		}
		sh.forks--
		return stream
	}
	wasGuarded := sh.guarded
	sh.guarded = true
	var out strings.Builder
	out.WriteString(sh.statement(links[0].X, stdin))
	for _, link := range links {
		sh.guarded = wasGuarded || link != last
		out.WriteString(sh.link(link, stdin))
	}
	sh.guarded = wasGuarded
	return out.String()
}

func isPipe(c *syntax.BinaryCmd) bool { return c.Op == syntax.Pipe || c.Op == syntax.PipeAll }

// link runs what follows && or ||.
func (sh *shell) link(link *syntax.BinaryCmd, stdin string) string {
	skippedAfter := statusOf(link.Op == syntax.OrStmt)
	switch before := sh.outcome(); {
	case before == skippedAfter || sh.stopped != scripts.Running:
		return ""
	case before != unknownStatus:
		return sh.statement(link.Y, stdin)
	}
	var out string
	if call, ok := link.Y.Cmd.(*syntax.CallExpr); link.Op == syntax.OrStmt || ok && len(call.Args) == 0 && sh.inFile() {
		branch := sh.fork()
		out = branch.statement(link.Y, stdin)
		sh.merge(sh, branch)
		sh.status = branch.status
	} else {
		// Commands are taken to succeed, so that `cd x && rm y` has one meaning.
		out = sh.statement(link.Y, stdin)
		sh.stopped = scripts.Running
	}
	if sh.status != skippedAfter {
		sh.status = unknownStatus
	}
	return out
}

// choice collects the branches of an if or a case.
type choice struct {
	*shell
	stdin string
	out   strings.Builder
	ends  []*shell
	// decided says that one branch is certain to be taken, so no later one is.
	decided bool
}

func (c *choice) offer(taken status, body []*syntax.Stmt) {
	if taken == failure {
		return
	}
	c.decided = taken == success
	branch := c.shell
	if !c.decided || len(c.ends) > 0 {
		branch = c.fork()
	}
	c.out.WriteString(branch.statements(body, c.stdin))
	c.ends = append(c.ends, branch)
}

func (c *choice) finish() string {
	if !c.decided {
		c.ends = append(c.ends, c.shell)
	}
	c.merge(c.ends...)
	c.status = unknownStatus
	return c.out.String()
}

func (sh *shell) branches(clause *syntax.IfClause, stdin string) string {
	c := choice{shell: sh, stdin: stdin}
	for ; clause != nil && !c.decided; clause = clause.Else {
		wasGuarded := sh.guarded
		sh.guarded = true
		c.out.WriteString(sh.statements(clause.Cond, stdin))
		sh.guarded = wasGuarded
		if len(clause.Cond) == 0 {
			c.offer(success, clause.Then)
		} else {
			c.offer(sh.outcome(), clause.Then)
		}
	}
	return c.finish()
}

func (sh *shell) cases(clause *syntax.CaseClause, stdin string) string {
	value := sh.word(clause.Word)
	fallsThrough := slices.ContainsFunc(clause.Items, func(item *syntax.CaseItem) bool { return item.Op != syntax.Break })
	c := choice{shell: sh, stdin: stdin}
	for _, item := range clause.Items {
		missed := success
		for _, pattern := range item.Patterns {
			missed = missed.and(sh.compare(value, "!=", sh.word(pattern)))
		}
		if fallsThrough {
			missed = unknownStatus
		}
		if c.offer(missed.negated(), item.Stmts); c.decided {
			break
		}
	}
	return c.finish()
}

// round runs a loop's body, and reports whether the loop goes on.
func (sh *shell) round(body []*syntax.Stmt, stdin string, out *string) bool {
	sh.Origin.InLoop = true
	*out += sh.statements(body, stdin)
	goesOn := sh.stopped <= scripts.Continuing
	if sh.stopped <= scripts.Breaking {
		sh.stopped = scripts.Running
	}
	sh.status = unknownStatus
	return goesOn
}

func (sh *shell) while(clause *syntax.WhileClause, stdin string) string {
	var out string
	for {
		left, option := len(sh.args), sh.ValuesOf("OPTIND")
		out += sh.statements(clause.Cond, stdin)
		runs := sh.outcome()
		if clause.Until {
			runs = runs.negated()
		}
		if runs == unknownStatus && sh.inFile() {
			body := sh.fork()
			body.round(clause.Do, stdin, &out)
			sh.merge(sh, body)
			break
		}
		if runs == failure || !sh.round(clause.Do, stdin, &out) || runs == unknownStatus {
			break
		}
		// Only a loop that takes up the arguments is known to do something else in its next round.
		if len(sh.args) == left && slices.Equal(option, sh.ValuesOf("OPTIND")) {
			break
		}
	}
	sh.status = unknownStatus
	return out
}

func (sh *shell) loop(clause *syntax.ForClause, stdin string) string {
	var out string
	each, ok := clause.Loop.(*syntax.WordIter)
	if !ok {
		out = sh.within(clause.Loop, "")
		sh.round(clause.Do, stdin, &out)
		return out
	}
	items := sh.fields(each.Items)
	if !each.InPos.IsValid() && !each.Lparen.IsValid() {
		items = sh.positional()
	}
	if len(items) == 1 && items[0] == "*" {
		items = []string{sh.namesHere()}
	}
	// zsh can deal the items out to several names.
	names := each.Names
	if each.Name != nil {
		names = []*syntax.Lit{each.Name}
	}
	if len(items) == 0 && !sh.inFile() {
		items = []string{sh.NewHole(holes.Hole{Label: "$" + names[0].Value, Variable: true, Harmless: true})}
	} else if len(items) > maxRounds || len(items) > 0 && len(names) > 1 {
		items = []string{sh.Either(items...)}
	}
	for _, item := range items {
		for _, name := range names {
			sh.Set(name.Value, item)
		}
		if !sh.round(clause.Do, stdin, &out) {
			break
		}
	}
	return out
}

// merge makes this shell's state that of any one of the branches that go on.
func (sh *shell) merge(branches ...*shell) {
	stopped := scripts.Exiting
	for _, branch := range branches {
		stopped = min(stopped, branch.stopped)
		if branch != sh {
			sh.traps = append(sh.traps, branch.traps...)
		}
	}
	if stopped != scripts.Exiting {
		branches = slices.DeleteFunc(slices.Clone(branches), func(branch *shell) bool { return branch.stopped == scripts.Exiting })
	}
	sh.stopped = stopped
	if len(branches) == 1 && branches[0] == sh {
		return
	}
	dirs, functions := make([]string, len(branches)), sh.functions
	for i, branch := range branches {
		dirs[i] = branch.dir
		for name := range branch.functions.differences(sh.functions) {
			if f := branch.functions.get(name); f != nil {
				functions.put(name, f)
			}
		}
	}
	sh.mergeVariables(branches)
	sh.dir, sh.functions = sh.Either(dirs...), functions
}
