package database

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"guardrails/internal/checkpoint"
	"guardrails/internal/text/textutil"
)

// yieldEvery is the longest that a statement waits behind a dump. The dump is then given up.
const yieldEvery = 2 * time.Second

var (
	errUnchanged = errors.New("the data has not changed")
	errTooLarge  = errors.New("the database is over the size limit")
	errInTheWay  = errors.New("the copy was given up, as a statement was waiting for it")
)

// Database is a covered database with the store that its copies go to.
type Database struct {
	Covered
	state  string
	store  *checkpoint.Store
	limits checkpoint.Limits
}

// In returns the database with its copies in a state folder.
func (c Covered) In(state string, limits checkpoint.Limits) *Database {
	return &Database{Covered: c, state: state, store: checkpoint.In(state), limits: limits}
}

// lock keeps copies and restores apart, also between processes.
func (d *Database) lock(ctx context.Context) (unlock func(), err error) {
	return lock(ctx, d.dir())
}

func (d *Database) dir() string { return lockDir(d.state, d.tag()) }

func (d *Database) tag() string { return fmt.Sprintf("%016x", textutil.Digest(d.key())) }

// Entries returns the database's copies and losses, newest first.
func (d *Database) Entries() []*checkpoint.Entry {
	// A damaged record is one copy less.
	entries, _ := d.store.List(checkpoint.Query{Databases: true})
	return slices.DeleteFunc(entries, func(entry *checkpoint.Entry) bool { return !d.Owns(entry) })
}

// Owns reports whether an entry is a copy of this database.
func (c Covered) Owns(entry *checkpoint.Entry) bool {
	return entry.Database != nil && entry.Database.Address == c.key()
}

// Latest returns the newest copy, or nil.
func (d *Database) Latest() *checkpoint.Entry {
	for entry, err := range d.store.Find(checkpoint.Query{Databases: true}) {
		if err == nil && d.Owns(entry) && len(entry.Database.Lost) == 0 {
			return entry
		}
	}
	return nil
}

func (d *Database) newEntry(held checkpoint.DatabaseCopy, command string) *checkpoint.Entry {
	held.Address = d.key()
	return &checkpoint.Entry{
		ID: checkpoint.NewID(), Time: time.Now(), Cause: checkpoint.OfDatabase, Project: checkpoint.Name(d.Project), Command: command,
		Database: &held,
	}
}

// blame says whose the changes since the last copy are. With no session they are the person's.
type blame struct {
	session, command string
	began            time.Time
	// ownsRows says that what was added is certainly the session's.
	ownsRows, inBackground bool
}

// Loss is what a call dropped or emptied.
type Loss struct {
	// Entry has the copy from before it. Gap says why that can't be restored.
	Entry *checkpoint.Entry
	Gap   checkpoint.Gap
	Name  string
	// What went, in words.
	What []string
	// InBackground says that the call ran there, so the loss may also be the person's doing.
	InBackground bool
}

// refresh returns a copy of the database as it is now, which is the latest one if nothing has changed. It needs the lock.
// The mark is one from before the call, or "" to look at the data in any case. Who is to blame is asked once the dump has its snapshot.
func (d *Database) refresh(ctx context.Context, c *conn, mark string, whose func() blame) (*checkpoint.Entry, *Loss, error) {
	store, latest := d.store, d.Latest()
	var before checkpoint.DatabaseCopy
	if latest != nil {
		before = *latest.Database
	}
	reader := store.Reader(ctx)
	defer reader.Close()
	isSound := latest != nil && reader.Gap(before.Dump) == ""
	if isSound && mark != "" && mark == before.Mark {
		// Writing it again keeps it from expiring.
		_ = store.Write(latest)
		return latest, nil, nil
	}
	var by blame
	counted := newTally(before.Tables)
	counted.onSnapshot = func() { by = whose() }
	now, err := d.dump(ctx, c, counted, func(digest string) bool { return isSound && digest == before.Digest })
	if errors.Is(err, errUnchanged) {
		latest.Database.Mark = mark
		c.describe(ctx, latest.Database)
		return latest, nil, store.Write(latest)
	} else if err != nil {
		return nil, nil, err
	}
	if now.Dump.Kind == checkpoint.Absent {
		counted = newTally(before.Tables)
	}
	if len(counted.tables) == 0 || counted.isLive {
		by = whose()
	}
	var filler string
	if by.ownsRows && latest != nil {
		filler = by.session
	}
	harms := counted.compare(by.session, filler)
	var loss *Loss
	if by.session != "" && len(harms) > 0 {
		loss = &Loss{Entry: d.newEntry(before, by.command), Gap: reader.Gap(before.Dump), Name: d.Name, InBackground: by.inBackground}
		loss.Entry.Database.Session, loss.Entry.Database.Called, loss.Entry.Database.Restored = by.session, by.began, false
		for _, harm := range harms {
			loss.Entry.Database.Lost, loss.What = append(loss.Entry.Database.Lost, harm.table), append(loss.What, harm.words)
		}
		if now.Dump.Kind == checkpoint.Absent {
			loss.What = []string{"all " + textutil.Count(len(before.Tables), "table")}
		}
		if err := store.Write(loss.Entry); err != nil {
			return nil, nil, err
		}
		_ = store.Sync(loss.Entry)
	} else if len(harms) > 0 {
		// The person is not told of their own doing, but may want it back.
		_ = d.Pin(ctx, latest)
	}
	defer d.thin()
	now.Mark, now.Session, now.Called, now.Tables = mark, by.session, by.began, counted.tables
	if now.Options == "" {
		now.Options, now.Lacks = before.Options, before.Lacks
	}
	entry := d.newEntry(now, by.command)
	return entry, loss, store.Write(entry)
}

// thin drops most of the older copies. It keeps one for each hour, those around a session's first change, and all that are pinned.
func (d *Database) thin() {
	const keptWhole = 20
	entries := d.Entries()
	slices.Reverse(entries)
	seen, hour := map[string]bool{"": true}, time.Time{}
	for i, entry := range entries[:max(0, len(entries)-keptWhole)] {
		held := entry.Database
		isFirst := !seen[held.Session] || !seen[entries[i+1].Database.Session] || entry.Time.Sub(hour) >= time.Hour
		if seen[held.Session] = true; isFirst {
			hour = entry.Time
		} else if !held.Pinned && !held.Restored && len(held.Lost) == 0 {
			d.store.DropDatabaseCopy(entry)
		}
	}
}

// dump stores the database's content, unless that has a digest which isKnown.
func (d *Database) dump(
	ctx context.Context, c *conn, counted *tally, isKnown func(digest string) bool,
) (held checkpoint.DatabaseCopy, err error) {
	held.Taken = time.Now()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go c.yield(ctx, cancel)
	limit := min(d.limits.Project, d.limits.Store)
	// With no source named, the rules guard the copy as they do a credential's.
	held.Dump = d.store.SaveOutput(ctx, "", limit, func(out io.Writer) error {
		err = pipe(ctx, c.dumpOf(), func(in io.Reader) error { return c.count(io.TeeReader(in, out), counted) })
		held.Digest = hex.EncodeToString(counted.digest.Sum(nil))
		if err == nil && !counted.isWhole {
			err = errors.New("the dump was cut short")
		} else if err == nil && isKnown(held.Digest) {
			err = errUnchanged
		}
		return err
	})
	switch {
	case ctx.Err() != nil:
		return held, context.Cause(ctx)
	case errors.Is(err, errUnchanged):
		return held, err
	case held.Dump.Gap == checkpoint.TooLarge:
		return held, fmt.Errorf("%w of %s; max_project_mb and max_store_mb in the policy raise it", errTooLarge, textutil.Size(limit))
	case held.Dump.Gap == checkpoint.Unwritable:
		return held, fmt.Errorf("the copy can't be written to %s; the disk may be full", d.store.Dir())
	case held.Dump.Gap == "":
		// If the database has just been dropped, the copy is worth all the more. The earlier options then serve.
		c.describe(ctx, &held)
		return held, nil
	}
	if exists, unknown := c.has(ctx, c.Name); unknown != nil || exists {
		return held, cmp.Or(c.checkTools(ctx, c), err, errors.New(held.Dump.Gap.Reason()))
	} else if isKnown("") {
		return held, errUnchanged
	}
	return checkpoint.DatabaseCopy{Taken: held.Taken}, nil
}

// describe notes what it takes to make the database again.
func (c *conn) describe(ctx context.Context, held *checkpoint.DatabaseCopy) {
	if answer, _ := c.query(ctx, c.Name, c.optionsSQL); len(answer) > 0 {
		held.Options, held.Lacks = answer[0], textutil.Line(c.lacks(c.Name, answer[1:]), 120)
	}
}

// yield cancels a dump that keeps another statement waiting.
func (c *conn) yield(ctx context.Context, cancel context.CancelCauseFunc) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(yieldEvery):
			if waiting, _ := c.query(ctx, c.Name, c.blockedSQL); len(waiting) > 0 {
				cancel(errInTheWay)
			}
		}
	}
}

func byPerson() blame { return blame{} }

func (d *Database) firstCopy(ctx context.Context) (*checkpoint.Entry, error) {
	c, err := d.connect(ctx)
	if err != nil {
		return nil, err
	}
	mark, err := c.mark(ctx, c.Name)
	if err = cmp.Or(err, c.checkTools(ctx, c)); err != nil {
		return nil, err
	}
	unlock, err := d.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	entry, _, err := d.refresh(ctx, c, mark, byPerson)
	if err != nil {
		return nil, err
	}
	counted := newTally(nil)
	err = pipe(ctx, d.dumpOf(entry), func(dump io.Reader) error { return c.count(dump, counted) })
	if err != nil || hex.EncodeToString(counted.digest.Sum(nil)) != entry.Database.Digest {
		return nil, fmt.Errorf("the copy does not read back: %w", cmp.Or(err, errors.New("it differs from the dump")))
	}
	return entry, d.store.Sync(entry)
}

// mark changes with each write to the server. It is asked for through a database.
func (c *conn) mark(ctx context.Context, through string) (string, error) {
	answer, err := c.query(ctx, through, c.markSQL)
	if err != nil {
		return "", err
	}
	return c.markOf(answer), nil
}

// markOf includes the user, as another may have other rights.
func (c *conn) markOf(answer []string) string {
	return fmt.Sprintf("%x", textutil.Digest(append(answer, c.user)...))
}

// dumpOf writes a copy's dump. It fails if the copy is damaged, which may show only at its end.
func (d *Database) dumpOf(entry *checkpoint.Entry) dumpFunc {
	return func(_ context.Context, out io.Writer) error { return d.store.Copy(out, entry.Database.Dump) }
}
