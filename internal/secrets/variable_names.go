package secrets

import (
	"slices"
	"strings"

	"guardrails/internal/text/textutil"
)

var (
	// publicPrefixes mark variables that frameworks put into the browser's code.
	publicPrefixes = []string{"VITE_", "REACT_APP_", "GATSBY_", "VUE_APP_", "STORYBOOK_", "NG_APP_", "NUXT_ENV_"}
	publicWords    = textutil.Set(`PUBLIC PUB PUBLISHABLE ANON SITEKEY`)
	secretWords    = textutil.Set(`KEY KEYS PASS PWD PW PAT SALT PEPPER AUTH BEARER COOKIE MNEMONIC SEED SIGNATURE PRIVATE CREDS HMAC JWT`)
	// secretEndings may be run together with another word, as in PGPASSWORD.
	secretEndings = []string{"SECRET", "SECRETS", "TOKEN", "TOKENS", "PASSWORD", "PASSWD", "PASSPHRASE", "APIKEY", "CREDENTIAL", "CREDENTIALS"}
	// plainKeys come before KEY in the names of things that are no secret.
	plainKeys = textutil.Set(`CACHE SORT FOREIGN PARTITION ISSUE PROJECT OBJECT ROUTING IDEMPOTENCY SITE`)
	// plainEndings are the last word in the name of a plain setting, whatever comes before.
	plainEndings = textutil.Set(`ID IDS SID UUID GUID ARN PORT HOST HOSTS HOSTNAME DOMAIN ADDRESS ADDR ENDPOINT SERVER REGION ZONE
		NAME USER USERNAME LOGIN EMAIL FROM MODEL DEPLOYMENT VERSION ENV MODE LEVEL PATH DIR FILE BUCKET PROJECT ORG ORGANIZATION TENANT
		ACCOUNT DATABASE DB SCHEMA TABLE INDEX QUEUE TOPIC CHANNEL PREFIX HEADER TYPE ALGORITHM ALG ISSUER AUDIENCE SCOPE SCOPES
		PROVIDER METHOD DRIVER TTL TIMEOUT EXPIRY EXPIRES EXPIRATION LIFETIME IN AT MS SECONDS MINUTES DAYS LENGTH LIMIT SIZE ENABLED
		SHA COMMIT REVISION DIGEST CHECKSUM FINGERPRINT TAG IMAGE ORIGIN ORIGINS CERT CERTIFICATE REF PRICE PLAN BACKEND STRATEGY POLICY
		SUBJECT`)
	// keyKinds come before "key" in prose.
	keyKinds = textutil.Set(`API SECRET ACCESS PRIVATE SIGNING ENCRYPTION MASTER LICENSE`)
	// dataKeys come before KEY in the names of things that data is looked up by, or that check a signature. S is left of S3.
	dataKeys = textutil.Set(`PRIMARY ROW FILE ITEM NODE RECORD ENTITY COMPONENT UNIQUE LOOKUP HASH QUERY STORAGE S DEDUP DEDUPE GROUP
		GPG PGP HOST VERIFY WEBSOCKET SOCKET DATA RESTORE THREAD MESSAGE EVALUATED START`)
	// plainTokens come before TOKEN in the names of things that give no access.
	plainTokens = textutil.Set(`PAGE NEXT PREV PREVIOUS CONTINUATION PAGINATION CURSOR SYNC RESUME CHANGE IDEMPOTENCY REQUEST CANCELLATION
		LOCK CSRF XSRF AUTHENTICITY DESIGN INPUT OUTPUT BASE QUOTE`)
	// tellingEndings are the last word of a name that says that its value is a secret.
	tellingEndings = textutil.Set(`PASS PWD PW PAT PEPPER AUTH AUTHORIZATION BEARER COOKIE CREDS`)
	// encodings may follow the main word of a name, as in SECRET_KEY_BASE and TOKEN_VALUE.
	encodings = textutil.Set(`VALUE DATA STRING BASE B HEX RAW PLAIN PLAINTEXT V`)
	// stages may follow the main word of a name, as in API_KEY_PROD.
	stages = textutil.Set(`PROD PRODUCTION STAGING DEV TEST LIVE LOCAL OLD NEW`)
)

// nameWords splits API_KEY_2, api-key and apiKey into upper-case words, without numbers at their ends.
func nameWords(name string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, c := range name {
		if isLower(previous) && isLetter(c) && !isLower(c) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(c)
		previous = c
	}
	return strings.FieldsFunc(strings.ToUpper(spaced.String()), func(c rune) bool { return !isLetter(c) })
}

func isPublic(name string, words []string) bool {
	return textutil.StartsWithAny(name, publicPrefixes...) ||
		slices.ContainsFunc(words, func(word string) bool { return publicWords[word] }) && !slices.Contains(words, "URL") ||
		strings.Contains("_"+name, "_PUBLIC_") && !strings.HasSuffix(name, "_PUBLIC_URL") ||
		len(words) > 1 && words[len(words)-1] == "KEY" && plainKeys[words[len(words)-2]]
}

func isSecretName(words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool {
		return secretWords[word] || slices.ContainsFunc(secretEndings, func(end string) bool { return strings.HasSuffix(word, end) })
	})
}

// isTellingName is stricter than isSecretName, as it judges any text, where a needless mask may break the agent's work.
func isTellingName(name, value string) bool {
	// Of settings.auth.token the last two parts count.
	parts := strings.Split(name, ".")
	words := nameWords(strings.Join(parts[max(len(parts)-2, 0):], "."))
	for len(words) > 1 && (stages[words[len(words)-1]] || encodings[words[len(words)-1]]) {
		words = words[:len(words)-1]
	}
	if len(words) == 0 || isPublic(name, words) {
		return false
	}
	last, before := words[len(words)-1], ""
	if len(words) > 1 {
		before = words[len(words)-2]
	}
	// Under a name that says less, a hash or an id must not pass for a secret.
	const minLength = 20
	isSurelyRandom := len(value) >= minLength && isRandomValue(value) && !isHex(value)
	switch {
	case last == "KEY", last == "KEYS":
		return !dataKeys[before] && (before != "" || isSurelyRandom)
	case last == "TOKEN", last == "TOKENS":
		return !plainTokens[before]
	case tellingEndings[last], hasSuffixFold(last, secretEndings...), hasSuffixFold(last, "ACCESSKEY", "SECRETKEY", "PRIVATEKEY"):
		return true
	}
	// The main word may come first, as in PASSWORD_READONLY.
	hasMainWord := textutil.Mentions(strings.Join(nameWords(parts[len(parts)-1]), " "), "SECRET ", "PASSWORD ", "TOKEN ", "API KEY ")
	return hasMainWord && isSurelyRandom && !plainEndings[last] && !textutil.Mentions(name, "hash", "Hash", "HASH")
}

// isAboutSecret reports whether a name such as AUTH_REALM or TOKEN_ENCODING may well be that of a plain setting.
func isAboutSecret(words []string) bool {
	for len(words) > 1 && stages[words[len(words)-1]] {
		words = words[:len(words)-1]
	}
	last := words[len(words)-1]
	isMainWord := slices.Contains([]string{"KEY", "PASS", "PWD", "PW", "PAT", "SALT", "PEPPER"}, last) || strings.HasSuffix(last, "TOKEN")
	return !isMainWord && !textutil.Mentions(strings.Join(words, " "), "SECRET", "PASSW", "PASSPHRASE", "APIKEY", "CRED", "MNEMONIC")
}

// namesAccount reports whether a variable holds the name of a user, a database or the like.
func namesAccount(name string) bool {
	words := nameWords(name)
	return len(words) > 0 && slices.Contains([]string{"USER", "USERNAME", "NAME", "DB", "DATABASE"}, words[len(words)-1])
}
