package database

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"guardrails/internal/checkpoint"
)

var errUnsaved = errors.New("the tables that a restore replaced are kept as " + workPrefix + "old_* until they can be copied")

// dropReplaced first saves the old tables, which have the writes that came between the last save and the swap.
// MariaDB renames no table under a lock, so none could keep those out. The result is nil if nothing was left to save.
func (d *Database) dropReplaced(ctx context.Context, c *conn) (late *checkpoint.Entry, err error) {
	record, _ := d.readSwapRecord()
	if record == nil || len(record.Replaced) == 0 {
		return nil, nil
	}
	old := slices.Sorted(maps.Keys(record.Replaced))
	left, err := c.query(ctx, "", d.turn()+fmt.Sprintf(`SELECT 1 FROM information_schema.tables
		WHERE table_schema = _utf8mb4 x'%x' AND table_name IN ('%s')`, record.Target, strings.Join(old, "', '")))
	// If some have gone, the save was done or not needed.
	if err == nil && len(left) == len(old) {
		other := *c
		// The database has the restored copy's options by now. Without any, a copy keeps those of the one before.
		other.optionsSQL = "DO 0"
		other.dump = func(ctx context.Context, _ *conn, out io.Writer, _ ...string) error {
			return d.dumpReplaced(ctx, c, record, out)
		}
		late, err = d.save(ctx, &other, "")
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errUnsaved, err)
	} else if len(left) > 0 {
		_, err = c.query(ctx, record.Target, mysqlSettings+record.Drop+"DO 0")
	}
	return late, err
}

// dumpReplaced takes the old tables' constraints, and all that is no table, from their last copy.
func (d *Database) dumpReplaced(ctx context.Context, c *conn, record *swapRecord, out io.Writer) error {
	constraint := regexp.MustCompile(",\n  CONSTRAINT .*[^,\n]")
	constraints, rest := map[string][]byte{}, []byte{}
	saved, err := Find(d.state, record.Saved)
	if err == nil {
		err = eachPartOf(ctx, d.dumpOf(saved), nil, func(part mysqlPart) error {
			if part.table == "" {
				rest = append(rest, part.text...)
			} else if part.verb == createTable {
				constraints[part.table] = bytes.Join(constraint.FindAll(part.text, -1), nil)
			}
			return nil
		})
	}
	if err != nil {
		// That copy has expired or is damaged. The rows are worth all the more.
		rest = []byte("-- Dump completed\n")
	}
	old := slices.Sorted(maps.Keys(record.Replaced))
	err = eachPartOf(ctx, c.dumpOf(old...), old, func(part mysqlPart) error {
		name := record.Replaced[part.table]
		if part.table == "" {
			return nil
		} else if part.verb == createTable {
			columns, options := part.columnsAndOptions()
			part.text = slices.Concat(constraint.ReplaceAll(columns, nil), constraints[name], []byte("\n)"), options)
		}
		return part.writeAs(name, out)
	})
	if err == nil {
		_, err = out.Write(rest)
	}
	return err
}
