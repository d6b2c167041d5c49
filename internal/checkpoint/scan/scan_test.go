package scan

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"guardrails/internal/checkpoint"
	"guardrails/internal/git"
	"guardrails/internal/git/gittest"
)

func open(t *testing.T, repo gittest.Repo, watch bool) *Picture {
	t.Helper()
	p := Open(Config{Store: checkpoint.In(os.Getenv("HOME")), Root: repo.Dir, Walk: true, Watch: watch, Limits: checkpoint.DefaultLimits})
	t.Cleanup(p.Close)
	return p
}

// look returns the changes by their path below the root.
func look(t *testing.T, p *Picture) map[string]Change {
	t.Helper()
	if !p.IsComplete() {
		p.Apply(p.Scan(t.Context(), true))
	}
	changes := map[string]Change{}
	for _, change := range p.Apply(p.Scan(t.Context(), false)) {
		changes[strings.TrimPrefix(string(change.Path), p.Root+"/")] = change
	}
	p.Trim(func(string) bool { return false })
	if err := p.Save(); err != nil {
		t.Fatal(err)
	}
	return changes
}

// sh lets commands fail, as random ones often make no sense.
func sh(t *testing.T, dir, script string) {
	command := exec.CommandContext(t.Context(), "bash", "-c", script)
	command.Dir = dir
	_ = command.Run()
}

// onDisk describes each path below a folder.
func onDisk(root string) map[string]string {
	found := map[string]string{}
	_ = filepath.WalkDir(root, func(name string, entry fs.DirEntry, _ error) error {
		if entry.Name() == ".git" {
			return fs.SkipDir
		}
		version, _, _ := checkpoint.Glance(name)
		if version.Kind == checkpoint.File {
			content, _ := os.ReadFile(name)
			version.ID = git.BlobID("", content)
		}
		if name != root {
			found[name] = describe(version)
		}
		return nil
	})
	return found
}

func describe(v checkpoint.Version) string {
	return fmt.Sprint(v.Kind, " ", v.Mode, " ", v.ID, v.Target)
}

func randomCommand(random *rand.Rand, n int) string {
	names := []string{"a", "b", "d", "d/a", "d/e", "d/e/f", "l", "l/a", "../out"}
	a, b := names[random.IntN(len(names)-1)], names[random.IntN(len(names))]
	if strings.HasPrefix(b, "..") {
		b = `"$HOME"/out`
	}
	commands := []string{
		"mkdir -p $(dirname A); echo N >A", "mkdir -p $(dirname A); echo N >A", "echo N >>A", "rm -rf A", "mkdir -p A", "chmod 751 A",
		"mv -T A B", "mv -T B A", "mv A swap; mv B A; mv swap B", `rm -rf A; ln -s "$HOME"/elsewhere A`, "ln A hard; echo N >>hard",
		"touch -r A stamp; echo N >A; touch -r stamp A", "git add -A; git commit -qm N", "git reset -q --hard", "git reset -q HEAD~1", "git stash -qu",
	}
	return strings.NewReplacer("-A", "-A", "HEAD", "HEAD", "A", a, "B", b, "N", fmt.Sprint(1000+n)).Replace(commands[random.IntN(len(commands))])
}

// Whatever happens between two looks, the changes lead from the disk as it was to the disk as it is, and all can be brought back.
func TestChangesFollowTheDisk(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			repo := gittest.New(t)
			repo.Git("config", "user.name", "Test")
			repo.Git("config", "user.email", "test@example.com")
			repo.Write("d/e/f", "first\n")
			repo.Commit("Start")
			sh(t, repo.Dir, `mkdir "$HOME"/elsewhere`)
			random, watch := rand.New(rand.NewPCG(seed, 0)), seed%4 != 0
			p := open(t, repo, watch)
			look(t, p)
			model := onDisk(repo.Dir)
			for n := range 40 {
				script := randomCommand(random, 2*n) + "; " + randomCommand(random, 2*n+1)
				sh(t, repo.Dir, script)
				if random.IntN(10) == 0 {
					p.Close()
					p = open(t, repo, watch)
				}
				reader := p.Store.Reader(t.Context())
				for _, change := range look(t, p) {
					name := string(change.Path)
					if before := change.Before.Version; !change.Before.IsAbsent() && model[name] != describe(before) || reader.Gap(before) != "" {
						t.Fatalf("%s: %s was %q, not %+v", script, name, model[name], before)
					}
					if model[name] = describe(change.After.Version); change.After.IsAbsent() {
						delete(model, name)
					}
				}
				reader.Close()
				if disk := onDisk(repo.Dir); !maps.Equal(model, disk) {
					t.Fatalf("%s: the changes lead to\n%v, not\n%v", script, model, disk)
				}
				checkCommitted(t, repo, p, script)
			}
		})
	}
}

func checkCommitted(t *testing.T, repo gittest.Repo, p *Picture, script string) {
	t.Helper()
	entries, _ := git.At(repo.Dir).Tree(t.Context(), "HEAD")
	ids := map[string]string{}
	for _, entry := range entries {
		ids[repo.Dir+"/"+entry.Name] = entry.ID
	}
	for name, n := range p.all() {
		if n.Version.Kind == checkpoint.File && n.InGit != (ids[name] == n.Version.ID) {
			t.Fatalf("%s: %s is in git: %v", script, name, n.InGit)
		}
	}
}

func TestNothingIsMissedWhenTheWatchersQueueOverflows(t *testing.T) {
	repo := gittest.New(t)
	repo.Write("busy/a", "")
	repo.Write("calm/notes.md", "first\n")
	p := open(t, repo, true)
	look(t, p)
	for n := range 20_000 {
		_ = os.Mkdir(fmt.Sprint(repo.Dir, "/busy/", n%2), 0o700)
		_ = os.Remove(fmt.Sprint(repo.Dir, "/busy/", n%2))
	}
	repo.Write("calm/notes.md", "second\n")
	if changes := look(t, p); len(changes) != 1 {
		t.Errorf("%+v", changes)
	}
}

func TestAFileThatGitConvertsIsNoWorkAndATouchIsNoChange(t *testing.T) {
	repo := gittest.New(t)
	model := strings.Repeat("weights ", 100)
	repo.Write(".gitattributes", "*.bin filter=lfs\n*.bat text eol=crlf\n")
	repo.Write("model.bin", fmt.Sprintf("version https://git-lfs.github.com/spec/v1\noid sha256:%x\nsize %d\n", sha256.Sum256([]byte(model)), len(model)))
	repo.Write("run.bat", "one\r\ntwo\r\n")
	repo.Commit("Start")
	repo.Write("model.bin", model)
	for _, limit := range []int64{100, 1 << 20} {
		t.Setenv("HOME", t.TempDir())
		p := open(t, repo, false)
		p.Limits.File = limit
		look(t, p)
		sh(t, repo.Dir, "touch -d '1 hour ago' model.bin run.bat")
		if changes, modified := look(t, p), p.Modified(repo.Dir); len(changes)+len(modified) > 0 {
			t.Errorf("with a limit of %d: %+v, %+v", limit, changes, modified)
		}
	}
}

func TestComposedAndDecomposedNamesAreOneName(t *testing.T) {
	const composed, decomposed = "caf\u00e9/men\u00fc.md", "cafe\u0301/menu\u0308.md"
	repo := gittest.New(t)
	repo.Write(composed, "menu\n")
	repo.Commit("Start")
	repo.Git("config", "core.precomposeunicode", "true")
	_ = os.RemoveAll(filepath.Dir(repo.Dir + "/" + composed))
	name := repo.Write(decomposed, "menu\n")
	p := open(t, repo, false)
	look(t, p)
	if state := p.StateOf(name); !state.InGit || len(p.Modified(repo.Dir)) > 0 {
		t.Errorf("%+v, %+v", state, p.Modified(repo.Dir))
	}
}

func TestASlowScanDoesNotUndoALaterRead(t *testing.T) {
	repo := gittest.New(t)
	p := open(t, repo, false)
	look(t, p)
	name := repo.Write("notes.md", "first\n")
	slow := p.Scan(t.Context(), false)
	_ = os.Remove(name)
	p.Apply(p.Read(t.Context(), []string{name}))
	p.Trim(func(string) bool { return false })
	if changes, state := p.Apply(slow), p.StateOf(name); len(changes) > 0 || !state.IsAbsent() {
		t.Errorf("%+v, %+v", changes, state)
	}
}

func TestAFolderThatComesToBeCoveredHoldsNothingNew(t *testing.T) {
	repo := gittest.New(t)
	repo.Write(".gitignore", "dist\n")
	repo.Commit("Start")
	name := repo.Write("dist/app.js", "built\n")
	p := open(t, repo, true)
	look(t, p)
	repo.Git("add", "-f", "dist")
	repo.Commit("Track it")
	if changes := look(t, p); len(changes) > 0 || !p.StateOf(name).InGit {
		t.Errorf("%+v, %+v", changes, p.StateOf(name))
	}
}

func TestTheCopiesOfAPictureThatIsNotLoadedArePresent(t *testing.T) {
	repo := gittest.New(t)
	repo.Write("notes.md", "first\n")
	p := open(t, repo, false)
	look(t, p)
	repo.Write("notes.md", "second\n")
	look(t, p)
	var present []checkpoint.PresentCopy
	Present(p.Store, time.Time{}, func(c checkpoint.PresentCopy) { present = append(present, c) })
	has := func(text string) bool {
		return slices.ContainsFunc(present, func(c checkpoint.PresentCopy) bool { return c.Version.ID == git.BlobID("", []byte(text)) })
	}
	if has("first\n") || !has("second\n") {
		t.Errorf("%+v", present)
	}
}

func FuzzReadDatabase(f *testing.F) {
	page := make([]byte, 1024)
	copy(page, sqliteMagic+"\x02\x00")
	copy(page[fileHeaderSize:], "\x05\x00\x00\x00\x01\x00\x00\x00\x00\x00\x00\x01\x01\x00")
	f.Add(page, page)
	f.Fuzz(func(t *testing.T, content, log []byte) {
		name := t.TempDir() + "/a.db"
		_ = os.WriteFile(name, content, 0o600)
		_ = os.WriteFile(name+"-wal", log, 0o600)
		if database := readDatabase(name); database != nil && !strings.HasPrefix(string(content), sqliteMagic) {
			t.Errorf("%+v", database)
		}
	})
}

// The first scan makes no copies, and may read a file just after a call has copied it by name.
func TestTheFirstScanDropsNoCopy(t *testing.T) {
	for _, scanEndsFirst := range []bool{true, false} {
		repo := gittest.New(t)
		repo.Write("notes.md", "mine\n")
		p, name := open(t, repo, false), repo.Dir+"/notes.md"
		looks := []*Findings{p.Read(t.Context(), []string{name}), p.Scan(t.Context(), true)}
		if scanEndsFirst {
			slices.Reverse(looks)
		}
		for _, findings := range looks {
			if changes := p.Apply(findings); len(changes) > 0 {
				t.Errorf("nothing has changed, yet: %+v", changes)
			}
		}
		p.Trim(func(string) bool { return false })
		if version := p.StateOf(name).Version; version.Gap != "" || !p.Store.Has(version.ID) {
			t.Errorf("when the scan ends first is %t, there is no copy: %+v", scanEndsFirst, version)
		}
	}
}

// The first scan may also be the first to see what that call wrote.
func TestAChangeDuringTheFirstScanHasItsCopy(t *testing.T) {
	for _, file := range []string{"notes.md", "new/made.md"} {
		repo := gittest.New(t)
		repo.Write("notes.md", "mine\n")
		p := open(t, repo, true)
		p.Apply(p.Read(t.Context(), []string{repo.Dir + "/" + file}))
		name := repo.Write(file, "the agent's\n")
		changes := p.Apply(p.Scan(t.Context(), true))
		p.Trim(func(string) bool { return false })
		changes = append(changes, p.Apply(p.Scan(t.Context(), false))...)
		if len(changes) != 1 || string(changes[0].Path) != name || !p.Store.Has(changes[0].After.Version.ID) {
			t.Errorf("%s: %+v", file, changes)
		}
	}
}

func TestMetadataSurvivesARestart(t *testing.T) {
	repo := gittest.New(t)
	sh(t, repo.Dir, "echo 1 >a; ln a b; chmod u+s a")
	look(t, open(t, repo, false))
	for _, name := range []string{"/a", "/b"} {
		version := open(t, repo, false).StateOf(repo.Dir + name).Version
		if version.Mode&fs.ModeSetuid == 0 || version.Metadata == nil || version.Metadata.Links != 2 {
			t.Errorf("%s: %+v", name, version)
		}
	}
}

func TestTheStoredFormOfNodesDoesNotChange(t *testing.T) {
	const stored = "\x00\x04/p/a\x00\a/p/.git\x04file\x00\x00\x02aa\xa4\x03\xac\x02\x00\x05U\x00\x00\x00\x00" +
		"\x03\x01b\x00\x00\x04link\ano-time\x01t\x00\x00\x00\a\x00\x8a\x06\t\x05\x01\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01" +
		"\x02bb\x14{\"user\":1,\"group\":0}" +
		"\x03\x01c\x00\x00\x04link\ano-time\x01t\x00\x00\x00\a\x00\xe0\x03\x00\x00\x00\x00\x12{\"transactions\":2}\x14{\"user\":1,\"group\":0}"
	committed := checkpoint.Version{Kind: checkpoint.File, Mode: 0o644, Size: 300, ID: "aa", Repository: "/p/.git"}
	linked := checkpoint.Version{Kind: checkpoint.Link, Target: "t", Stamp: 7, Gap: checkpoint.NoTime, Metadata: &checkpoint.Metadata{User: 1}}
	owner := Owner{Session: 9, Created: true, Generated: true, Since: 1, Until: -1}
	nodes := map[string]node{
		"/p/a": {State: State{Version: committed, Committed: "aa", InGit: true, Outdated: true}, signature: 5, recheck: true},
		"/p/b": {State: State{Version: linked, Committed: "bb", Skipped: true, OfGit: true, Owner: owner}, unread: true},
		"/p/c": {State: State{Version: linked, Database: &Database{Transactions: 2}}, loose: true},
	}
	writer, reader := codec{}, codec{data: []byte(stored), isReading: true}
	for _, name := range slices.Sorted(maps.Keys(nodes)) {
		writer.node(name, nodes[name])
		if gotName, got := reader.node("", node{}); gotName != name || !reflect.DeepEqual(got, nodes[name]) {
			t.Errorf("%s is read as %s: %+v", name, gotName, got)
		}
	}
	if string(writer.data) != stored {
		t.Errorf("they are written as %q", writer.data)
	}
}
