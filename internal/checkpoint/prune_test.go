package checkpoint

import (
	"testing"
	"time"
)

func TestEditsAreEvictedBeforeLosses(t *testing.T) {
	f := newFixture(t)
	lost, edited := f.save("lost", f.noise(600*kilobyte)), f.save("edited", f.noise(600*kilobyte))
	f.record("shop", f.deletion("lost", lost))
	f.record("shop", f.edit("edited", edited, Version{}))
	f.Prune(f.now.Add(time.Hour), Limits{Store: megabyte, Age: 14 * day}, nil)
	if !f.Has(lost.ID) || f.Has(edited.ID) {
		t.Errorf("the loss is kept: %t; the edit: %t", f.Has(lost.ID), f.Has(edited.ID))
	}
}

func TestOldEntriesExpireWithTheirCopies(t *testing.T) {
	f := newFixture(t)
	lost := f.save("lost", []byte("notes"))
	f.record("shop", f.deletion("lost", lost))
	for days, want := range []bool{true, false} {
		f.Prune(f.now.Add(time.Duration(13+2*days)*day), DefaultLimits, nil)
		if entries, _ := f.all(); f.Has(lost.ID) != want || (len(entries) == 1) != want {
			t.Errorf("after %d days there are %d entries", 13+2*days, len(entries))
		}
	}
}
