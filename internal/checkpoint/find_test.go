package checkpoint

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

func idsOf(entries []*Entry) []string {
	var ids []string
	for _, entry := range entries {
		ids = append(ids, entry.ID)
	}
	return ids
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// writeLoose puts an entry where the second release did.
func (f *fixture) writeLoose(entry *Entry) string {
	path := fmt.Sprintf("%s/journal/%019d-%s.json", f.dir, entry.Time.UnixNano(), entry.ID)
	f.must(f.writeEntry(path, entry))
	return path
}

// Find gives what a filter over all entries would, wherever they lie and however they were rewritten.
func TestFindAgreesWithAPlainFilter(t *testing.T) {
	long := strings.Repeat("é", maxSessionLength)
	sessions := []string{"", "one", "one,two/../x", long + "a", long + "b"}
	for seed := range uint64(10) {
		f, random := newFixture(t), rand.New(rand.NewPCG(seed, 0))
		var all []*Entry
		for i := range 40 {
			f.now = f.now.Add(pick(random, 0, time.Minute, time.Hour, day))
			entry := f.entry(pick(random, "shop", "blog"), f.deletion("file", Version{Kind: File}))
			entry.Session, entry.Cause = pick(random, sessions...), pick(random, ByCall, ByCall, ByNobody, ByUndo)
			switch random.IntN(4) {
			case 0:
				f.writeLoose(entry)
			case 1:
				f.must(f.Open(CallKey(i), entry))
			default:
				f.must(errors.Join(f.Open(CallKey(i), entry), f.Write(entry)))
				entry.Changes[0].Harm = pick(random, "", Deleted)
				f.must(f.Write(entry))
			}
			all = append(all, entry)
		}
		for range 40 {
			some := pick(random, all...)
			query := Query{
				Since: pick(random, time.Time{}, some.Time), ID: pick(random, "", "", some.ID[:1], some.ID), Session: pick(random, "", some.Session),
				Project: pick(random, "", some.Project), Losses: random.IntN(3) == 0, Undos: random.IntN(4) == 0, OldestFirst: random.IntN(2) == 0,
			}
			want := idsOf(slices.DeleteFunc(slices.Clone(all), func(entry *Entry) bool { return !query.matches(entry) }))
			if !query.OldestFirst {
				slices.Reverse(want)
			}
			if got, err := f.List(query); err != nil || !slices.Equal(idsOf(got), want) {
				t.Fatalf("seed %d, %+v: got %q, want %q; %v", seed, query, idsOf(got), want, err)
			}
		}
	}
}

func TestADamagedEntryIsReportedToThoseItConcerns(t *testing.T) {
	for name, write := range map[string]func(*fixture, *Entry) string{
		"finished": func(f *fixture, entry *Entry) string {
			f.must(f.Write(entry))
			return f.pathOf(fieldsOf(entry))
		},
		"open": func(f *fixture, entry *Entry) string {
			f.must(f.Open(7, entry))
			return f.openPath(7)
		},
		"of an earlier release": (*fixture).writeLoose,
	} {
		f := newFixture(t)
		sound := f.record("shop", f.deletion("first", Version{Kind: File}))
		broken := f.entry("shop", f.deletion("second", Version{Kind: File}))
		broken.Session = "unlucky"
		path := write(f, broken)
		text, _ := os.ReadFile(path)
		f.must(os.Truncate(path, int64(strings.Index(string(text), "second"))))

		for _, query := range []Query{{}, {Losses: true}, {Session: "unl"}, {ID: broken.ID}, {Project: "shop"}, {Since: broken.Time}} {
			_, err := f.List(query)
			if damaged, ok := errors.AsType[*Damaged](err); !ok || damaged.Session != "unlucky" || !damaged.Time.Equal(broken.Time) {
				t.Errorf("%s, %+v: %v", name, query, err)
			}
		}
		if entries, _ := f.all(); !slices.Equal(idsOf(entries), []string{sound.ID}) {
			t.Errorf("%s: the search did not go on: %q", name, idsOf(entries))
		}
		if _, err := f.List(Query{Session: sound.Session}); err != nil {
			t.Errorf("%s: another session hears of it: %v", name, err)
		}
	}
}

func TestAnEmptyEntryOfAnEarlierReleaseConcernsEverySession(t *testing.T) {
	f := newFixture(t)
	f.must(os.Truncate(f.writeLoose(f.entry("shop")), 0))
	if _, err := f.List(Query{Session: "any"}); err == nil {
		t.Error("it was skipped in silence")
	}
}

func TestEntriesThatCannotBeShelvedAreStillFound(t *testing.T) {
	f := newFixture(t)
	entry := f.entry("shop")
	f.writeLoose(entry)
	f.must(os.WriteFile(f.dir+"/journal/"+timeField(entry.Time)[:outerDigits], nil, 0o600))
	if entries, err := f.all(); err != nil || len(entries) != 1 {
		t.Errorf("%q, %v", idsOf(entries), err)
	}
}

func TestCopiesOfDatabasesAreFoundWithoutTheJournal(t *testing.T) {
	f := newFixture(t)
	call, held := f.record("shop", f.deletion("file", Version{Kind: File})), f.entry("shop")
	held.Database = &DatabaseCopy{Address: "app"}
	f.must(f.Write(held))
	loose := f.writeLoose(f.entry("shop"))
	if found, _ := f.List(Query{Databases: true}); !slices.Equal(idsOf(found), []string{held.ID}) {
		t.Errorf("found %q", idsOf(found))
	}
	if _, err := os.Stat(loose); err != nil {
		t.Error("the journal was searched, as its loose entry was shelved")
	}
	for _, id := range []string{call.ID, held.ID} {
		if found, _ := f.List(Query{ID: id}); len(found) != 1 {
			t.Errorf("%s finds %q", id, idsOf(found))
		}
	}
}

// BenchmarkLongHistory has what `undo last`, `report --since 1h` and the daemon's start ask of the store.
// The last hour is the same at each size, and the rest is spread over the 13 days before.
func BenchmarkLongHistory(b *testing.B) {
	for _, size := range []int{1000, 100_000} {
		f := newFixture(b)
		end := f.now
		for i := range size {
			f.now = end.Add(-time.Hour - 13*day/time.Duration(size)*time.Duration(i+1))
			if i < 100 {
				f.now = end.Add(-time.Duration(i) * 30 * time.Second)
			}
			change := f.edit("file", Version{Kind: File}, Version{})
			if i%50 == 20 {
				change.Harm = Deleted
			}
			f.record("shop", change)
		}
		f.now = end
		f.tidy(0, 1<<30)
		for name, ask := range map[string]func(*Store){
			"last": func(store *Store) {
				_, _ = store.List(Query{Databases: true})
				for entry, err := range store.Find(Query{Losses: true}) {
					f.must(err)
					_, _ = store.List(Query{Session: entry.Session, Since: entry.Time})
					break
				}
			},
			// This is the worst case: it lists every name.
			"no-loss": func(store *Store) { _, _ = store.List(Query{Losses: true, Project: "other"}) },
			"hour":    func(store *Store) { _, _ = store.List(Query{Since: end.Add(-time.Hour)}) },
			"start": func(store *Store) {
				store.OpenEntries()
				store.Tidy(end, limitsOf(1<<30), func(func(PresentCopy)) {})
			},
		} {
			b.Run(fmt.Sprintf("%s/%d", name, size), func(b *testing.B) {
				for b.Loop() {
					ask(In(f.state))
				}
			})
		}
	}
}
