package journal

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"guardrails/internal/fs/files"
)

const format = 1

// Bounds on the record.
const (
	// Age is how far back it reaches.
	Age = 30 * 24 * time.Hour
	// MaxSize is in bytes. Past it the oldest days go.
	MaxSize = 64 << 20
	// maxDay bounds one day. Its last quarter is kept for what may need the person.
	maxDay        = 16 << 20
	maxRoutineDay = maxDay * 3 / 4
	maxLine       = 32 << 10
)

const daySuffix = ".jsonl"

// Record is a folder with a file of facts for each day, in UTC. Several processes may add to it at once.
type Record struct{ dir string }

// In returns the record of a state folder.
func In(state string) *Record { return &Record{dir: state + "/activity"} }

func dayName(when time.Time) string { return when.UTC().Format(time.DateOnly) + daySuffix }

// Add appends a fact with one write, and does not wait for the disk.
func (r *Record) Add(fact *Fact) error {
	fact.Format, fact.Time = format, fact.Time.UTC()
	line, err := json.Marshal(fact, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	} else if len(line) >= maxLine {
		return fmt.Errorf("a fact of %d bytes is too long for the record", len(line))
	}
	file, err := r.openDay(fact.Time)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	room := int64(maxRoutineDay)
	if fact.mayNeedPerson() {
		room = maxDay - maxLine
	}
	if info.Size() >= room {
		return fmt.Errorf("%s is full", file.Name())
	}
	if !endsInNewline(file, info.Size()) {
		// Half a line, left by a full disk, would spoil this one too.
		line = slices.Insert(line, 0, '\n')
	}
	if _, err := file.Write(append(line, '\n')); err != nil || !fact.mayNeedPerson() {
		return err
	}
	return r.markWaiting(fact.Project, fact.Time)
}

func endsInNewline(file *os.File, size int64) bool {
	last := []byte{'\n'}
	if size > 0 {
		_, _ = file.ReadAt(last, size-1)
	}
	return last[0] == '\n'
}

// openDay also prunes the record when a day begins, so an idle daemon needs no timer.
func (r *Record) openDay(now time.Time) (*os.File, error) {
	const flags = os.O_RDWR | os.O_APPEND | syscall.O_NOFOLLOW | syscall.O_NONBLOCK
	path := filepath.Join(r.dir, dayName(now))
	file, err := os.OpenFile(path, flags, 0)
	if !errors.Is(err, fs.ErrNotExist) {
		return file, err
	}
	if err := os.MkdirAll(r.dir, 0o700); err != nil {
		return nil, err
	}
	r.prune(now)
	return os.OpenFile(path, flags|os.O_CREATE, 0o600)
}

// days lists the files, oldest first.
func (r *Record) days() ([]fs.DirEntry, error) {
	entries, err := os.ReadDir(r.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return !strings.HasSuffix(entry.Name(), daySuffix) }), err
}

// prune leaves room for a whole new day.
func (r *Record) prune(now time.Time) {
	days, _ := r.days()
	total := int64(maxDay)
	for _, day := range slices.Backward(days) {
		if info, err := day.Info(); err == nil {
			total += info.Size()
		}
		if total > MaxSize || day.Name() < dayName(now.Add(-Age)) {
			_ = os.Remove(filepath.Join(r.dir, day.Name()))
		}
	}
	r.pruneMarks(now)
}

// Gaps says what a reading of the record lacks.
type Gaps struct {
	// BadLines counts the lines that are damaged, or that a newer release wrote in another format.
	BadLines int `json:"bad_lines,omitzero"`
	// FullDays are the dates on which the record reached its limit.
	FullDays []string `json:"full_days,omitzero"`
}

// Read visits the facts from a time on, in the order that they were added. It holds one at a time.
func (r *Record) Read(ctx context.Context, since time.Time, visit func(*Fact)) (Gaps, error) {
	var gaps Gaps
	days, err := r.days()
	for _, day := range days {
		if day.Name() >= dayName(since) && err == nil {
			err = r.readDay(ctx, day.Name(), &gaps, func(fact *Fact) {
				if !fact.Time.Before(since) {
					visit(fact)
				}
			})
		}
	}
	return gaps, err
}

func (r *Record) readDay(ctx context.Context, name string, gaps *Gaps, visit func(*Fact)) error {
	file, info, err := files.Open(filepath.Join(r.dir, name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	if info.Size() >= maxRoutineDay {
		gaps.FullDays = append(gaps.FullDays, strings.TrimSuffix(name, daySuffix))
	}
	lines := bufio.NewReaderSize(file, maxLine)
	for ctx.Err() == nil {
		line, tooLong, err := lines.ReadLine()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		var fact Fact
		switch {
		case tooLong, len(line) == 0:
			// The last part of a long line is counted.
		case json.Unmarshal(line, &fact) != nil || fact.Format != format:
			gaps.BadLines++
		default:
			visit(&fact)
		}
	}
	return ctx.Err()
}
