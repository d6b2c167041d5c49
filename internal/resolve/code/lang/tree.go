// Package lang reads Python and JavaScript or TypeScript into one small syntax tree.
//
// It is no validator. What it doesn't know becomes an Other node, and reading goes on with the next token.
package lang

import "errors"

// Language picks a grammar.
type Language int

// Perl and PHP are read with JavaScript's grammar, plus calls without brackets. That is enough for one-liners.
const (
	Python Language = iota
	JavaScript
	// Perl stands for Ruby too: both start a comment with #.
	Perl
	// PHP stands for all the other languages.
	PHP
)

// Kind says what a Node is, and what its Text and Parts hold.
type Kind int

// The kinds of nodes.
const (
	Other     Kind = iota // Parts are evaluated, and the value is not known
	Name                  // Text
	String                // Text
	Template              // Parts are joined
	List                  // Parts
	Record                // Parts are Pairs and Spreads
	Pair                  // Text is a key or a keyword; value
	Spread                // value
	Attribute             // Text; owner
	Index                 // owner, key
	Slice                 // owner, start
	Call                  // function, arguments...
	Binary                // Text is the operator; left, right
	Not                   // value
	Assign                // target, value
	Import                // Text is the module; for Python's "from", the String of one name
	Function              // body, parameters...
	Class                 // body
	Block                 // Parts
	If                    // condition, then, else
	For                   // target, collection, body
	Try                   // body, handlers, finally
	Return                // value; also a raise or a throw
	Global                // Text is a name that belongs to an outer scope
	Break
	Continue
)

// Node is a statement or an expression. No part is nil.
type Node struct {
	Kind  Kind
	Line  int
	Text  string
	Parts []*Node
}

// MaxDepth bounds the nesting of brackets, blocks and operators.
const MaxDepth = 400

// ErrTooDeep is the only error of Parse.
var ErrTooDeep = errors.New("it is nested too deeply")

// nesting counts the levels that the tokenizer or the parser is in.
type nesting struct {
	depth    int
	exceeded bool
}

// enter reports whether there is room for another level. Either way, leave must follow.
func (n *nesting) enter() bool {
	n.depth++
	n.exceeded = n.exceeded || n.depth > MaxDepth
	return !n.exceeded
}

func (n *nesting) leave() { n.depth-- }

// Parse returns a program as a Block.
func Parse(language Language, text string) (*Node, error) {
	levels := &nesting{}
	t := tokenizer{nesting: levels, language: language, rest: text, line: 1}
	p := parser{nesting: levels, language: language, tokens: t.all()}
	program := p.statements()
	if levels.exceeded {
		return nil, ErrTooDeep
	}
	return program, nil
}

// Words returns the names and keywords of a program, each between spaces.
func Words(language Language, text string) string {
	t := tokenizer{nesting: &nesting{}, language: language, rest: text}
	return string(appendWords(nil, t.all()))
}

func appendWords(words []byte, tokens []token) []byte {
	for _, t := range tokens {
		if t.kind == word {
			words = append(words, " "+t.text+" "...)
		}
		words = appendWords(words, t.inner)
	}
	return words
}
