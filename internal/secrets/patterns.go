package secrets

import (
	"regexp"
	"sync"
)

// pattern is one kind of secret. Its expression runs only where one of its prefixes stands,
// and is compiled on first use.
type pattern struct {
	kind     string
	prefixes []string
	// expression matches from the prefix on. Its first group, if any, is the secret.
	expression func() *regexp.Regexp
	// random secrets look like noise, which tells them from placeholders and identifiers.
	random bool
}

func anchored(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:` + expression + `)`) })
}

func token(kind, expression string, prefixes ...string) pattern {
	return pattern{kind: kind, prefixes: prefixes, expression: anchored(expression), random: true}
}

// Kinds that are handled apart from the tokens.
const (
	kindPrivateKey  = "private-key"
	kindURLPassword = "url-password"
)

// patterns follow the formats that each provider publishes.
var patterns = []pattern{
	token("anthropic-key", `sk-ant-[a-z]{2,8}\d\d-[\w-]{32,}`, "sk-ant-"),
	token("openai-key", `sk-(?:proj|svcacct|admin)-[\w-]{32,}|sk-[A-Za-z0-9]{40,}`, "sk-"),
	token("openrouter-key", `sk-or-v1-[0-9a-f]{48,}`, "sk-or-"),
	token("github-token", `gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{40,}`, "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"),
	token("gitlab-token", `gl(?:pat|dt|rt|ptt)-[\w-]{20,}(?:\.[\w-]{2,})*`, "glpat-", "gldt-", "glrt-", "glptt-"),
	token("aws-access-key", `(?:AKIA|ASIA)[A-Z0-9]{16}\b`, "AKIA", "ASIA"),
	token("aws-secret-key", `(?i:secret_?access_?key)\\?["']?\s*[=:]\s*\\?["']?([A-Za-z0-9/+]{40})(?:[^A-Za-z0-9/+]|$)`,
		"secret_access_key", "SECRET_ACCESS_KEY", "SecretAccessKey", "secretAccessKey"),
	token("google-key", `AIza[\w-]{35}|GOCSPX-[\w-]{28}|ya29\.[\w.-]{50,}`, "AIza", "GOCSPX-", "ya29."),
	token("azure-storage-key", `AccountKey=([A-Za-z0-9/+]{86}==)`, "AccountKey="),
	token("slack-token", `xox[abeprs]-\d[A-Za-z0-9-]{20,}|xapp-\d-[A-Za-z0-9-]{20,}`, "xox", "xapp-"),
	token("slack-webhook", `hooks\.slack\.com/services/T\w+/B\w+/(\w{20,})`, "hooks.slack.com/"),
	token("stripe-key", `[sr]k_(?:live|test)_[A-Za-z0-9]{20,}|whsec_[A-Za-z0-9+/]{30,}`, "sk_live_", "sk_test_", "rk_live_", "rk_test_", "whsec_"),
	token("npm-token", `npm_[A-Za-z0-9]{36,}`, "npm_"),
	token("pypi-token", `pypi-AgE[\w-]{50,}`, "pypi-AgE"),
	token("huggingface-token", `hf_[A-Za-z0-9]{34,}`, "hf_"),
	token("sendgrid-key", `SG\.[\w-]{22}\.[\w-]{43}`, "SG."),
	token("digitalocean-token", `do[por]_v1_[0-9a-f]{64}`, "dop_v1_", "doo_v1_", "dor_v1_"),
	token("docker-token", `dckr_(?:pat|oat)_[\w-]{24,}`, "dckr_"),
	token("shopify-token", `shp(?:at|ca|pa|ss)_[0-9a-fA-F]{32}`, "shpat_", "shpca_", "shppa_", "shpss_"),
	token("linear-key", `lin_api_[A-Za-z0-9]{40}`, "lin_api_"),
	token("groq-key", `gsk_[A-Za-z0-9]{48,}`, "gsk_"),
	token("xai-key", `xai-[A-Za-z0-9]{60,}`, "xai-"),
	token("vault-token", `hv[sb]\.[\w-]{24,}`, "hvs.", "hvb."),
	token("tailscale-key", `tskey-[a-z]+-\w+-\w{20,}`, "tskey-"),
	token("supabase-key", `sbp_[0-9a-f]{40}|sb_secret_[\w-]{24,}`, "sbp_", "sb_secret_"),
	token("databricks-token", `dapi[0-9a-f]{32}`, "dapi"),
	token("age-key", `AGE-SECRET-KEY-1[A-Z0-9]{58}`, "AGE-SECRET-KEY-"),
	{kind: kindPrivateKey, prefixes: []string{"-----BEGIN "}, expression: anchored(`-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----`)},
	{kind: kindURLPassword, prefixes: []string{"://"}, expression: anchored(`://[^\s:/@"'<>]{0,128}:([^\s/"'<>\\]{3,256})@([\w.\[\]-]+)`)},
}

// publishedExamples are keys from providers' own documentation that don't say so themselves.
// They are cut short here so that other scanners leave this file alone.
var publishedExamples = []string{
	"sk_test_4eC39HqLyjWD", "sk_test_BQokikJOvBiI", "ghp_16C7e42F292c6912", "gho_16C7e42F292c6912",
	"ghu_16C7e42F292c6912", "ghs_16C7e42F292c6912", "ghr_1B4a2e77838347a7", "Eby8vdM02xNOcqFlqUwJ",
}

// placeholderWords mark a token that was made up for a document or a test.
var placeholderWords = []string{"example", "xxxxx", "placeholder", "redacted", "your_", "your-", "changeme", "dummy", "*****"}

// placeholderPasswords are what documents and local set-ups put in a URL.
var placeholderPasswords = []string{
	"password", "pass", "passwd", "pwd", "secret", "token", "postgres", "mypassword", "mysecretpassword", "test", "guest", "admin", "root", "bar",
}
