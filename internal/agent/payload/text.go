package payload

import (
	"bytes"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"guardrails/internal/text/textutil"
)

// notText names the members of a response that hold a picture, or only say what the rest is.
var notText = textutil.Set("base64 type filePath mode media_type mimeType image_url")

// eachToken visits every token of a JSON value, with the name of the nearest member that holds it.
// isText is true for a string that a model would read.
func eachToken(value jsontext.Value, visit func(token jsontext.Token, name string, isText bool)) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(value), Lenient)
	// names has the latest member's name at each depth.
	names := []string{""}
	for {
		token, err := decoder.ReadToken()
		if err != nil {
			return
		}
		depth := decoder.StackDepth()
		if depth >= len(names) {
			names = append(names, names[len(names)-1])
		}
		names = names[:depth+1]
		container, read := decoder.StackIndex(depth)
		isName := container == '{' && read%2 == 1 && token.Kind() == '"'
		if isName {
			names[depth] = token.String()
		}
		visit(token, names[depth], token.Kind() == '"' && !isName && !notText[names[depth]])
	}
}

// TextOf joins the texts that a model would read in a response of any shape.
func TextOf(value jsontext.Value) string { return joinTexts(value, false) }

// NamedTextOf is TextOf for data, in which a member's name may say that its value is a secret.
func NamedTextOf(value jsontext.Value) string { return joinTexts(value, true) }

func joinTexts(value jsontext.Value, withNames bool) string {
	if value.Kind() == '"' {
		return Unquote(value)
	}
	var texts []string
	eachToken(value, func(token jsontext.Token, name string, isText bool) {
		if isText && withNames && name != "" && name != "text" && name != "content" {
			texts = append(texts, name+": "+token.String())
		} else if isText {
			texts = append(texts, token.String())
		}
	})
	return strings.Join(texts, "\n")
}

// Rewrite changes the texts in a response and keeps its shape.
func Rewrite(value jsontext.Value, change func(string) string) jsontext.Value {
	var out bytes.Buffer
	encoder := jsontext.NewEncoder(&out, Lenient)
	eachToken(value, func(token jsontext.Token, _ string, isText bool) {
		if isText {
			token = jsontext.String(change(token.String()))
		}
		_ = encoder.WriteToken(token)
	})
	return out.Bytes()
}
