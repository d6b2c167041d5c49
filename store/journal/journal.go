// Package journal records what happened: decisions, the work of sessions and the user's commands.
// The report, `allow` and the decision log are all made from its facts.
package journal

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"guardrails/internal/bounded"
	"guardrails/internal/text/textutil"
)

const format = 1

// Limits of the journal. Sizes are in bytes.
const (
	// Age is how long facts are kept.
	Age = 30 * 24 * time.Hour
	// Past maxSize the oldest days are deleted.
	maxSize = 64 << 20
	maxDay  = 16 << 20
	// A day takes any fact up to maxRoutineDay, and those that may need the user up to maxUrgentDay.
	// After that only the latest stopped calls are kept, for `allow`, in two overflow files.
	maxRoutineDay = maxDay * 3 / 4
	maxUrgentDay  = maxDay - 3*maxOverflow
	maxOverflow   = 512 << 10

	maxReasonLength = 1000
	maxRecent       = 100
)

const daySuffix = ".jsonl"

// Journal is a folder with a file of facts for each day, in UTC. Several processes may add to it at once.
type Journal struct {
	dir        string
	defaultLog Log

	mu      sync.Mutex
	recent  []*Decision
	failure error
}

// In returns the journal of a state folder.
func In(state string) *Journal {
	return &Journal{dir: state + "/activity", defaultLog: defaultLog(state)}
}

// Record keeps a fact and, if it is a decision, exports it to a log. If that log can't be written, the default one is used.
// A nil Journal records nothing.
func (j *Journal) Record(fact *Fact, export Log) error {
	if j == nil {
		return nil
	}
	fact.Format, fact.Time = format, fact.Time.UTC()
	keepErr := j.keep(*fact)
	if fact.Verdict() == "" {
		return keepErr
	}
	decision := fact.decision()
	exportErr := export.append(decision)
	if exportErr != nil && export.Path != j.defaultLog.Path {
		_ = j.defaultLog.append(decision)
	}

	j.mu.Lock()
	defer j.mu.Unlock()
	j.failure = exportErr
	if fact.Fingerprint != "" {
		j.failure = cmp.Or(exportErr, keepErr)
	}
	if fact.Kind != Passed {
		j.recent = bounded.Append(j.recent, maxRecent, decision)
	}
	return errors.Join(exportErr, keepErr)
}

// Recent returns this process's latest decisions, except passes, and the error if the very last one could not be written.
func (j *Journal) Recent() ([]*Decision, error) {
	if j == nil {
		return nil, nil
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.recent), j.failure
}

func (j *Journal) keep(fact Fact) error {
	// A loss has a fact of its own, beside its warning.
	if fact.Kind == Passed || fact.Kind == Warned && fact.Rule == WorkLost {
		return nil
	}
	fact.Reason = textutil.Line(fact.Reason, maxReasonLength)
	day := lineFile{path: filepath.Join(j.dir, dayName(fact.Time)), maxSize: maxRoutineDay}
	// Without the facts that end a turn or a need, a full day would show needs that are none.
	if fact.mayNeedUser() || fact.Kind == Stopped || fact.Kind == Ended || fact.Kind == Dismissed {
		day.maxSize = maxUrgentDay
	}
	// Pruning when a file is created spares an idle daemon a timer.
	prepare := func() error {
		j.prune(fact.Time)
		return os.MkdirAll(j.dir, 0o700)
	}
	err := day.append(&fact, prepare)
	if errors.Is(err, errFull) && fact.Fingerprint != "" {
		return overflowOf(day.path).append(&fact, nothingToPrepare)
	}
	if err != nil || !fact.mayNeedUser() {
		return err
	}
	return j.markWaiting(fact.Project, fact.Time)
}

func nothingToPrepare() error { return nil }

func dayName(when time.Time) string { return when.UTC().Format(time.DateOnly) + daySuffix }

func overflowOf(day string) lineFile {
	return lineFile{path: day + ".overflow", maxSize: maxOverflow, older: 1}
}

// days lists the days' files, oldest first.
func (j *Journal) days() ([]fs.DirEntry, error) {
	entries, err := os.ReadDir(j.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return !strings.HasSuffix(entry.Name(), daySuffix) }), err
}

// prune leaves room for a whole new day.
func (j *Journal) prune(now time.Time) {
	days, _ := j.days()
	total := int64(maxDay)
	for _, day := range slices.Backward(days) {
		path := filepath.Join(j.dir, day.Name())
		parts := []string{overflowOf(path).aged(1), overflowOf(path).path, path}
		for _, part := range parts {
			if info, err := os.Lstat(part); err == nil {
				total += info.Size()
			}
		}
		if total > maxSize || day.Name() < dayName(now.Add(-Age)) {
			for _, part := range parts {
				_ = os.Remove(part)
			}
		}
	}
	j.pruneMarks(now)
}

// Gaps says what a reading of the journal lacks.
type Gaps struct {
	// BadLines counts the lines that are damaged, or that a newer release wrote in another format.
	BadLines int `json:"bad_lines,omitzero"`
	// FullDays are the dates on which the journal reached its limit.
	FullDays []string `json:"full_days,omitzero"`
}

// Read visits the facts from a time on, in the order that they were added. It holds one at a time.
func (j *Journal) Read(ctx context.Context, since time.Time, visit func(*Fact)) (Gaps, error) {
	return j.readDays(ctx, since, time.Time{}, nil, visit)
}

// ReadKinds visits the facts of some kinds between two times. It is quick, as it decodes no others.
func (j *Journal) ReadKinds(ctx context.Context, since, until time.Time, kinds []Kind, visit func(*Fact)) error {
	_, err := j.readDays(ctx, since, until, kinds, visit)
	return err
}

// readDays takes a zero until for no end, and nil kinds for all.
func (j *Journal) readDays(ctx context.Context, since, until time.Time, kinds []Kind, visit func(*Fact)) (Gaps, error) {
	inSpan := func(when time.Time) bool { return !when.Before(since) && (until.IsZero() || when.Before(until)) }
	// Decoding is most of the cost. A line that was cut short is decoded, so that it counts as damaged.
	wanted := func(line []byte) bool {
		if kinds != nil && !slices.Contains(kinds, Kind(firstText(line, `"kind":`))) {
			return false
		}
		var when time.Time
		return when.UnmarshalText(firstText(line, `"time":`)) != nil || inSpan(when) || !bytes.HasSuffix(line, []byte("}\n"))
	}
	var gaps Gaps
	days, err := j.days()
	for _, day := range days {
		if day.Name() < dayName(since) || !until.IsZero() && day.Name() > dayName(until) || err != nil {
			continue
		}
		if info, err := day.Info(); err == nil && info.Size() >= maxRoutineDay {
			gaps.FullDays = append(gaps.FullDays, strings.TrimSuffix(day.Name(), daySuffix))
		}
		reader := Reader[Fact]{source: lineFile{path: filepath.Join(j.dir, day.Name())}, wanted: wanted}
		err = readFacts(ctx, &reader, &gaps, func(fact *Fact) {
			if inSpan(fact.Time) {
				visit(fact)
			}
		})
	}
	return gaps, err
}

// firstText returns the string that follows the first use of a key in a line of JSON. It must need no escapes.
func firstText(line []byte, key string) []byte {
	_, rest, _ := bytes.Cut(line, []byte(key))
	text, _, _ := bytes.Cut(bytes.TrimLeft(rest, `" `), []byte(`"`))
	return text
}

func readFacts(ctx context.Context, reader *Reader[Fact], gaps *Gaps, visit func(*Fact)) error {
	defer reader.Close()
	check := func(fact *Fact) {
		switch {
		case ctx.Err() != nil:
			reader.Close()
		case fact.Format != format:
			gaps.BadLines++
		default:
			visit(fact)
		}
	}
	err := reader.Read(check)
	// The last line may have no newline.
	reader.decode(check)
	gaps.BadLines += reader.BadLines
	return cmp.Or(err, ctx.Err())
}

// FindStop returns the latest stopped call with an id, or nil. Of a stop that the journal lacks, the default log may know.
func (j *Journal) FindStop(ctx context.Context, id string) (*Decision, error) {
	var found *Decision
	match := func(fact *Fact) {
		if fact.ID == id && fact.Fingerprint != "" {
			found = fact.decision()
		}
	}
	days, err := j.days()
	for _, day := range slices.Backward(days) {
		path := filepath.Join(j.dir, day.Name())
		for _, file := range []lineFile{{path: path}, overflowOf(path)} {
			err = errors.Join(err, readFacts(ctx, &Reader[Fact]{source: file}, &Gaps{}, match))
		}
		if found != nil {
			return found, nil
		}
	}
	found, logErr := j.defaultLog.FindStop(id)
	if found != nil {
		return found, nil
	}
	return nil, errors.Join(err, logErr)
}
