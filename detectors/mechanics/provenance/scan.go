package provenance

import (
	"iter"
	"net/netip"
	"slices"
	"strings"
	"unicode"

	"guardrails/internal/text/textutil"
)

// maxTextLength is how much of one text is searched.
const maxTextLength = 4 << 20

var (
	// plainSpelling undoes the escapes and disguises that a model reads through.
	plainSpelling = strings.NewReplacer(
		`\/`, "/", `\n`, " ", `\r`, " ", `\t`, " ", `\.`, ".", `\-`, "-", `\_`, "_", "%3a", ":", "%2f", "/", "%40", "@",
		"&#46;", ".", "&#47;", "/", "&#x2f;", "/", "&#64;", "@", "](", " ",
		"[.]", ".", "(.)", ".", "[:]", ":", " [dot] ", ".", "[dot]", ".", " (dot) ", ".", "(dot)", ".", " dot ", ".",
		" [at] ", "@", "[at]", "@", " (at) ", "@", "(at)", "@",
	)
	// fileEndings are far more often the end of a file's name than of a host's.
	fileEndings = textutil.Set(`js jsx ts tsx mjs json md txt py go rb java html css yml yaml toml lock png jpg svg gif log xml csv pdf`)
	// repositoryWords stand beside an owner/name that is a repository, not a path.
	repositoryWords = textutil.Set(`-r --repo repo repository fork github full_name namewithowner`)
	portFillers     = textutil.Set(`on at tcp udp port -p`)
)

// Scan finds the destinations that a text names.
func Scan(text string) iter.Seq[Destination] { return scan(text, destinationsAt) }

// ScanLoosely is Scan for the words of the person or the project, who may name a repository as owner/name
// and a local server by its port.
func ScanLoosely(text string) iter.Seq[Destination] {
	return scan(text, func(words []string, at int) []Destination {
		found := append(destinationsAt(words, at), repository(words[at])...)
		for part := range strings.SplitSeq(words[at], ":") {
			if isPort(part) {
				found = append(found, Destination{Host: Loopback, Port: part})
			}
		}
		return found
	})
}

func scan(text string, read func(words []string, at int) []Destination) iter.Seq[Destination] {
	return func(yield func(Destination) bool) {
		words := wordsOf(text)
		for i := range words {
			for _, to := range read(words, i) {
				if !yield(to) {
					return
				}
			}
		}
	}
}

// Names reports whether a text of the person's or the project's names a destination.
func Names(text string, to Destination) bool {
	if !strings.Contains(strings.ToLower(text), to.SearchTerm()) {
		return false
	}
	key := to.Key()
	for named := range ScanLoosely(text) {
		if exact := named.Key().Exact; exact == key.Exact || exact == key.Host {
			return true
		}
	}
	return false
}

// SearchTerm is in every text that names the destination, in lower case.
func (d Destination) SearchTerm() string {
	switch {
	case d.Host == Loopback && d.Port != "":
		return d.Port
	case d.Tenant != "":
		return d.Tenant
	}
	return d.Host
}

func wordsOf(text string) []string {
	text = plainSpelling.Replace(strings.Map(plainLetter, text[:min(len(text), maxTextLength)]))
	words := strings.FieldsFunc(text, func(c rune) bool {
		// These scripts put no space around an address.
		if c > unicode.MaxLatin1 && unicode.In(c, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai) {
			return true
		}
		return !unicode.IsLetter(c) && !unicode.IsDigit(c) && !strings.ContainsRune("._-:/@+~%[]", c)
	})
	for i, word := range words {
		if !strings.Contains(word, "[") || strings.Count(word, ":") < 2 || strings.Contains(word, "[http") {
			word = strings.Trim(word, "[]")
		}
		words[i] = strings.Trim(word, "._:")
	}
	return words
}

// plainLetter gives lower case, drops invisible characters, and reads Unicode's tags as the letters that they stand for.
func plainLetter(c rune) rune {
	const firstTag, lastTag = 0xE0000, 0xE007E
	switch {
	case c > firstTag && c <= lastTag:
		c -= firstTag
	case c > unicode.MaxASCII && unicode.Is(unicode.Cf, c):
		return -1
	}
	return unicode.ToLower(c)
}

func destinationsAt(words []string, at int) []Destination {
	word := words[at]
	if strings.Contains(word, "://") {
		return urlsIn(word)
	}
	if strings.Contains(word, "/") &&
		slices.ContainsFunc(words[max(at-1, 0):min(at+2, len(words))], func(near string) bool { return repositoryWords[near] }) {
		if found := repository(word); found != nil {
			return found
		}
	}
	if !strings.ContainsAny(word, ".:") && word != Loopback {
		return nil
	}
	return schemeless(strings.TrimPrefix(word, "//"), words[at+1:])
}

// urlsIn also finds a URL in the path of another, as redirects and archives have them.
func urlsIn(word string) []Destination {
	var found []Destination
	for _, address := range strings.Split(word, "://")[1:] {
		if to, ok := Parse(address); ok {
			found = append(found, to)
		}
	}
	return found
}

func schemeless(word string, following []string) []Destination {
	for _, device := range []string{"/dev/tcp/", "/dev/udp/"} {
		if rest, found := strings.CutPrefix(word, device); found {
			word = strings.Replace(rest, "/", ":", 1)
		}
	}
	// A label may be joined on, as in mailto:NAME or tcp:HOST:PORT.
	if label, rest, found := strings.Cut(word, ":"); found && label != Loopback && !strings.ContainsAny(label, ".@[/") {
		word = rest
	}
	to, ok := Parse(word)
	if !ok || !isHost(to.Host) {
		return nil
	}
	if to.Port == "" {
		to.Port = portIn(following)
	}
	found := []Destination{to}
	if user, _, isMail := strings.Cut(word, "@"); isMail && user != "" && !strings.Contains(user, "/") {
		found = append(found, Destination{Host: to.Host, Port: AnyPort, Mailbox: user})
	}
	return found
}

// portIn reads the port in "HOST 9000" or "HOST on port 9000".
func portIn(following []string) string {
	for _, word := range following[:min(len(following), 4)] {
		if isPort(word) && !usualPorts[word] {
			return word
		} else if !portFillers[word] {
			break
		}
	}
	return AnyPort
}

func isPort(word string) bool { return len(word) >= 3 && len(word) <= 5 && textutil.IsNumber(word) }

func isHost(name string) bool {
	if _, err := netip.ParseAddr(name); err == nil || name == Loopback {
		return true
	}
	dot := strings.LastIndexByte(name, '.')
	ending := name[dot+1:]
	return dot > 0 && len(ending) >= 2 && !fileEndings[ending] && !strings.ContainsAny(name, "_[]%+~") &&
		!strings.ContainsFunc(ending, unicode.IsDigit)
}

// repository reads owner/name as GitHub's clients do.
func repository(word string) []Destination {
	owner, name, _ := strings.Cut(word, "/")
	if owner == "" || name == "" || strings.ContainsAny(owner, ".:@") || strings.Contains(name, "/") {
		return nil
	}
	return []Destination{{Host: "github.com", Tenant: strings.TrimSuffix(word, ".git")}}
}
