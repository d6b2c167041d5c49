package provenance

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"guardrails/internal/bounded"
	"guardrails/internal/effects"
	"guardrails/internal/event"
	"guardrails/internal/text/phrase"
	"guardrails/internal/text/textutil"
	pb "guardrails/proto/guardrails/v1"
)

// maxKnownPackages bounds the names that the person, maintainers and documentation gave.
const maxKnownPackages = 4096

var (
	// leadIns come before a package's name in a command or a sentence.
	leadIns = textutil.Set(`install installing i add adding require get run npx bunx pnpx uvx dlx exec x package use using try`)

	commentReaders = effects.Uses{
		"gh glab": {"issue|pr|mr view|list", "search issues|prs", "api ... *issues*|*pulls*|*comments*|*notes*|*discussions*|graphql"},
	}
	commentPage = phrase.New("", `/(?:issues|pulls?|pull-requests|merge_requests|discussions)/(?:\d|comments)`)
	insiders    = textutil.Set(`owner member collaborator`)
)

var packageSeparators = strings.NewReplacer("_", "-", ".", "-")

// PackageDigests returns that of each name. Case, dots, dashes and underscores are alike, as for PyPI.
func PackageDigests(names ...string) (digests []uint64) {
	for _, name := range names {
		digests = append(digests, digest("package", packageSeparators.Replace(strings.ToLower(name))))
	}
	return digests
}

// PackagesIn lists the words of a text that may name a package: those in a command or in backticks, and those that are no plain word.
// With every, it lists all words.
func PackagesIn(text string, every bool) []string {
	const wordsAfterLeadIn = 6
	var names []string
	seen := map[string]bool{}
	for line := range strings.Lines(strings.ToLower(strings.ReplaceAll(text[:min(len(text), maxTextLength)], `\n`, "\n"))) {
		inReach := 0
		for _, word := range packageWords(line) {
			name := strings.Trim(word, "`./-")
			if (every || inReach > 0 || word[0] == '`' || strings.ContainsAny(name, "-_/")) && !seen[name] {
				seen[name] = true
				names = append(names, name)
			}
			inReach--
			if leadIns[name] {
				inReach = wordsAfterLeadIn
			}
		}
		if len(names) >= maxPerText {
			return names[:maxPerText]
		}
	}
	return names
}

// packageWords splits a line in lower case into the words that a package's name could be, each with any `@ before it.
func packageWords(line string) (words []string) {
	startsWord := func(c byte) bool { return c >= 'a' && c <= 'z' || c >= '0' && c <= '9' }
	for i := 0; i < len(line); i++ {
		if !startsWord(line[i]) {
			continue
		}
		start := len(strings.TrimSuffix(strings.TrimSuffix(line[:i], "@"), "`"))
		for i < len(line) && (startsWord(line[i]) || strings.IndexByte("._/-", line[i]) >= 0) {
			i++
		}
		words = append(words, line[start:i])
	}
	return words
}

// SplitByAuthor parts outside text into the comments that anyone could have left on an issue or a pull request, and the rest.
func SplitByAuthor(call *event.Call) (outsiders, rest string) {
	if !showsComments(call) {
		return "", call.Output
	}
	var theirs, ours strings.Builder
	if isFiltered(call) {
		return call.Output, ""
	} else if jsontext.Value(call.Output).IsValid() {
		outsiders = outsidersIn(jsontext.NewDecoder(strings.NewReader(call.Output)), &ours)
		return outsiders, ours.String()
	}
	// gh starts each comment with its author, and then that author's part in the repository.
	// It escapes nothing, so after an outsider's text such lines may be the outsider's too.
	for comment := range strings.SplitSeq("\n"+call.Output, "\nauthor:") {
		words := strings.Fields(comment[:min(len(comment), 200)])
		if theirs.Len() == 0 && len(words) > 2 && words[1] == "association:" && insiders[strings.ToLower(words[2])] {
			ours.WriteString(comment + "\n")
		} else if comment != "" {
			theirs.WriteString(comment + "\n")
		}
	}
	return theirs.String(), ours.String()
}

// isFiltered reports whether a call prints only some fields, and not the authors' parts. Any that it shows are then a comment's own text.
func isFiltered(call *event.Call) bool {
	return slices.ContainsFunc(effects.Runs(call.Effects), func(run effects.Run) bool {
		filter := run.Option("-q", "--jq", "-t", "--template")
		if run.Program == "jq" {
			filter = strings.Join(run.Args, " ")
		} else if !commentReaders.Has(run) {
			return false
		}
		return textutil.Mentions(filter, "body", "title") && !strings.Contains(filter, "ssociation")
	})
}

// outsidersIn returns the strings in a JSON value, but for those that lie right in an object by a maintainer, which go to ours.
func outsidersIn(decoder *jsontext.Decoder, ours *strings.Builder) string {
	first, _ := decoder.ReadToken()
	if kind := first.Kind(); kind != '{' && kind != '[' {
		return first.String() + "\n"
	}
	var own, nested strings.Builder
	var last string
	byInsider := false
	for kind := decoder.PeekKind(); kind != '}' && kind != ']' && kind != 0; kind = decoder.PeekKind() {
		text := outsidersIn(decoder, ours)
		if kind == '{' || kind == '[' {
			nested.WriteString(text)
			continue
		}
		own.WriteString(text)
		isRole := last == "authorAssociation\n" || last == "author_association\n"
		byInsider, last = byInsider || isRole && insiders[strings.ToLower(strings.TrimSpace(text))], text
	}
	_, _ = decoder.ReadToken()
	if byInsider {
		ours.WriteString(own.String())
		return nested.String()
	}
	return own.String() + nested.String()
}

func showsComments(call *event.Call) bool {
	if call.Action() == event.External {
		return textutil.Mentions(strings.ToLower(call.Tool), "issue", "comment", "pull_request", "pullrequest", "merge_request", "discussion")
	}
	return slices.ContainsFunc(effects.Runs(call.Effects), commentReaders.Has) ||
		slices.ContainsFunc(call.Operations, func(op event.Operation) bool { return commentPage.In(op.Target + op.Command) })
}

// TrustPackages remembers the names of packages that need no question.
func (m *Memory) TrustPackages(names []string) {
	for _, digest := range newAmong(m.Packages, PackageDigests(names...)) {
		m.Packages = bounded.Append(m.Packages, maxKnownPackages, digest)
	}
}

// SourceOfPackage returns the outsider's comment that named a package, or nil if none did or someone else did too.
func (m *Memory) SourceOfPackage(name string) *pb.OutsideText {
	if digest := PackageDigests(name)[0]; !slices.Contains(m.Packages, digest) {
		return m.SourceOf(Key{Exact: digest, Host: digest})
	}
	return nil
}
