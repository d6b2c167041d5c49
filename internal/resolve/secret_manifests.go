package resolve

import (
	"slices"
	"strings"

	"guardrails/internal/resolve/holes"
	"guardrails/internal/resolve/programs"
	"guardrails/internal/text/phrase"
)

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
