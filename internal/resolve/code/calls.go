package code

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/resolve/code/lang"
	"guardrails/internal/resolve/holes"
	"guardrails/internal/text/textutil"
)

// isFileModule reports whether a call is of the library for files, where a name such as "remove" could be anything's.
func (c libraryCall) isFileModule() bool {
	module, _, _ := strings.Cut(c.name, ".")
	return fileModules[module] && !strings.Contains(c.name, "(")
}

var fileModules = textutil.Set(`os shutil fs fs-extra graceful-fs Deno Bun FileUtils File IO rimraf del`)

// fileEffect is what a library function does to the path in its first argument.
type fileEffect int

const (
	readsFile fileEffect = iota + 1
	overwritesFile
	appendsToFile
	deletesFile
	deletesTree
	movesFile
	copiesFile
	changesMode
	changesDir
)

// fileFunctions are keyed by a whole name or by a method, without Node's "Sync".
var fileFunctions = map[string]fileEffect{
	"open": readsFile, "readFile": readsFile, "read_text": readsFile, "read_bytes": readsFile, "readTextFile": readsFile,
	"file_get_contents": readsFile,

	"writeFile": overwritesFile, "write_text": overwritesFile, "write_bytes": overwritesFile, "writeTextFile": overwritesFile,
	"Bun.write": overwritesFile, "appendFile": appendsToFile,

	"rm": deletesFile, "unlink": deletesFile,
	"rmtree": deletesTree, "rm_rf": deletesTree, "rm_r": deletesTree, "remove_tree": deletesTree,
	"rimraf": deletesTree, "rimraf.sync": deletesTree,

	"rename": movesFile, "move": movesFile, "os.replace": movesFile,
	"copy": copiesFile, "copy2": copiesFile, "copyfile": copiesFile, "copyFile": copiesFile,
	"chmod": changesMode, "chdir": changesDir,
}

// fileEffectOf adds the functions whose effect depends on their library or their arguments. It is 0 for any other call.
func (r *reading) fileEffectOf(c libraryCall, mode string) fileEffect {
	isFsExtra := r.language == lang.JavaScript && c.isFileModule() && c.owner.name != "Deno"
	switch method := strings.TrimSuffix(c.method, "Sync"); {
	case isFsExtra && (method == "remove" || method == "emptyDir"):
		return deletesTree
	case method == "remove" && c.isFileModule(), method == "rmdir" && c.option("recursive").isTrue():
		return deletesFile
	case method == "open" && strings.Contains(mode, "a") && len(mode) <= 3:
		return appendsToFile
	case method == "open" && strings.Contains(mode, "w") && len(mode) <= 3:
		return overwritesFile
	default:
		return cmp.Or(fileFunctions[method], fileFunctions[c.name])
	}
}

// fileCall follows the calls that read, write, move and delete files. Only paths that can be told count.
func (r *reading) fileCall(c libraryCall) *object {
	if c.owner.kind == textObject || strings.HasSuffix(c.method, "_text") || strings.HasSuffix(c.method, "_bytes") {
		// A method of Python's Path.
		c.values = slices.Concat([]*object{c.owner}, c.values)
	}
	target, second := c.at(0, "path", "file", "src").text, c.at(1, "mode", "data", "dst")
	switch effect := r.fileEffectOf(c, second.text); {
	case effect == deletesTree, effect == deletesFile:
		r.deletePaths(target, effects.Target{Recursive: effect == deletesTree || c.option("recursive").isTrue()})
	case effect == changesMode:
		r.changeMode(target, second)
	case effect == changesDir:
		r.ChangeDir(cmp.Or(target, r.unknown))
	case !holes.Known(target) || target == "":
		return nil
	case effect == movesFile && (c.isFileModule() || c.owner.kind == textObject) && second.isExact():
		r.run("mv", "--", target, r.textOf(second))
	case effect == copiesFile && c.isFileModule() && second.isExact():
		r.run("cp", "--", target, r.textOf(second))
	case effect == overwritesFile:
		r.Write(target, r.content(c, second), effects.Overwrite)
	case effect == appendsToFile:
		r.Write(target, r.content(c, second), effects.Amend)
	case effect == readsFile && target == "0":
		return &object{text: r.Stdin}
	case effect == readsFile:
		return &object{text: r.Read(target)}
	default:
		return nil
	}
	return &object{text: r.unknown, name: "open"}
}

func (r *reading) deletePaths(target string, extent effects.Target) {
	for _, name := range r.exactly(target) {
		// The names from one folder say nothing of what another holds.
		if holes.Known(target) || !pathutil.IsGlob(name) || r.listed[r.Absolute(name)] {
			r.EmitOn(name, extent, effects.Delete{})
		}
	}
}

func (r *reading) changeMode(target string, mode *object) {
	octal := mode.text
	if bits, isNumber := mode.number(); isNumber {
		octal = strconv.FormatInt(int64(bits), 8)
	}
	for _, name := range r.exactly(target) {
		if mode.isExact() && mode.kind != noneObject {
			r.EmitAt(name, effects.Permit{Mode: octal})
		}
	}
}

// content is what a call writes. Code that opens a file and handles JSON is taken to edit that file.
func (r *reading) content(c libraryCall, data *object) string {
	if strings.TrimSuffix(c.method, "Sync") != "open" {
		return r.textOf(data)
	}
	if code := strings.Join(r.Words, " "); strings.Contains(code, "json") {
		return r.Transformed(code)
	}
	return r.unknown
}

var (
	processModules = textutil.Set(`subprocess child_process os asyncio pty shelljs execa zx cross-spawn Bun bun Kernel IO cp sp`)
	processStarts  = textutil.Set(`system popen getoutput getstatusoutput run call check_call check_output Popen create_subprocess_shell
		create_subprocess_exec exec execSync execFile execFileSync spawn spawnSync shell_exec execa execaSync execaCommand execaCommandSync $`)
)

// processCall follows a call that starts a command, given as one string or as a list of words.
func (r *reading) processCall(c libraryCall) *object {
	isBare := c.name == c.method && c.method != "run" && c.method != "call"
	if !processStarts[c.method] || !isBare && !processModules[c.owner.name] || c.name == "asyncio.run" {
		return nil
	}
	child := r.In("")
	if dir := c.option("cwd"); dir.kind != noneObject {
		child = r.In(r.textOf(dir))
	}
	start := len(r.Found())
	var out string
	if words := r.commandWords(c); words != nil {
		out = child.Exec(words, c.option("input").text)
	} else if command := c.at(0, "args", "cmd", "command").text; r.Only(command) == nil || r.Only(command).Choices != nil {
		out = child.Script(command, c.option("input").text)
	}
	// Only targets that can be told count here: an unknown one is mostly a temp folder, or checked by the program.
	for i := start; i < len(r.Found()); i++ {
		if e := &r.Found()[i]; e.Unknown == holes.Untraced {
			e.Path, e.AtWorst = effects.Elsewhere, ""
		}
	}
	if c.showsOutput() {
		r.print(out)
		return r.opaqueObject()
	}
	return &object{text: out}
}

// commandWords is nil for a command that is one string for the shell.
func (r *reading) commandWords(c libraryCall) []string {
	first := c.at(0, "args", "cmd")
	switch {
	case first.kind == listObject:
		return r.textsOf(first.items)
	case c.at(1).kind == listObject:
		return append([]string{first.text}, r.textsOf(c.at(1).items)...)
	case c.method == "create_subprocess_exec":
		return r.textsOf(c.values)
	}
	return nil
}

func (c libraryCall) showsOutput() bool {
	if c.method == "run" || c.method == "call" || c.method == "check_call" {
		return c.option("stdout", "capture_output").kind == noneObject
	}
	return c.method == "system" || c.option("stdio").text == "inherit"
}

// cloudCall follows a call of Amazon's Python client as the command of the same name.
func (r *reading) cloudCall(c libraryCall) *object {
	const prefix = "aws:"
	if c.method == "client" && strings.HasPrefix(c.name, "boto3.") && c.at(0, "service_name").isExact() &&
		c.option("endpoint_url").kind == noneObject {
		service := c.at(0, "service_name").text
		if service == "s3" {
			service = "s3api"
		}
		return &object{text: r.unknown, name: prefix + service}
	}
	service, isClient := strings.CutPrefix(c.owner.name, prefix)
	if !isClient || c.option("DryRun").isTrue() {
		return nil
	}
	r.run("aws", service, strings.ReplaceAll(c.method, "_", "-"))
	return r.opaqueObject()
}

var (
	sqlTakers = textutil.Set(`execute executemany executescript exec_driver_sql execute_sql exec query run raw unsafe sql prepare command none
		$executeRaw $executeRawUnsafe $queryRaw $queryRawUnsafe`)
	dropCalls = textutil.Set(`drop_all drop_database drop_collection drop_table drop_tables dropDatabase dropCollection dropTable
		dropTableIfExists dropSchema dropSchemaIfExists dropAllTables dropAllSchemas clearDatabase flushall flushdb flushAll flushDb`)
)

// databaseCall follows SQL that is handed to a driver, and the calls by which a library drops or empties a table.
func (r *reading) databaseCall(c libraryCall) {
	if r.isScratch(c) || c.owner.name == "RegExp" {
		return
	}
	if c.erasesTable() {
		r.Destroy(effects.Data, "")
	} else if c.method == "call_command" {
		r.run(append([]string{"django-admin"}, r.textsOf(c.values)...)...)
	} else if sqlTakers[c.method] {
		statements := c.option("text", "sql", "query", "statement")
		if statements.kind == noneObject {
			statements = c.at(0)
		}
		for _, variant := range r.Variants(statements.text) {
			if h := r.Only(variant); h != nil {
				variant = r.ContentsOf(cmp.Or(h.File, r.unknown))
			}
			r.RunSQL(variant)
		}
	}
}

func (c libraryCall) erasesTable() bool {
	isEmpty := func(filter *object) bool { return filter.kind == recordObject && len(filter.fields) == 0 }
	hasNoArguments := c.shape() == "()"
	switch c.method {
	case "deleteMany", "delete_many":
		return hasNoArguments || isEmpty(c.at(0, "filter")) || isEmpty(c.option("where"))
	case "destroy":
		return c.option("truncate").isTrue() || isEmpty(c.option("where"))
	case "sync":
		return c.option("force").isTrue()
	case "synchronize":
		return c.at(0).isTrue()
	case "drop":
		return hasNoArguments && c.owner.name != "" || strings.HasSuffix(c.owner.name, "__table__")
	case "truncate", "del":
		isKnexTable := strings.HasSuffix(c.owner.name, "(_)") && textutil.Mentions(c.name, "knex", "db(")
		isModel := c.method == "truncate" && effects.MatchesWord("*models.[A-Z]*", c.owner.name)
		return isModel || hasNoArguments && isKnexTable && !strings.Contains(c.name, "where")
	case "execute", "exec":
		// Kysely, Peewee and SQLAlchemy build a statement first. A filter would come last in its name.
		statement := "." + cmp.Or(c.at(0).name, c.owner.name)
		return effects.MatchesWord("*.deleteFrom(_)|*.[A-Z]*.delete()|.sqlalchemy.delete(_)|*.__table__.delete()", statement)
	case "clear":
		return strings.HasSuffix(c.owner.name, "getRepository(_)")
	case "delete":
		return strings.HasSuffix(c.owner.name, ".objects.all()") || strings.HasSuffix(c.owner.name, ".query(_)") ||
			strings.HasSuffix(c.owner.name, ".query")
	}
	return dropCalls[c.method] && c.name != c.method && !textutil.Mentions(strings.ToLower(c.name), "cache", "mock", "fake") ||
		c.name == "drop_database"
}

// deletesEveryRow spots Drizzle's db.delete(table). Only as a whole statement is it sure to have no filter.
func deletesEveryRow(statement *lang.Node, result *object) bool {
	return statement.Kind == lang.Call && len(statement.Parts) == 2 && statement.Parts[1].Kind != lang.String &&
		result != nil && strings.HasSuffix(result.name, "db.delete(_)")
}

// isScratch reports whether a call opens or uses a database that lies in memory or in a temp folder.
func (r *reading) isScratch(c libraryCall) bool {
	if c.owner.scratch || strings.HasSuffix(c.name, "duckdb.connect") && c.shape() == "()" {
		return true
	}
	given := append(slices.Clip(c.values), c.option("database", "bind", "storage", "filename", "url"))
	return slices.ContainsFunc(given, func(o *object) bool {
		file := strings.TrimPrefix(o.text, "sqlite:///")
		return o.scratch || o.text == "sqlite://" ||
			!sqlTakers[c.method] && (strings.Contains(file, ":memory:") || strings.HasPrefix(file, "/tmp/") && !pathutil.Inside(file, r.Home()))
	})
}
