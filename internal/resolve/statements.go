package resolve

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"guardrails/internal/effects"
	"guardrails/internal/resolve/holes"
	"guardrails/internal/resolve/scripts"
)

// statements runs a list and returns its output. Each gets the whole input, as any may be the one that reads it.
func (sh *shell) statements(list []*syntax.Stmt, stdin string) string {
	return sh.Bounded(outputOfEach(list, func(stmt *syntax.Stmt) string { return sh.statement(stmt, stdin) }))
}

func (sh *shell) statement(stmt *syntax.Stmt, stdin string) string {
	if sh.stopped != scripts.Running {
		return ""
	}
	sh.Descend()
	outer := sh.Origin
	sh.locate(stmt)
	sh.status = unknownStatus
	runner := sh
	if stmt.Background || stmt.Coprocess {
		sh.Origin.Detached = true
		runner = sh.fork()
		sh.forks++
	}
	var out string
	if len(stmt.Redirs) == 0 {
		out = runner.command(stmt.Cmd, stdin)
	} else {
		out = runner.redirected(stmt, stdin)
	}
	if runner != sh {
		sh.forks--
		sh.disown(runner)
	} else if stmt.Negated {
		sh.status = sh.status.negated()
	}
	sh.Origin = outer
	sh.Depth--
	return out
}

// disown forgets the variables that a background job has set. They stay unset, but are no secrets of the environment.
func (sh *shell) disown(job *shell) {
	for name := range job.vars.differences(sh.vars) {
		if !sh.IsSet(name) && secretName(name) && sh.TaintOf(job.ValuesOf(name)...).Secret == "" {
			sh.Set(name, sh.NewHole(holes.Hole{Label: "$" + name, Variable: true, Unset: true}))
		}
	}
}

func (sh *shell) locate(node syntax.Node) {
	// A heredoc's body is no part of the command's name.
	text, _, _ := strings.Cut(sh.textOf(node), "\n")
	sh.Origin.Text = strings.TrimRight(text, "; \\")
	if sh.source.File != "" {
		sh.Origin.File, sh.Origin.Trusted = sh.source.File, sh.source.Trusted
		sh.Origin.Line = sh.source.FirstLine - 1 + int(node.Pos().Line())
	}
}

func (sh *shell) command(command syntax.Command, stdin string) string {
	switch c := command.(type) {
	case nil:
		return ""
	case *syntax.CallExpr:
		return sh.simple(c, stdin)
	case *syntax.BinaryCmd:
		return sh.chain(c, stdin)
	case *syntax.Block:
		return sh.statements(c.Stmts, stdin)
	case *syntax.Subshell:
		return sh.subshell(c.Stmts, stdin)
	case *syntax.IfClause:
		return sh.branches(c, stdin)
	case *syntax.CaseClause:
		return sh.cases(c, stdin)
	case *syntax.WhileClause:
		return sh.while(c, stdin)
	case *syntax.ForClause:
		return sh.loop(c, stdin)
	case *syntax.FuncDecl:
		if c.Name != nil {
			sh.functions.put(c.Name.Value, &function{c.Body, sh.source})
			return ""
		}
	case *syntax.DeclClause:
		return sh.declare(c)
	case *syntax.TestClause:
		sh.status = sh.condition(c.X)
		return ""
	case *syntax.ArithmCmd, *syntax.LetClause:
		sh.forgetNumbers(c)
	}
	return sh.within(command, stdin)
}

// within runs the statements and substitutions inside a node that does nothing else, such as (( … )) or time.
func (sh *shell) within(node syntax.Node, stdin string) string {
	var out string
	syntax.Walk(node, func(inner syntax.Node) bool {
		sh.Step()
		switch inner := inner.(type) {
		case *syntax.Stmt:
			out += sh.statement(inner, stdin)
		case *syntax.Word:
			sh.word(inner)
		default:
			return true
		}
		return false
	})
	return out
}

func (sh *shell) subshell(list []*syntax.Stmt, stdin string) string {
	child := sh.fork()
	return child.statements(list, stdin) + child.runTraps()
}

// simple runs one command with its arguments.
func (sh *shell) simple(c *syntax.CallExpr, stdin string) string {
	outer := sh.input
	sh.input = stdin
	words := sh.fields(c.Args)
	runner := sh
	if len(words) > 0 && len(c.Assigns) > 0 && words[0] != "read" {
		runner = sh.fork()
	}
	for _, assign := range c.Assigns {
		runner.assign(assign)
	}
	sh.input = outer
	if len(words) > 0 {
		if h := sh.Only(words[0]); h != nil && sh.functions.get(h.Withheld) != nil {
			// To choose one of a script's functions is not to supply a target.
			words[0] = h.Withheld
		}
		if f := sh.functions.get(words[0]); f != nil {
			return runner.callFunction(words, f, stdin)
		}
	}
	return runner.Exec(words, stdin)
}

func (sh *shell) callFunction(words []string, f *function, stdin string) string {
	if slices.Contains(sh.calling, words[0]) {
		if sh.forks > 0 && len(words) == 1 {
			sh.Emit(effects.ForkBomb{})
		}
		return ""
	}
	args, source, forks, origin := sh.args, sh.source, sh.forks, sh.Origin
	sh.args, sh.source, sh.forks, sh.calling = words, f.source, 0, append(sh.calling, words[0])
	out := sh.statement(f.body, stdin)
	sh.status = unknownStatus
	if sh.stopped != scripts.Exiting || origin.File == "" {
		sh.stopped = scripts.Running
	}
	sh.args, sh.source, sh.forks, sh.calling, sh.Origin = args, source, forks, sh.calling[:len(sh.calling)-1], origin
	return out
}

func (sh *shell) assign(assign *syntax.Assign) {
	if assign.Name == nil {
		return
	}
	var values []string
	switch {
	case assign.Array != nil:
		for _, element := range assign.Array.Elems {
			if element.Value != nil {
				values = append(values, sh.fields([]*syntax.Word{element.Value})...)
			}
		}
	case assign.Naked:
		return
	default:
		values = []string{sh.word(assign.Value)}
	}
	name := assign.Name.Value
	switch {
	case assign.Index != nil || assign.Append && assign.Array != nil:
		sh.extend(name, values...)
	case assign.Append && sh.IsSet(name):
		sh.Set(name, sh.Appended("$"+name, sh.Variable(name)[0], values[0]))
	default:
		sh.Set(name, values...)
	}
	sh.emitAssignment(name, values)
}

func (sh *shell) export(name string, values ...string) {
	sh.Set(name, values...)
	sh.emitAssignment(name, values)
}

// emitAssignment records the values that a variable is given, or that are appended to it.
func (sh *shell) emitAssignment(name string, values []string) {
	sh.Steps += len(values) / 8
	sh.Emit(effects.SetVariable{Name: sh.Display(name), Value: sh.Display(strings.Join(values, " "))})
}

// declare handles export, local and their kin, which print the variables when they are given none to set.
func (sh *shell) declare(clause *syntax.DeclClause) string {
	var flags, out string
	named := false
	for _, assign := range clause.Args {
		if assign.Name != nil {
			if named = true; assign.Naked && strings.Contains(flags, "p") {
				out += strings.Join(sh.Variable(assign.Name.Value), " ")
			}
			sh.assign(assign)
			continue
		}
		for _, word := range sh.fields([]*syntax.Word{assign.Value}) {
			if strings.HasPrefix(word, "-") {
				flags += word
			} else if name, value, ok := strings.Cut(word, "="); ok {
				sh.export(name, value)
			}
		}
		named = named || !strings.HasPrefix(assign.Value.Lit(), "-")
	}
	if !named && !strings.ContainsAny(flags, "fFaAiln") && clause.Variant.Value != "local" {
		return sh.WholeEnvironment()
	}
	return out
}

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
