package resolve

import (
	"cmp"
	"slices"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/fs/folders"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/resolve/holes"
	"guardrails/internal/resolve/programs"
	"guardrails/internal/resolve/scripts"
	"guardrails/internal/resolve/sql"
	"guardrails/internal/text/phrase"
	"guardrails/internal/text/textutil"
)

// queryDatabase reads the statements that a call gives to a database client, if it is one.
func (c *call) queryDatabase() {
	run := c.entry.Innermost(effects.Run{Program: c.name, Args: c.words})
	for _, client := range []*programs.Database{run.Entry.Database, run.Entry.Console} {
		if client != nil && run.Fits(client.Use) && !run.IsRehearsal() {
			c.queryWith(client, run.Run)
		}
	}
}

func (c *call) queryWith(client *programs.Database, run effects.Run) {
	a := clientArguments(client, run.Args)
	q := dbSession{shell: c.shell, language: client.Language, target: c.DisplayAll(withoutStatements(a, client.SQLFrom))}
	q.isScratch = client.Embedded && c.isScratchDatabase(a.Operand(0))
	if client.Embedded && !q.isScratch {
		c.Read(a.Operand(0))
	}
	isConsole := client.Language == programs.ORMCode || client.Language == programs.EctoCode
	environment := cmp.Or(a.Value("environment"), c.setting("RAILS_ENV", "MIX_ENV", "APP_ENV", "DJANGO_SETTINGS_MODULE"))
	if isConsole && hasWord(environment, fixtureWords) {
		return
	}
	statements, files := a.Values("sql"), a.Values("script")
	if client.SQLFrom > 0 {
		statements = append(statements, a.From(client.SQLFrom-1)...)
	}
	for _, operand := range a.Operands {
		if client.Language == programs.MongoScript && strings.HasSuffix(operand, ".js") ||
			isConsole && effects.MatchesWord("*.rb|*.php|*.exs", operand) ||
			run.Program == "sqlplus" && strings.HasPrefix(operand, "@") {
			files = append(files, strings.TrimPrefix(operand, "@"))
		}
	}
	// Several -c options are one session, so a transaction may span them.
	q.run(strings.Join(statements, "\n;\n"))
	for _, name := range files {
		q.include(name)
	}
	// After COPY … FROM STDIN or LOAD DATA … '/dev/stdin', the input is rows.
	if !textutil.Mentions(strings.ToLower(strings.Join(statements, " ")), "stdin", " format ") {
		q.run(c.stdin)
	}
}

func clientArguments(client *programs.Database, words []string) programs.Arguments {
	if client.Embedded {
		words = slices.Clone(words)
		for i, word := range words {
			if len(word) > 2 && word[0] == '-' && word[1] != '-' {
				words[i] = "-" + word
			}
		}
	}
	return programs.Parse(client.Options, words, false)
}

// withoutStatements returns the words that say which database is meant.
func withoutStatements(a programs.Arguments, sqlFrom int) []string {
	words := slices.Clone(a.Operands)
	if sqlFrom > 0 {
		words = words[:min(sqlFrom-1, len(words))]
	}
	for _, o := range a.Options {
		if !slices.Contains([]string{"sql", "script", "output", "log-file"}, o.Name) {
			words = append(words, o.Value)
		}
	}
	return words
}

// isScratchDatabase reports whether a database file is in memory or temporary.
func (sh *shell) isScratchDatabase(name string) bool {
	name, _, _ = strings.Cut(strings.TrimPrefix(name, "file:"), "?")
	if name == "" || name == ":memory:" || strings.HasPrefix(sh.Display(name), "$TMPDIR") {
		return true
	}
	return !slices.ContainsFunc(sh.paths(name), func(full string) bool {
		if full = sh.unalias(full, true); holes.Known(full) && !sh.remote {
			full = sh.place.Files.Real(full)
		}
		isKept := pathutil.Inside(full, cmp.Or(sh.place.Root, sh.home)) || pathutil.Inside(full, sh.home)
		return isKept || !pathutil.InsideAny(full, folders.Temp)
	})
}

// statementReaders remember their results by content.
var statementReaders = [...]func(text string) []sql.Step{
	programs.StandardSQL: sqlReader(sql.Postgres),
	programs.MySQL:       sqlReader(sql.MySQL),
	programs.TransactSQL: sqlReader(sql.SQLServer),
	programs.MongoScript: patternReader(`(?s)'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*"|//[^\n]*|/\*.*?\*/|` +
		`(\.dropDatabase\(|\.drop\(\s*\)|\.(?:deleteMany|remove)\(\s*(?:\{\s*\}\s*)?\)|\.updateMany\(\s*\{\s*\}\s*,)`),
	programs.RedisCommands: patternReader(`(?im)^[ \t]*(flush(?:all|db))\b`),
	programs.ORMCode:       codeReader(programs.ORMWipes),
	programs.EctoCode:      codeReader(programs.EctoWipes),
}

func codeReader(wipes []string) func(string) []sql.Step {
	return patternReader(`'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*"|(?m:^[ \t]*(?:#|//)[^\n]*)|(` + strings.Join(wipes, "|") + `)`)
}

func sqlReader(dialect sql.Dialect) func(string) []sql.Step {
	return scripts.ByContent(func(text string) []sql.Step { return sql.Read(text, dialect) })
}

// patternReader finds the first match of a pattern's group. The rest of the pattern passes over strings and comments.
func patternReader(pattern string) func(string) []sql.Step {
	compiled := phrase.Lazy(pattern)
	return scripts.ByContent(func(text string) []sql.Step {
		for _, match := range compiled().FindAllStringSubmatchIndex(text, -1) {
			if start := match[2]; start >= 0 {
				line, _, _ := strings.Cut(text[strings.LastIndexByte(text[:start], '\n')+1:], "\n")
				return []sql.Step{{Kind: sql.Erase, Text: line, Line: 1 + strings.Count(text[:start], "\n")}}
			}
		}
		return nil
	})
}
