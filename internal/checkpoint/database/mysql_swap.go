package database

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"guardrails/internal/checkpoint"
)

func (m *mysqlRestore) swap(ctx context.Context) error {
	var present, referenced []mysqlObject
	var err error
	var script string
	if m.exists() || m.workplace == m.target {
		if present, err = m.objects(ctx, m.target, mysqlTableParts+mysqlObjects); err == nil {
			referenced, err = m.objects(ctx, m.target, mysqlReferenced)
		}
	} else {
		script = m.createTarget() + ";\n"
	}
	if err != nil {
		return err
	}
	record := &swapRecord{Target: m.target, Copy: m.source.ID, Marker: markerPrefix + checkpoint.NewID(), Replaced: map[string]string{}}
	var renames []string
	var drops string
	for i, object := range present {
		old := mysqlObject{kind: object.kind, name: fmt.Sprintf("%sold_%d", workPrefix, i)}
		switch {
		case object.isLeftover(), object.table != "", object.kind == "VIEW" && slices.Contains(m.brokenViews, quoteMySQL(object.name)):
			continue
		case object.kind != "TABLE" && object.kind != "VIEW":
			drops += object.drop()
			continue
		case object.kind == "VIEW" || strings.HasPrefix(object.name, markerPrefix):
			drops += old.drop()
		default:
			drops += fmt.Sprintf(freeConstraintNames, old.name)
			record.Replaced[old.name] = object.name
			record.Drop += old.drop()
		}
		if slices.Contains(referenced, object) && slices.Contains(m.tables, object.name) {
			// The other database's key follows the old table's name. This takes it back to the new table.
			record.Drop += fmt.Sprintf("RENAME TABLE %s TO %s, %[2]s TO %[1]s;\n", quoteMySQL(object.name), old.name)
		}
		renames = append(renames, quoteMySQL(object.name)+" TO "+old.name)
	}
	for i, table := range append(m.tables, record.Marker) {
		renames = append(renames, m.inWorkplace(staged(i))+" TO "+quoteMySQL(table))
	}
	if options := m.source.Database.Options; options != "" {
		drops += "ALTER DATABASE " + options + ";\n"
	}
	// After the swap, waiting for a lock is better than stopping.
	record.Script = fmt.Appendf(nil, "SET lock_wait_timeout = 3600;\n%s%s%s%sDROP TABLE %s; SELECT '%[5]s';\n",
		drops, m.rest, m.defaults, m.constraints, record.Marker)
	script += "USE " + quoteMySQL(m.target) + "; CREATE TABLE " + m.inWorkplace(staged(len(m.tables))) + " (id INT PRIMARY KEY);\n"
	return m.runSwap(ctx, record, script+"RENAME TABLE "+strings.Join(renames, ", ")+";\n")
}

// freeConstraintNames lets a new table have those of an old one, if that is still there. The swap has renamed some, so the server is asked.
const freeConstraintNames = "SET group_concat_max_len = 1000000; SELECT IFNULL(CONCAT('ALTER TABLE %[1]s ', " +
	"GROUP_CONCAT('DROP ', constraint_type, ' `', REPLACE(constraint_name, '`', '``'), '`')), 'DO 0') INTO @free " +
	"FROM information_schema.table_constraints WHERE table_schema = DATABASE() AND table_name = '%[1]s' " +
	"AND constraint_type IN ('FOREIGN KEY' /*!80016 , 'CHECK' */); PREPARE free FROM @free; EXECUTE free;\n"

func (m *mysqlRestore) runSwap(ctx context.Context, record *swapRecord, swap string) error {
	writes, err := m.saveBeforeSwap(ctx, record)
	if err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	unfinished, _ := m.db.readSwapRecord()
	if err := m.db.writeSwapRecord(record); err != nil {
		return fmt.Errorf("the restore can't be recorded first: %w", err)
	}
	var following sync.WaitGroup
	var scriptErr error
	err = m.feed(m.clientOf(ctx, ""), func(client session) error {
		if err := client.do(m.db.turn() + mysqlSettings); err != nil {
			return err
		}
		// A second client waits its turn with the script, so that runs even if this process is killed. With no swap it stops at once.
		ifSwapped := "USE " + quoteMySQL(m.target) + ";\nDELETE FROM " + record.Marker + ";\n"
		following.Go(func() {
			scriptErr = m.runToEnd(ctx, m.db.dir(), m.db.turn()+mysqlSettings+ifSwapped+string(record.Script))
		})
		if err := client.do(swap); err != nil {
			return err
		} else if now, _ := m.countWrites(ctx); now == writes {
			return client.do(record.Drop)
		}
		return nil
	})
	following.Wait()
	if err = cmp.Or(err, scriptErr); err == nil {
		return nil
	}
	switch isSwapped, finishErr := record.finish(ctx, m.conn, m.db); {
	case finishErr != nil && isSwapped:
		return unsureError{halfError{finishErr}}
	case finishErr != nil:
		return unsureError{fmt.Errorf("the server was lost. If the tables were swapped by then, the restore is finished when it is back, "+
			"at the next prompt or guardrailsctl db; if not, nothing was changed: %w", err)}
	case isSwapped:
		return nil
	case unfinished != nil:
		// That restore was not replaced after all.
		return errors.Join(err, m.db.writeSwapRecord(unfinished))
	}
	m.db.dropSwapRecord()
	return err
}

// countWrites changes when any statement on the server starts to write rows.
func (c *conn) countWrites(ctx context.Context) (string, error) {
	const counters = "'^Com_(insert|update|delete|replace|load|truncate|alter_table)'"
	counts, err := c.query(ctx, "", "SHOW GLOBAL STATUS WHERE Variable_name RLIKE "+counters)
	return c.markOf(counts), err
}

// saveBeforeSwap waits for open transactions, one table at a time so that it can't deadlock. It returns the writes counted before.
func (m *mysqlRestore) saveBeforeSwap(ctx context.Context, record *swapRecord) (writes string, err error) {
	if !m.exists() && len(record.Replaced) > 0 {
		return "", errors.New("another connection has created tables in the database; try again")
	} else if !m.exists() {
		return "", nil
	}
	writes, err = m.countWrites(ctx)
	script := mysqlSettings
	for _, table := range record.Replaced {
		script += "LOCK TABLES " + quoteMySQL(table) + " WRITE; UNLOCK TABLES;\n"
	}
	if _, lockErr := m.query(ctx, m.target, script+"DO 0"); err != nil || errors.Is(lockErr, errLocked) {
		return "", cmp.Or(err, lockErr)
	} else if lockErr != nil {
		// The user may not lock tables. A transaction that wrote before the count may yet commit, so the count proves nothing.
		writes = "unknown"
	}
	err = m.save(ctx)
	record.Saved = m.saved.ID
	return writes, err
}
