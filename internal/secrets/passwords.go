package secrets

import (
	"slices"
	"strings"
	"sync"
)

// usage is how a program takes a password.
type usage struct {
	// options take it as their value. An option of one letter may have it attached.
	options string
	// flags are the letters that take no value, and so may stand before such an option, as in -su.
	flags string
	// separator, if set, stands between a user's name and the password.
	separator string
	// once is for a program whose later arguments are another command.
	once bool
	// settings says that a setting's name is followed by its value.
	settings bool
	// last says that it is the last argument.
	last bool
}

// usages are keyed by a program, or by a subcommand that many programs share.
var usages = sync.OnceValue(func() map[string]*usage {
	byWord := map[string]*usage{}
	for words, use := range map[string]*usage{
		"mysql mariadb mongo":                    {options: "-p", flags: "ABCNEfnqstv"},
		"login cqlsh cypher-shell ssh-keygen":    {options: "-p -N"},
		"sshpass":                                {options: "-p", once: true},
		"az":                                     {options: "-p --value"},
		"redis-cli valkey-cli keydb-cli":         {options: "-a"},
		"curl":                                   {options: "-u -U -E --proxy-user --cert", flags: "#046fgGiIjJkLlnNOqRsSvZ", separator: ":"},
		"http https xh":                          {options: "-a --auth", separator: ":"},
		"lftp":                                   {options: "-u", separator: ","},
		"smbclient rpcclient":                    {options: "-U --user", separator: "%"},
		"sqlcmd bcp mosquitto_pub mosquitto_sub": {options: "-P"},
		"zip unzip ipmitool":                     {options: "-P", flags: "rqoj"},
		"7z 7za rar unrar twine":                 {options: "-p"},
		"ldapsearch ldapadd ldapmodify ldapwhoami": {options: "-w", flags: "x"},
		"security":                          {options: "-w -p -P"},
		"openssl":                           {options: "-k -K -passin -passout"},
		"secret":                            {options: "-b --body"},
		"put-parameter":                     {options: "--value"},
		"set config setenv ngrok":           {settings: true},
		"htpasswd add_user change_password": {last: true},
	} {
		for word := range strings.FieldsSeq(words) {
			byWord[word] = use
		}
	}
	return byWord
})

var (
	anyProgram = []*usage{
		{options: "-u --user", separator: ":"}, {options: "--from-literal --cookie --secret-env", separator: "="},
	}
	// families start the names of several programs, such as mysqldump and mongosh.
	families = []string{"mysql", "mariadb", "mongo"}
	// passwordEndings end the names of options and settings that take a secret.
	passwordEndings = []string{
		"secret", "token", "password", "passwd", "passphrase", "-pass", "_pass", "storepass", "keypass", "apikey", "api-key", "api_key",
		"access-key", "access_key", "access_key_id", "secret-key", "secret_key", "account-key", "secret-string", "_auth", "oauth2-bearer",
	}
)

// position is a password that runs from offset to the end of one word.
type position struct{ word, offset int }

// locatePasswords takes any word for a program, so that sudo, docker exec and the like need no entry.
func locatePasswords(words []string) []position {
	var found []position
	active := slices.Clone(anyProgram)
	stored := storeStart(words)
	for i := 0; i < len(words); i++ {
		at, ok := afterSecretOption(words, i)
		if !ok && stored > 0 && i >= stored {
			at, ok = storedValue(words, stored, i)
		}
		for n := 0; n < len(active) && !ok; n++ {
			if at, ok = active[n].locate(words, i); ok && active[n].once {
				active = slices.Delete(active, n, n+1)
			}
		}
		if ok {
			found = append(found, at)
			i = at.word
		} else if use := usageOf(words[i]); use != nil && !slices.Contains(active, use) {
			active = append(active, use)
		}
	}
	return found
}

func usageOf(word string) *usage {
	name := strings.ToLower(word[max(strings.LastIndexByte(word, '/'), strings.LastIndexByte(word, '='))+1:])
	for _, family := range families {
		if strings.HasPrefix(name, family) {
			name = family
		}
	}
	return usages()[strings.TrimSuffix(name, ".exe")]
}

func isPasswordVariable(word string) bool {
	word = strings.ToLower(word)
	// A marker ends in the kind of secret that it stands for.
	return !strings.Contains(word, "-masked:") &&
		slices.ContainsFunc(passwordEndings, func(end string) bool { return strings.HasSuffix(word, end) })
}

// afterSecretOption reads options such as --api-key, which any program may have.
func afterSecretOption(words []string, i int) (position, bool) {
	name, _, joined := strings.Cut(words[i], "=")
	if !strings.HasPrefix(name, "-") || strings.HasPrefix(name, "-p") && !strings.HasPrefix(name, "-pass") || !isPasswordVariable(name) {
		return position{}, false
	} else if joined {
		return position{i, len(name) + 1}, true
	}
	return nextWord(words, i)
}

func nextWord(words []string, i int) (position, bool) {
	return position{i + 1, 0}, i+1 < len(words) && !strings.HasPrefix(words[i+1], "-")
}

func (u *usage) locate(words []string, i int) (position, bool) {
	switch {
	case u.last:
		return position{i, 0}, i == len(words)-1
	case u.settings && isPasswordVariable(words[i]) && !strings.Contains(words[i], "="):
		return nextWord(words, i)
	case !strings.HasPrefix(words[i], "-"):
		return position{}, false
	}
	at, ok := u.optionValue(words, i)
	if !ok {
		return at, false
	}
	value := words[at.word][at.offset:]
	if u.separator != "" {
		user, _, hasPassword := strings.Cut(value, u.separator)
		at.offset += len(user) + len(u.separator)
		// A leading + is the format in date -u +%H:%M.
		ok = hasPassword && !strings.HasPrefix(user, "+")
	}
	return at, ok && !isNumberPair(value)
}

// isNumberPair recognises ports and user ids, as in -p 3306:3306 and -u 1000:1000.
func isNumberPair(value string) bool {
	const maxNumberLength = 5
	first, second, ok := strings.Cut(value, ":")
	return ok && first != "" && len(second) <= maxNumberLength && strings.Trim(first+second, "0123456789") == ""
}

func (u *usage) optionValue(words []string, i int) (position, bool) {
	word := words[i]
	letters := strings.TrimLeft(word[1:], u.flags)
	for option := range strings.FieldsSeq(u.options) {
		isLetter := len(option) == len("-p")
		switch {
		case word == option, isLetter && letters == option[1:]:
			return nextWord(words, i)
		case strings.HasPrefix(word, option+"="):
			return position{i, len(option) + 1}, true
		case isLetter && strings.HasPrefix(letters, option[1:]):
			return position{i, len(word) - len(letters) + 1}, true
		}
	}
	return position{}, false
}
