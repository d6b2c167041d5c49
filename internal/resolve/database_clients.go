package resolve

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"guardrails/internal/effects"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/resolve/sqltext"
)

// databaseClient says where a program takes its statements from, besides its input.
type databaseClient struct {
	names string
	// use is the subcommand that runs statements, as a pattern.
	use string
	// options has "sql" for statements, "script" for a file of them, and the others that take a value.
	options string
	// sqlFrom is the first operand that is a statement, counted from 1.
	sqlFrom int
	// embedded clients take a database file as their first operand, and long options with one dash.
	embedded bool
	language language
}

var databaseClientTable = []databaseClient{
	{names: "psql pgcli usql", options: "c,command,sql= f,file,script= d,dbname= h,host= p,port= U,username= v,set,variable= o,output= L,log-file= P= F= R= T="},
	{names: "mysql mariadb mycli mysqlsh", options: "e,execute,init-command,sql= file,script= u,user= h,host= P,port= D,database= S,socket= p?", language: mySQL},
	{names: "sqlite3 sqlite duckdb litecli", options: "cmd,c,s,e,sql= init,f,script= separator= newline= nullvalue= vfs=", sqlFrom: 2, embedded: true},
	{names: "sqlite-utils", use: "query", sqlFrom: 3},
	{names: "sqlcmd", options: "Q,q,query,sql= i,input-file,script= S= U= P= d= o= v=", language: transactSQL},
	{names: "clickhouse-client clickhouse", options: "q,query,sql= queries-file,script= h,host= u,user= d,database=", language: mySQL},
	{names: "cockroach cqlsh trino presto beeline spark-sql", options: "e,execute,sql= f,file,script= u= p="},
	{names: "snowsql snow", options: "q,query,sql= f,filename,script="},
	{names: "sqlplus"},
	{names: "mongo mongosh", options: "eval,sql= f,file,script= u= p= host= port=", language: mongoScript},
	{names: "redis-cli valkey-cli keydb-cli", language: redisCommands},
	{names: "prisma", use: "db execute", options: "file,script="},
	{names: "wrangler", use: "d1 execute", options: "command,sql= file,script="},
	{names: "turso", use: "db shell", sqlFrom: 4},
	{names: "supabase", use: "db query", options: "f,file,script= db-url=", sqlFrom: 3},
	{names: "heroku", use: "pg:psql|psql", options: "c,command,sql= f,file,script="},
	{names: "bq", use: "query !--dry_run", sqlFrom: 2, language: mySQL},
	{names: "aws", use: "rds-data|redshift-data|athena execute-statement|start-query-execution", options: "query-string,sql="},
	{names: "typeorm typeorm-ts-node-commonjs typeorm-ts-node-esm", use: "query", options: "d,dataSource=", sqlFrom: 2},
	{names: "manage.py django-admin", use: "dbshell"},
	{names: "rails", use: "db|dbconsole"},
	{names: "wp", use: "db query", sqlFrom: 3, language: mySQL},
	{names: "pscale", use: "shell", language: mySQL},
}

var databaseClients = sync.OnceValue(func() map[string]*databaseClient {
	byName := map[string]*databaseClient{}
	for i, client := range databaseClientTable {
		for name := range strings.FieldsSeq(client.names) {
			byName[name] = &databaseClientTable[i]
		}
	}
	return byName
})

// queryDatabase reads the statements that a call gives to a database client, if it is one.
func (c *call) queryDatabase() {
	run := launched(effects.Run{Program: c.name, Args: c.words})
	client := databaseClients()[run.Program]
	if client == nil || !run.Fits(client.use) || run.IsRehearsal() {
		return
	}
	a := client.parse(run.Args)
	q := dbSession{shell: c.shell, language: client.language, target: c.displayAll(a.withoutStatements(client.sqlFrom))}
	q.isScratch = client.embedded && c.isScratchDatabase(a.operand(0))
	if client.embedded && !q.isScratch {
		c.read(a.operand(0))
	}
	statements, files := a.values("sql"), a.values("script")
	if client.sqlFrom > 0 {
		statements = append(statements, a.from(client.sqlFrom-1)...)
	}
	for _, operand := range a.operands {
		if client.language == mongoScript && strings.HasSuffix(operand, ".js") || run.Program == "sqlplus" && strings.HasPrefix(operand, "@") {
			files = append(files, strings.TrimPrefix(operand, "@"))
		}
	}
	// Several -c options are one session, so a transaction may span them.
	q.run(strings.Join(statements, "\n;\n"))
	for _, name := range files {
		q.include(name)
	}
	q.run(c.stdin)
}

func (client *databaseClient) parse(words []string) arguments {
	if client.embedded {
		words = slices.Clone(words)
		for i, word := range words {
			if len(word) > 2 && word[0] == '-' && word[1] != '-' {
				words[i] = "-" + word
			}
		}
	}
	return readOptionTable(client.options).parse(words, false)
}

// withoutStatements returns the words that say which database is meant.
func (a *arguments) withoutStatements(sqlFrom int) []string {
	words := slices.Clone(a.operands)
	if sqlFrom > 0 {
		words = words[:min(sqlFrom-1, len(words))]
	}
	for _, o := range a.options {
		if !slices.Contains([]string{"sql", "script", "output", "log-file"}, o.name) {
			words = append(words, o.value)
		}
	}
	return words
}

var temporaryFolders = []string{"/tmp", "/private/tmp", "/var/tmp", "/var/folders", "/private/var/folders", "/dev/shm"}

// isScratchDatabase reports whether a database file is in memory or temporary.
func (sh *shell) isScratchDatabase(name string) bool {
	name, _, _ = strings.Cut(strings.TrimPrefix(name, "file:"), "?")
	if name == "" || name == ":memory:" || strings.HasPrefix(sh.display(name), "$TMPDIR") {
		return true
	}
	return !slices.ContainsFunc(sh.paths(name), func(full string) bool {
		if full = sh.unalias(full, true); known(full) && !sh.remote {
			full = sh.place.Files.Real(full)
		}
		isKept := pathutil.Inside(full, cmp.Or(sh.place.Root, sh.home)) || pathutil.Inside(full, sh.home)
		return isKept || !pathutil.InsideAny(full, temporaryFolders)
	})
}

// language is what a client's statements are written in.
type language int

const (
	standardSQL language = iota
	mySQL
	transactSQL
	mongoScript
	redisCommands
)

// statementReaders remember their results by content.
var statementReaders = [...]func(text string) []sqltext.Step{
	standardSQL: sqlReader(sqltext.Postgres),
	mySQL:       sqlReader(sqltext.MySQL),
	transactSQL: sqlReader(sqltext.SQLServer),
	mongoScript: patternReader(`(?s)'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*"|//[^\n]*|/\*.*?\*/|` +
		`(\.dropDatabase\(|\.drop\(\s*\)|\.(?:deleteMany|remove)\(\s*(?:\{\s*\}\s*)?\)|\.updateMany\(\s*\{\s*\}\s*,)`),
	redisCommands: patternReader(`(?im)^[ \t]*(flush(?:all|db))\b`),
}

func sqlReader(dialect sqltext.Dialect) func(string) []sqltext.Step {
	return byContent(func(text string) []sqltext.Step { return sqltext.Read(text, dialect) })
}

// patternReader finds the first match of a pattern's group. The rest of the pattern passes over strings and comments.
func patternReader(pattern string) func(string) []sqltext.Step {
	compiled := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
	return byContent(func(text string) []sqltext.Step {
		for _, match := range compiled().FindAllStringSubmatchIndex(text, -1) {
			if start := match[2]; start >= 0 {
				line, _, _ := strings.Cut(text[strings.LastIndexByte(text[:start], '\n')+1:], "\n")
				return []sqltext.Step{{Kind: sqltext.Erase, Text: line, Line: 1 + strings.Count(text[:start], "\n")}}
			}
		}
		return nil
	})
}
