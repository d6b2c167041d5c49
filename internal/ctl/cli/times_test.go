package cli

import (
	"testing"
	"time"
)

func TestTimesAreReadAsThePersonMeansThem(t *testing.T) {
	now := time.Date(2026, 3, 1, 10, 0, 0, 0, time.FixedZone("east", 2*3600))
	for text, want := range map[string]string{
		"90m": "Mar 1 08:30:00", "2d": "Feb 27 10:00:00", "9:30": "Mar 1 09:30:00", " 09:30:15 ": "Mar 1 09:30:15", "10:00": "Mar 1 10:00:00",
		"23:15": "Feb 28 23:15:00", "9am": "Mar 1 09:00:00", "6:30 PM": "Feb 28 18:30:00", "2026-02-03 9:00": "Feb 3 09:00:00",
	} {
		if when, err := readTimeAt(now, text); err != nil || when.Format("Jan 2 15:04:05") != want {
			t.Errorf("%q is %v (%v), want %s", text, when, err, want)
		}
	}
	for _, text := range []string{"25:00", "12:60", "12", "noon", " "} {
		if when, err := readTimeAt(now, text); err == nil {
			t.Errorf("%q was read as %v", text, when)
		}
	}
}
