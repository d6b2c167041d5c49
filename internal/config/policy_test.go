package config_test

import (
	"strconv"
	"testing"

	"guardrails/detectors"
	"guardrails/detectors/mechanics"
	"guardrails/internal/config"
	"guardrails/internal/health"
)

const customRule = "[[custom]]\nid = \"no-publish\"\nprogram = \"npm\"\nargs = [\"publish\"]\n"

func wantVerdict(t *testing.T, c *config.Config, id string, want detectors.Verdict) {
	t.Helper()
	for _, rule := range c.Policy.Rules() {
		if rule.ID == id && c.Policy.VerdictOf(rule) == want {
			return
		}
	}
	t.Errorf("there is no rule %s with the verdict %v", id, want)
}

func loadPolicy(t *testing.T, user, project string) *config.Config {
	t.Helper()
	dir, root := t.TempDir(), t.TempDir()
	write(t, dir, config.PolicyFile, user)
	write(t, root, config.ProjectPolicyFile, project)
	return config.NewLoader(dir).Load(nil, root)
}

func TestPolicyChangesAndAddsRules(t *testing.T) {
	c := loadPolicy(t, "\uFEFF[rules]\r\nforce-push = \"Deny\"\r\nworld-writable = \"off\"\r\n"+customRule+"hits = [\"sudo npm publish\"]\nmisses = [\"npm install\"]\n", "")
	wantProblem(t, c)
	wantVerdict(t, c, "force-push", detectors.Deny)
	wantVerdict(t, c, "world-writable", detectors.Silent)
	wantVerdict(t, c, "no-publish", detectors.Ask)
}

func TestPolicyFaultNamesItsLine(t *testing.T) {
	for text, want := range map[string][]string{
		"force-push = true\n":                          {"policy.toml:3:", "a verdict must be"},
		"[branch]\nprotected = [\"a\"]\n":              {"policy.toml:", "no key branch"},
		customRule + "hit = []\n":                      {"policy.toml:7:", "no key custom.hit"},
		"[paths]\nprotected = \"a\"\n":                 {"policy.toml:4:", "must be a list"},
		"[paths]\nprotect = []\n":                      {"policy.toml:4:", "no key paths.protect"},
		"[paths]\nprotected = 5\n":                     {"policy.toml:4:"},
		"[paths]\nprotected = [\n\"a\",\n\"[b\"]\n":    {"policy.toml:6:", "not a path or a glob"},
		"# force-psuh\nforce-psuh = \"deny\"\n":        {"policy.toml:4:", "no rule"},
		"force-push = \"block\"\n":                     {"policy.toml:3:", "deny, ask or off"},
		customRule:                                     {"policy.toml:4:", "at least one example"},
		customRule + "hits = [\"npm pack\"]\n":         {"policy.toml:4:", `does not stop its example "npm pack"`},
		customRule + "hits = [\"echo npm publish\"]\n": {"policy.toml:4:", "does not stop"},
		customRule + "hits = [\"npm publish\"]\nmisses = [\"npm publish --dry-run\"]\n": {"policy.toml:4:", "among its misses"},
	} {
		c := loadPolicy(t, "[rules]\nworld-writable = \"off\"\n"+text, "")
		wantProblem(t, c, append(want, "The rest of the file is in force")...)
		wantVerdict(t, c, "world-writable", detectors.Silent)
		wantProtected(t, c, false)
	}
}

func wantProtected(t *testing.T, c *config.Config, want bool) {
	t.Helper()
	if health.Protected(c.Problems, false) != want || !health.Protected(c.SessionProblems, false) {
		t.Errorf("want protected to be %v, with %v", want, c.Problems)
	}
}

func TestWhichFaultsLeaveThePersonUnprotected(t *testing.T) {
	allOff := "[rules]\n"
	for _, rule := range mechanics.Rules() {
		allOff += rule.ID + " = 'off'\n"
	}
	for text, want := range map[string]bool{
		"[rules]\nworld-writeable = 'off'": true, "[paths]\nexempt = ['[a']": true, "[checkpoints]\nmax_file_mb = 0": true,
		"[paths\n": false, "[path]\nprotected = ['a']": false, allOff: false,
	} {
		c := loadPolicy(t, text, "")
		wantProblem(t, c, "")
		wantProtected(t, c, want)
	}
}

func TestEntriesThatCanNeverMatchAreNamed(t *testing.T) {
	for table, entries := range map[string][]string{
		"paths":    {`db\migrations`, "$PWD/db", "${ROOT}/db", "~alice/x", "!db", "^db/.*$", "C:/data", "%USERPROFILE%/x", "file:///x", ""},
		"branches": {"main,master", "^main$", "release/.*", "!main", "HEAD", "refs/tags/v*", "(main|master)"},
	} {
		for _, entry := range entries {
			wantProblem(t, loadPolicy(t, "["+table+"]\nprotected = ['"+entry+"']\n", ""), "policy.toml:2:", strconv.Quote(entry))
		}
	}
	wantProblem(t, loadPolicy(t, "[paths]\nprotected = ['$HOME/a', '${HOME}/b', 'routes/$id', '~$*.docx', 'a\\[1\\]']\n"+
		"[branches]\nprotected = ['{main,master}', 'v1.*', 'main|dev']\n", ""))
}

func TestLastGoodPolicyStaysInForceAcrossRestarts(t *testing.T) {
	for _, name := range []string{config.PolicyFile, config.ProjectPolicyFile} {
		dir, state := t.TempDir(), t.TempDir()
		loadAfresh := func(text string) *config.Config {
			write(t, dir, name, text)
			loader := config.NewLoader(dir)
			loader.StateDir = state
			return loader.Load(nil, dir)
		}
		wantProblem(t, loadAfresh("[rules]\nforce-push = 'deny'\npublish = 'deny'\n"))

		c := loadAfresh("[rules]\nforce-push = 'de")
		wantProblem(t, c, name+":2:", "last good version")
		wantVerdict(t, c, "force-push", detectors.Deny)
		wantProtected(t, c, true)

		for _, typo := range []string{"[rule]\nforce-push = 'deny'", "[rules]\nforce-psuh = 'deny'", "[rules]\nforce-push = 'dney'"} {
			c = loadAfresh(typo)
			wantVerdict(t, c, "force-push", detectors.Deny)
			wantVerdict(t, c, "publish", detectors.Deny)
		}
		wantVerdict(t, loadAfresh("[rules]\nforce-psuh = 'deny'\npublish = 'ask'"), "publish", detectors.Ask)

		c = loadAfresh("")
		wantProblem(t, c)
		wantVerdict(t, c, "force-push", detectors.Ask)
		wantProblem(t, loadAfresh("[rules"), "as if it were empty")
	}
}

func TestAFaultKeepsTheStoresSizeButNoExemption(t *testing.T) {
	dir := t.TempDir()
	loader := config.NewLoader(dir)
	loader.StateDir = t.TempDir()
	write(t, dir, config.PolicyFile, "[rules]\npublish = 'off'\n[checkpoints]\nmax_store_mb = 9000\n")
	wantProblem(t, loader.Load(nil, ""))
	write(t, dir, config.PolicyFile, "[rules]\npublsh = 'ask'\n[checkpoints]\nmax_store_mb = '9 GB'\nmax_file_mb = 1\n")
	c := loader.Load(nil, "")
	wantVerdict(t, c, "publish", detectors.Ask)
	if limits := c.Policy.Checkpoints(); limits.Store != 9000<<20 || limits.File != 1<<20 {
		t.Errorf("the limits are %+v", limits)
	}
}

func TestProjectPolicyOnlyTightens(t *testing.T) {
	const user = "[rules]\nforce-push = \"deny\"\nremote-code = \"off\"\n"
	for _, loosening := range []string{`force-push = "off"`, `delete-system = "ask"`, `git-discard = "off"`, "[paths]\nexempt = [\"~\"]"} {
		c := loadPolicy(t, user, "[rules]\nworld-writable = \"deny\"\n"+loosening)
		wantProblem(t, c, config.ProjectPolicyFile, "can only tighten")
		wantVerdict(t, c, "world-writable", detectors.Deny)
		wantVerdict(t, c, "force-push", detectors.Deny)
		wantVerdict(t, c, "delete-system", detectors.Deny)
		wantVerdict(t, c, "git-discard", detectors.Ask)
	}
	c := loadPolicy(t, user, "[rules]\nremote-code = \"ask\"\n"+customRule+"hits = [\"npm publish\"]\n")
	wantProblem(t, c)
	wantVerdict(t, c, "remote-code", detectors.Ask)
	wantVerdict(t, c, "no-publish", detectors.Ask)
}

func TestProjectPolicyStaysInItsProject(t *testing.T) {
	strict, loader := t.TempDir(), config.NewLoader(t.TempDir())
	write(t, strict, config.ProjectPolicyFile, "[rules]\nforce-push = \"deny\"\n")
	wantVerdict(t, loader.Load(nil, strict), "force-push", detectors.Deny)
	wantVerdict(t, loader.Load(nil, t.TempDir()), "force-push", detectors.Ask)
}

func TestARuleThatCanNeverFireIsNamedAndTheRestHolds(t *testing.T) {
	c := loadPolicy(t, "[rules]\nforce-push = \"deny\"\n[[custom]]\nid = \"no-sql\"\nprogram = \"mcp__db__query\"\nhits = [\"mcp__db__query\"]\n", "")
	wantProblem(t, c, "policy.toml:4:", "can never fire", `tool = "mcp__db__query"`)
	wantVerdict(t, c, "force-push", detectors.Deny)
}
