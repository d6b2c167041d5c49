package resolve

import (
	"slices"
	"strings"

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
