package secrets_test

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"guardrails/e2e/harness"
	"guardrails/internal/git"
	"guardrails/internal/git/project"
	"guardrails/internal/secrets"
)

// madeUp is a value of no known format.
func madeUp(seed any) string {
	sum := sha256.Sum256(fmt.Append(nil, seed))
	return "v7" + strings.NewReplacer("+", "p", "/", "s").Replace(base64.StdEncoding.EncodeToString(sum[:21]))
}

func TestIsSecret(t *testing.T) {
	random := madeUp(1)
	for want, lines := range map[bool]string{
		true: `DB_PASSWORD=hunter2
			PGPASSWORD=Tr0ub4dor&3
			clientSecret=correct horse battery staple
			SESSION_SECRET=plum-orchard-lantern
			SECRET_KEY_BASE=9f86d081884c7d659a2feaa0c55ad015
			API_KEY_2=123e4567-e89b-12d3-a456-426614174000
			API_KEY_PROD=plum-orchard-lantern
			TOKEN_FOR_CI=Tr0ub4dor3
			AUTH_SIGNING=123e4567-e89b-12d3-a456-426614174000
			WALLET_SEED=plum orchard lantern river stone cloud maple tiger ocean candle violet harbor
			ACME=` + random + `
			DATABASE_URL=postgres://app:s3cr3t-pw@localhost:5432/app
			DATABASE_PUBLIC_URL=postgres://app:s3cr3t-pw@db.shop.test/app
			REDIS=redis://:p%40ss9word@cache
			JDBC=jdbc:mysql://db/app?user=app&password=s3cr3t-pw
			CONNECTION=Server=db;User Id=sa;Password=s3cr3t-pw;
			WEBHOOK_URL=https://chat.shop.test/api/webhooks/12/` + random + `
			ACCOUNT={"type":"service","private_key":"` + random + `"}`,
		false: `PORT=543210
			DB_HOST=ep-cool-123456a1b2c3d4e5f6.db.shop.test
			UPSTREAM=a1b2c3d4e5f6a7b8c9d0.cdn.shop.test
			CLIENT_ID=` + random + `
			OPENAI_MODEL=gpt-4o-mini-2024-07-18
			LLM=claude-sonnet-4-5-20250929
			DB_PASSWORD=postgres
			DB_PASSWORD=sunshine
			JWT_SECRET=dev-secret-key
			MAX_TOKENS=100000
			MAX_TOKENS=100_000
			AUTH_FLOW=authentication
			AUTH_CLASS=django.contrib.auth.backends.ModelBackend
			TOKEN_ENCODING=cl100k_base
			PRIVATE_IP=192.168.10.100
			JWT_EXPIRE=30days
			KEY_VAULT=acme-prod-vault
			KMS_KEY=alias/app-data
			DB_PASSWORD=password1
			OPENAI_API_KEY=sk-no-key-required
			MONTHLY=price_` + random + `
			TREASURY=0x71C7656EC7ab88b098defB751B7401B5f6d8976F
			TOKEN_EXPIRES_IN=3600seconds
			NEXT_PUBLIC_API_KEY=` + random + `
			VITE_TOKEN=` + random + `
			STRIPE_PUBLISHABLE_KEY=` + random + `
			API_KEY=your-api-key-here
			API_KEY=<paste the key>
			API_KEY=${OTHER_KEY}
			API_KEY=op://vault/item/field
			GOOGLE_APPLICATION_CREDENTIALS=./keys/service.json
			AUTH_URL=https://login.shop.test/oauth2
			DATABASE_URL=postgres://shop_app:shop_app@localhost/app
			GIT_SHA=9fceb02d0ae598e95dc970b74767f19372d61af8`,
	} {
		for line := range strings.Lines(lines) {
			if name, value, _ := strings.Cut(strings.TrimSpace(line), "="); secrets.IsSecret(name, value) != want {
				t.Errorf("%s=%s: want %t", name, value, want)
			}
		}
	}
}

func TestParseDotenv(t *testing.T) {
	text := "export A = one # note\r\nnot a setting\n# B='old'\nC=\"two\nlines \\\"x\\\"\" # note\nD=\"open\nE=\"a#b$c\"\n  f: g\nH=\n"
	want := []secrets.Variable{
		{Name: "A", Value: "one", Line: 1, EndLine: 1},
		{Name: "B", Value: "old", Line: 3, EndLine: 3, Commented: true},
		{Name: "C", Value: "two\nlines \"x\"", Line: 4, EndLine: 5},
		{Name: "D", Value: "open", Line: 6, EndLine: 6},
		{Name: "E", Value: "a#b$c", Line: 7, EndLine: 7},
		{Name: "f", Value: "g", Line: 8, EndLine: 8},
		{Name: "H", Line: 9, EndLine: 9},
	}
	if got := secrets.ParseDotenv(text); !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
}

// machine is a scratch home that counts the looks at its disk.
type machine struct {
	project.Machine
	*testing.T
	home         *harness.Home
	stats, reads int
}

func newMachine(t *testing.T) *machine {
	home, err := harness.HomeAt(project.Machine{}.Real(t.TempDir()), "")
	m := &machine{T: t, home: home}
	m.must(err)
	return m
}

func (m *machine) Lstat(name string) (fs.FileInfo, error) {
	m.stats++
	return m.Machine.Lstat(name)
}

func (m *machine) ReadFile(name string, limit int) ([]byte, error) {
	m.reads++
	return m.Machine.ReadFile(name, limit)
}

func (m *machine) must(err error) {
	m.Helper()
	if err != nil {
		m.Fatal(err)
	}
}

func (m *machine) load(named ...string) *secrets.Set {
	return secrets.Load(m.Context(), m, secrets.Place{Root: m.home.Project, Home: m.home.Home, Named: named, Repo: git.At(m.home.Project)})
}

// expect checks the name that a value is known by; "" is none.
func (m *machine) expect(name, value string) {
	m.Helper()
	want := value
	if name != "" {
		want = secrets.MarkerPrefix + name + "]"
	}
	if got := secrets.Replace(value, m.load().Find(value)); got != want {
		m.Errorf("%s became %s, want %s", value, got, want)
	}
}

func TestFilesThatAreLearned(t *testing.T) {
	m := newMachine(t)
	login := base64.StdEncoding.EncodeToString([]byte("me:" + madeUp("../.docker/config.json")))
	files := []struct{ file, text, name string }{
		{".env", "DATABASE_URL=postgres://app:VALUE@localhost/app", "DATABASE_URL"},
		{"apps/web/.env.local", "# OLD_KEY=VALUE", "OLD_KEY"},
		{"deploy/prod.env", "SIGNING='VALUE'", "SIGNING"},
		{"../.aws/credentials", "[default]\naws_secret_access_key = VALUE", "aws_secret_access_key"},
		{"../.netrc", "machine shop.test login me password VALUE", "netrc-password"},
		{"../.npmrc", "//registry.test/:_authToken=VALUE", "_authToken"},
		{"../.pypirc", "[pypi]\npassword: VALUE", "password"},
		{"../.git-credentials", "https://me:VALUE@git.test", "git-credentials"},
		{"../.config/gh/hosts.yml", "git.test:\n    oauth_token: VALUE", "oauth_token"},
		{"../.docker/config.json", `{"auths": {"registry.test": {"auth": "` + login + `"}}}`, "registry-password"},
		{"../.pgpass", "db:5432:app:me:VALUE", "pgpass-password"},
		{"node_modules/tool/.env", "KEY=VALUE", ""},
		{".env.example", "KEY=VALUE", ""},
		{"src/config.env.ts", "KEY=VALUE", ""},
	}
	for _, f := range files {
		m.must(m.home.Write(f.file, strings.ReplaceAll(f.text, "VALUE", madeUp(f.file))))
	}
	for _, f := range files {
		m.expect(f.name, madeUp(f.file))
	}
	if found := m.load().Find(madeUp(".env")); len(found) != 1 || found[0].Source.File != m.home.Project+"/.env" {
		t.Errorf("the source is %v", found)
	}
}

func TestValuesAsPeopleWriteThem(t *testing.T) {
	m := newMachine(t)
	lines := []string{
		"KEY=VALUE#live", "export KEY=VALUE;", `declare -x KEY="VALUE"`, `export KEY="${KEY:-VALUE}"`, "KEY=“VALUE”", "KEY=first,VALUE",
		"PORT=1\rKEY=VALUE", "KEY=me:VALUE", "KEY=app:VALUE@tcp(db:3306)/app",
	}
	var text string
	for _, line := range lines {
		text += strings.ReplaceAll(line, "VALUE", madeUp(line)) + "\n"
	}
	m.must(m.home.Write(".envrc", text+"export A=1 TOKEN="+madeUp("second")+"\nBASIC_AUTH=me:Tr0ub4dor\nPASSWORD=\"it's-4-Secret\"\n"))
	for _, line := range lines {
		m.expect("KEY", madeUp(line))
	}
	m.expect("A", madeUp("second"))
	m.expect("BASIC_AUTH", "Tr0ub4dor")
	m.expect("PASSWORD", `it'\''s-4-Secret`)
	m.expect("PASSWORD", `it'"'"'s-4-Secret`)
}

func TestOrdinaryWordsAreNotLearned(t *testing.T) {
	m := newMachine(t)
	m.home.Project += "/acme-storefront"
	m.must(m.home.Write(".env", "DB_USER=warehouse_app\nDB_PASSWORD=warehouse_app\nADMIN_PASSWORD=acme-storefront\n"))
	m.must(m.home.Write("locales/de/credentials.json", `{"password": "Passwort eingeben"}`))
	for _, words := range []string{"warehouse_app", "acme-storefront", "Passwort eingeben"} {
		m.expect("", words)
	}
}

func TestEditsAreFollowedCheaply(t *testing.T) {
	m := newMachine(t)
	m.expect("", madeUp("first"))
	m.must(m.home.Write(".env", "KEY="+madeUp("first")))
	m.expect("KEY", madeUp("first"))
	m.stats, m.reads = 0, 0
	if m.load(); m.stats != 2 || m.reads != 0 {
		t.Errorf("with no change: %d stats and %d reads", m.stats, m.reads)
	}
	m.must(m.home.Write(".env", "TOKEN="+madeUp("second")))
	m.expect("TOKEN", madeUp("second"))
	m.expect("", madeUp("first"))
	if got := secrets.Excerpt("see "+madeUp("first"), 20); strings.Contains(got, madeUp("first")[:8]) {
		t.Errorf("an earlier value is in the excerpt %q", got)
	}
	m.must(m.home.Write("a/b/c/d/.env", "DEEP="+madeUp("deep")))
	m.expect("", madeUp("deep"))
	m.load(m.home.Project + "/a/b/c/d/.env")
	m.expect("DEEP", madeUp("deep"))
	m.must(m.home.Write("../shared", "LINKED="+madeUp("linked")))
	m.must(os.Symlink("../shared", m.home.Project+"/.env.local"))
	m.load(m.home.Project + "/.env.local")
	m.expect("LINKED", madeUp("linked"))
}

func TestPublishedValuesAreNoSecrets(t *testing.T) {
	m := newMachine(t)
	m.must(m.home.Write("compose.yml", "command: serve "+madeUp("committed")))
	m.must(m.home.Commit())
	m.must(m.home.Write(".env.sample", "OTHER="+madeUp("sample")))
	m.must(m.home.Write(".env", fmt.Sprintf("A_KEY=%s\nB_KEY=%s\nC_KEY=%s\n", madeUp("committed"), madeUp("sample"), madeUp("own"))))
	m.expect("", madeUp("committed"))
	m.expect("", madeUp("sample"))
	m.expect("C_KEY", madeUp("own"))
	m.must(m.home.Commit())
	m.expect("", madeUp("own"))
	if len(m.load().IncludingCommitted().Find(madeUp("own"))) != 1 {
		t.Error("a push would not find the committed value")
	}
}

func BenchmarkMaskOneMegabyteAgainst200Values(b *testing.B) {
	var variables []secrets.Variable
	for i := range 200 {
		variables = append(variables, secrets.Variable{Name: fmt.Sprint("KEY_", i), Value: madeUp(i)})
	}
	set := secrets.NewSet("/project/.env", variables)
	var log strings.Builder
	for i := 0; log.Len() < 1<<20; i++ {
		fmt.Fprintf(&log, "2026-03-01T09:00:00Z \x1b[32mGET\x1b[0m https://api.example.com/v1/tasks?q=a%%20b 200 request=%s took %d ms\n", madeUp(-i-1), i)
	}
	text := log.String() + madeUp(7)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		if !strings.HasSuffix(secrets.Replace(text, set.FindAll(text)), "KEY_7]") {
			b.Fatal("the value was not masked")
		}
	}
}

func TestAProjectsValuesStayMaskedInALongLivedProcess(t *testing.T) {
	const value = "Cedar-Sloe-Quay"
	m := newMachine(t)
	m.must(m.home.Write(".env", "DB_PASSWORD="+value+"\n"))
	m.load()
	for i := range 5000 {
		secrets.Remember([]string{madeUp(fmt.Sprint(i))})
	}
	if got := secrets.Mask(value); got == value {
		t.Error("passwords from calls pushed it out")
	}
	for i := range 3 {
		var lines strings.Builder
		for n := range 2000 {
			fmt.Fprintf(&lines, "K%d_PASSWORD=%s\n", n, madeUp(fmt.Sprint(i, n)))
		}
		other := newMachine(t)
		other.must(other.home.Write(".env", lines.String()))
		other.load()
	}
	if m.load(); secrets.Mask(value) == value {
		t.Error("other projects' values pushed it out for good")
	}
}
