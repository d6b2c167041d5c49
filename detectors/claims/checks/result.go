package checks

import (
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"guardrails/internal/secrets"
	"guardrails/internal/text/phrase"
	"guardrails/internal/text/textutil"
	pb "guardrails/proto/guardrails/v1"
)

// maxNames bounds the tests and the files that one result names.
const maxNames = 16

// maxLineLength is how much of a line is read.
const maxLineLength = 400

// Read reads the output of a test run. It leaves the Command empty, and the Failure unmasked.
func Read(output string) *pb.CheckRun {
	result := &pb.CheckRun{Failure: Failure(output)}
	output = Ends(output)
	if result.Failure != "" {
		output = secrets.MaskKnown(output)
	}
	for line := range strings.Lines(output) {
		line = bareLine(line)
		name := failedNames.Captured(line)
		if name == "" && result.Failed > 0 {
			name = listedNames.Captured(line)
		}
		if name != "" {
			result.Names = addName(result.Names, testName(name))
		} else {
			result.Failed = max(result.Failed, count(failedCount, line))
			result.Passed = max(result.Passed, count(passedCount, line))
		}
	}
	if result.Failure == "" {
		return &pb.CheckRun{Passed: result.Passed}
	}
	result.Failed = max(result.Failed, int64(len(result.Names)))
	result.Files = testFiles(output)
	return result
}

func testFiles(output string) (files []string) {
	endsPath := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_./-", r)
	}
	for word := range strings.FieldsFuncSeq(output, endsPath) {
		if word = strings.TrimRight(word, "."); textutil.Mentions(word, "est", "pec") && IsTest(word) {
			files = addName(files, path.Base(word))
		}
	}
	return files
}

// ShowsTests reports whether an output has a test runner's summary, as that of a commit hook may.
func ShowsTests(output string) bool {
	for line := range strings.Lines(Ends(output)) {
		if summaryLine.In(line[:min(len(line), maxLineLength)]) {
			return true
		}
	}
	return false
}

// bareLine trims a line, and takes off a task runner's prefix.
func bareLine(line string) string {
	line = textutil.Head(strings.TrimSpace(line), maxLineLength)
	if textutil.StartsWithAny(line, "[ERROR]", "[FAIL") || strings.Contains(line, "] ›") && !strings.Contains(line, ": ") {
		return line
	}
	return taskPrefix.Replace(line, "")
}

// testName shortens a name, as one runner writes it in several ways: with and without its class, parameters or time.
func testName(name string) string {
	name = timing.Replace(strings.TrimSpace(name), "")
	if !strings.Contains(name, " ") {
		name, _, _ = strings.Cut(name, "[")
		name = name[strings.LastIndexAny(name, ":.")+1:]
	}
	for _, separator := range []string{" > ", " › "} {
		parts := strings.Split(name, separator)
		name = parts[len(parts)-1]
	}
	return secrets.Excerpt(name, 120)
}

// countsFailures spots a line that is only a tally with failures in it, such as "Results: 10 passed, 2 failed".
func countsFailures(line string) bool { return count(failedCount, line) > 0 && plainCount.In(line) }

func count(counter phrase.Phrase, line string) int64 {
	if !strings.ContainsAny(line, "0123456789") {
		return 0
	}
	number, _ := strconv.ParseInt(counter.Captured(line), 10, 64)
	return number
}

func addName(names []string, name string) []string {
	if len(names) >= maxNames || slices.Contains(names, name) {
		return names
	}
	return append(names, name)
}
