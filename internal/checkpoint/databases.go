package checkpoint

import (
	"os"
	"time"
)

// OfDatabase is the cause of an entry that holds a DatabaseCopy. It has no changes and no session, so no undo selects it.
const OfDatabase Cause = "database"

// DatabaseCopy is what a database on a server held at one time. Package database makes and restores it.
type DatabaseCopy struct {
	// Address tells the database from all others. It has no user or password.
	Address string `json:"address"`
	// Dump is Absent if the database did not exist.
	Dump  Version   `json:"dump"`
	Taken time.Time `json:"taken"`
	// Options are those of CREATE DATABASE.
	Options string `json:"options,omitzero"`
	// Lacks is a right that a restore may need, and that the URL's user did not have.
	Lacks string `json:"lacks,omitzero"`
	// Mark is the server's count of writes when the copy was last known to be current.
	Mark string `json:"mark,omitzero"`
	// Digest is the same for two dumps of the same data.
	Digest string  `json:"digest,omitzero"`
	Tables []Table `json:"tables,omitzero"`
	// Session is the one whose call led to this state, or to the loss.
	Session string `json:"session,omitzero"`
	// Called is when that call began.
	Called time.Time `json:"called,omitzero"`
	// Lost are the tables that a call dropped or emptied. The entry is then a loss, and repeats the copy from before it.
	Lost []string `json:"lost,omitzero"`
	// Pinned says that the person was given the entry's id. Restored says that a restore led to this state.
	Pinned   bool `json:"pinned,omitzero"`
	Restored bool `json:"restored,omitzero"`
}

// Caveat follows each promise of a restore. It is "" or a sentence with a space before it.
func (c *DatabaseCopy) Caveat() string {
	if c.Lacks == "" {
		return ""
	}
	return " A restore may need an administrator in the URL, whose user lacks " + c.Lacks + "."
}

// Table describes one table of a copy.
type Table struct {
	Name string `json:"name"`
	Rows int64  `json:"rows"`
	// Columns is a checksum of the list of columns, and Content of the rows in any order.
	Columns uint32 `json:"columns,omitzero"`
	Content uint64 `json:"content,omitzero"`
	// Sample has checksums of the first column of a few rows, and Pairs of the first two columns.
	Sample []uint32 `json:"sample,omitzero"`
	Pairs  []uint32 `json:"pairs,omitzero"`
	// Owner is the session that last made or filled the table, and Own how many of the rows it added.
	Owner string `json:"owner,omitzero"`
	Own   int64  `json:"own,omitzero"`
}

// DropDatabaseCopy takes an entry out of the store. Tidy then finds its dump unused.
func (s *Store) DropDatabaseCopy(entry *Entry) { _ = os.Remove(s.pathOf(fieldsOf(entry))) }

func (c *DatabaseCopy) worth() worth {
	if c.Pinned || len(c.Lost) > 0 {
		return loss
	}
	return interim
}
