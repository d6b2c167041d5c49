package resolve

import (
	"slices"
	"strings"

	"guardrails/internal/resolve/holes"
	"guardrails/internal/resolve/programs"
	"guardrails/internal/text/phrase"
	"guardrails/internal/text/textutil"
)

var (
	secretWords = textutil.Set(`SECRET TOKEN PASSWORD PASSWD PASS PASSPHRASE CREDENTIALS APIKEY PAT KEY PGPASSWORD MNEMONIC`)
	// plainKeys come before KEY or TOKEN in the names of things that are no secret.
	plainKeys = textutil.Set(`PUBLIC PUB PUBLISHABLE ANON CACHE SORT PRIMARY FOREIGN PARTITION ISSUE PROJECT OBJECT S3 ROUTING
		IDEMPOTENCY PAGE NEXT MAX APPLICATION SITE`)
)

// secretName reports whether a variable is named like a secret.
func secretName(name string) bool {
	if name != strings.ToUpper(name) {
		return false
	}
	words := strings.Split(strings.TrimRight(name, "0123456789_"), "_")
	last := words[len(words)-1]
	if len(words) == 1 {
		return secretWords[last] && last != "KEY" && last != "PASS" && last != "PAT"
	}
	return (secretWords[last] || last == "PWD" || name == "SECRET_KEY_BASE") && !plainKeys[words[len(words)-2]] &&
		!slices.Contains(words, "PUBLIC")
}

// secretHints are what someone who searches the environment for secrets would type.
var secretHints = []string{
	"key", "token", "secret", "pass", "cred", "auth", "api", "aws", "anthropic", "openai", "github", "gh_", "stripe", "slack", "database",
}

func seeksSecrets(pattern string) bool {
	lower := strings.ToLower(pattern)
	return textutil.Mentions(lower, secretHints...) ||
		!strings.ContainsFunc(lower, func(c rune) bool { return c >= 'a' && c <= 'z' })
}

// services are mostly set up with a variable that holds their key.
var services = textutil.Set(`airtable algolia azure azure_openai brave bitbucket cerebras circleci clerk cloudflare cloudinary codecov
	cohere datadog deepgram deepseek digitalocean discord doppler elevenlabs figma firebase firecrawl fireworks gemini gitlab google
	grafana groq heroku hf huggingface jira langchain langfuse langsmith linear mailgun mapbox minio mistral mongo mongodb mysql neon
	netlify ngrok notion okta openrouter pagerduty paypal perplexity pinata pinecone postgres posthog postmark pulumi pypi railway redis
	replicate resend sendgrid sentry shopify smtp snowflake sonar supabase tavily telegram together turso twilio twine upstash vault
	vercel voyage wandb xai`)

// namesService reports whether a search is for all the variables of a service, and not for one such as REDIS_HOST.
func namesService(pattern string) bool {
	names := strings.FieldsFunc(strings.ToLower(pattern), func(c rune) bool { return strings.ContainsRune(`^$()|\=.* `+"\n", c) })
	return slices.ContainsFunc(names, func(name string) bool { return services[strings.Trim(name, "_")] })
}

// printsLogin spots one of Docker's credential helpers, which are named after their store.
func (c *call) printsLogin() bool {
	return strings.HasPrefix(c.name, "docker-credential-") && slices.Contains(c.words, "get")
}

// plainSettings end the names of variables in a .env file that hold no secret.
var plainSettings = textutil.Set(`PORT HOST HOSTNAME ENV ENVIRONMENT DEV DEBUG LOG LEVEL MODE REGION NAME DIR PATH VERSION ENABLED DISABLED
	FEATURE FLAG MODEL TIMEOUT LIMIT SIZE DOMAIN CORS ORIGIN ORIGINS LOCALE TZ`)

// seeksPlainSettings is for a file that can't be read. It reports whether a search names only such variables,
// as in grep -E '^(PORT|DB_HOST)='.
func seeksPlainSettings(pattern string) bool {
	names := strings.FieldsFunc(pattern, func(c rune) bool { return strings.ContainsRune(`^$()|\= `, c) })
	return len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool {
		return !plainSettings[name[strings.LastIndexByte(name, '_')+1:]]
	})
}

// A Kubernetes Secret has its values in .data, and often again in an annotation. Its other fields are harmless.
var (
	// fieldPath fits .a.b, with brackets and escaped dots in it.
	fieldPath = phrase.Lazy(`\.(?:[\w.\\/-]|\[[^\]]*\])*`)
	// plainField fits the paths that lead to no value.
	plainField = phrase.Lazy(`^(?:\.items\.?\[[^\]]*\])?\.(?:type|kind|apiVersion|immutable|metadata\.` +
		`(?:name|namespace|uid|creationTimestamp|resourceVersion|labels|ownerReferences|finalizers|annotations\.\w))`)
	// itemLoop fits the start of a loop over a list, in JSONPath, a Go template or jq.
	itemLoop = phrase.Lazy(`range\s+\.items(?:\[[^\]]*\])?\s*-?\}|^\s*\.items\[\]\s*\|`)
	// keyLoop fits a Go template that goes through the keys and values, and names the variable for the value.
	keyLoop = phrase.Lazy(`^\{\{-?\s*range\s+\$\w+\s*,\s*(\$\w+)\s*:=\s*\.data\s*-?\}\}([^.]*)$`)
	// wholeRoot fits a bare $, which in a template is the whole object.
	wholeRoot = phrase.Lazy(`\$\W`)
	// wholeObject fits the ways to print fields without a path to them.
	wholeObject = phrase.Lazy(`[@$]\s*\}|\$\w|\b(?:data|stringData|select|del|with_entries|to_entries)\b|last-applied|\{\s*\[`)
)

// selectsOnlyMetadata reports whether a JSONPath, a template, a list of columns or a jq program shows none of a Secret's values.
func selectsOnlyMetadata(selection string) bool {
	if loop := keyLoop().FindStringSubmatch(selection); loop != nil && holes.Known(selection) {
		value, body := loop[1], loop[2]
		return !strings.Contains(body, value) && !wholeRoot().MatchString(body)
	}
	paths := fieldPath().FindAllString(itemLoop().ReplaceAllString(selection, ""), -1)
	if len(paths) == 0 || !holes.Known(selection) || wholeObject().MatchString(selection) {
		return false
	}
	return !slices.ContainsFunc(paths, func(path string) bool { return !plainField().MatchString(path) })
}

// printedSecret is the output of a client's command that prints a credential, unless it is told to leave the values out.
func (c *call) printedSecret() string {
	printed := holes.Hole{Label: "a credential", Taint: holes.Taint{Secret: "a credential that " + c.name + " keeps"}}
	if c.name != "kubectl" || !slices.Contains(c.words, "get") {
		return c.NewHole(printed)
	}
	given := programs.Parse("o,output= template= n,namespace= l,selector= context= kubeconfig= field-selector= sort-by=", c.words, false)
	format, selection, _ := strings.Cut(strings.TrimPrefix(given.Value("output"), "="), "=")
	if format == "name" || format == "wide" || !strings.HasSuffix(format, "-file") && selectsOnlyMetadata(selection+given.Value("template")) {
		return c.opaque()
	}
	printed.Manifest = format == "json" || format == "yaml"
	return c.NewHole(printed)
}
