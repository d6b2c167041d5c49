// Package programs is the table of what is known of each program. To teach Guardrails a program, add one row to a table here.
// A program that is in no row is taken to destroy nothing and to print no secret, but it may change any file.
package programs

import (
	"strings"
	"sync"

	"guardrails/internal/effects"
)

// Program is the entry of one program, or of several that behave alike.
type Program struct {
	// Names are separated by spaces. No name is in two entries.
	Names string
	// Is holds the traits of every use.
	Is effects.Traits
	// Options lists those that matter or take a value, for ReadOptions.
	Options string

	// Wraps is the operand, counted from 1, at which the command that it runs begins.
	Wraps int
	// Holds lists the places where it takes a command to run on the side.
	Holds []Holder
	// Forwards are the uses after which its arguments are a command for a development container or a hosted app.
	Forwards Uses
	// LogsIn are the uses that run a command on another machine, given as an option or after --.
	LogsIn Uses
	// Guest says which uses run their last operands there, or in a container.
	Guest *Guest
	// RunsTasks says that its arguments name what it does, as in "make test".
	RunsTasks bool
	// IsVersionControl says that it reports on local files only.
	IsVersionControl bool

	// Reads are the uses that change no file.
	Reads Uses
	// Writes and WritesUnnamed are the exceptions to Is. The resolver knows which files the former change, but not the latter.
	Writes, WritesUnnamed Uses
	// These uses have the trait of the same name.
	Tests, Builds, Lints, Formats, Unpacks, Polls, PrunesHistory, RunsHooks Uses
	// Rewrites says which files a formatter changes.
	Rewrites *Formatter
	// Installs says which files a package manager changes.
	Installs *Installer
	// Configures says where it keeps its settings and logins.
	Configures []Settings

	// Wipes are the uses that overwrite the devices that they are given.
	Wipes Uses
	// Erases are the uses that drop or empty a database, or roll back all its migrations. A rollback of some steps is ordinary work.
	Erases Uses
	// Confirms are the uses that ask before they lose data, so that a yes on their input erases it unseen.
	Confirms Uses
	// Destroys are the uses that delete hosted resources, except those in LowRisk, which lose nothing worth a prompt.
	Destroys, LowRisk Uses
	// Applies are the uses that change infrastructure and skip the step at which a person would see the plan.
	Applies Uses
	// Database says where it takes statements from, and Console where it takes code that works on an ORM's models.
	Database, Console *Database
	// Selectors choose the system that it works on, apart from its arguments.
	Selectors []Selector

	// Publishes and Withdraws are the uses that release a package, and that take a release back.
	Publishes, Withdraws Uses
	// Deploys are the uses that put an app on a server. Promotes go to production without naming it, and Previews never do.
	Deploys, Promotes, Previews Uses
	// Aims are the uses whose arguments say where a later deploy of the same command goes.
	Aims Uses
	// Spends are the uses that run up a large or lasting bill. They see --name=value as two words.
	Spends Uses
	// MakesPublic are the uses that open a repository to everyone.
	MakesPublic Uses
	// Uploads are the uses that send the files that they are given to a service.
	Uploads Uses
	// PrintsSecret and PrintsCache are the uses that print a credential, and the path of the program's cache.
	PrintsSecret, PrintsCache Uses
}

// Uses are some uses of a program: patterns for effects.Matches, separated by semicolons.
// Those that start with "not" are exceptions to those that follow.
type Uses string

const always Uses = "..."

// Has reports whether some arguments are one of the uses.
func (u Uses) Has(args []string) bool {
	if u == "" {
		return false
	}
	for pattern := range strings.SplitSeq(string(u), ";") {
		pattern, isException := strings.CutPrefix(strings.TrimSpace(pattern), "not ")
		if effects.Matches(args, strings.Fields(pattern)) {
			return !isException
		}
	}
	return false
}

// Guest says where a program takes a command for another machine or a container.
type Guest struct {
	When Uses
	// From is the operand, counted from 1, at which the command begins.
	From int
	// OverSSH says that a login shell reads the words, joined by spaces, and IsContainer that it has only the project's processes.
	OverSSH, IsContainer bool
}

// Holder says where a program takes a command that it runs on the side, such as a pager or a transport.
type Holder struct {
	// Use limits it to the calls that fit a pattern.
	Use string
	// Commands are the options whose value is a command, as for ReadOptions.
	Commands string
	// Settings are the options whose value is KEY=VALUE, and Keys the globs of the keys that name a command.
	Settings, Keys string
	// Others are the options that would be misread without being listed.
	Others    string
	Variables string
}

// Database says where a database client takes its statements from, besides its input.
type Database struct {
	// Use is the subcommand that runs statements, as a pattern.
	Use string
	// Options has "sql" for statements, "script" for a file of them, and the others that take a value.
	Options string
	// SQLFrom is the first operand that is a statement, counted from 1.
	SQLFrom int
	// Embedded clients take a database file as their first operand, and long options with one dash.
	Embedded bool
	Language Language
}

// Language is what a database client's statements are written in.
type Language int

// The languages.
const (
	StandardSQL Language = iota
	MySQL
	TransactSQL
	MongoScript
	RedisCommands
	ORMCode
	EctoCode
)

var tables = [][]Program{
	utilities, wrappers, javaScriptTools, pythonTools, otherLanguageTools, databaseTools, hostingTools, deployTools, deviceTools,
}

var byName = sync.OnceValue(func() map[string]*Program {
	const expectedNames = 1024
	index := make(map[string]*Program, expectedNames)
	for _, table := range tables {
		for i := range table {
			for name := range strings.FieldsSeq(table[i].Names) {
				index[name] = &table[i]
			}
		}
	}
	return index
})

var unknown = &Program{}

// Lookup returns the entry for a name that Name has given. It is empty for a program that is not known.
func Lookup(name string) *Program {
	if p := byName()[name]; p != nil {
		return p
	}
	return unknown
}
