package resolve

import (
	"maps"
	"strconv"
	"testing"
)

func TestACopyOfANameTableIsIndependent(t *testing.T) {
	var original nameTable[int]
	for n := range 500 {
		original.put(strconv.Itoa(n), &n)
	}
	changed := original
	changed.put("7", new(-7))
	changed.put("8", nil)
	changed.put("new", new(1))
	changed.put("other", new(2))
	for n := range 500 {
		if got := original.get(strconv.Itoa(n)); got == nil || *got != n {
			t.Fatalf("the original has lost %d", n)
		}
	}
	size := func(table nameTable[int]) int { return len(table.differences(nameTable[int]{})) }
	if *changed.get("7") != -7 || changed.get("8") != nil || original.get("new") != nil || size(original) != 500 || size(changed) != 501 {
		t.Errorf("the tables hold the wrong values, or their sizes %d and %d are wrong", size(original), size(changed))
	}
	want := map[string]bool{"7": true, "8": true, "new": true, "other": true}
	for _, got := range []map[string]bool{original.differences(changed), changed.differences(original)} {
		if !maps.Equal(got, want) {
			t.Errorf("want the differences %v, got %v", want, got)
		}
	}
}
