package e2e

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"guardrails/internal/checkpoint"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/git/project"
)

// In the model test a person and two sessions change a project at random, and take changes back. The person also acts while
// calls are open, the daemon is killed, and days pass. Each text that is written is unique. These properties must hold:
//
//	restore      An undo right after a call brings back each file and link that the call deleted or changed.
//	recoverable  If the person acted during the call, some undo brings back each text of theirs that the call destroyed.
//	told         If a call deletes the only copy of a text of the person's, they are given an id, and its undo brings the text back.
//	blame        A call that changed nothing is not said to have lost something.
//	person       Without --force, no undo replaces or removes what the person wrote between calls or during a test run.
//	invented     An undo writes only what that path has held before.
//	rewind       With no edits by others, a rewind gives the files and links that were there at its prompt. With them, it keeps the person's.
//	reversible   The undo of an undo gives back the files and links that were there before.
//	outside      An undo changes nothing outside the project, and moves no HEAD. The repository stays sound.

// GUARDRAILS_TEST_SEEDS sets how many seeds are tried.
func TestTheHistoryHoldsInRandomWork(t *testing.T) { playModel(t, 0, 4) }

func playModel(t *testing.T, firstSeed, seeds uint64) {
	if set, err := strconv.ParseUint(os.Getenv("GUARDRAILS_TEST_SEEDS"), 10, 64); err == nil {
		seeds = set
	}
	for seed := firstSeed; seed < firstSeed+seeds; seed++ {
		for name, watcher := range map[string]bool{"watched": true, "unwatched": false} {
			t.Run(fmt.Sprintf("seed %d %s", seed, name), func(t *testing.T) {
				t.Parallel()
				m := &model{
					simulation: newSimulation(t, watcher), random: rand.New(rand.NewPCG(seed, 0)),
					held: map[[2]string]bool{}, protected: map[string]string{},
				}
				m.play()
			})
		}
	}
}

type model struct {
	*simulation
	random *rand.Rand
	texts  int
	// held has each path with each content that it has had.
	held map[[2]string]bool
	// protected has the text that the person wrote to each path which nobody has changed since.
	protected map[string]string
}

var (
	modelSessions = []string{"first", "second"}
	// Several of these are both a file's name and a folder's.
	modelNames = []string{
		"a", "b.txt", "d", "d/c", "d/e", "d/e/f", "l", "l/a", "src/pay.py", "src/auth.py", ".env", "g h", "é%41", "new\nline", "-rf", "bad\xff%",
	}
	personsText = regexp.MustCompile(`PERSON\d+x`)
)

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

func (m *model) oneIn(n int) bool { return m.random.IntN(n) == 0 }

func (m *model) outside() string { return m.Home.Home + "/outside" }

func (m *model) play() {
	const steps = 40
	m.shell(firstCommit + "; mkdir ~/outside; echo outside | tee ~/outside/a ~/outside/in")
	for range 4 {
		m.personActs(m.pickCommand("PERSON", ""), true)
	}
	m.restart()
	for _, session := range modelSessions {
		m.prompt(session)
	}
	for range steps {
		m.pass(time.Second)
		switch dice := m.random.IntN(24); {
		case dice < 5:
			m.personActs(m.pickCommand("PERSON", ""), true)
		case dice < 13:
			m.agentActs()
		case dice < 14:
			m.personEditsDuringTests()
		case dice < 18:
			m.personUndoes()
		case dice < 20:
			m.rewindsQuietTurns()
		case dice < 22:
			m.personRewinds()
		default:
			m.daemonRests()
		}
	}
	if m.shell("git fsck --no-dangling >&2 && echo sound") == "" {
		m.t.Fatal("outside: git fsck fails")
	}
}

func (m *model) look() picture {
	disk := pictureOf(m.t, m.Project)
	for name, content := range disk {
		m.held[[2]string{name, withoutMode(content)}] = true
	}
	return disk
}

func withoutMode(content string) string {
	_, rest, _ := strings.Cut(content, " ")
	return rest
}

func changedNames(before, after picture) []string {
	all := maps.Clone(before)
	maps.Copy(all, after)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(name string) bool { return before[name] == after[name] })
}

func (p picture) has(text string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(p)), func(content string) bool { return strings.Contains(content, text) })
}

// textsNotIn returns the person's texts that another picture lacks.
func (p picture) textsNotIn(other picture) []string {
	var texts []string
	for _, content := range p {
		texts = append(texts, personsText.FindAllString(content, -1)...)
	}
	return slices.DeleteFunc(texts, other.has)
}

// randomCommand is a shell line, with the text that it may write and the paths that it may name.
type randomCommand struct {
	line, text string
	paths      []string
}

func (m *model) leadsOutside(name string) bool {
	return pathutil.Inside(project.Machine{}.Real(m.Project+"/"+name), m.outside())
}

func (m *model) pickPath() string {
	for {
		from := modelNames
		if present := slices.Sorted(maps.Keys(m.look())); len(present) > 0 && !m.oneIn(3) {
			from = present
		}
		if name := pick(m.random, from); !m.leadsOutside(name) {
			return name
		}
	}
}

func (m *model) pickCommand(author, first string) randomCommand {
	m.texts++
	c := randomCommand{text: fmt.Sprintf("%s%dx", author, m.texts), paths: []string{cmp.Or(first, m.pickPath()), m.pickPath()}}
	const write, add = "mkdir -p DIR_A && echo TEXT >PATH_A", "echo TEXT >>PATH_A"
	line := pick(m.random, []string{
		write, write, write, write, add, add, add,
		"test -f PATH_A && (echo TEXT; cat PATH_A) >saving && mv saving PATH_A",
		": >PATH_A", "chmod 755 PATH_A", "rm -f PATH_A", "rm -f PATH_A", "rm -rf TOP_A",
		"mkdir -p DIR_B && test ! -d PATH_B && mv PATH_A PATH_B", "cp -P PATH_A PATH_B",
		"rm -rf PATH_A && mkdir PATH_A && echo TEXT >PATH_A/in", "rm -rf ./d && echo TEXT >./d", "rm -rf PATH_A && ln -s ~/outside PATH_A",
		"git add -A", "git add -A && git commit -qm TEXT", "git checkout -q -- .", "git reset -q --hard", "git clean -fdq",
		"git stash -q -u", "git stash pop -q",
	})
	quote := func(name string) string { return "'./" + name + "'" }
	a, b := c.paths[0], c.paths[1]
	c.line = strings.NewReplacer(
		"TEXT", c.text, "PATH_A", quote(a), "DIR_A", quote(path.Dir(a)), "TOP_A", quote(strings.Split(a, "/")[0]),
		"PATH_B", quote(b), "DIR_B", quote(path.Dir(b)),
	).Replace(line)
	return c
}

// shown is a command as the hook sees it: either itself, or a program that hides it.
func (m *model) shown(c randomCommand) string {
	if m.oneIn(2) || strings.Contains(c.line, "\xff") {
		return fmt.Sprint("job ", m.texts)
	}
	return c.line
}

// run returns the disk before and after a command.
func (m *model) run(who string, c randomCommand) (before, after picture) {
	m.note("%s: %q", who, c.line)
	before = m.look()
	if !slices.ContainsFunc(c.paths, m.leadsOutside) {
		m.shell(c.line)
	}
	after = m.look()
	for _, name := range changedNames(before, after) {
		delete(m.protected, name)
	}
	return before, after
}

// personActs runs a command. What the person writes during a call can't always be told from the call's own work.
func (m *model) personActs(c randomCommand, isKnownAsTheirs bool) {
	before, after := m.run("person", c)
	for _, name := range changedNames(before, after) {
		if isKnownAsTheirs && strings.Contains(after[name], c.text) {
			m.protected[name] = c.text
		}
	}
}

func (m *model) personEditsDuringTests() {
	session := pick(m.random, modelSessions)
	m.note("%s runs the tests", session)
	call, _, _ := m.announce(session, "pytest")
	m.texts++
	c := randomCommand{text: fmt.Sprintf("PERSON%dx", m.texts), paths: []string{pick(m.random, []string{"src/pay.py", "src/new.py"})}}
	c.line = "echo " + c.text + " >>" + c.paths[0]
	m.personActs(c, true)
	m.pass(5 * time.Second)
	m.finish(session, call)
}

// daemonRests kills the daemon or lets it idle. The person may work meanwhile, and days may pass.
func (m *model) daemonRests() {
	killed := !m.oneIn(3)
	if killed {
		m.note("the daemon is killed")
		m.kill()
	}
	if m.oneIn(2) {
		m.personActs(m.pickCommand("PERSON", ""), true)
	}
	// All of a history's days stay within the age at which checkpoints expire.
	if days := time.Duration(m.random.IntN(5)) * 24 * time.Hour; time.Duration(m.ahead.Load())+days < checkpoint.DefaultLimits.Age {
		m.note("%v pass", days)
		m.pass(days)
	}
	if killed {
		m.restart()
	}
}

func (m *model) maybeRestart() {
	if m.oneIn(10) {
		m.note("the daemon is killed and started again")
		m.restart()
	}
}

func (m *model) agentActs() {
	session, c := pick(m.random, modelSessions), m.pickCommand("agent", "")
	known := len(m.entries())
	shown := m.shown(c)
	call, decision, told := m.announce(session, shown)
	m.note("%s announces %q: %s %s", session, shown, decision, told)
	if decision == "deny" {
		return
	}
	overlaps, rejected := m.oneIn(3), m.oneIn(3)
	if overlaps {
		// No hook reports a No, so the person's change can't be told from that of a hidden command.
		m.personActs(m.pickCommand("PERSON", pick(m.random, []string{c.paths[0], ""})), rejected && shown == c.line)
		m.settle()
		m.pass(5 * time.Second)
		if rejected {
			m.note("the person says no")
			m.prompt(session)
			return
		}
	}
	m.maybeRestart()
	protected := maps.Clone(m.protected)
	before, after := m.run(session, c)
	m.maybeRestart()
	toldAfter := m.finish(session, call)
	m.note("    told: %s", toldAfter)
	switch changed := changedNames(before, after); {
	case strings.HasPrefix(c.line, "git stash") && overlaps:
		// What a stash takes away, git still has.
	case overlaps:
		m.checkRecoverable(before.textsNotIn(after))
	case len(changed) == 0 && !strings.HasPrefix(c.line, "git ") && undoID.MatchString(toldAfter):
		m.t.Fatal("blame: the call changed nothing")
	case m.oneIn(2):
		m.checkRestore(session, known, before, changed)
	default:
		m.checkTold(toldAfter+told, protected, before, after)
	}
}

func (m *model) personUndoes() {
	calls := slices.DeleteFunc(m.entries(), func(entry *checkpoint.Entry) bool { return entry.Cause != checkpoint.ByCall })
	args := pick(m.random, [][]string{{"last"}, {"--session", pick(m.random, modelSessions)}})
	if position := m.random.Float64(); m.oneIn(3) && len(calls) > 0 {
		args = []string{calls[int(position*float64(len(calls)))].ID}
	}
	before := m.look()
	_, wayBack := m.undo(append(args, pick(m.random, []string{"", "", "--clean", "--force"}))...)
	if m.oneIn(2) {
		m.checkReversible(before, wayBack)
	}
}

// rewindsQuietTurns plays some turns in which nobody else acts, and goes back and forth between their prompts.
func (m *model) rewindsQuietTurns() {
	session, atPrompt := pick(m.random, modelSessions), map[string]picture{}
	for range 1 + m.random.IntN(3) {
		m.pass(time.Second)
		atPrompt[m.prompt(session)] = m.look()
		for range 1 + m.random.IntN(3) {
			c := m.pickCommand("agent", "")
			if call, decision, _ := m.announce(session, m.shown(c)); decision != "deny" {
				m.maybeRestart()
				m.run(session, c)
				m.finish(session, call)
			}
		}
	}
	for range 1 + m.random.IntN(3) {
		number := pick(m.random, slices.Sorted(maps.Keys(atPrompt)))
		if after, _ := m.undo("rewind", number); !maps.Equal(after, atPrompt[number]) {
			m.t.Fatalf("rewind: %s", after.differences(atPrompt[number]))
		}
		m.look()
	}
}

func (m *model) personRewinds() {
	before := m.look()
	_, wayBack := m.undo("rewind", fmt.Sprint(m.random.IntN(len(m.prompts))))
	if m.oneIn(2) {
		m.checkReversible(before, wayBack)
	}
}
