package database

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"guardrails/internal/checkpoint"
	"guardrails/internal/fs/files"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/socket"
)

// Covered is a database that the person has added. The list is in the state folder, where no repository can change it.
type Covered struct {
	// Project is the same for all worktrees of a repository. File is the .env that has the Variable.
	Project  string `json:"project"`
	File     string `json:"file"`
	Variable string `json:"variable"`
	Address  `json:",inline"`
	// Path is where the person's shell found programs. The daemon's own PATH is shorter.
	Path string `json:"path,omitzero"`
	// InContainer says that the tools are run by docker exec.
	InContainer bool `json:"in_container,omitzero"`
}

func listPath(state string) string { return filepath.Join(state, "databases.json") }

// List returns the databases of all projects.
func List(state string) (all []Covered, err error) {
	text, err := os.ReadFile(listPath(state))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err == nil {
		err = json.Unmarshal(text, &all)
	}
	if err != nil {
		return nil, fmt.Errorf("%s can't be read, so no database is copied: %w", listPath(state), err)
	}
	return all, nil
}

// Owner returns the database that a copy is of, if it is still covered and its variable still names it.
// Several projects may have added the same one.
func Owner(state string, entry *checkpoint.Entry) (Covered, error) {
	all, err := List(state)
	for _, c := range all {
		if !c.Owns(entry) {
			continue
		} else if _, err = c.login(); err == nil {
			return c, nil
		}
	}
	return Covered{}, cmp.Or(err, fmt.Errorf("%s is no longer covered; run guardrailsctl db add first", entry.Database.Address))
}

// replace takes a project's variable off the list, and adds some others.
func replace(ctx context.Context, state string, old Covered, added ...Covered) error {
	unlock, err := lock(ctx, lockDir(state, "list"))
	if err != nil {
		return err
	}
	defer unlock()
	all, err := List(state)
	if err != nil {
		return err
	}
	all = slices.DeleteFunc(all, func(c Covered) bool {
		return c.Project == old.Project && (c.File == old.File && c.Variable == old.Variable || c.key() == old.key())
	})
	text, err := json.Marshal(append(all, added...))
	if err != nil {
		return err
	}
	return files.Write(listPath(state), 0o600, text)
}

func lockDir(state, name string) string { return filepath.Join(state, "database-locks", name) }

func lock(ctx context.Context, dir string) (unlock func(), err error) {
	if err := socket.MakePrivate(dir); err != nil {
		return nil, err
	}
	return files.Lock(ctx, dir, files.Exclusive)
}

// Remove ends the copying of a database. Its copies stay until they expire.
func Remove(ctx context.Context, state string, c Covered) error { return replace(ctx, state, c) }

// Add covers the database that c's File and Variable name, once a first copy has been read back.
func Add(ctx context.Context, state string, c Covered, limits checkpoint.Limits) (Covered, *checkpoint.Entry, error) {
	found, err := readLogin(c.File, c.Variable)
	if err != nil {
		return c, nil, err
	} else if !found.isLocal() {
		return c, nil, fmt.Errorf("%s names the host %s, which is not this machine. Only a local database is covered: "+
			"another may be shared or live, and a restore would overwrite it", c.Variable, found.Host)
	}
	c.Address, c.Path = found.Address, searchPath(c.Project)
	db := c.In(state, limits)
	entry, err := db.firstCopy(ctx)
	if _, lacksTool := errors.AsType[toolError](err); lacksTool {
		db.InContainer = true
		if _, notFound := db.connect(ctx); notFound == nil {
			entry, err = db.firstCopy(ctx)
		}
	}
	if err != nil {
		return c, nil, err
	}
	return db.Covered, entry, replace(ctx, state, db.Covered, db.Covered)
}

// searchPath leaves out the project's own folders, as the daemon runs what it finds with nobody watching.
func searchPath(project string) string {
	dirs := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool {
		return !filepath.IsAbs(dir) || pathutil.Inside(dir, project) && project != os.Getenv("HOME")
	})
	return strings.Join(dirs, string(filepath.ListSeparator))
}

// login reads the password, and refuses if the variable no longer names the database that was added.
func (c Covered) login() (login, error) {
	found, err := readLogin(c.File, c.Variable)
	if err == nil && (found.key() != c.key() || !found.isLocal()) {
		return login{}, fmt.Errorf("%s now names another server or database (%s), not the one that was added", c.Variable, found.Address)
	}
	return found, err
}

// Check says why no copy could be made now, as far as a connection shows.
func (c Covered) Check(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 6*time.Second)
	defer cancel()
	conn, err := c.connect(ctx)
	if err == nil {
		_, err = conn.query(ctx, c.Name, "SELECT 1")
	}
	return err
}
