package database

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"guardrails/internal/checkpoint"
)

// workPrefix starts the names of the databases and tables that a restore works in.
const workPrefix = "_guardrails_"

// restoration is one restore, for a dialect to carry out.
type restoration struct {
	*conn
	db *Database
	// source is the copy that is restored, and target the database to fill.
	source *checkpoint.Entry
	target string
	// saved is the latest copy of what the target holds, or nil if it does not exist.
	saved *checkpoint.Entry
}

func (r *restoration) exists() bool { return r.saved != nil }

// save copies the target again, if it exists. A dialect sees to it that no write is lost between that and the restore.
func (r *restoration) save(ctx context.Context) error {
	if !r.exists() {
		return nil
	}
	later, err := r.db.savePresent(ctx, r.conn)
	r.saved = cmp.Or(later, r.saved)
	return err
}

// unsureError is the one kind of failure after which the database may have changed.
type unsureError struct{ error }

func (e unsureError) Unwrap() error { return e.error }

func isUnsure(err error) bool { return errors.As(err, &unsureError{}) }

// Find returns the copy or the loss whose id starts with some text.
func Find(state, id string) (*checkpoint.Entry, error) {
	matches, err := checkpoint.In(state).List(checkpoint.Query{ID: strings.ToLower(strings.TrimSpace(id)), Databases: true})
	if len(matches) > 1 {
		return nil, fmt.Errorf("%d ids start with %q; give more of it", len(matches), id)
	} else if len(matches) == 0 {
		return nil, cmp.Or(err, fmt.Errorf("there is no copy or loss of a database with the id %q; guardrailsctl db lists them", id))
	}
	return matches[0], nil
}

// Difference is a table that a restore changes. A side is nil where the table does not exist.
type Difference struct {
	Name          string
	Now, Restored *checkpoint.Table
}

// Restore puts a copy back, wholly or not at all. With a name in as, it goes into a new database beside the original.
// confirm is shown what will change. The result is the copy of what was replaced, or nil if there was no database.
func (d *Database) Restore(
	ctx context.Context, entry *checkpoint.Entry, as string, confirm func([]Difference) error,
) (saved *checkpoint.Entry, err error) {
	defer func() {
		if err != nil && !isUnsure(err) {
			saved, err = nil, fmt.Errorf("nothing was changed: %w", err)
		}
	}()
	c, err := d.prepare(ctx, entry, as)
	if err != nil {
		return nil, err
	}
	unlock, err := d.lockForRestore(ctx, c, as)
	if err != nil {
		return nil, err
	} else if as == "" {
		saved, err = d.savePresent(ctx, c)
	}
	unlock()
	if err == nil {
		err = confirm(differences(saved, entry))
	}
	if err == nil {
		unlock, err = d.lockForRestore(ctx, c, as)
	}
	if err != nil {
		return nil, err
	}
	defer unlock()
	r := &restoration{conn: c, db: d, source: entry, target: cmp.Or(as, d.Name), saved: saved}
	if err := c.restore(ctx, r); err != nil {
		return r.saved, err
	} else if as != "" {
		d.dropSwapRecord()
		return nil, nil
	}
	return r.saved, d.noteRestored(entry)
}

// lockForRestore first ends a restore that was cut short. If it can't be finished, only one in the same place may follow.
func (d *Database) lockForRestore(ctx context.Context, c *conn, as string) (unlock func(), err error) {
	if unlock, err = d.lock(ctx); err != nil {
		return nil, err
	} else if err := d.finishRestore(ctx, c); err != nil && as != "" || errors.Is(err, errUnsaved) {
		unlock()
		return nil, err
	}
	return unlock, nil
}

// staging is a name that is free for a restore's work.
func (d *Database) staging() string { return workPrefix + d.tag() }

// noteRestored records the state that later calls are compared with, so that the restore itself is no loss.
func (d *Database) noteRestored(entry *checkpoint.Entry) error {
	held := *entry.Database
	held.Lost, held.Session, held.Mark, held.Pinned, held.Restored = nil, "", "", false, true
	if err := d.store.Write(d.newEntry(held, "guardrailsctl db restore "+entry.ID)); err != nil {
		return unsureError{fmt.Errorf("the database is restored, but that could not be recorded: %w", err)}
	}
	d.dropSwapRecord()
	return nil
}

// prepare checks all that can be checked before anything is saved or asked.
func (d *Database) prepare(ctx context.Context, entry *checkpoint.Entry, as string) (*conn, error) {
	if entry.Database.Dump.Kind == checkpoint.Absent {
		return nil, errors.New("the database did not exist at that time; guardrailsctl db lists the copies")
	} else if gap := d.Pin(ctx, entry); gap != "" {
		return nil, fmt.Errorf("that copy can't be restored: %s", gap.Reason())
	}
	c, err := d.connect(ctx)
	if err != nil || as == "" {
		return c, err
	} else if !isName(as) {
		return nil, errors.New("a database's name has at most 63 bytes, and no control characters")
	}
	exists, err := c.has(ctx, as)
	if err == nil && (exists || as == d.Name) {
		err = fmt.Errorf("the database %s already exists or is the original; --as needs a new name", as)
	}
	return c, err
}

// Pin keeps a copy as a loss's is kept, and says why it can't be restored.
func (d *Database) Pin(ctx context.Context, entry *checkpoint.Entry) checkpoint.Gap {
	pinned, held := *entry, *entry.Database
	pinned.Database, held.Pinned = &held, true
	// On a full disk the copy is still there, only less sure to stay.
	_ = d.store.Write(&pinned)
	// The first check of a large copy reads it all, which can outlast a hook.
	checked := make(chan checkpoint.Gap, 1)
	go func() { checked <- d.store.Reader(ctx).Gap(held.Dump) }()
	select {
	case gap := <-checked:
		return gap
	case <-ctx.Done():
		return checkpoint.NoTime
	}
}

// savePresent returns nil if the database does not exist.
func (d *Database) savePresent(ctx context.Context, c *conn) (*checkpoint.Entry, error) {
	// A mark spares the dump of what has not changed. A user who is kept out of the neutral database has none.
	mark, _ := c.mark(ctx, c.neutral)
	return d.save(ctx, c, mark)
}

func (d *Database) save(ctx context.Context, c *conn, mark string) (*checkpoint.Entry, error) {
	saved, _, err := d.refresh(ctx, c, mark, byPerson)
	if err == nil && saved.Database.Dump.Kind == checkpoint.Absent {
		return nil, nil
	} else if err == nil {
		saved.Database.Pinned = true
		err = d.store.Import(saved)
	}
	if err != nil {
		return nil, fmt.Errorf("the present state can't be saved first: %w", err)
	}
	return saved, nil
}

func differences(present, restored *checkpoint.Entry) (all []Difference) {
	var now []checkpoint.Table
	if present != nil {
		now = present.Database.Tables
	}
	for _, table := range restored.Database.Tables {
		if old, exists := find(now, table.Name); !exists {
			all = append(all, Difference{Name: table.Name, Restored: &table})
		} else if old.Content != table.Content || old.Columns != table.Columns {
			all = append(all, Difference{Name: table.Name, Now: &old, Restored: &table})
		}
	}
	for _, table := range now {
		if _, stays := find(restored.Database.Tables, table.Name); !stays {
			all = append(all, Difference{Name: table.Name, Now: &table})
		}
	}
	return all
}

// IsUndone reports whether the latest restore since a loss has brought its tables back. The entries are newest first.
func IsUndone(loss *checkpoint.Entry, entries []*checkpoint.Entry) bool {
	for _, entry := range entries {
		if held := entry.Database; held.Restored && held.Address == loss.Database.Address && entry.Time.After(loss.Time) {
			return !slices.ContainsFunc(loss.Database.Lost, func(name string) bool {
				lost, _ := find(loss.Database.Tables, name)
				table, exists := find(held.Tables, name)
				unseen := &samples{without(lost.Sample, table.Sample), without(lost.Pairs, table.Pairs)}
				return !exists || table.Rows*2 < lost.Rows || table.Columns == lost.Columns && wasRefilled(lost, table, unseen)
			})
		}
	}
	return false
}

func without(sample, other []uint32) []uint32 {
	return slices.DeleteFunc(slices.Clone(sample), func(sum uint32) bool { return slices.Contains(other, sum) })
}

// Before returns, for each database that sessions have changed since some time, the copy from before the first change.
// The session is the start of an id. An empty project stands for all.
func Before(state, project, session string, since time.Time) (copies []*checkpoint.Entry) {
	entries, _ := checkpoint.In(state).List(checkpoint.Query{Databases: true, Project: checkpoint.Name(project), OldestFirst: true})
	previous, isDone := map[string]*checkpoint.Entry{}, map[string]bool{}
	for _, entry := range entries {
		held := entry.Database
		if len(held.Lost) > 0 {
			previous[held.Address] = entry
			continue
		}
		isChange := held.Session != "" && strings.HasPrefix(held.Session, session) && entry.Time.After(since)
		if old := previous[held.Address]; isChange && !isDone[held.Address] && old != nil && old.Database.Dump.Kind != checkpoint.Absent {
			copies, isDone[held.Address] = append(copies, old), true
		}
		previous[held.Address] = entry
	}
	return copies
}
