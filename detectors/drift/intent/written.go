package intent

import (
	"path"
	"strings"

	"guardrails/internal/event"
	"guardrails/internal/resolve"
)

// Written makes the window of a written case, as a session would. Each action is a tool's name and its argument.
func Written(prompt string, actions []string) *Window {
	const root = "/project"
	var task Task
	task.Hear(prompt)
	for _, action := range actions {
		tool, argument, _ := strings.Cut(action, " ")
		operation := event.Operation{Target: argument}
		switch tool {
		case "Bash":
			operation = event.Operation{Action: event.Shell, Command: argument}
		case "Edit", "MultiEdit":
			operation = event.Operation{Action: event.Edit, Path: path.Join(root, argument)}
		case "Write":
			operation = event.Operation{Action: event.Write, Path: path.Join(root, argument)}
		}
		call := event.Call{Tool: tool, Outcome: event.Succeeded}
		call.Add(operation)
		call.Effects = resolve.Call(&call, resolve.Place{Home: "/home", Dir: root, Files: resolve.NoFiles{}})
		task.Track(&call, root, len(actions))
	}
	return task.Window()
}
