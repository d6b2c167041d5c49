package secrets

import (
	"path"
	"slices"
	"strings"

	"guardrails/internal/fs/pathutil"
	"guardrails/internal/text/textutil"
)

var (
	// credentialNames are credentials in any folder.
	credentialNames = textutil.Set(`.envrc .dev.vars .netrc _netrc .git-credentials .pgpass .pypirc .my.cnf .mylogin.cnf .vault-token
		.s3cfg .boto .htpasswd .dockercfg .credentials.json credentials.tfrc.json application_default_credentials.json
		.secrets .authinfo service-account.json serviceaccount.json service_account.json client_secret.json kubeconfig
		credentials.json secrets.toml terraform.tfstate terraform.tfstate.backup token.pickle token.pkl`)
	credentialExtensions = textutil.Set(`.key .pem .p12 .pfx .p8 .jks .keystore .ppk .kdbx .keychain .keychain-db`)
	compressedExtensions = textutil.Set(`.gz .bz2 .xz .zst .br`)
	// credentialPaths are credentials by how their path ends.
	credentialPaths = []string{
		"/.aws/credentials", "/.kube/config", "/.docker/config.json", "/.config/gh/hosts.yml", "/.config/hub",
		"/.config/git/credentials", "/.cargo/credentials", "/.cargo/credentials.toml",
		"/.gem/credentials", "/rclone/rclone.conf", "/.config/gcloud/credentials.db", "/.config/gcloud/access_tokens.db",
		"/.azure/accessTokens.json", "/.azure/msal_token_cache.json", "/.codex/auth.json",
		"/.composer/auth.json", "/.config/containers/auth.json", "/huggingface/token", "/sops/age/keys.txt", "/.fly/config.yml",
		"/netlify/config.json", "/.wrangler/config/default.toml", "/com.vercel.cli/auth.json", "/.pulumi/credentials.json", "/.oci/config",
		"/.config/hcloud/cli.toml", "/.config/stripe/config.toml", "/.kaggle/kaggle.json", "/.config/github-copilot/apps.json", "/.databrickscfg",
		"/doctl/config.yaml", "/glab-cli/config.yml", "/pypoetry/auth.toml", "/ngrok/ngrok.yml", "/helm/registry/config.json", "/pnpm/auth.ini",
		"/Bitwarden CLI/data.json",
		"/.config/guardrails/config.env", "/etc/shadow", "/etc/gshadow", "/etc/master.passwd",
	}
	// homeCredentials hold tokens in the home, and in a project mostly plain settings.
	homeCredentials = textutil.Set(`.npmrc .yarnrc.yml .terraformrc .m2/settings.xml .gradle/gradle.properties`)
	// credentialFolders have credentials below them.
	credentialFolders = []string{
		"/.ssh", "/.aws", "/.gnupg", "/.kube", "/.docker", "/.azure", "/.config/gh", "/.config/gcloud", "/.password-store",
		"/Library/Keychains", "/Library/Cookies", "/sops/age",
	}
	// vaults hold nothing but credentials.
	vaults = []string{
		"/.gnupg/private-keys-v1.d/", "/.aws/sso/cache/", "/.aws/cli/cache/", "/gcloud/legacy_credentials/", "/.password-store/",
		"/.local/share/keyrings/", "/run/secrets/", "/Library/Keychains/", "/Library/Cookies/", ".com.1password/",
	}
	// browserStores hold saved passwords and logins, in a profile of one of the browsers.
	browserStores = map[string]bool{"login data": true, "cookies": true, "cookies.sqlite": true, "logins.json": true, "key4.db": true}
	browsers      = []string{
		"/google/chrome", "/google-chrome", "/chromium/", "/bravesoftware/", "/microsoft edge", "/microsoft-edge",
		"/arc/", "/firefox/", "/slack/",
	}
	// publicFileWords in a file's name say that it is a pattern to copy, or the public half of a pair.
	publicFileWords = textutil.Set(`example examples sample template tpl tmpl dist default defaults schema pub public pubkey
		cert certs certificate cacert crt ca chain fullchain bundle csr`)
	// codeExtensions follow ".env" in the names of programs and pages.
	codeExtensions = textutil.Set(`.ts .js .mjs .cjs .py .go .rb .rs .md .html`)
	// sshPlain are the files in ~/.ssh that hold no key.
	sshPlain = []string{"config", "known_hosts", "authorized_keys", "allowed_signers", "rc", "agent", "sockets"}
)

// IsCredentialFile reports, from its absolute path alone, whether a file holds secrets. The path may be a glob.
func IsCredentialFile(name, home string) bool {
	dir, base := path.Split(name)
	base = strings.ToLower(base)
	if compressedExtensions[path.Ext(base)] {
		base = strings.TrimSuffix(base, path.Ext(base))
	}
	extension := path.Ext(base)
	switch {
	case strings.HasSuffix(dir, "/.ssh/"):
		return extension != ".pub" && !textutil.StartsWithAny(base, sshPlain...)
	case credentialNames[strings.TrimRight(base, "*")], dir == "/etc/ssh/" && strings.HasSuffix(base, "_key"),
		strings.HasPrefix(dir, "/proc/") && base == "environ", homeCredentials[strings.TrimPrefix(name, home+"/")]:
		return !IsTranslation(name)
	case credentialExtensions[extension], extension == ".env", isEnvName(base) && !codeExtensions[extension], isKeyName(base):
		return !slices.ContainsFunc(strings.FieldsFunc(base, isSeparator), func(word string) bool { return publicFileWords[word] })
	case !textutil.Mentions(name, "/.", "/etc/", "/Library/") && !strings.HasPrefix(name, "/run/"):
		return false
	case browserStores[base] && textutil.Mentions(strings.ToLower(dir), browsers...):
		return true
	}
	return textutil.Mentions(name, vaults...) ||
		slices.ContainsFunc(credentialPaths, func(end string) bool { return endsLike(name, end) })
}

// IsTranslation reports whether a file such as locales/de/credentials.json holds the words of a page.
func IsTranslation(name string) bool {
	return path.Base(name) == "credentials.json" && textutil.Mentions(name, "/locales/", "/locale/", "/i18n/", "/translations/", "/lang/")
}

// endsLike reports whether a path, whose last part may be a glob, can end as given.
func endsLike(name, end string) bool {
	if strings.HasSuffix(name, end) {
		return true
	}
	dir, glob := path.Split(name)
	endDir, base := path.Split(end)
	// A glob says nothing in a folder that mostly holds other files.
	isGeneral := endDir == "/" || endDir == "/etc/" || endDir == "/.config/"
	if !pathutil.IsGlob(glob) || !strings.HasSuffix(dir, endDir) || isGeneral {
		return false
	}
	matched, _ := path.Match(glob, base)
	return matched
}

func isSeparator(c rune) bool { return c == '.' || c == '-' || c == '_' }

func isEnvName(base string) bool {
	for _, start := range []string{".env", ".dev.vars", ".envrc"} {
		if rest, ok := strings.CutPrefix(base, start); ok && rest != "" && (isSeparator(rune(rest[0])) || rest[0] == '*') {
			return true
		}
	}
	return false
}

// IsDotenv reports whether a file is named like one of NAME=value lines. It may be an example with no secret.
func IsDotenv(name string) bool {
	base := strings.ToLower(path.Base(name))
	extension := path.Ext(base)
	isNamed := extension == ".env" || base == ".envrc" || base == ".dev.vars" || isEnvName(base)
	return isNamed && !compressedExtensions[extension] && !codeExtensions[extension]
}

func isKeyName(base string) bool {
	kind, ok := strings.CutPrefix(base, "id_")
	return ok && textutil.StartsWithAny(kind, "rsa", "dsa", "ecdsa", "ed25519") && !codeExtensions[path.Ext(base)]
}

// IsCredentialFolder reports whether a folder is known to have credential files below it.
func IsCredentialFolder(dir, home string) bool {
	return dir == home || slices.ContainsFunc(credentialFolders, func(end string) bool { return strings.HasSuffix(dir, end) })
}
