package secrets

import (
	"slices"
	"strings"

	"guardrails/internal/text/textutil"
)

var (
	// genericWords are in the names of variables, and name no service.
	genericWords = textutil.Set(`SECRET TOKEN PASSWORD PASSWD PASS PASSPHRASE CREDENTIALS APIKEY PAT KEY`)
	// issuers take their tokens only at their own hosts.
	issuers = textutil.Set(`GITHUB GH AWS ANTHROPIC OPENAI STRIPE SLACK NPM PYPI HF HUGGINGFACE CLOUDFLARE VERCEL NETLIFY HEROKU DIGITALOCEAN
		SENDGRID TWILIO`)
	// otherDomains are those of services whose variables go by another word.
	otherDomains = map[string]string{
		"GEMINI": "GOOGLEAPIS", "YOUTUBE": "GOOGLEAPIS", "FIREBASE": "GOOGLEAPIS", "MAPS": "GOOGLEAPIS", "AWS": "AMAZONAWS", "GH": "GITHUB",
		"HF": "HUGGINGFACE", "NPM": "NPMJS", "TMDB": "THEMOVIEDB", "OPENWEATHER": "OPENWEATHERMAP", "META": "FACEBOOK", "FB": "FACEBOOK",
	}
)

// IsLoopback reports whether a host is this machine.
func IsLoopback(host string) bool {
	return host == "localhost" || host == "0.0.0.0" || host == "[::1]" || host == "host.docker.internal" ||
		strings.HasSuffix(host, ".localhost") ||
		strings.HasPrefix(host, "127.") && strings.Trim(host, "0123456789.") == ""
}

// BelongsTo reports whether a variable such as STRIPE_KEY or ALPHA_VANTAGE_KEY is named after a host's domain.
func BelongsTo(variable, host string) bool {
	domain := strings.ToUpper(domainOf(host))
	words := strings.Split(strings.ToUpper(variable), "_")
	for i, word := range words {
		if word == "" || domain == "" || genericWords[word] {
			continue
		}
		twoWords := strings.Join(words[i:min(i+2, len(words))], "")
		if otherDomains[word] == domain || otherDomains[twoWords] == domain || slices.Contains([]string{word, twoWords, word + "APIS"}, domain) {
			return true
		}
	}
	return false
}

// IsForeignTo reports whether a name, such as $GITHUB_TOKEN, github-token or `gh auth token`, says that one of the issuers made a secret,
// and the host is not that issuer's.
func IsForeignTo(name, host string) bool {
	words := strings.FieldsFunc(strings.ToUpper(name), func(c rune) bool { return !isLetter(c) })
	return slices.ContainsFunc(words, func(word string) bool { return issuers[word] }) && !BelongsTo(strings.Join(words, "_"), host)
}

// domainOf is the label that a host's owner has registered, as shop in api.shop.com and in shop.co.uk.
func domainOf(host string) string {
	const countryCode = 2
	labels := strings.Split(host, ".")
	at := len(labels) - 2
	if at > 0 && len(labels[at+1]) == countryCode && slices.Contains([]string{"co", "com", "org", "gov", "ac"}, labels[at]) {
		at--
	}
	if at < 0 {
		return ""
	}
	return labels[at]
}
