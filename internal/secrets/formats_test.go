package secrets

import (
	"strings"
	"testing"
)

// The secrets are put together here, so that no scanner takes this file for a leak.
const noise = "k3Jd9QzX1mPa7LwB4nRt6VyC8hGs2FuE5oKiq0Ne"

func TestFind(t *testing.T) {
	keyLine := noise + noise[:24] + "\n"
	for text, kind := range map[string]string{
		"token=ghp_" + noise[:36]:                                       "github-token",
		`{"log":"a\nsk-ant-` + "api03-" + noise + `"}`:                  "anthropic-key",
		"OPENAI_API_KEY=sk-" + "proj-" + noise:                          "openai-key",
		"id AKIA" + "Q7ZP3MXK9WB2TRLD":                                  "aws-access-key",
		"aws_secret_access_key = " + noise:                              "aws-secret-key",
		"xox" + "b-1234567890-" + noise[:24]:                            "slack-token",
		"postgres://app:" + noise[:12] + "@db.shop.io/app":              "url-password",
		"-----BEGIN RSA PRIVATE" + " KEY-----\n" + keyLine + keyLine:    "private-key",
		"AKIA" + "IOSFODNN7EXAMPLE":                                     "",
		"ghp_" + strings.Repeat("x", 36):                                "",
		"sk_test_" + "4eC39HqLyjWDarjtT1zdp7dc":                         "",
		"postgres://postgres:postgres@db.shop.io/app":                   "",
		"redis://app:" + noise[:12] + "@localhost:6379":                 "",
		"https://x:${TOKEN}@github.com/a/b":                             "",
		"a file starts with -----BEGIN PRIVATE" + " KEY----- and so on": "",
		"task-" + noise + noise:                                         "",
		"commit 9fceb02d0ae598e95dc970b74767f19372d61af8":               "",
	} {
		matches := Find(text)
		if kind == "" && len(matches) > 0 || kind != "" && (len(matches) != 1 || matches[0].Kind != kind) {
			t.Errorf("%q: want %q, got %v", text, kind, matches)
		}
		if masked := Replace(text, matches); kind != "" && (strings.Contains(masked, noise[:12]) || !strings.Contains(masked, MarkerPrefix+kind+"]")) {
			t.Errorf("%q became %q", text, masked)
		}
	}
}

func TestMaskAlsoHidesWhatIsOnlyLabelled(t *testing.T) {
	for _, text := range []string{
		`curl -H "Authorization: Bearer hunter2hunter2"`, "DB_PASSWORD=hunter2 make", "mysql -u root -phunter2", "tool --api-key hunter2",
		`{"client_secret": "hunter2"}`, "curl -u me:hunter2 x", "redis://app:hunter2@localhost", "the password is hunter2", "redis-cli -h x -a hunter2 ping",
		"mysql -h db \\\n  -u root \\\n  -phunter2 shop", "docker login \\\r\n -u me -p \\\r\n hunter2 registry.test", "curl -su me:hunter2 x",
		"curl -fsSLume:hunter2 x", "curl --user='me:one hunter2' x", "aws configure set aws_secret_access_key hunter2", "tool --password \\\n hunter2",
		"npm config set //registry.test/:_authToken hunter2", `ssh box "sudo /usr/bin/mysqldump -p'a;b hunter2' shop"`, "sshpass -p hunter2 ssh box",
		`run(["mysql", "-u", "root",` + "\n" + `"-phunter2"])`, `{"command":"docker login -p \"hunter2\""}`, "don't run `mysql -phunter2`, it's slow",
		"mysql -p'$hunter2'", "gh secret set DEPLOY --body hunter2", "htpasswd -b users me hunter2", "CREATE USER me IDENTIFIED BY 'hunter2'",
		`X="$(mysql -phunter2 -e 'select 1')"`, "mysql -phunter2token shop", "openssl enc -passin pass:hunter2", "curl -u 12345:1234567hunter2",
	} {
		if masked := Mask(text); strings.Contains(masked, "hunter2") || Mask(masked) != masked {
			t.Errorf("%q became %q, then %q", text, masked, Mask(masked))
		}
	}
	for _, text := range []string{
		"git commit -m 'Count tokens'", "API_KEY=$API_KEY make", `mysql -p"$PASSWORD" shop`, "mysql -p -h db", "mysql shop; mkdir -p build",
		"docker run --name mysql -p 3306:3306 -u 1000:1000 mysql", "git push -u origin main", "aws configure set region eu-west-1",
		"docker login --password-stdin registry.test", `date -u +"%H:%M:%S"`,
	} {
		if Mask(text) != text {
			t.Errorf("%q became %q", text, Mask(text))
		}
	}
}

func BenchmarkFindInOneMegabyte(b *testing.B) {
	line := `2026-03-01T09:00:00Z GET https://api.example.com/v1/task-list?skip=20 200 {"secret": false, "risk-level": "ghost", "npm_config": "x"}` + "\n"
	text := strings.Repeat(line, 1<<20/len(line)) + "ghp_" + noise
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		if len(Find(text)) != 1 {
			b.Fatal("the token was not found")
		}
	}
}

func TestEachPattern(t *testing.T) {
	long, hex, upper := strings.Repeat(noise, 3), strings.Repeat("0123456789abcdef", 4), strings.Repeat(strings.ToUpper(noise), 2)
	// Each is a prefix, and the shortest rest that makes a secret.
	samples := map[string][2]string{
		"anthropic-key": {"sk-ant-" + "api03-", long[:32]}, "openai-key": {"sk-", long[:40]}, "openrouter-key": {"sk-or-" + "v1-", hex[:48]},
		"github-token": {"ghs_", long[:30]}, "gitlab-token": {"glpat-", long[:20]}, "aws-access-key": {"ASIA", upper[:16]},
		"aws-secret-key": {"SecretAccessKey: ", long[:40]}, "google-key": {"AIza", long[:35]}, "azure-storage-key": {"AccountKey=", long[:86] + "=="},
		"slack-token": {"xoxp-1", long[:20]}, "slack-webhook": {"hooks.slack.com/" + "services/T1/B2/", long[:20]}, "stripe-key": {"sk_live_", long[:20]},
		"npm-token": {"npm_", long[:36]}, "pypi-token": {"pypi-AgE", long[:50]}, "huggingface-token": {"hf_", long[:34]},
		"sendgrid-key": {"SG.", long[:22] + "." + long[:43]}, "digitalocean-token": {"dop_v1_", hex}, "docker-token": {"dckr_pat_", long[:24]},
		"shopify-token": {"shpat_", hex[:32]}, "linear-key": {"lin_api_", long[:40]}, "groq-key": {"gsk_", long[:48]}, "xai-key": {"xai-", long[:60]},
		"vault-token": {"hvs.", long[:24]}, "tailscale-key": {"tskey-auth-k1-", long[:20]}, "supabase-key": {"sbp_", hex[:40]},
		"databricks-token": {"dapi", hex[:32]}, "age-key": {"AGE-SECRET-" + "KEY-1", upper[:58]},
		"google-refresh-token": {"1//0", long[:40]}, "amazon-token": {"Atzr|", long[:60]}, "atlassian-token": {"ATATT3", long[:100]},
		"notion-token": {"ntn_", long[:40]}, "sentry-token": {"sntryu_", long[:60]}, "grafana-token": {"glsa_", long[:40]},
		"doppler-token": {"dp.st.dev.", long[:40]}, "planetscale-token": {"pscale_pw_", long[:32]}, "netlify-token": {"nfp_", long[:36]},
		"pulumi-token": {"pul-", hex[:40]}, "postman-key": {"PMAK-", hex[:24] + "-" + hex[:34]}, "rubygems-key": {"rubygems_", hex[:48]},
		"replicate-token": {"r8_", long[:37]}, "perplexity-key": {"pplx-", long[:48]}, "figma-token": {"figd_", long[:40]},
		"square-token": {"sq0csp-", long[:22]}, "1password-token": {"ops_eyJ", long[:100]},
		"discord-webhook": {"discord.com/" + "api/webhooks/1/", long[:60]}, kindJWT: {"eyJ" + long[:9] + ".eyJ" + long[:9] + ".", long[:8]},
		kindPrivateKey: {"-----BEGIN PRIVATE" + " KEY-----\n", long[:40]}, kindURLPassword: {"https://me:", long[:12] + "@shop.i"},
	}
	for _, p := range patterns {
		sample, ok := samples[p.kind]
		secret := sample[0] + sample[1]
		if matches := new(Set).FindAll("see " + secret + " here"); !ok || len(matches) != 1 || matches[0].Kind != p.kind {
			t.Errorf("%s: %q gives %v", p.kind, secret, matches)
		}
		if matches := Find("see " + secret[:len(secret)-3] + " here"); len(matches) > 0 {
			t.Errorf("%s: one that is too short gives %v", p.kind, matches)
		}
	}
}

func FuzzMask(f *testing.F) {
	f.Add(`sh -c "mysql -p'a b' \"x\"" | curl -su me:word`)
	f.Add("htpasswd 'mysql -pa' --token=\\\n%41\x1b[")
	f.Fuzz(func(t *testing.T, text string) {
		if masked := Mask(text + "\n\n ghp_" + noise); strings.Contains(masked, noise) && !strings.Contains(text, noise) {
			t.Errorf("%q became %q", text, masked)
		}
	})
}
