package resolve

import (
	"path"
	"slices"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/resolve/programs"
	"guardrails/internal/resolve/sqltext"
	"guardrails/internal/text/textutil"
)

// Limits on what one run of a database client reads.
const (
	maxQueryFiles = 1000
	maxQueryBytes = 4 << 20
)

// dbSession is one connection to a database.
type dbSession struct {
	*shell
	language programs.Language
	// target are the words that say which database it is.
	target []string
	// isScratch says that the database holds nothing worth keeping.
	isScratch bool
	// file is the one being read, or "" for statements in the command itself.
	file string
	// opened are the files read so far, and size their total.
	opened []string
	size   int
	// erased says that a loss is recorded. One is enough to ask about.
	erased bool
}

// runSQL records what some statements would erase, where the kind of server is not known.
func (sh *shell) runSQL(statements string) {
	q := dbSession{shell: sh}
	if strings.Contains(statements, "`") {
		q.language = programs.MySQL
	}
	q.run(statements)
}

// run reads statements, which may hold the contents of files and other unknown parts.
func (q *dbSession) run(statements string) {
	if statements == "" {
		return
	}
	for _, variant := range q.variants(statements) {
		var files []string
		text := q.fill(variant, func(h *hole) string {
			switch {
			case h.file != "" && !h.remote:
				files = append(files, h.file)
				return "$file\n"
			case h.text != "":
				return q.display(h.text)
			case strings.HasPrefix(h.label, "$") && !strings.ContainsAny(h.label, " ({'\""):
				return h.label
			}
			return "$value"
		})
		// A file's place is taken by a name where it is a value, and by nothing where it holds statements.
		if len(files) > 0 {
			text = strings.ReplaceAll("\n"+text, "\n$file\n", "\n;")
		}
		q.follow(statementReaders[q.language](text))
		for _, full := range files {
			q.readFiles(full)
		}
	}
}

func (q *dbSession) follow(steps []sqltext.Step) {
	const maxStatementLength = 200
	origin := q.origin
	for _, step := range steps {
		if q.file != "" {
			q.origin.File, q.origin.Line, q.origin.Text = q.file, step.Line, textutil.Line(step.Text, maxStatementLength)
		}
		switch step.Kind {
		case sqltext.Erase:
			if !q.isScratch && !q.erased {
				q.destroyAt(q.target, effects.Data, step.Detail)
				q.erased = true
			}
		case sqltext.Include:
			q.include(q.tilde(step.Detail))
		case sqltext.IncludeBeside:
			q.include(pathutil.Absolute(path.Dir(q.file), step.Detail))
		case sqltext.Shell:
			q.runEscape(step.Detail)
		case sqltext.Attach:
			q.isScratch = false
		}
	}
	q.origin = origin
}

// runEscape runs a shell command that the client is told to run.
func (q *dbSession) runEscape(command string) {
	e := entry{Script: Script{Trusted: q.origin.Trusted}, file: q.file, name: command}
	if q.file != "" {
		e.Trusted = q.place.Files.Script(q.file).Trusted
	}
	line := q.origin.Line
	q.show(q.fork().runEntry(e, q.file, func(sh *shell, e entry) string { return sh.run(e.code(command, line), "") }))
}

// include reads a file that the client opens itself.
func (q *dbSession) include(name string) {
	if isStdin(name) || q.remote {
		return
	}
	for _, full := range q.paths(name) {
		if slices.Contains(q.opened, full) {
			continue
		}
		if content, written := q.files[full]; written && content != moved {
			q.open(full, len(content))
			q.readWritten(full, content)
		} else if known(full) {
			q.readFiles(q.unalias(full, true))
		}
	}
}

// readWritten reads what the command has written to a file. That may include what the file held before, which is then read from the disk.
func (q *dbSession) readWritten(full, content string) {
	q.run(content)
	if slices.ContainsFunc(q.holesIn(content), func(h *hole) bool { return h.file == full }) {
		q.readFile(full)
	}
}

// readFiles reads a file on the disk, or all that match a pattern.
func (q *dbSession) readFiles(pattern string) {
	names := []string{pattern}
	if pathutil.IsGlob(pattern) && !q.place.Files.Exists(pattern) {
		names = q.place.Files.Glob(pattern)
	}
	for _, full := range names {
		if !slices.Contains(q.opened, full) {
			q.readFile(full)
		}
	}
}

func (q *dbSession) readFile(full string) {
	text := plain(q.place.Files.Text(full))
	q.open(full, len(text))
	if text == "" && !q.isScratch {
		if script := q.place.Files.Script(full); script.TooLarge && !script.Trusted {
			q.record(effects.Effect{What: effects.Unchecked{Limit: "the file of statements is over 1 MiB"}, Origin: effects.Origin{Text: q.origin.Text, File: full}})
		}
	}
	outer := q.file
	q.file = full
	q.follow(statementReaders[q.language](text))
	q.file = outer
}

func (q *dbSession) open(full string, size int) {
	q.opened, q.size = append(q.opened, full), q.size+size
	q.charge(size, 0)
	if len(q.opened) > maxQueryFiles || q.size > maxQueryBytes {
		panic(limit("it gives a database client over 1,000 files or 4 MiB"))
	}
}
