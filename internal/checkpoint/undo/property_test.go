package undo_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"strconv"
	"strings"
	"testing"
	"time"
)

// Several of these are both a file's name and a folder's.
var randomNames = []string{"a", "b", "d", "d/c", "d/e", "d/e/f", "g h", "g h/é%41"}

// randomWork changes a project at random. Each content is unique, and starts with its author's name.
type randomWork struct {
	*world
	random *rand.Rand
	texts  int
}

// forEachSeed runs a test on as many seeds as GUARDRAILS_TEST_SEEDS says.
func forEachSeed(t *testing.T, test func(*randomWork)) {
	seeds, err := strconv.ParseUint(os.Getenv("GUARDRAILS_TEST_SEEDS"), 10, 64)
	if err != nil {
		seeds = 15
	}
	for seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w := &randomWork{world: newWorld(t, nil), random: rand.New(rand.NewPCG(seed, 0))}
			for range 6 {
				w.act("person")
			}
			test(w)
		})
	}
}

func (w *randomWork) act(author string) {
	w.texts++
	name, text := randomNames[w.random.IntN(len(randomNames))], fmt.Sprint(author, w.texts)
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if info, err := os.Lstat(w.path(dir)); err == nil && !info.IsDir() {
			must(w.t, os.Remove(w.path(dir)))
		}
	}
	switch w.random.IntN(7) {
	case 0, 1:
		must(w.t, os.RemoveAll(w.path(name)))
	case 2:
		w.put(tree{name: "-> " + text})
	case 3:
		w.put(tree{name: text + " (755)"})
	default:
		w.put(tree{name: text})
	}
}

func (w *randomWork) randomCall(session string) string {
	w.clockOffset += time.Duration(w.random.IntN(3)) * time.Hour
	w.session = session
	return w.record("job", func() {
		for range 1 + w.random.IntN(3) {
			w.act(session)
		}
	})
}

func TestACleanUndoOfASessionAloneGivesBackTheTree(t *testing.T) {
	forEachSeed(t, func(w *randomWork) {
		start := w.files()
		for range 8 {
			w.randomCall("first")
		}
		end := w.files()
		done := w.undo("--session", "--clean").isWhole()
		w.expect(start)
		if done.wayBack != "" {
			w.undo(done.wayBack).isWhole()
		}
		w.expect(end)
	})
}

func TestAnUndoKeepsOthersWorkInventsNothingAndCanBeUndone(t *testing.T) {
	forEachSeed(t, func(w *randomWork) {
		held := map[[2]string]bool{}
		ids := map[string][]string{}
		for range 30 {
			for name, content := range w.files() {
				held[[2]string{name, content}] = true
			}
			switch session := []string{"first", "other"}[w.random.IntN(2)]; w.random.IntN(4) {
			case 0:
				w.act("person")
			case 1:
				if len(ids[session]) > 0 {
					w.checkRandomUndo(session, ids[session], held)
				}
			default:
				ids[session] = append(ids[session], w.randomCall(session))
			}
		}
	})
}

func (w *randomWork) checkRandomUndo(session string, ids []string, held map[[2]string]bool) {
	w.session = session
	what := []string{"--session", ids[w.random.IntN(len(ids))]}[w.random.IntN(2)]
	flag := []string{"--", "--", "--clean", "--force"}[w.random.IntN(4)]
	before := w.files()
	done := w.undo(what, flag)
	after := w.files()
	for name, content := range before {
		isOthers := content != "" && !strings.Contains(content, session)
		if isOthers && after[name] != content && flag != "--force" {
			w.t.Fatalf("undo %s %s of %s took %q from %s", what, flag, session, content, name)
		}
	}
	for name, content := range after {
		if content != "" && !held[[2]string{name, content}] {
			w.t.Fatalf("%s never held %q", name, content)
		}
	}
	if !maps.Equal(before, after) {
		w.undo(done.wayBack).isWhole()
		w.expectFiles(before)
	}
}

// expectFiles is expect without the empty folders.
func (w *world) expectFiles(want tree) {
	w.t.Helper()
	got, want := w.files(), maps.Clone(want)
	for _, files := range []tree{got, want} {
		maps.DeleteFunc(files, func(name, _ string) bool { return strings.HasSuffix(name, "/") })
	}
	if !maps.Equal(got, want) {
		w.t.Fatalf("the project holds\n%q\nwant\n%q", got, want)
	}
}
