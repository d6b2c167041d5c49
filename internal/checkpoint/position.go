package checkpoint

import (
	"cmp"
	"fmt"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"guardrails/internal/text/textutil"
)

// Position is the name of an entry's file in the journal: TIME,ID,SESSION,PROJECT,CLASS.json.
// Names sort by age, and let a query pass over an entry without reading it. The first digits of the time also name
// the file's folders, one for about a day and one for 100 seconds, so that finding the latest entries lists few names.
type Position string

// The classes of entry.
const (
	classChange = "change"
	classLoss   = "loss"
	classUndo   = "undo"
	// classDatabase is for a copy of a database on a server.
	classDatabase = "database"
	// classUnknown is for an entry that could not be read when it was given its name.
	classUnknown = "unknown"
)

const (
	timeDigits = 19
	// outerDigits and innerDigits are how many digits of the time the two folders take.
	outerDigits, innerDigits = 5, 3
	// These bound the start of an id and of a session that a name holds.
	maxIDLength, maxSessionLength = 20, 40
)

// nameFields are the parts of a Position.
type nameFields struct{ time, id, session, project, class string }

func timeField(when time.Time) string {
	if when.Unix() < 0 {
		when = time.Unix(0, 0)
	}
	return fmt.Sprintf("%0*d", timeDigits, when.UnixNano())
}

func textField(text string, maxLength int) string {
	return url.PathEscape(text[:min(len(text), maxLength)])
}

func projectField(name Name) string { return strconv.FormatUint(textutil.Digest(string(name)), 36) }

func fieldsOf(entry *Entry) nameFields {
	fields := nameFields{
		time: timeField(entry.Time), id: textField(entry.ID, maxIDLength), session: textField(entry.Session, maxSessionLength),
		project: projectField(entry.Project), class: classChange,
	}
	if entry.Cause == ByUndo {
		fields.class = classUndo
	} else if entry.Database != nil {
		fields.class = classDatabase
	} else if entry.IsLoss() {
		fields.class = classLoss
	}
	return fields
}

func (f nameFields) position() Position {
	return Position(strings.Join([]string{f.time, f.id, f.session, f.project, f.class}, ",") + ".json")
}

// key is the same for the open and the finished entry of a call.
func (f nameFields) key() string { return f.time + "," + f.id + "," }

// twin is the entry's other possible name, as an entry can become a loss or cease to be one.
func (f nameFields) twin() nameFields {
	if f.class == classLoss {
		f.class = classChange
	} else {
		f.class = classLoss
	}
	return f
}

func (p Position) fields() (nameFields, bool) {
	name, isJSON := strings.CutSuffix(string(p), ".json")
	parts := strings.Split(name, ",")
	if !isJSON || len(parts) != 5 || len(parts[0]) != timeDigits {
		return nameFields{}, false
	}
	return nameFields{parts[0], parts[1], parts[2], parts[3], parts[4]}, true
}

// Position returns where an entry lies once its call has finished. It is far smaller than the entry.
func (e *Entry) Position() Position { return fieldsOf(e).position() }

func (s *Store) pathOf(f nameFields) string {
	if f.class == classDatabase {
		return filepath.Join(s.dir, databasesDir, string(f.position()))
	}
	return filepath.Join(s.dir, journalDir, f.time[:outerDigits], f.time[outerDigits:outerDigits+innerDigits], string(f.position()))
}

// Damaged is the error for an entry that can't be read, with what is still known of it.
type Damaged struct {
	Path string
	Time time.Time
	// ID and Session may be only their starts, or empty.
	ID, Session string
	Err         error
}

func (d *Damaged) Error() string {
	return fmt.Sprintf("the checkpoint in %s can't be read: %v", d.Path, d.Err)
}

func (d *Damaged) Unwrap() error { return d.Err }

func (f nameFields) damaged(path string, err error) *Damaged {
	nanoseconds, _ := strconv.ParseInt(f.time, 10, 64)
	id, _ := url.PathUnescape(f.id)
	session, _ := url.PathUnescape(f.session)
	return &Damaged{path, time.Unix(0, nanoseconds), id, session, err}
}

// fieldsOfDamaged names an entry by the fields that were read before the damage.
func fieldsOfDamaged(partial *Entry, written time.Time) nameFields {
	partial.Time = cmp.Or(partial.Time, written)
	fields := fieldsOf(partial)
	fields.class = classUnknown
	return fields
}
