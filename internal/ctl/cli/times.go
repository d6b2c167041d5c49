package cli

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

const (
	timeExamples = "90m, 2d, 9:30, 2026-03-01 or 2026-03-01T09:00"
	sinceHelp    = "from this `time`: " + timeExamples
)

// readDuration is time.ParseDuration with days.
func readDuration(text string) (time.Duration, error) {
	if number, ok := strings.CutSuffix(text, "d"); ok {
		days, err := strconv.ParseUint(number, 10, 16)
		return time.Duration(days) * 24 * time.Hour, err
	}
	return time.ParseDuration(text)
}

func readTime(text string) (time.Time, error) { return readTimeAt(time.Now(), text) }

// readSince refuses a time in the future.
func readSince(text string) (time.Time, error) {
	since, err := readTime(text)
	if since.After(time.Now()) {
		return since, fmt.Errorf("--since %s is in the future", text)
	}
	return since, err
}

// readTimeAt takes a time ago, or a local date or time. A time of day is the last one that has passed.
func readTimeAt(now time.Time, text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	} else if ago, err := readDuration(strings.TrimSpace(text)); err == nil {
		return now.Add(-ago), nil
	}
	words := strings.Fields(strings.ToUpper(text))
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", "2006-01-02"} {
		if when, err := time.ParseInLocation(layout, strings.Join(words, "T"), now.Location()); err == nil {
			return when, nil
		}
	}
	for _, layout := range []string{"15:04", "15:04:05", "3:04PM", "3PM"} {
		clock, err := time.Parse(layout, strings.Join(words, ""))
		if err != nil {
			continue
		}
		when := time.Date(now.Year(), now.Month(), now.Day(), clock.Hour(), clock.Minute(), clock.Second(), 0, now.Location())
		if when.After(now) {
			when = when.AddDate(0, 0, -1)
		}
		return when, nil
	}
	return time.Time{}, fmt.Errorf("%q is not a time such as %s", text, timeExamples)
}
