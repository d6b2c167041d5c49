package lang

import "slices"

// parser reads the tokens of a program, or of one pair of brackets.
type parser struct {
	*nesting
	language Language
	tokens   []token
	// line is that of the latest token.
	line int
}

func (p *parser) inside(brackets token) *parser {
	return &parser{nesting: p.nesting, language: p.language, tokens: brackets.inner, line: brackets.line}
}

func (p *parser) more() bool { return len(p.tokens) > 0 }

func (p *parser) peek(ahead int) token {
	if ahead < len(p.tokens) {
		return p.tokens[ahead]
	}
	return token{startsLine: true}
}

func (p *parser) next() token {
	t := p.peek(0)
	if t.kind != end {
		p.tokens, p.line = p.tokens[1:], t.line
	}
	return t
}

// is reports whether a token is one of some signs, words or opening brackets.
func (t token) is(texts ...string) bool {
	return t.kind != literal && slices.Contains(texts, t.text)
}

func (p *parser) at(texts ...string) bool { return p.peek(0).is(texts...) }

func (p *parser) accept(texts ...string) bool {
	found := p.at(texts...)
	if found {
		p.next()
	}
	return found
}

// continues is accept for what goes on with a statement, which in Python ends with its line.
func (p *parser) continues(texts ...string) bool { return !p.atPythonLine() && p.accept(texts...) }

func (p *parser) atPythonLine() bool { return p.language == Python && p.peek(0).startsLine }

func (p *parser) atStatementEnd() bool { return p.peek(0).startsLine || p.at(";") }

func (p *parser) node(kind Kind, parts ...*Node) *Node { return p.named(kind, "", parts...) }

func (p *parser) named(kind Kind, text string, parts ...*Node) *Node {
	return &Node{Kind: kind, Line: p.line, Text: text, Parts: parts}
}

func (p *parser) statements() *Node {
	if p.language == Python {
		return p.indented(-1)
	}
	block := p.node(Block)
	for p.more() {
		block.Parts = append(block.Parts, p.statement())
	}
	return block
}

// maxTypeLength bounds the tokens that are looked at to find the end of a type.
const maxTypeLength = 48

// typeLength counts the tokens of the type annotation that starts some way ahead.
func (p *parser) typeLength(start int) int {
	angles, length := 0, 0
	for wantsOperand := true; length < maxTypeLength; length++ {
		t := p.peek(start + length)
		isOver := !wantsOperand && (t.startsLine || t.is("{") || t.kind == word) || t.is("=", ",", ";", ":", "=>", "&&", "||", "??", "?", "+")
		if t.kind == end || angles <= 0 && isOver {
			break
		}
		if t.is("<") {
			angles++
		} else if t.is(">") {
			angles--
		}
		wantsOperand = t.is("|", "&", ".", "typeof", "keyof", "readonly")
	}
	return length
}

func (p *parser) skipType() { p.tokens = p.tokens[p.typeLength(0):] }

// skipTypeArguments passes over the <T> of f<T>(x).
func (p *parser) skipTypeArguments() bool {
	if p.language != JavaScript || !p.at("<") {
		return false
	}
	angles := 0
	for i := range maxTypeLength {
		switch t := p.peek(i); {
		case t.is("<"):
			angles++
		case t.is(">") && angles == 1 && p.peek(i+1).is("("):
			p.tokens = p.tokens[i+1:]
			return true
		case t.is(">"):
			angles--
		case t.kind == end, t.is(";", "&&", "||"):
			return false
		}
	}
	return false
}

// declaration reads a parameter or a variable: its name or pattern, its type and its value.
func (p *parser) declaration() *Node {
	if p.accept("...", "*", "**") {
		return p.node(Spread, p.target())
	}
	target := p.target()
	if p.accept("=") {
		return p.node(Assign, target, p.expression())
	}
	return target
}

func (p *parser) target() *Node {
	for p.at("private", "public", "protected", "readonly") && p.peek(1).kind == word {
		p.next()
	}
	target := p.node(Other)
	if t := p.peek(0); t.kind == word {
		target = p.named(Name, p.next().text)
	} else if t.kind == group {
		target = p.brackets(p.next())
	}
	p.accept("?", "!")
	if p.accept(":") {
		p.skipType()
	}
	return target
}

func (p *parser) parameters() []*Node {
	var list []*Node
	for p.more() {
		list = append(list, p.declaration())
		for p.more() && !p.accept(",") {
			p.next()
		}
	}
	return list
}

func (p *parser) function(parameters []*Node, body *Node) *Node {
	return p.node(Function, append([]*Node{body}, parameters...)...)
}

// leaving reads a return, a raise or a throw, and its value if it has one.
func (p *parser) leaving(value func() *Node) *Node {
	kind := Raise
	if p.next().is("return") {
		kind = Return
	}
	if p.atStatementEnd() {
		return p.node(kind, p.named(Name, "None"))
	}
	return p.node(kind, value())
}

// branch is one case of a switch or a match, or one arm of an if.
type branch struct{ condition, body *Node }

func (p *parser) chain(branches []branch, otherwise *Node) *Node {
	for _, b := range slices.Backward(branches) {
		otherwise = p.node(If, b.condition, b.body, otherwise)
	}
	return otherwise
}

// loop is one whose rounds can't be listed.
func (p *parser) loop(head, body *Node) *Node {
	return p.node(For, p.node(Other), p.node(Other, head), body)
}
