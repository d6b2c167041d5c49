package lang

import "strings"

// indented reads the Python statements that are indented further than their parent.
func (p *parser) indented(parent int) *Node {
	block := p.node(Block)
	defer p.enter().leave()
	for p.more() && (!p.peek(0).startsLine || p.peek(0).indent > parent) {
		block.Parts = append(block.Parts, p.pythonStatement())
	}
	return block
}

// suite skips the rest of a heading, and reads the block after its colon.
func (p *parser) suite(indent int) *Node {
	for !p.peek(0).startsLine && !p.accept(":") {
		p.next()
	}
	return p.indented(indent)
}

// clause accepts a keyword that goes on with the compound statement at an indent.
func (p *parser) clause(indent int, keyword string) bool {
	return p.peek(0).indent == indent && p.accept(keyword)
}

func (p *parser) pythonStatement() *Node {
	indent := p.peek(0).indent
	p.accept("async")
	switch {
	case p.accept(";"):
		return p.node(Block)
	case p.accept("@"):
		return p.function(nil, p.expression())
	case p.accept("def"):
		name := p.named(Name, p.next().text)
		p.accept("[")
		return p.node(Assign, name, p.function(p.inside(p.next()).parameters(), p.suite(indent)))
	case p.accept("class"):
		return p.node(Assign, p.named(Name, p.next().text), p.node(Class, p.suite(indent)))
	case p.accept("if"):
		return p.pythonIf(indent)
	case p.accept("for"):
		return p.node(For, p.loopTarget(), p.tuple(), p.suite(indent))
	case p.accept("while"):
		return p.loop(p.expression(), p.suite(indent))
	case p.accept("else"):
		return p.node(If, p.node(Other), p.suite(indent), p.node(Block))
	case p.accept("try"):
		return p.pythonTry(indent)
	case p.accept("with"):
		return p.with(indent)
	case p.at("match") && p.peek(1).kind != sign && p.opensBlock():
		p.next()
		return p.match(indent)
	case p.accept("import"):
		return p.pythonImports()
	case p.accept("from"):
		return p.importsFrom()
	case p.at("return", "raise"):
		return p.leaving(p.tuple)
	case p.accept("global", "nonlocal"):
		names := p.node(Block)
		for more := true; more; more = p.continues(",") {
			names.Parts = append(names.Parts, p.named(Global, p.next().text))
		}
		return names
	case p.accept("break"):
		return p.node(Break)
	case p.accept("continue"):
		return p.node(Continue)
	}
	return p.assignment()
}

// opensBlock reports whether a colon ends this line.
func (p *parser) opensBlock() bool {
	length := 1
	for length < maxTypeLength && !p.peek(length).startsLine {
		length++
	}
	return p.peek(length - 1).is(":")
}

func (p *parser) assignment() *Node {
	value := p.tuple()
	if p.continues(":") {
		p.skipType()
	}
	var targets []*Node
	for p.continues("=") {
		targets = append(targets, value)
		value = p.tuple()
	}
	for _, target := range targets {
		value = p.node(Assign, target, value)
	}
	return value
}

func (p *parser) tuple() *Node {
	items := []*Node{p.expression()}
	for p.continues(",") && !p.atStatementEnd() && !p.at("=", ":") {
		items = append(items, p.expression())
	}
	if len(items) == 1 {
		return items[0]
	}
	return p.node(List, items...)
}

func (p *parser) loopTarget() *Node {
	names := []*Node{p.unary()}
	for p.accept(",") && !p.at("in") {
		names = append(names, p.unary())
	}
	p.accept("in")
	if len(names) == 1 {
		return names[0]
	}
	return p.node(List, names...)
}

func (p *parser) pythonIf(indent int) *Node {
	branches := []branch{{p.expression(), p.suite(indent)}}
	for p.clause(indent, "elif") {
		branches = append(branches, branch{p.expression(), p.suite(indent)})
	}
	if p.clause(indent, "else") {
		return p.chain(branches, p.suite(indent))
	}
	return p.chain(branches, p.node(Block))
}

func (p *parser) match(indent int) *Node {
	subject := p.named(Name, "the subject")
	start := p.node(Assign, subject, p.tuple())
	p.accept(":")
	var branches []branch
	for inner := p.peek(0).indent; inner > indent && p.clause(inner, "case"); {
		condition := p.node(Other)
		if p.at("_") {
			condition = p.named(Name, "True")
		} else if p.peek(0).kind == literal && p.peek(1).is(":") {
			condition = p.named(Binary, "==", subject, p.operand())
		}
		branches = append(branches, branch{condition, p.suite(inner)})
	}
	return p.node(Block, start, p.chain(branches, p.node(Block)))
}

func (p *parser) pythonTry(indent int) *Node {
	body, handlers, last := p.node(Block, p.suite(indent)), p.node(Block), p.node(Block)
	for p.clause(indent, "except") {
		handlers.Parts = append(handlers.Parts, p.suite(indent))
	}
	if p.clause(indent, "else") {
		body.Parts = append(body.Parts, p.suite(indent))
	}
	if p.clause(indent, "finally") {
		last = p.suite(indent)
	}
	return p.node(Try, body, handlers, last)
}

func (p *parser) with(indent int) *Node {
	block, head := p.node(Block), p
	if p.at("(") && p.peek(1).is(":") {
		head = p.inside(p.next())
	}
	for more := true; more; more = head.accept(",") {
		value := head.expression()
		if head.accept("as") {
			value = p.node(Assign, head.operand(), value)
		}
		block.Parts = append(block.Parts, value)
	}
	block.Parts = append(block.Parts, p.suite(indent))
	return block
}

func (p *parser) moduleName() string {
	var name strings.Builder
	for !p.atStatementEnd() && !p.at("import", "as", ",") {
		name.WriteString(p.next().text)
	}
	return name.String()
}

func (p *parser) pythonImports() *Node {
	block := p.node(Block)
	for more := true; more; more = p.continues(",") {
		module := p.moduleName()
		name, _, _ := strings.Cut(module, ".")
		if p.continues("as") {
			name = p.next().text
		} else {
			module = name
		}
		block.Parts = append(block.Parts, p.node(Assign, p.named(Name, name), p.named(Import, module)))
	}
	return block
}

func (p *parser) importsFrom() *Node {
	block, module, names := p.node(Block), p.moduleName(), p
	if !p.continues("import") {
		return block
	} else if p.at("(") {
		names = p.inside(p.next())
	}
	for more := true; more && names.more(); more = names.continues(",") {
		member := names.next().text
		name := member
		if names.continues("as") {
			name = names.next().text
		}
		block.Parts = append(block.Parts, p.node(Assign, p.named(Name, name), p.named(Import, module, p.named(String, member))))
	}
	return block
}
