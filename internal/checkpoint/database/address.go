// Package database keeps copies of a project's PostgreSQL, MySQL or MariaDB database in the checkpoint store, and restores them.
// It works through the database's own tools, and connects only to what the person has added.
package database

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"guardrails/internal/fs/files"
	"guardrails/internal/secrets"
	"guardrails/internal/text/textutil"
)

// DefaultVariable is the one that most frameworks read.
const DefaultVariable = "DATABASE_URL"

// Kind is a family of servers.
type Kind string

// The kinds. MySQL includes MariaDB.
const (
	PostgreSQL Kind = "postgresql"
	MySQL      Kind = "mysql"
)

var (
	kindsByScheme = map[string]Kind{
		"postgres": PostgreSQL, "postgresql": PostgreSQL, "postgis": PostgreSQL, "pgsql": PostgreSQL,
		"mysql": MySQL, "mysql2": MySQL, "mariadb": MySQL, "trilogy": MySQL,
	}
	defaultPorts = map[Kind]int{PostgreSQL: 5432, MySQL: 3306}
)

// Address says where a database is. Host may be the path of a socket.
type Address struct {
	Kind Kind   `json:"kind"`
	Host string `json:"host"`
	Port int    `json:"port"`
	Name string `json:"database"`
}

func (a Address) String() string {
	return a.Name + " on " + net.JoinHostPort(a.Host, strconv.Itoa(a.Port))
}

// key is the same for all names of this machine.
func (a Address) key() string {
	if a.isLoopback() {
		a.Host = "localhost"
	}
	return a.String()
}

func (a Address) isLoopback() bool {
	ip := net.ParseIP(a.Host)
	return a.Host == "localhost" || ip.IsLoopback() || ip.IsUnspecified()
}

func (a Address) isSocket() bool { return strings.HasPrefix(a.Host, "/") }

// isLocal looks no name up, as its answer could change. libpq reads a comma as the start of another host.
func (a Address) isLocal() bool {
	return a.isLoopback() || a.isSocket() && !strings.Contains(a.Host, ",")
}

// login is an address with what opens it. It is never stored.
type login struct {
	Address
	user, password string
}

// parseURL keeps only the parameters that say where the database is and who logs in. Its errors never quote the text.
func parseURL(text string) (login, error) {
	scheme, rest, _ := strings.Cut(strings.TrimPrefix(strings.TrimSpace(text), "jdbc:"), "://")
	// As in postgresql+asyncpg.
	scheme, _, _ = strings.Cut(strings.ToLower(scheme), "+")
	kind := kindsByScheme[scheme]
	if kind == "" {
		return login{}, errors.New("is no postgres://, mysql:// or mariadb:// URL")
	}
	parsed, err := url.Parse("//" + rest)
	// An unescaped / in a password makes the rest of it look like the database's name.
	if err != nil || strings.Contains(parsed.EscapedPath()+parsed.Fragment, "@") {
		return login{}, errors.New("is not a valid URL; signs such as # / ? % in a password must be percent-encoded")
	}
	query := parsed.Query()
	password, _ := parsed.User.Password()
	found := login{user: cmp.Or(query.Get("user"), parsed.User.Username()), password: cmp.Or(query.Get("password"), password)}
	found.Kind, found.Name = kind, cmp.Or(query.Get("dbname"), strings.TrimPrefix(parsed.Path, "/"))
	found.Host = cmp.Or(query.Get("hostaddr"), query.Get("host"), query.Get("socket"), query.Get("unix_socket"),
		strings.ToLower(parsed.Hostname()), "localhost")
	found.Port, err = strconv.Atoi(cmp.Or(query.Get("port"), parsed.Port(), strconv.Itoa(defaultPorts[kind])))
	if err != nil || found.Port < 1 || found.Port > 65535 {
		return login{}, errors.New("has no valid port")
	} else if !isName(found.Name) {
		return login{}, errors.New("names no database")
	}
	return found, nil
}

// isName goes by PostgreSQL's limit, past which it would cut a name short in silence.
func isName(name string) bool {
	return name != "" && len(name) <= 63 && !strings.ContainsFunc(name, unicode.IsControl)
}

// readLogin reads a variable of a .env file, with each ${NAME} that the file has set before it.
func readLogin(file, variable string) (login, error) {
	text, err := files.Read(file, 1<<20)
	if err != nil {
		return login{}, fmt.Errorf("%s can't be read: %w", variable, err)
	}
	values := map[string]string{}
	for _, set := range secrets.ParseDotenv(textutil.Decode(string(text))) {
		if set.Commented {
			continue
		} else if strings.Contains(set.Value, "${") {
			set.Value = regexp.MustCompile(`\$\{\w+\}`).ReplaceAllStringFunc(set.Value, func(use string) string {
				return cmp.Or(values[use[2:len(use)-1]], use)
			})
		}
		values[set.Name] = set.Value
	}
	if values[variable] == "" {
		return login{}, fmt.Errorf("%s does not set %s", file, variable)
	}
	found, err := parseURL(values[variable])
	if err != nil {
		return login{}, fmt.Errorf("%s in %s %w", variable, file, err)
	}
	return found, nil
}
