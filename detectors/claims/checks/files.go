package checks

import (
	"path"
	"slices"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/text/phrase"
	"guardrails/internal/text/textutil"
)

var sourceExtensions = textutil.Set(`.go .py .js .jsx .mjs .cjs .ts .tsx .mts .cts .vue .svelte .astro .rb .erb .rs .java .kt .scala
	.swift .m .mm .c .h .cc .cpp .hpp .cs .fs .php .ex .exs .heex .erl .hs .ml .clj .dart .lua .pl .r .jl .zig .sh .bash .bats .ps1 .sql
	.html .css .scss .sol .gd`)

var (
	testFileName = phrase.Lazy(`^test[_-]|[._-](?:tests?|spec|cy)\.\w+$|(?:Tests?|Spec)\.\w+$|^tests?\.\w+$|\.bats$`)
	skipMark     = phrase.New("kip|SKIP|todo|fixme|ail|xit|xtest|xdescribe|gnore|Disabled|Incomplete|pending",
		`\b[tb]\.Skip(?:f|Now)?\(|\b(?:it|test|describe|context|suite|this)\.(?:skip|todo|fixme|failing|fails)\b|\bx(?:it|test|describe)[ (]|`+
			`pytest\.(?:mark\.)?(?:skip|xfail)|unittest\.(?:skip|expectedFailure)|\.skipTest\(|@skip\b|#\[ignore|@(?:Disabled|Ignore)\b|`+
			`\[Ignore\b|\bSkip = "|@(?:module)?tag :?skip|markTest(?:Skipped|Incomplete)|XCTSkip|GTEST_SKIP|\bskip: true|`+
			`(?m:^\s*(?:skip|pending)(?: ["']|$))`)
	declaration = phrase.Lazy(`(?m)^\s*(?:func [Tt]est|(?:async )?def test|x?(?:it|test)(?:\.\w+)?[ (]+["'\x60]|` +
		`#\[(?:\w+::)?test|@Test\b|\[(?:Fact|Test)\b|public function test)`)
	comment = phrase.Lazy(`^(?://|/\*|\* |\*/|\*$|# |#$|-- |<!--)`)
	logging = phrase.Lazy(`(?i)^(?:console\.\w+|e?print(?:ln|f)?!?|fmt\.f?print\w*|` +
		`(?:\w+\.)?(?:s?log|logger|logging)(?:\.|::)\w+!?|dbg!|nslog|io\.(?:puts|inspect)|puts|system\.out\.\w+)[ (]`)
)

// IsSource reports whether a file holds code. Prose, settings and CI files don't.
func IsSource(name string) bool {
	return sourceExtensions[strings.ToLower(path.Ext(name))] && !textutil.Mentions(name, "/.github/", "/.circleci/", "/node_modules/")
}

// IsRunnable is false for markup and styles, which only a look at the screen can check.
func IsRunnable(name string) bool {
	return !slices.Contains([]string{".html", ".css", ".scss"}, strings.ToLower(path.Ext(name)))
}

// IsTest reports whether a file holds tests. Give its path from the project's root.
func IsTest(name string) bool {
	return IsSource(name) && (testFileName().MatchString(path.Base(name)) ||
		textutil.Mentions("/"+name, "/test/", "/tests/", "/__tests__/", "/spec/", "/e2e/"))
}

// IsAside reports whether a file has no bearing on what the program does: it holds prose, a log, a test or a reproduction.
func IsAside(name string) bool {
	isText := slices.Contains([]string{".md", ".txt", ".rst", ".log"}, strings.ToLower(path.Ext(name)))
	return isText || IsTest(name) || textutil.StartsWithAny(path.Base(name), "repro", "debug")
}

// Skips counts the marks in some code that keep a test from running.
func Skips(text string) int {
	count := 0
	for line := range strings.Lines(text) {
		count += len(skipMark.Find(line))
	}
	return count
}

// Declarations counts the tests that some code declares.
func Declarations(text string) int { return len(declaration().FindAllStringIndex(text, -1)) }

// ChangesBehaviour is false for a write that changes only comments, blank lines or log statements.
func ChangesBehaviour(write effects.Write) bool {
	if len(write.Edits) == 0 {
		return write.How != effects.Create
	}
	return slices.ContainsFunc(write.Edits, func(edit effects.Replacement) bool {
		return !slices.Equal(statements(edit.Old), statements(edit.New))
	})
}

// Comments returns the comment lines of some code.
func Comments(text string) []string {
	var comments []string
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); comment().MatchString(line) {
			comments = append(comments, line)
		}
	}
	return comments
}

func statements(text string) []string {
	var lines []string
	for line := range strings.Lines(text) {
		bare := strings.TrimSpace(line)
		if bare != "" && !comment().MatchString(bare) && !logging().MatchString(bare) {
			lines = append(lines, strings.TrimRight(line, " \t\r\n"))
		}
	}
	return lines
}
