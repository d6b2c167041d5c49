// Package lang reads Python and JavaScript or TypeScript into one small syntax tree.
//
// It is no validator. What it doesn't know becomes an Other node, and reading goes on with the next token.
package lang

import "guardrails/internal/resolve/holes"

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
	Return                // value
	Raise                 // value; also a throw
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

// TooDeep is the panic of a program that is past MaxDepth.
const TooDeep = holes.Limit("it is nested too deeply")

// nesting counts the levels that the tokenizer or the parser is in.
type nesting struct{ depth int }

// enter goes a level down, and returns n for `defer n.enter().leave()`.
func (n *nesting) enter() *nesting {
	if n.depth++; n.depth > MaxDepth {
		panic(TooDeep)
	}
	return n
}

func (n *nesting) leave() { n.depth-- }

// Parse returns a program as a Block.
func Parse(language Language, text string) *Node {
	p := parser{nesting: &nesting{}, language: language, tokens: tokensOf(language, text)}
	return p.statements()
}

// Words returns the names and keywords of a program, each between spaces.
func Words(language Language, text string) string {
	return string(appendWords(nil, tokensOf(language, text)))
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
