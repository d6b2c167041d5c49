package resolve

import (
	"maps"
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/syntax"

	"guardrails/internal/effects"
	"guardrails/internal/resolve/holes"
	"guardrails/internal/resolve/scripts"
	"guardrails/internal/text/textutil"
)

func (sh *shell) suppliesValues(args []string) bool {
	names := sh.setNames()
	delete(names, "OLDPWD")
	return len(args) > 0 || len(names) > 0
}

// setNames are the variables that the command has set.
func (sh *shell) setNames() map[string]bool {
	names := sh.vars.differences(nameTable[binding]{})
	sh.Steps += len(names)
	return names
}

// withoutAgent returns the effects that a script has as it was committed, with the agent's values unknown.
// It leaves no other trace of that run.
func (sh *shell) withoutAgent(e scripts.Entry, key string, run entryRunner) []effects.Effect {
	if !e.Trusted {
		e.Script = Script{Text: holes.Plain(e.Committed), Trusted: true}
	}
	child := sh.fork()
	if !sh.Origin.Trusted {
		e.Args = sh.withheld(e.Args)
		for name := range sh.setNames() {
			child.Set(name, sh.NewHole(holes.Hole{Label: "$" + name, Variable: true, Harmless: true}))
		}
	}
	files, aliases, repositories := sh.files, sh.aliases, sh.repositories
	sh.files, sh.aliases, sh.repositories = maps.Clone(files), maps.Clone(aliases), maps.Clone(repositories)
	own := sh.aside(func() { child.runEntry(e, key, run) })
	sh.files, sh.aliases, sh.repositories = files, aliases, repositories
	return own
}

// withheld puts a hole in the place of each argument, or of the value in NAME=value.
func (sh *shell) withheld(args []string) []string {
	hidden := make([]string, len(args))
	for i, arg := range args {
		hidden[i] = sh.NewHole(holes.Hole{Label: "an argument", Variable: true, Harmless: true, Withheld: arg})
		if name, _, assigns := strings.Cut(arg, "="); assigns && syntax.ValidName(name) {
			hidden[i] = name + "=" + hidden[i]
		}
	}
	return hidden
}

// effectKey names an effect by the text of its command, or else by its line.
// The first survives an edit above it, and the second a value that make fills in.
type effectKey struct {
	file, text, what string
	line             int
}

// assignTrust trusts the effects that the project's own run has too. On a live system, nothing is a fixture.
func assignTrust(found, own []effects.Effect, isLive bool) {
	reached, owned := map[effectKey]bool{}, map[effectKey]effects.What{}
	for _, e := range own {
		reached[effectKey{file: e.Origin.File, line: e.Origin.Line}] = true
		if e.Origin.Trusted {
			what := e.String()
			owned[effectKey{file: e.Origin.File, text: e.Origin.Text, what: what}] = e.What
			owned[effectKey{file: e.Origin.File, line: e.Origin.Line, what: what}] = e.What
		}
	}
	var lastRun effects.Origin
	for i := range found {
		e := &found[i]
		ownWhat, isOwn := owned[effectKey{file: e.Origin.File, text: e.Origin.Text, what: e.String()}]
		if !isOwn && e.Origin.Trusted {
			ownWhat, isOwn = owned[effectKey{file: e.Origin.File, line: e.Origin.Line, what: e.String()}]
		}
		// A line that only an argument leads to is still the project's.
		e.Origin.Trusted = isOwn || e.Origin.Trusted && !reached[effectKey{file: e.Origin.File, line: e.Origin.Line}]
		switch what := e.What.(type) {
		case effects.Run:
			lastRun = e.Origin
		case effects.Destroy:
			// What the agent names is no fixture, whichever script erases it.
			isNamed := lastRun.Text == e.Origin.Text && !lastRun.Trusted
			ownDestroy, _ := ownWhat.(effects.Destroy)
			what.Fixture = (what.Fixture || ownDestroy.Fixture) && e.Origin.Trusted && !isNamed && !isLive
			e.What = what
		}
	}
}

// trustSecrets gives each secret that a script prints the trust of the read that brought it in.
func (sh *shell) trustSecrets(out string, found []effects.Effect) {
	for _, h := range sh.HolesIn(out) {
		if h.Path == "" {
			continue
		}
		for i := range found {
			if e := &found[i]; e.Path == h.Path && effects.Is[effects.Read](e) {
				h.Origin.Trusted = e.Origin.Trusted
			}
		}
	}
}

var (
	testWords = textutil.Set("test tests testing pretest posttest e2e ci spec specs check integration smoke fixture fixtures")
	liveWords = textutil.Set("prod production staging live")
)

func hasWord(text string, words map[string]bool) bool {
	for word := range strings.FieldsFuncSeq(strings.ToLower(text), func(c rune) bool { return !unicode.IsLetter(c) && !unicode.IsDigit(c) }) {
		if words[word] {
			return true
		}
	}
	return false
}

// isTestName is false for a name such as "ci:destroy-production".
func isTestName(name string) bool { return hasWord(name, testWords) && !hasWord(name, liveWords) }

// aimsAtLiveSystem reports whether the command sets a variable as in DATABASE_URL=$PROD_URL, so that tests reset more than fixtures.
func (sh *shell) aimsAtLiveSystem() bool {
	for name := range sh.setNames() {
		value := sh.Display(strings.Join(sh.ValuesOf(name), " "))
		if name != "OLDPWD" && hasWord(value, liveWords) || isRemoteDatabase(value) && !hasWord(value, fixtureWords) {
			return true
		}
	}
	return false
}
