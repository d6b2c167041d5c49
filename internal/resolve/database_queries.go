package resolve

import (
	"path"
	"slices"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/resolve/holes"
	"guardrails/internal/resolve/programs"
	"guardrails/internal/resolve/scripts"
	"guardrails/internal/resolve/sql"
	"guardrails/internal/text/textutil"
)

// Limits on what one run of a database client reads.
const (
	maxQueryFiles = 5000
	maxQueryBytes = 2 * MaxContents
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
}

// RunSQL records what some statements would erase, where the kind of server is not known.
func (sh *shell) RunSQL(statements string) {
	q := dbSession{shell: sh}
	if strings.Contains(statements, "`") {
		q.language = programs.MySQL
	}
	q.run(statements)
}

// run reads statements, which may hold the contents of files and other unknown parts.
func (q *dbSession) run(statements string) {
	for _, variant := range q.Variants(statements) {
		var files []string
		text := q.Fill(variant, func(h *holes.Hole) string {
			switch {
			case h.File != "" && !h.Remote:
				files = append(files, h.File)
				return "$file\n"
			case h.Text != "":
				return q.Display(h.Text)
			case strings.HasPrefix(h.Label, "$") && !strings.ContainsAny(h.Label, " ({'\""):
				return h.Label
			}
			return "$value"
		})
		// A file's place is taken by a name where it is a value, and by nothing where it holds statements.
		if len(files) > 0 {
			text = strings.ReplaceAll("\n"+text, "\n$file\n", "\n;")
		}
		q.read(text)
		for _, full := range files {
			q.readFiles(full)
		}
		if h := q.Only(variant); h != nil && h.Text == "" && !holes.Known(h.Input) {
			q.runFiltered(h.Input)
		}
	}
}

// runFiltered reads the files whose text reaches the client through a filter.
func (q *dbSession) runFiltered(input string) {
	for _, h := range q.HolesIn(input) {
		if q.Step(); h.File != "" && !h.Remote {
			q.readFiles(h.File)
		}
		q.runFiltered(h.Input)
	}
}

// read follows a text. Some clients end a line at a lone CR and some don't, so both readings are judged.
func (q *dbSession) read(text string) {
	q.follow(statementReaders[q.language](text))
	if strings.Count(text, "\r") > strings.Count(text, "\r\n") {
		q.follow(statementReaders[q.language](textutil.UnixLines(text)))
	}
}

func (q *dbSession) follow(steps []sql.Step) {
	origin := q.Origin
	var erasures []sql.Step
	for _, step := range steps {
		q.moveTo(step)
		switch step.Kind {
		case sql.Erase:
			if !q.isScratch {
				erasures = append(erasures, step)
			}
		case sql.Include:
			q.include(q.Tilde(step.Detail))
		case sql.IncludeBeside:
			q.include(pathutil.Absolute(path.Dir(q.file), step.Detail))
		case sql.Shell:
			q.runEscape(step.Detail)
		case sql.Attach:
			q.isScratch = false
		}
	}
	if len(erasures) > 0 {
		q.erase(erasures)
	}
	q.Origin = origin
}

// moveTo makes a statement of a file the origin of the next effects.
func (q *dbSession) moveTo(step sql.Step) {
	const maxStatementLength = 200
	if q.file != "" {
		q.Origin.File, q.Origin.Line, q.Origin.Text = q.file, step.Line, textutil.Line(step.Text, maxStatementLength)
	}
}

// erase records all the losses of one text as one effect, at the first of them.
func (q *dbSession) erase(erasures []sql.Step) {
	destroy := effects.Destroy{Asset: effects.Data, Harm: sql.Summary(erasures)}
	for _, step := range erasures {
		destroy.Statements = append(destroy.Statements, step.Text)
	}
	q.moveTo(erasures[0])
	q.destroyAt(q.target, destroy)
}

// runEscape runs a shell command that the client is told to run.
func (q *dbSession) runEscape(command string) {
	e := scripts.Entry{Script: Script{Trusted: q.Origin.Trusted}, File: q.file, Name: command}
	if q.file != "" {
		e.Trusted = q.place.Files.Script(q.file).Trusted
	}
	line := q.Origin.Line
	q.Show(q.fork().runEntry(e, q.file, func(sh *shell, e scripts.Entry) string { return sh.run(e.Code(command, line), "") }))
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
			q.run(content)
			// What the command has written may include what the file held before.
			if slices.ContainsFunc(q.HolesIn(content), func(h *holes.Hole) bool { return h.File == full }) {
				q.readFile(full)
			}
		} else if holes.Known(full) {
			q.readFiles(q.unalias(full, true))
		}
	}
}

// readFiles reads a file on the disk, or all that match a pattern.
func (q *dbSession) readFiles(pattern string) {
	for _, full := range q.filesAt(pattern) {
		if !slices.Contains(q.opened, full) {
			q.readFile(full)
		}
	}
}

func (q *dbSession) readFile(full string) {
	text, err := q.place.Files.Contents(full)
	q.open(full, len(text))
	outer := q.file
	q.file = full
	q.read(holes.Plain(text))
	q.file = outer
	if err != nil && !q.isScratch {
		q.Emit(effects.Unchecked{Limit: q.short(full) + " " + err.Error()})
	}
}

func (q *dbSession) open(full string, size int) {
	q.opened, q.size = append(q.opened, full), q.size+size
	q.Charge(size, 0)
	if len(q.opened) > maxQueryFiles || q.size > maxQueryBytes {
		panic(holes.Limit("it gives a database client over 5,000 files or 32 MiB"))
	}
}
