package lang

// statement reads one of JavaScript's, and takes at least one token.
func (p *parser) statement() *Node {
	defer p.enter().leave()
	statement := p.bareStatement()
	p.accept(";")
	return statement
}

func (p *parser) bareStatement() *Node {
	if p.accept("export") && p.accept("default") {
		return p.node(Assign, p.named(Attribute, "exports", p.named(Name, "module")), p.expression())
	}
	p.accept("async", "abstract")
	isNamed := p.peek(1).kind == word && !p.peek(1).startsLine
	switch {
	case p.at(";"):
		return p.node(Block)
	case p.at("{"):
		return p.inside(p.next()).statements()
	case p.accept("const", "let", "var"):
		return p.variables()
	case isNamed && p.language == JavaScript && p.at("function", "class"):
		return p.node(Assign, p.named(Name, p.peek(1).text), p.operand())
	case isNamed && p.at("interface", "enum", "type", "declare"):
		for p.next(); !p.atStatementEnd(); {
			p.next()
		}
		return p.node(Block)
	case p.at("import") && !p.peek(1).is("(", "."):
		return p.imports()
	case p.at("if") && p.peek(1).is("("):
		return p.ifChain()
	case p.at("for", "while") && p.peek(1).is("(", "await"):
		p.next()
		p.accept("await")
		return p.forLoop(p.inside(p.next()))
	case p.at("switch") && p.peek(2).is("{"):
		p.next()
		return p.cases(p.brackets(p.next()), p.inside(p.next()))
	case p.accept("try"):
		return p.try()
	case p.at("return", "throw"):
		return p.leaving(p.expression)
	case p.accept("break"):
		return p.node(Break)
	case p.accept("continue"):
		return p.node(Continue)
	}
	return p.expression()
}

func (p *parser) variables() *Node {
	block := p.node(Block)
	for more := true; more; more = p.accept(",") {
		variable := p.declaration()
		if variable.Kind != Assign {
			variable = p.node(Assign, variable, p.named(Name, "undefined"))
		}
		variable.Text = Declares
		block.Parts = append(block.Parts, variable)
	}
	return block
}

// Declares is the Text of an Assign that makes a new variable, where a plain one would change an outer one.
const Declares = "declares"

func (p *parser) ifChain() *Node {
	var branches []branch
	for p.accept("if") {
		branches = append(branches, branch{p.brackets(p.next()), p.statement()})
		if !p.accept("else") {
			return p.chain(branches, p.node(Block))
		}
	}
	return p.chain(branches, p.statement())
}

func (p *parser) forLoop(head *parser) *Node {
	if head.at("const", "let", "var") && head.peek(2).is("of") {
		head.next()
		target := head.target()
		head.next()
		return p.node(For, target, head.expression(), p.statement())
	}
	return p.loop(head.statements(), p.statement())
}

// cases turns a switch into a loop of one round, so that break leaves it.
func (p *parser) cases(value *Node, body *parser) *Node {
	subject, otherwise := p.named(Name, "the subject"), p.node(Block)
	var branches []branch
	labels := p.node(List)
	for body.more() {
		isDefault := body.accept("default")
		if body.accept("case") {
			labels.Parts = append(labels.Parts, body.binary(1))
		}
		body.accept(":")
		block := p.node(Block)
		for body.more() && !body.at("case", "default") {
			block.Parts = append(block.Parts, body.statement())
		}
		if isDefault {
			otherwise = block
		} else if len(block.Parts) > 0 {
			branches = append(branches, branch{p.named(Binary, "in", subject, labels), block})
			labels = p.node(List)
		}
	}
	return p.node(For, subject, p.node(List, value), p.chain(branches, otherwise))
}

func (p *parser) try() *Node {
	body, handlers, last := p.statement(), p.node(Block), p.node(Block)
	if p.accept("catch") {
		p.accept("(")
		handlers.Parts = append(handlers.Parts, p.statement())
	}
	if p.accept("finally") {
		last = p.statement()
	}
	return p.node(Try, body, handlers, last)
}

func (p *parser) imports() *Node {
	var targets []*Node
	for p.next(); p.more() && p.peek(0).kind != literal && !p.at(";", "="); {
		if t := p.next(); t.is("{") {
			targets = append(targets, p.inside(t).importedNames())
		} else if t.kind == word && !t.is("as", "from", "type") {
			targets = append(targets, p.named(Name, t.text))
		}
	}
	var module *Node
	if p.accept("=") {
		module = p.expression()
	} else {
		module = p.named(Import, p.next().text)
	}
	for _, target := range targets {
		module = p.node(Assign, target, module)
	}
	return module
}

func (p *parser) importedNames() *Node {
	names := p.node(Record)
	for p.more() {
		member := p.next()
		name := member.text
		if p.accept("as") {
			name = p.next().text
		}
		if member.kind == word {
			names.Parts = append(names.Parts, p.named(Pair, member.text, p.named(Name, name)))
		}
	}
	return names
}

// functionRest reads a function from its parameters on.
func (p *parser) functionRest() *Node {
	p.skipTypeArguments()
	parameters := p.inside(p.next()).parameters()
	if p.accept(":") {
		p.skipType()
	}
	// An unusual return type must not leave the body to be read as a block that runs.
	for !p.at("{") && !p.atStatementEnd() {
		p.next()
	}
	if !p.at("{") {
		return p.node(Other)
	}
	return p.function(parameters, p.inside(p.next()).statements())
}

// arrowFunction is nil where none starts.
func (p *parser) arrowFunction() *Node {
	first, arrow := p.peek(0), 1
	if p.language != JavaScript || first.kind != word && !first.is("(") {
		return nil
	} else if first.is("(") && p.peek(1).is(":") {
		arrow = 2 + p.typeLength(2)
	}
	if !p.peek(arrow).is("=>") {
		return nil
	}
	p.tokens = p.tokens[arrow+1:]
	parameters := []*Node{p.named(Name, first.text)}
	if first.kind == group {
		parameters = p.inside(first).parameters()
	}
	if p.at("{") {
		return p.function(parameters, p.inside(p.next()).statements())
	}
	return p.function(parameters, p.node(Return, p.expression()))
}

var modifiers = []string{"async", "static", "get", "set", "public", "private", "protected", "override", "readonly", "*", "#"}

func (p *parser) atMethod() bool {
	at := 0
	for at < len(modifiers) && p.peek(at).is(modifiers...) && !p.peek(at+1).is("(") {
		at++
	}
	name := p.peek(at)
	return p.language == JavaScript && name.kind == word && !name.is("function", "async") && p.peek(at+1).is("(") && p.peek(at+2).is("{", ":")
}

func (p *parser) methodName() string {
	for !p.peek(1).is("(") && p.more() {
		p.next()
	}
	return p.next().text
}

func (p *parser) class() *Node {
	for p.more() && !p.at("{") {
		p.next()
	}
	members, body := p.inside(p.next()), p.node(Block)
	for members.more() {
		if members.atMethod() {
			body.Parts = append(body.Parts, p.node(Assign, p.named(Name, members.methodName()), members.functionRest()))
		} else if members.peek(0).kind == word && members.peek(1).is("=", ":") {
			body.Parts = append(body.Parts, members.variables())
		} else {
			members.next()
		}
	}
	return p.node(Class, body)
}
