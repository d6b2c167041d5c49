package database

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"

	"guardrails/internal/fs/files"
)

const (
	markerPrefix = workPrefix + "swapped_"
	// These files lie in the database's own folder. outputFile has what the client of the last script printed.
	recordFile, outputFile = "swap.json", "swap.out"
)

var errCutShort = errors.New("a restore was cut short, so foreign keys, triggers, views or routines may be missing until it is finished")

// halfError says that the tables were swapped, and that the server refused what follows.
type halfError struct{ error }

// swapRecord is on the disk before MySQL's tables are swapped, so that any process can finish the restore.
type swapRecord struct {
	Target string `json:"target"`
	Copy   string `json:"copy"`
	// Marker is a table that the swap brings in. The Script, which is all that follows the swap, ends by dropping it and printing its name.
	Marker string `json:"marker"`
	Script []byte `json:"script"`
	// Replaced has the old tables' own names, by those that the swap gives them. Saved is their last copy, and Drop drops them.
	Replaced map[string]string `json:"replaced"`
	Saved    string            `json:"saved"`
	Drop     string            `json:"drop"`
}

func (d *Database) recordPath() string { return filepath.Join(d.dir(), recordFile) }

func (d *Database) writeSwapRecord(record *swapRecord) error {
	text, err := json.Marshal(record)
	if err != nil {
		return err
	}
	return files.Write(d.recordPath(), 0o600, text)
}

func (d *Database) readSwapRecord() (record *swapRecord, err error) {
	text, err := os.ReadFile(d.recordPath())
	if err != nil {
		return nil, err
	}
	record = &swapRecord{}
	return record, json.Unmarshal(text, record)
}

func (d *Database) dropSwapRecord() { _ = os.Remove(d.recordPath()) }

// finish runs the script from its start, unless it has ended or the tables were never swapped.
func (r *swapRecord) finish(ctx context.Context, c *conn, d *Database) (isSwapped bool, err error) {
	marker, err := c.query(ctx, "", d.turn()+"SELECT 1 FROM information_schema.tables WHERE table_name = '"+r.Marker+"'")
	if err != nil || len(marker) == 0 {
		output, _ := os.ReadFile(filepath.Join(d.dir(), outputFile))
		return bytes.Contains(output, []byte(r.Marker)), err
	}
	present, err := c.objects(ctx, r.Target, mysqlTableParts+mysqlObjects)
	if err != nil {
		return true, err
	}
	// What an earlier run has created goes first.
	script := d.turn() + mysqlSettings + "USE " + quoteMySQL(r.Target) + ";\n"
	triggers := triggersIn(r.Script)
	for _, object := range present {
		heading := strings.NewReplacer("FOREIGN KEY", "CONSTRAINT", "CHECK", "CONSTRAINT").Replace(object.kind) + " " + quoteMySQL(object.name)
		if triggers[object] || object.kind != "TABLE" && object.kind != "TRIGGER" && bytes.Contains(r.Script, []byte(heading)) {
			script += object.drop()
		}
	}
	return true, c.runToEnd(context.WithoutCancel(ctx), d.dir(), script+string(r.Script))
}

// triggerHeading matches one as it was typed, up to its table. Its groups leave out the database, and the second is the trigger's name.
func triggerHeading() string {
	const gap, name = `(?:\s|/\*[^!](?s:.*?)\*/|(?:--|#).*\n)*`, "(?:`(?:[^`]|``)+`|\"[^\"]+\"|[\\w$[:^ascii:]]+)"
	const heading = `(?i)(\bTRIGGER\b (?:IF NOT EXISTS\b )?)(?:NAME \. )?(NAME)( (?:BEFORE|AFTER)\b(?s:.*?)\bON\b )(?:NAME \. )?`
	return strings.NewReplacer(" ", gap, "NAME", name).Replace(heading)
}

// triggersIn finds those that a script creates.
func triggersIn(script []byte) map[mysqlObject]bool {
	triggers := map[mysqlObject]bool{}
	for _, match := range regexp.MustCompile(triggerHeading()).FindAllSubmatch(script, -1) {
		triggers[mysqlObject{kind: "TRIGGER", name: strings.NewReplacer("``", "`", "`", "", `"`, "").Replace(string(match[2]))}] = true
	}
	return triggers
}

// runToEnd gives the client files in place of pipes, so that it does not depend on this process.
func (c *conn) runToEnd(ctx context.Context, dir, script string) error {
	input, err := os.CreateTemp(dir, "")
	if err != nil {
		return err
	}
	defer input.Close()
	_ = os.Remove(input.Name())
	if _, err := input.WriteAt([]byte(script), 0); err != nil {
		return err
	}
	output, err := os.Create(filepath.Join(dir, outputFile))
	if err != nil {
		return err
	}
	defer output.Close()
	cmd := c.clientOf(ctx, "")
	cmd.Stdin, cmd.Stdout = input, output
	return c.run(cmd)
}

func (d *Database) wasCutShort() bool { return files.Exists(d.recordPath()) }

// FinishRestore ends a restore that was cut short. If there is none, it connects to nothing.
func (d *Database) FinishRestore(ctx context.Context) error {
	if !d.wasCutShort() {
		return nil
	}
	c, err := d.connect(ctx)
	if err != nil {
		return fmt.Errorf("%w: %w", errCutShort, err)
	}
	unlock, err := d.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	return d.finishRestore(ctx, c)
}

// finishRestore needs the lock.
func (d *Database) finishRestore(ctx context.Context, c *conn) error {
	var isSwapped bool
	record, err := d.readSwapRecord()
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err == nil {
		isSwapped, err = record.finish(ctx, c, d)
	}
	if _, err := d.dropReplaced(ctx, c); err != nil {
		return err
	}
	if err != nil {
		return fmt.Errorf("%w, or another is made: %w", errCutShort, err)
	}
	c.dropLeftovers(ctx, record.Target)
	if entry, err := Find(d.state, record.Copy); err == nil && isSwapped && record.Target == d.Name {
		return d.noteRestored(entry)
	}
	d.dropSwapRecord()
	return nil
}
