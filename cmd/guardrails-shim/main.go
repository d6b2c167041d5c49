// Command guardrails-shim is the program that Claude Code starts for each hook event.
//
// The go:debug line saves the goroutine that follows changes in the CPU limit, which a hook does not live to see.
//
//go:debug updatemaxprocs=0
package main

import (
	"os"

	"guardrails/shim"
)

func main() {
	// A panic would exit with 2, which Claude Code takes as a refusal.
	defer func() { _ = recover() }()
	shim.Run(os.Args[1:])
}
