// Package sql finds the statements of an SQL text that erase data, and the client commands that lead to more code.
package sql

import (
	"slices"
	"strings"

	"github.com/DataDog/go-sqllexer"

	"guardrails/internal/text/phrase"
	"guardrails/internal/text/textutil"
)

// Dialect decides how quotes and comments are read.
type Dialect = sqllexer.DBMSType

// The dialects. Postgres also fits SQLite and others that follow the standard.
const (
	Postgres  = sqllexer.DBMSPostgres
	MySQL     = sqllexer.DBMSMySQL
	SQLServer = sqllexer.DBMSSQLServer
)

// maxNesting bounds the DO blocks within each other that are looked into.
const maxNesting = 8

// Kind is what a Step does.
type Kind int

// The kinds of step.
const (
	// Erase loses data. Summary says how.
	Erase Kind = iota
	// Include runs the file named in Detail, and IncludeBeside looks for it beside the current file.
	Include
	IncludeBeside
	// Shell runs the command in Detail.
	Shell
	// Attach opens another database file.
	Attach
)

// Step is a statement or a client command that matters to a guard.
type Step struct {
	Kind   Kind
	Detail string
	// Text is the statement, which starts at Line, counted from 1.
	Text string
	Line int

	loss loss
	// rollsBack says that ROLLBACK takes it back.
	rollsBack bool
}

// Read returns the steps of a text, in time that grows in line with its length.
// It leaves out what is rolled back, and what erases only tables that the text itself has created.
func Read(text string, dialect Dialect) []Step {
	r := reader{dialect: dialect, created: map[string]bool{}}
	text = strings.ReplaceAll(textutil.WithoutColours(textutil.Decode(text)), "\x00", " ")
	if dialect == MySQL {
		text = versionedDrop().ReplaceAllString(text, "$1")
	}
	r.read(text, 1)
	return r.steps
}

// versionedDrop fits a comment that MySQL runs. mysqldump writes its DROP DATABASE in one.
var versionedDrop = phrase.Lazy(`/\*!\d*( DROP [^*]*)\*/`)

type reader struct {
	dialect Dialect
	steps   []Step
	created map[string]bool
	// inTransaction says that a transaction is open, which began after the first stepsBefore steps.
	inTransaction bool
	stepsBefore   int
	// blocks counts the DO blocks around the current statement.
	blocks int
}

func (r *reader) read(text string, firstLine int) {
	s := newScanner(text, firstLine, r.dialect)
	for s.more() {
		words, command := s.statement()
		if len(words) > 0 {
			r.statement(words, text[words[0].start:words[len(words)-1].end()])
		}
		if command.text != "" {
			r.clientCommand(command, words)
		}
	}
}

func (r *reader) statement(words tokens, text string) {
	switch {
	case r.blocks == 0 && words.beginsTransaction():
		if !r.inTransaction {
			r.inTransaction, r.stepsBefore = true, len(r.steps)
		}
	case r.blocks == 0 && words.at(0, "COMMIT", "END"):
		r.inTransaction = false
	case r.blocks == 0 && words.at(0, "ROLLBACK") && words.index("TO") < 0:
		r.rollBack()
	case words.at(0, "ATTACH"):
		r.steps = append(r.steps, Step{Kind: Attach, Text: text, Line: words[0].line})
	case words.at(0, "DO"):
		r.block(words)
	default:
		r.noteCreation(words)
		r.erase(r.lossIn(words), text, words[0].line)
	}
}

func (r *reader) erase(l loss, text string, line int) {
	if l.harm == "" || len(l.names) > 0 && !slices.ContainsFunc(l.names, r.existedBefore) {
		return
	}
	// MySQL commits before it changes a table's definition.
	commits := r.dialect == MySQL && !l.ofRows
	if commits {
		r.inTransaction = false
	}
	r.steps = append(r.steps, Step{Kind: Erase, Text: text, Line: max(line, l.line), loss: l, rollsBack: !commits})
}

func (r *reader) existedBefore(name string) bool {
	name = strings.ToLower(name)
	isTemporary := strings.HasPrefix(name, "#") || strings.HasPrefix(name, "temp.") || strings.HasPrefix(name, "pg_temp.")
	return !isTemporary && !r.created[name]
}

func (r *reader) rollBack() {
	if r.inTransaction {
		kept := slices.DeleteFunc(r.steps[r.stepsBefore:], func(step Step) bool { return step.rollsBack })
		r.steps = r.steps[:r.stepsBefore+len(kept)]
	}
	r.inTransaction = false
}

func (r *reader) noteCreation(words tokens) {
	if !words.at(0, "CREATE") {
		return
	}
	rest := words[1:].skip("GLOBAL", "LOCAL", "UNLOGGED")
	isTemporary := rest.at(0, "TEMP", "TEMPORARY")
	rest = rest.skip("TEMP", "TEMPORARY")
	// With IF NOT EXISTS the table may be an old one.
	if rest.at(0, "TABLE") && (isTemporary || !rest.at(1, "IF")) {
		name, _ := rest[1:].skip("IF", "NOT", "EXISTS").name()
		r.created[strings.ToLower(name)] = true
	}
}

// block reads the body of DO, which runs at once.
func (r *reader) block(words tokens) {
	at := slices.IndexFunc(words, func(t token) bool { return t.isString })
	if at < 0 {
		return
	} else if r.blocks >= maxNesting {
		r.erase(loss{harm: "runs blocks that are nested too deeply to check"}, words[at].text, words[at].line)
		return
	}
	r.blocks++
	r.read(words[at].unquoted(), words[at].line)
	r.blocks--
}

// clientCommand reads a line that the client runs itself. Pending is the statement that it ends.
func (r *reader) clientCommand(command token, pending tokens) {
	line := strings.TrimSpace(command.text)
	name := strings.Fields(line)[0]
	argument := strings.TrimSpace(line[len(name):])
	step := Step{Detail: strings.Trim(argument, `'"; `), Text: line, Line: command.line}
	switch strings.ToLower(name) {
	case `\i`, `\include`, `\.`, "source", ".read", ":r":
		step.Kind = Include
	case `\ir`, `\include_relative`:
		step.Kind = IncludeBeside
	case `\!`, ".shell", ".system", "system":
		step.Kind, step.Detail = Shell, argument
	case ".open":
		step.Kind = Attach
	case `\gexec`:
		r.erase(lossInBuiltText(pending), line, command.line)
		return
	default:
		return
	}
	r.steps = append(r.steps, step)
}
