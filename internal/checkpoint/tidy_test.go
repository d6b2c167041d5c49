package checkpoint

import (
	"fmt"
	"math/rand/v2"
	"os"
	"testing"
	"time"
)

func limitsOf(store int64) Limits {
	return Limits{File: store, Project: store, Store: store, Age: 14 * day}
}

// tidy lets some time pass, and then tidies as a new process would.
func (f *fixture) tidy(after time.Duration, limit int64, presentCopies ...PresentCopy) {
	f.now = f.now.Add(after)
	_ = os.Remove(f.usagePath())
	In(f.state).Tidy(f.now, limitsOf(limit), func(keep func(PresentCopy)) {
		for _, present := range presentCopies {
			keep(present)
		}
	})
}

func (f *fixture) lose(project string, size int) Version {
	version := f.save("lost", f.noise(size))
	f.record(project, f.deletion("lost", version))
	return version
}

func (f *fixture) assertKept(what string, versions ...Version) {
	f.t.Helper()
	for _, version := range versions {
		if _, err := f.read(version); err != nil {
			f.t.Errorf("%s: %v", what, err)
		}
	}
}

func (f *fixture) assertWithin(limit int64) {
	f.t.Helper()
	if size := f.Size(); size > limit {
		f.t.Errorf("the store takes %d bytes, with a limit of %d", size, limit)
	}
}

func TestOldEntriesExpireWithTheirCopies(t *testing.T) {
	f := newFixture(t)
	lost := f.lose("shop", 2*megabyte)
	f.tidy(13*day, 1<<30)
	f.assertKept("after 13 days", lost)
	generation := f.Generation()
	if f.tidy(2*day, 1<<30); f.Has(lost.ID) || f.Generation() == generation {
		t.Error("it was kept for 15 days, or went unannounced")
	}
	if left, _ := os.ReadDir(f.dir + "/journal"); len(left)+len(f.storedFiles(piecesDir)) > 0 {
		t.Errorf("left: %v, %q", left, f.storedFiles(""))
	}
}

func TestAStartOnAnOldStoreKeepsTheCopiesOfPresentFiles(t *testing.T) {
	f := newFixture(t)
	pictured, fromEarlierRelease := f.save(".env", []byte("KEY=1")), f.save("notes", []byte("notes"))
	f.tidy(3*day, 1<<30, PresentCopy{Project: "shop", Version: pictured})
	f.assertKept("after the weekend", pictured, fromEarlierRelease)
	f.tidy(60*day, 1<<30, PresentCopy{Project: "shop", Version: pictured})
	f.assertKept("after the summer", pictured)
}

func TestAProjectThatIsTooLargePaysForItself(t *testing.T) {
	f := newFixture(t)
	env := f.save(".env", []byte("KEY=1"))
	others := []Version{env, f.lose("blog", 100), f.lose("blog", 3*megabyte)}
	f.now = f.now.Add(3 * day)
	ownSmall := f.lose("shop", 100)
	var last Version
	for range 6 {
		last = f.lose("shop", 2*megabyte)
	}
	f.tidy(0, 8*megabyte, PresentCopy{Project: "blog", Version: env})
	f.assertKept("the other project's", others...)
	f.assertKept("its own small file and its last loss", ownSmall, last)
	f.assertWithin(8 * megabyte)
}

func TestALongJournalEvictsNoSmallFile(t *testing.T) {
	f := newFixture(t)
	env, lost := f.save(".env", []byte("KEY=1")), f.lose("blog", 100)
	for range 300 {
		f.record("shop", f.edit("file", Version{}, Version{}))
	}
	f.tidy(time.Hour, megabyte, PresentCopy{Project: "blog", Version: env})
	f.assertKept("small files", env, lost)
}

func TestRewritesOfALargeFileDoNotPushOutThePersonsVersion(t *testing.T) {
	f := newFixture(t)
	first := f.save("table", f.noise(2*megabyte))
	latest := first
	for range 8 {
		next := f.save("table", f.noise(2*megabyte))
		f.record("shop", f.edit("table", latest, next))
		latest = next
	}
	f.tidy(0, 7*megabyte, PresentCopy{Project: "shop", Version: latest})
	f.assertKept("the first and the present version", first, latest)
	f.assertWithin(7 * megabyte)
}

func TestWorthlessCopiesGoFirstAndTheLargestOfThem(t *testing.T) {
	f := newFixture(t)
	lost := f.lose("shop", megabyte)
	small, large := f.save("small", f.noise(kilobyte)), f.save("large", f.noise(3*megabyte))
	for _, version := range []Version{small, large} {
		change := f.deletion("scratch", version)
		change.Own, change.Scratch = true, true
		f.record("shop", change)
	}
	f.tidy(0, 3*megabyte)
	f.assertKept("what need not go", lost, small)
	f.assertWithin(3 * megabyte)
}

func TestACopyThatWaitsForItsEntryIsSpared(t *testing.T) {
	f := newFixture(t)
	waiting := f.save("file", f.noise(2*megabyte))
	f.tidy(time.Minute, megabyte)
	f.assertKept("after a minute", waiting)
	f.tidy(time.Hour, megabyte)
	f.assertWithin(megabyte)
}

func TestACopyThatIsUsedWhileTheStoreIsTidiedStays(t *testing.T) {
	for _, size := range []int{100, 2 * megabyte} {
		f := newFixture(t)
		content := f.noise(size)
		saved, pinned := f.save("saved", content), f.save("pinned", f.noise(size))
		f.must(os.Remove(f.project + "/pinned"))
		f.Tidy(f.now.Add(15*day), DefaultLimits, func(func(PresentCopy)) {
			f.save("saved", content)
			f.Pin(t.Context(), f.entry("shop", f.deletion("pinned", pinned)), DefaultLimits)
		})
		f.assertKept("used after the listing", saved, pinned)
	}
}

func TestANewerReleasesEntryKeepsUnknownCopies(t *testing.T) {
	f := newFixture(t)
	unknown := f.save("file", []byte("text"))
	f.now = f.now.Add(15 * day)
	f.must(f.WriteFile(f.dir+"/journal/newer.json", []byte(`{"format":2,"id":"x"}`)))
	f.must(os.Chtimes(f.dir+"/journal/newer.json", f.now, f.now))
	f.tidy(0, 1<<30)
	f.assertKept("its copy", unknown)
}

func TestANewProcessKnowsWhenToTidyWithoutAWalk(t *testing.T) {
	f, limits := newFixture(t), limitsOf(4*megabyte)
	needs := func(after time.Duration, limits Limits) bool {
		return In(f.state).NeedsTidying(f.now.Add(after), limits)
	}
	f.lose("shop", 2*megabyte)
	if !needs(0, limits) {
		t.Error("a store that was never tidied is not due")
	}
	f.tidy(0, limits.Store)
	if needs(time.Hour, limits) || !needs(day, limits) || !needs(-day, limits) || !needs(0, limitsOf(megabyte)) {
		t.Error("only time and new limits should make it due")
	}
	f.lose("shop", 3*megabyte)
	if usage := In(f.state).Usage(); !needs(0, limits) || usage < f.Size()-megabyte || usage > f.Size()+megabyte {
		t.Errorf("it is not due, or %d is far from %d", usage, f.Size())
	}
}

// Whatever a large project does, projects that fit in the store keep their small files and their losses.
func TestNoProjectIsEvictedForAnother(t *testing.T) {
	const limit = 3 * megabyte
	for seed := range uint64(8) {
		f, random := newFixture(t), rand.New(rand.NewPCG(seed, 0))
		var guarded []Version
		var pictured []PresentCopy
		for step := range 16 {
			large := f.save("large", f.noise(maxSmallCopy+random.IntN(megabyte)))
			switch random.IntN(3) {
			case 0:
				f.record("large", f.deletion("large", large))
			case 1:
				f.record("large", f.edit("large", large, Version{}))
			default:
				pictured = append(pictured, PresentCopy{Project: "large", Version: large})
			}
			project, small := fmt.Sprint("small", step%4), f.save("small", f.noise(1+random.IntN(20*kilobyte)))
			switch guarded = append(guarded, small); random.IntN(4) {
			case 0:
				guarded = append(guarded, f.lose(project, 400*kilobyte))
				fallthrough
			case 1:
				f.record(project, f.edit("small", small, Version{}))
			default:
				pictured = append(pictured, PresentCopy{Project: project, Version: small})
			}
			f.tidy(time.Duration(random.IntN(16))*time.Hour, limit, pictured...)
			f.assertKept(fmt.Sprintf("seed %d, step %d", seed, step), guarded...)
		}
		var guardedSize int64
		for _, version := range guarded {
			guardedSize += onDisk(version.Size + kilobyte)
		}
		f.assertWithin(limit + guardedSize)
	}
}
