package secrets

import (
	"regexp"

	"guardrails/internal/text/phrase"
)

// pattern is one kind of secret. Its expression runs only where one of its prefixes stands.
type pattern struct {
	kind     string
	prefixes []string
	// expression matches from the prefix on. Its first group, if any, is the secret.
	expression func() *regexp.Regexp
}

func format(kind, expression string, prefixes ...string) pattern {
	return pattern{kind: kind, prefixes: prefixes, expression: phrase.Lazy(`^(?:` + expression + `)`)}
}

// Kinds that are handled apart from the tokens.
const (
	kindPrivateKey  = "private-key"
	kindURLPassword = "url-password"
	// kindJWT is masked, but Find leaves it out, as tests and public settings are full of them.
	kindJWT = "jwt"
)

// patterns follow the formats that each provider publishes.
var patterns = []pattern{
	format("anthropic-key", `sk-ant-[a-z]{2,8}\d\d-[\w-]{32,}`, "sk-ant-"),
	format("openai-key", `sk-(?:proj|svcacct|admin)-[\w-]{32,}|sk-[A-Za-z0-9]{40,}`, "sk-"),
	format("openrouter-key", `sk-or-v1-[0-9a-f]{48,}`, "sk-or-"),
	format("github-token", `gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{40,}`, "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"),
	format("gitlab-token", `gl(?:pat|dt|rt|ptt|oas|cbt|agent)-[\w-]{20,}(?:\.[\w-]{2,})*`,
		"glpat-", "gldt-", "glrt-", "glptt-", "gloas-", "glcbt-", "glagent-"),
	format("aws-access-key", `(?:AKIA|ASIA)[A-Z0-9]{16}\b`, "AKIA", "ASIA"),
	format("aws-secret-key", `(?i:secret_?access_?key)\\?["']?\s*[=:]\s*\\?["']?([A-Za-z0-9/+]{40})(?:[^A-Za-z0-9/+]|$)`,
		"secret_access_key", "SECRET_ACCESS_KEY", "SecretAccessKey", "secretAccessKey"),
	format("google-key", `AIza[\w-]{35}|GOCSPX-[\w-]{28}|ya29\.[\w.-]{50,}`, "AIza", "GOCSPX-", "ya29."),
	format("google-refresh-token", `1//0[\w-]{40,}`, "1//0"),
	format("amazon-token", `Atz[ar]\|[\w-]{60,}`, "Atza|", "Atzr|"),
	format("azure-storage-key", `AccountKey=([A-Za-z0-9/+]{86}==)`, "AccountKey="),
	format("slack-token", `(?:xoxe\.)?xox[abceprs]-\d[A-Za-z0-9-]{20,}|xapp-\d-[A-Za-z0-9-]{20,}`, "xox", "xapp-"),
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
	format("atlassian-token", `AT[AC]TT3[\w=-]{100,}`, "ATATT3", "ATCTT3"),
	format("notion-token", `ntn_[A-Za-z0-9]{40,}`, "ntn_"),
	format("sentry-token", `sntry[su]_[\w+/=]{60,}`, "sntrys_", "sntryu_"),
	format("grafana-token", `glsa_\w{40,}|glc_[A-Za-z0-9+/=]{40,}`, "glsa_", "glc_"),
	format("doppler-token", `dp\.(?:pt|st|sa|ct)\.(?:[\w-]+\.)?[A-Za-z0-9]{40,}`, "dp.pt.", "dp.st.", "dp.sa.", "dp.ct."),
	format("planetscale-token", `pscale_(?:tkn|pw|oauth)_[\w.-]{32,}`, "pscale_"),
	format("netlify-token", `nfp_[A-Za-z0-9]{36,}`, "nfp_"),
	format("pulumi-token", `pul-[0-9a-f]{40}`, "pul-"),
	format("postman-key", `PMAK-[0-9a-f]{24}-[0-9a-f]{34}`, "PMAK-"),
	format("rubygems-key", `rubygems_[0-9a-f]{48}`, "rubygems_"),
	format("replicate-token", `r8_[A-Za-z0-9]{37,}`, "r8_"),
	format("perplexity-key", `pplx-[A-Za-z0-9]{48,}`, "pplx-"),
	format("figma-token", `figd_[\w-]{40,}`, "figd_"),
	format("square-token", `sq0(?:atp|csp)-[\w-]{22,}`, "sq0atp-", "sq0csp-"),
	format("1password-token", `ops_eyJ[\w+/=-]{100,}`, "ops_eyJ"),
	format("discord-webhook", `discord(?:app)?\.com/api/webhooks/\d+/([\w-]{60,})`, "discord.com/", "discordapp.com/"),
	format(kindJWT, `eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}`, "eyJ"),
	format("age-key", `AGE-SECRET-KEY-1[A-Z0-9]{58}`, "AGE-SECRET-KEY-"),
	format(kindPrivateKey, `-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----`, "-----BEGIN "),
	format(kindURLPassword, `://[^\s:/@"'<>]{0,128}:([^\s/"'<>\\]{3,256})@([\w.\[\]-]+)`, "://"),
}
