package secrets

import (
	"regexp"
	"sync"
)

// pattern is one kind of secret. Its expression runs only where one of its prefixes stands.
type pattern struct {
	kind     string
	prefixes []string
	// expression matches from the prefix on. Its first group, if any, is the secret.
	expression func() *regexp.Regexp
}

// lazily compiles an expression on its first use, as a one-shot run needs few of them.
func lazily(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

func format(kind, expression string, prefixes ...string) pattern {
	return pattern{kind: kind, prefixes: prefixes, expression: lazily(`^(?:` + expression + `)`)}
}

// Kinds that are handled apart from the tokens.
const (
	kindPrivateKey  = "private-key"
	kindURLPassword = "url-password"
)

// patterns follow the formats that each provider publishes.
var patterns = []pattern{
	format("anthropic-key", `sk-ant-[a-z]{2,8}\d\d-[\w-]{32,}`, "sk-ant-"),
	format("openai-key", `sk-(?:proj|svcacct|admin)-[\w-]{32,}|sk-[A-Za-z0-9]{40,}`, "sk-"),
	format("openrouter-key", `sk-or-v1-[0-9a-f]{48,}`, "sk-or-"),
	format("github-token", `gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{40,}`, "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"),
	format("gitlab-token", `gl(?:pat|dt|rt|ptt)-[\w-]{20,}(?:\.[\w-]{2,})*`, "glpat-", "gldt-", "glrt-", "glptt-"),
	format("aws-access-key", `(?:AKIA|ASIA)[A-Z0-9]{16}\b`, "AKIA", "ASIA"),
	format("aws-secret-key", `(?i:secret_?access_?key)\\?["']?\s*[=:]\s*\\?["']?([A-Za-z0-9/+]{40})(?:[^A-Za-z0-9/+]|$)`,
		"secret_access_key", "SECRET_ACCESS_KEY", "SecretAccessKey", "secretAccessKey"),
	format("google-key", `AIza[\w-]{35}|GOCSPX-[\w-]{28}|ya29\.[\w.-]{50,}`, "AIza", "GOCSPX-", "ya29."),
	format("azure-storage-key", `AccountKey=([A-Za-z0-9/+]{86}==)`, "AccountKey="),
	format("slack-token", `xox[abeprs]-\d[A-Za-z0-9-]{20,}|xapp-\d-[A-Za-z0-9-]{20,}`, "xox", "xapp-"),
	format("slack-webhook", `hooks\.slack\.com/services/T\w+/B\w+/(\w{20,})`, "hooks.slack.com/"),
	format("stripe-key", `[sr]k_(?:live|test)_[A-Za-z0-9]{20,}|whsec_[A-Za-z0-9+/]{30,}`,
		"sk_live_", "sk_test_", "rk_live_", "rk_test_", "whsec_"),
	format("npm-token", `npm_[A-Za-z0-9]{36,}`, "npm_"),
	format("pypi-token", `pypi-AgE[\w-]{50,}`, "pypi-AgE"),
	format("huggingface-token", `hf_[A-Za-z0-9]{34,}`, "hf_"),
	format("sendgrid-key", `SG\.[\w-]{22}\.[\w-]{43}`, "SG."),
	format("digitalocean-token", `do[por]_v1_[0-9a-f]{64}`, "dop_v1_", "doo_v1_", "dor_v1_"),
	format("docker-token", `dckr_(?:pat|oat)_[\w-]{24,}`, "dckr_"),
	format("shopify-token", `shp(?:at|ca|pa|ss)_[0-9a-fA-F]{32}`, "shpat_", "shpca_", "shppa_", "shpss_"),
	format("linear-key", `lin_api_[A-Za-z0-9]{40}`, "lin_api_"),
	format("groq-key", `gsk_[A-Za-z0-9]{48,}`, "gsk_"),
	format("xai-key", `xai-[A-Za-z0-9]{60,}`, "xai-"),
	format("vault-token", `hv[sb]\.[\w-]{24,}`, "hvs.", "hvb."),
	format("tailscale-key", `tskey-[a-z]+-\w+-\w{20,}`, "tskey-"),
	format("supabase-key", `sbp_[0-9a-f]{40}|sb_secret_[\w-]{24,}`, "sbp_", "sb_secret_"),
	format("databricks-token", `dapi[0-9a-f]{32}`, "dapi"),
	format("age-key", `AGE-SECRET-KEY-1[A-Z0-9]{58}`, "AGE-SECRET-KEY-"),
	format(kindPrivateKey, `-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----`, "-----BEGIN "),
	format(kindURLPassword, `://[^\s:/@"'<>]{0,128}:([^\s/"'<>\\]{3,256})@([\w.\[\]-]+)`, "://"),
}
