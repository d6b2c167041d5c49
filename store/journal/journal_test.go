package journal

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

var noon = time.Date(2026, 3, 31, 12, 0, 0, 0, time.UTC)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fillDay makes a sparse file for the day that lies some days before noon.
func fillDay(t *testing.T, record *Journal, daysAgo int, size int64) {
	t.Helper()
	path := filepath.Join(record.dir, dayName(noon.AddDate(0, 0, -daysAgo)))
	must(t, os.MkdirAll(record.dir, 0o700))
	must(t, os.WriteFile(path, nil, 0o600))
	must(t, os.Truncate(path, size))
}

func TestANewDayPrunesByAgeAndSize(t *testing.T) {
	for name, test := range map[string]struct {
		size    int64
		daysAgo []int
		want    []string
	}{
		"age":  {1, []int{31, 30, 1}, []string{"03-01", "03-30", "03-31"}},
		"size": {maxDay, []int{5, 4, 3, 2, 1}, []string{"03-28", "03-29", "03-30", "03-31"}},
	} {
		record := In(t.TempDir())
		for _, daysAgo := range test.daysAgo {
			fillDay(t, record, daysAgo, test.size)
		}
		must(t, record.Record(&Fact{Kind: Started, Time: noon}, Log{}))
		days, err := record.days()
		must(t, err)
		var got []string
		for _, day := range days {
			got = append(got, day.Name()[len("2026-"):len(time.DateOnly)])
		}
		if !slices.Equal(got, test.want) {
			t.Errorf("%s: kept %v, want %v", name, got, test.want)
		}
	}
}

func TestAFullDayStillTakesWhatNeedsThePerson(t *testing.T) {
	record := In(t.TempDir())
	fillDay(t, record, 0, maxRoutineDay)
	if record.Record(&Fact{Kind: Changed, Time: noon}, Log{}) == nil {
		t.Error("a routine fact was added")
	}
	must(t, record.Record(&Fact{Kind: Lost, Time: noon}, Log{}))
	var kinds []Kind
	gaps, err := record.Read(t.Context(), time.Time{}, func(fact *Fact) { kinds = append(kinds, fact.Kind) })
	if must(t, err); !slices.Equal(kinds, []Kind{Lost}) || !slices.Equal(gaps.FullDays, []string{"2026-03-31"}) {
		t.Errorf("read %v with the gaps %+v", kinds, gaps)
	}
	fillDay(t, record, 0, maxDay)
	if record.Record(&Fact{Kind: Lost, Time: noon}, Log{}) == nil {
		t.Error("the day grew past its limit")
	}
}

func TestDamageCostsOnlyItsOwnLine(t *testing.T) {
	record := In(t.TempDir())
	fillDay(t, record, 0, 0)
	const good = `{"format":1,"kind":"started","time":"2026-03-31T11:00:00Z","new_field":1}`
	text := good + "\r\n\n" + strings.Repeat("x", 3*maxLine+1) + "\n" + strings.Replace(good, "1", "2", 1) + "\n" + good[:20]
	must(t, os.WriteFile(filepath.Join(record.dir, dayName(noon)), []byte(text), 0o600))
	must(t, record.Record(&Fact{Kind: Ended, Time: noon, Project: "/caf\xe9"}, Log{}))
	var facts []Fact
	gaps, err := record.Read(t.Context(), noon.Add(-time.Hour), func(fact *Fact) { facts = append(facts, *fact) })
	if must(t, err); len(facts) != 2 || facts[1].Project != AsStored("/caf\xe9") || gaps.BadLines != 3 {
		t.Errorf("read %+v with the gaps %+v", facts, gaps)
	}
}

func TestOnlyTheSpanIsRead(t *testing.T) {
	record := In(t.TempDir())
	for _, hours := range []time.Duration{-2, 0, -1, 1} {
		must(t, record.Record(&Fact{Kind: Ended, Time: noon.Add(hours * time.Hour), Text: `"time":"2020-01-01T00:00:00Z"`}, Log{}))
	}
	var hours []int
	visit := func(fact *Fact) { hours = append(hours, fact.Time.Hour()) }
	must(t, record.ReadKinds(t.Context(), noon.Add(-time.Hour), noon.Add(time.Hour), []Kind{Ended}, visit))
	if !slices.Equal(hours, []int{12, 11}) {
		t.Errorf("read the facts of the hours %v", hours)
	}
}

func TestAStopIsFoundWithNoLogHoweverFullTheDayIs(t *testing.T) {
	for _, size := range []int64{0, maxRoutineDay, maxUrgentDay} {
		journal := In(t.TempDir())
		fillDay(t, journal, 0, size)
		const stops = 1200
		for n := range stops {
			stop := Fact{Kind: Refused, Time: noon, ID: fmt.Sprint(n), Fingerprint: "ff", Reason: strings.Repeat("why ", 2000)}
			must(t, journal.Record(&stop, Log{}))
		}
		must(t, journal.Record(&Fact{Kind: Warned, Time: noon.AddDate(0, 0, 1), ID: "warning"}, Log{}))
		for id, want := range map[string]bool{fmt.Sprint(stops - 1): true, fmt.Sprint(stops - 400): true, "warning": false} {
			if stop, err := journal.FindStop(t.Context(), id); err != nil || (stop != nil) != want {
				t.Errorf("with %d bytes, for %s found %v, %v", size, id, stop, err)
			}
		}
		parts, _ := filepath.Glob(journal.dir + "/2026-03-31*")
		var total int64
		for _, part := range parts {
			info, err := os.Stat(part)
			must(t, err)
			total += info.Size()
		}
		if total > maxDay {
			t.Errorf("the day holds %d bytes", total)
		}
		must(t, journal.Record(&Fact{Kind: Started, Time: noon.Add(2 * Age)}, Log{}))
		if left, _ := filepath.Glob(journal.dir + "/2026-03-31*"); len(left) > 0 {
			t.Errorf("%v outlived the day", left)
		}
	}
}
