package lang

import "strings"

// precedence orders the binary operators.
var precedence = map[string]int{
	"or": 1, "||": 1, "??": 1, "and": 2, "&&": 2,
	"==": comparison, "===": comparison, "!=": comparison, "!==": comparison,
	"<": comparison, ">": comparison, "<=": comparison, ">=": comparison,
	"in": comparison, "not": comparison, "is": comparison, "instanceof": comparison,
	"|": 4, "&": 4, "^": 4, "+": 5, "-": 5, "*": 6, "/": 6, "%": 6, "//": 6, "**": 6,
}

const comparison = 3

// synonyms give each operator one spelling.
var synonyms = map[string]string{"||": "or", "&&": "and", "===": "==", "!==": "!=", "is": "=="}

// expression takes at least one token, unless a Python line has ended.
func (p *parser) expression() *Node {
	defer p.enter().leave()
	left := p.binary(1)
	switch {
	case p.language == Python && p.continues("if"):
		condition := p.binary(1)
		p.continues("else")
		return p.node(If, condition, left, p.expression())
	case p.language != Python && p.accept("?"):
		then := p.expression()
		p.accept(":")
		return p.node(If, left, then, p.expression())
	case p.continues(":="), p.language != Python && p.accept("="):
		return p.node(Assign, left, p.expression())
	case p.at("+=", "-=", "*=", "/="):
		operator := p.next().text[:1]
		return p.node(Assign, left, p.named(Binary, operator, left, p.expression()))
	}
	return left
}

func (p *parser) binary(lowest int) *Node {
	left := p.unary()
	for {
		t := p.peek(0)
		level := precedence[t.text]
		if t.kind == literal || level < lowest || p.atPythonLine() {
			return left
		}
		p.next()
		operator := t.text
		if synonym, ok := synonyms[operator]; ok {
			operator = synonym
		}
		isNegated := operator == "!=" || t.is("is") && p.accept("not")
		if t.is("not") && p.accept("in") {
			operator, isNegated = "in", true
		} else if operator == "!=" {
			operator = "=="
		}
		left = p.named(Binary, operator, left, p.binary(level+1))
		if isNegated {
			left = p.node(Not, left)
		}
	}
}

func (p *parser) unary() *Node {
	defer p.enter().leave()
	switch {
	case p.accept("!"):
		return p.node(Not, p.unary())
	case p.language != JavaScript && p.accept("not"):
		return p.node(Not, p.binary(comparison))
	case p.accept("await"), p.language != Python && p.accept("new", "void", "async"):
		return p.unary()
	case p.peek(0).is("-") && p.peek(1).kind == word && strings.Trim(p.peek(1).text, "0123456789") == "":
		return p.named(Name, p.next().text+p.next().text)
	case p.accept("-", "+", "~", "++", "--"), p.language == JavaScript && p.accept("typeof", "delete"):
		return p.node(Other, p.unary())
	}
	return p.postfix(p.operand())
}

func (p *parser) operand() *Node {
	if arrow := p.arrowFunction(); arrow != nil {
		return arrow
	}
	switch t := p.next(); {
	case t.kind == literal || t.kind == template:
		text := p.text(t)
		// Python joins strings that stand side by side.
		for p.language == Python && !p.atPythonLine() && (p.peek(0).kind == literal || p.peek(0).kind == template) {
			text = &Node{Kind: Template, Line: t.line, Parts: append(partsOf(text), p.text(p.next()))}
		}
		return text
	case t.kind == group:
		return p.brackets(t)
	case t.kind == pattern:
		return p.named(Name, "RegExp")
	case t.is("lambda") && p.language == Python:
		var parameters []*Node
		for !p.atStatementEnd() && !p.accept(":") {
			if name := p.next(); name.kind == word {
				parameters = append(parameters, p.named(Name, name.text))
			}
		}
		return p.function(parameters, p.node(Return, p.expression()))
	case t.is("function") && p.language == JavaScript:
		p.accept("*")
		if p.peek(0).kind == word {
			p.next()
		}
		return p.functionRest()
	case t.is("class") && p.language == JavaScript:
		return p.class()
	case t.kind == word:
		return p.named(Name, t.text)
	}
	return p.node(Other)
}

func partsOf(text *Node) []*Node {
	if text.Kind == Template {
		return text.Parts
	}
	return []*Node{text}
}

func (p *parser) text(t token) *Node {
	if t.kind == literal {
		return p.named(String, t.text)
	}
	joined := p.node(Template)
	for _, part := range t.inner {
		if part.kind == literal {
			joined.Parts = append(joined.Parts, p.text(part))
		} else {
			joined.Parts = append(joined.Parts, p.inside(part).expression())
		}
	}
	return joined
}

// postfix reads the attributes, calls and indexes that follow an operand.
func (p *parser) postfix(value *Node) *Node {
	for !p.atPythonLine() {
		switch t := p.peek(0); {
		case t.is(".", "?.") && p.peek(1).kind == word:
			p.next()
			value = p.named(Attribute, p.next().text, value)
		case t.is("("):
			p.next()
			value = p.node(Call, append([]*Node{value}, p.inside(t).items()...)...)
		case t.is("["):
			value = p.index(value, p.inside(p.next()))
		case p.takesBareArgument(value):
			value = p.node(Call, value, p.unary())
		case t.is("++", "--") && !t.startsLine:
			p.next()
			value = p.node(Assign, value, p.node(Other))
		case t.is("?."), t.is("!") && !t.startsLine:
			p.next()
		case p.language == JavaScript && !t.startsLine && p.accept("as", "satisfies"):
			p.skipType()
		case !p.skipTypeArguments():
			return value
		}
	}
	return value
}

// takesBareArgument spots JavaScript's tagged templates, and the calls that Perl, Ruby and PHP write with no brackets.
func (p *parser) takesBareArgument(function *Node) bool {
	t := p.peek(0)
	if p.language == Python || t.startsLine || function.Kind != Name && function.Kind != Attribute && function.Kind != Call {
		return false
	}
	prints := function.Text == "puts" || function.Text == "print" || function.Text == "echo"
	return t.kind == literal || t.kind == template || t.kind == word && prints && p.language != JavaScript
}

func (p *parser) index(owner *Node, inner *parser) *Node {
	if len(inner.tokens) == 2 && inner.peek(1).is(":") {
		return p.node(Slice, owner, inner.operand())
	}
	keys := inner.items()
	if len(keys) != 1 {
		return p.node(Index, owner, p.node(Other, keys...))
	}
	return p.node(Index, owner, keys[0])
}

func (p *parser) brackets(t token) *Node {
	inner := p.inside(t)
	if t.is("{") && p.language != Python && p.language != JavaScript {
		return inner.statements()
	}
	items := inner.items()
	switch {
	case len(items) == 1 && (items[0].Kind == For || t.is("(") && !t.inner[len(t.inner)-1].is(",")):
		return items[0]
	case !t.is("{"):
		return p.node(List, items...)
	}
	for i, item := range items {
		switch item.Kind {
		case Name:
			items[i] = p.named(Pair, item.Text, item)
		case Assign:
			items[i] = p.named(Pair, item.Parts[0].Text, item)
		default:
		}
	}
	return p.node(Record, items...)
}

// items reads what commas separate: arguments, or the members of a list or a record.
func (p *parser) items() []*Node {
	var list []*Node
	for p.more() {
		if !p.accept(",") {
			list = append(list, p.item())
		}
	}
	return list
}

func (p *parser) item() *Node {
	first := p.peek(0)
	switch {
	case p.accept("...", "*", "**"):
		return p.node(Spread, p.expression())
	case first.kind == word && p.language == Python && p.peek(1).is("="), !first.is("lambda") && first.kind != sign && p.peek(1).is(":"):
		p.tokens = p.tokens[2:]
		return p.comprehension(p.named(Pair, first.text, p.expression()))
	case p.atMethod():
		return p.named(Pair, p.methodName(), p.functionRest())
	}
	return p.comprehension(p.expression())
}

func (p *parser) comprehension(element *Node) *Node {
	if p.language != Python || !p.accept("for") {
		return element
	}
	defer p.enter().leave()
	target, collection := p.loopTarget(), p.binary(1)
	condition := p.named(Name, "True")
	for p.accept("if") {
		condition = p.named(Binary, "and", condition, p.binary(1))
	}
	return p.node(For, target, collection, p.node(If, condition, p.comprehension(element), p.node(Continue)))
}
