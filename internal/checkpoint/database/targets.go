package database

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/resolve/programs"
)

var kindsByClient = map[string]Kind{
	"psql": PostgreSQL, "pgcli": PostgreSQL, "dropdb": PostgreSQL, "pg_restore": PostgreSQL,
	"mysql": MySQL, "mariadb": MySQL, "mycli": MySQL, "mysqladmin": MySQL, "mariadb-admin": MySQL,
}

// clientOptions are those that take a value.
var clientOptions = map[Kind]string{
	PostgreSQL: "h,host= p,port= d,D,dbname,database= U,u,user,username= v,set= o= F= P= j= maintenance-db=",
	MySQL:      "h,host= P,port= d,D,dbname,database= u,user,username= p? e,execute= S,socket=",
}

// Target is a database that a call erases data in. What is not known of it is zero.
type Target struct {
	Address
	// IsSure says that the command itself names it.
	IsSure bool
}

// MayBe reports whether nothing that is known of the target differs from an address.
func (t Target) MayBe(a Address) bool {
	return t.IsLocal() && cmp.Or(t.Kind, a.Kind) == a.Kind && cmp.Or(t.Port, a.Port) == a.Port && cmp.Or(t.Name, a.Name) == a.Name
}

// IsLocal reports whether the target is known to be on this machine.
func (t Target) IsLocal() bool { return t.isLocal() }

// Targets returns one for each step of a call that erases data. The file and the variable are those that a framework would read.
func Targets(all []effects.Effect, environment map[string]string, file, variable string) (targets []Target) {
	lookUp := func(name string) (login, error) {
		value := environment[name]
		for _, e := range all {
			if set, ok := e.What.(effects.SetVariable); ok && set.Name == name {
				value = set.Value
			}
		}
		if value != "" {
			return parseURL(value)
		}
		return readLogin(file, name)
	}
	for _, e := range all {
		destroy, ok := e.What.(effects.Destroy)
		if !ok || destroy.Fixture {
			continue
		}
		var target Target
		runs := effects.Runs(slices.DeleteFunc(slices.Clone(all), func(other effects.Effect) bool { return other.Origin != e.Origin }))
		if at := slices.IndexFunc(runs, func(run effects.Run) bool { return kindsByClient[run.Program] != "" }); at >= 0 {
			target = targetOfClient(runs[at], destroy.Statements, lookUp)
			if target == (Target{}) && cutsFromFile(runs[at], file, variable) {
				found, _ := readLogin(file, variable)
				target.Address = found.Address
			}
			if environment["PGHOST"]+environment["PGSERVICE"]+environment["MYSQL_HOST"] != "" || redirects(all) {
				target.IsSure = false
			}
		} else if found, err := lookUp(variable); err == nil && usesProjectDatabase(runs, e.Origin.Text, destroy) {
			target.Address = found.Address
		}
		if e.Remote {
			// A container has ports of its own. Any other machine is not this one.
			target.Port, target.IsSure = 0, false
			if len(runs) == 0 || !strings.HasPrefix(runs[0].Program, "docker") {
				target = Target{}
			}
		}
		targets = append(targets, target)
	}
	return targets
}

// cutsFromFile is for an argument such as "$(grep DATABASE_URL .env | cut -d= -f2)".
func cutsFromFile(run effects.Run, file, variable string) bool {
	reads := `^\$\((?:grep|sed|awk) [^|]*\b` + regexp.QuoteMeta(variable) + `\b[^|]* ` + regexp.QuoteMeta(filepath.Base(file)) + `[ |)]`
	return slices.ContainsFunc(run.Args, regexp.MustCompile(reads).MatchString)
}

func redirects(all []effects.Effect) bool {
	return slices.ContainsFunc(all, func(e effects.Effect) bool {
		set, ok := e.What.(effects.SetVariable)
		return ok && slices.Contains([]string{"PGHOST", "PGHOSTADDR", "PGSERVICE", "MYSQL_HOST"}, set.Name)
	})
}

// usesProjectDatabase tells a migration tool or an ORM's code from the client of another store, or a device's tool.
func usesProjectDatabase(runs []effects.Run, text string, destroy effects.Destroy) bool {
	if destroy.Asset != effects.Data {
		// Its files may be in a volume.
		return len(runs) > 0 && strings.HasPrefix(runs[0].Program, "docker")
	}
	isClient := slices.ContainsFunc(runs, func(run effects.Run) bool {
		client := programs.Lookup(run.Program).Database
		return client != nil && client.Use == ""
	})
	words := regexp.MustCompile(`(?i)\bdb\b|database|migrat|schema|prisma|drizzle|alembic|ecto|manage\.py|rails|artisan|drop_all`)
	return !isClient && (len(destroy.Statements) > 0 || words.MatchString(text))
}

func targetOfClient(run effects.Run, statements []string, lookUp func(variable string) (login, error)) Target {
	kind := kindsByClient[run.Program]
	options := clientOptions[kind]
	if run.Program == "psql" {
		// To dropdb and pg_restore, these are flags.
		options += " c,command= f,file="
	}
	given := programs.Parse(options, run.Args, false)
	given.Operands = slices.DeleteFunc(given.Operands, func(operand string) bool { return operand == "drop" })
	target := Target{Address: Address{Kind: kind, Host: cmp.Or(given.Value("host"), "localhost")}}
	target.Name = cmp.Or(given.Value("database"), given.Operand(0))
	target.Port, _ = strconv.Atoi(given.Value("port"))
	if found, err := parseURL(target.Name); err == nil {
		target.Address = found.Address
	} else if len(run.Unknown) > 0 || strings.Contains(target.Name, "=") {
		found, err := lookUp(strings.Trim(strings.Join(run.Unknown, ""), "${}"))
		if err != nil {
			return Target{}
		}
		target.Address = found.Address
	}
	target.IsSure = target.Name != "" && target.Port != 0
	if target.Port == 0 && !target.isSocket() {
		target.Port, target.IsSure = defaultPorts[kind], target.Name != ""
	}
	dropsDatabase := regexp.MustCompile("(?i)^\\s*DROP DATABASE (?:IF EXISTS )?[\"`]?([^\\s\"`;]+)")
	for _, statement := range statements {
		if match := dropsDatabase.FindStringSubmatch(statement); match != nil {
			target.Name, target.IsSure = match[1], target.Port != 0 && len(statements) == 1
		} else if kind == MySQL && strings.Contains(statement, ".") {
			// The table may be in another database.
			target.IsSure = false
		}
	}
	return target
}
