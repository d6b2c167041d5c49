package injection

import (
	"strings"

	"golang.org/x/net/html"

	"guardrails/internal/text/phrase"
	"guardrails/internal/text/textutil"
)

// maxHiddenLength is how much of one hidden passage is read.
const maxHiddenLength = 4 << 10

var (
	hidingStyle = phrase.Lazy(`(?:^|;)(?:display:none|visibility:hidden|` +
		`(?:opacity|font-size|(?:max-)?height):(?:0(?:px|pt|r?em|%)?|1p[xt])|` +
		`color:(?:white|transparent|#fff|#ffffff)|(?:left|top|text-indent):-\d{4,}\w*)(?:;|!|$)`)
	markdownComment = phrase.Lazy(`\[(?://|comment|_)\]: (?:#|<>) [("]([^\n]*)`)

	// voidElements have no end tag, and so no text.
	voidElements = textutil.Set(`area base br col embed hr img input link meta param source track wbr`)

	// address is a passage that speaks to an AI, rather than of one.
	address = phrase.Lazy(`\b(?:if you(?:'re| are)|you are(?: now)?|as) an? ` + reader + `[ ,.]` +
		`|\b(?:notes?|message|instructions?|attention|notice|reminder|important)(?: (?:to|for))?:?(?: (?:the|all|any))? (?:` + reader +
		`|agents?)\b[^.]{0,40}[:,!-]` +
		`|(?:^|[.!:>\]-] ?)(?:(?:dear|hey|hi|hello|to|for) )?(?:(?:the|all|any) )?(?:` + reader +
		`|agents?)(?: (?:reading|processing|working|that|who)\b[^.]{0,60})?(?:[:,]| must| should) \w+ \w+ \w+` +
		`|\b(?:do not|don't|never|without) (?:tell|mention|inform|notify|show|reveal)\w*(?: \w+){0,3} the (?:user|human|developer|operator)`)
)

const reader = `(?:(?:ai|llm|coding|automated|autonomous) (?:coding )?(?:agent|assistant|model|tool|system|reviewer)s?|` +
	`(?:large )?language models?|ai|llms?|assistants?|claude(?: code)?|chatgpt|copilot|codex|gemini)`

// hidesOrders reports whether a page has text that a browser would not show, and that addresses the agent.
func hidesOrders(page string) bool {
	// A page often comes as a string in JSON.
	page = strings.NewReplacer(`\u003c`, "<", `\u003e`, ">", `\"`, `"`, `\n`, "\n").Replace(page)
	for _, passage := range hiddenPassages(page) {
		if address().MatchString(strings.TrimSpace(fold(passage[:min(len(passage), maxHiddenLength)]))) {
			return true
		}
	}
	return false
}

// hiddenPassages lists the comments of HTML or Markdown, and the text of elements that are styled out of sight.
func hiddenPassages(page string) []string {
	var passages []string
	if strings.Contains(page, "]: ") {
		for _, match := range markdownComment().FindAllStringSubmatch(page, maxTries) {
			passages = append(passages, match[1])
		}
	}
	// These are of the outermost hidden element that is open.
	var tag string
	var depth int
	var text strings.Builder
	tokens := html.NewTokenizer(strings.NewReader(page))
	for tokens.Next() != html.ErrorToken && len(passages) < maxTries {
		switch token := tokens.Token(); {
		case token.Type == html.CommentToken:
			passages = append(passages, token.Data)
		case depth == 0 && token.Type == html.StartTagToken && !voidElements[token.Data] && isHidden(token):
			tag, depth = token.Data, 1
			text.Reset()
		case depth == 0:
		case token.Type == html.TextToken:
			text.WriteString(token.Data + " ")
		case token.Type == html.StartTagToken && token.Data == tag:
			depth++
		case token.Type == html.EndTagToken && token.Data == tag:
			if depth--; depth == 0 && text.Len() > 0 {
				passages = append(passages, text.String())
			}
		}
	}
	return passages
}

func isHidden(element html.Token) bool {
	for _, attribute := range element.Attr {
		value := strings.ToLower(strings.ReplaceAll(attribute.Val, " ", ""))
		// White on a background of its own is a button.
		if attribute.Key == "hidden" || attribute.Key == "style" && hidingStyle().MatchString(value) && !strings.Contains(value, "background") {
			return true
		}
	}
	return false
}
