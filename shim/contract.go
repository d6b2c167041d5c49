package shim

import (
	"bytes"
	"os"
	"slices"
	"strings"

	"guardrails/internal/config/envvar"
	"guardrails/internal/socket"
)

// contract is what the shim knows of an agent, for when the daemon gives no verdict. agents_gen.go lists them.
type contract struct {
	name string
	// eventField and the events' names are JSON strings, with their quotes.
	eventField              string
	gates, results, prompts []string
	// ask and deny are replies, with reasonMark in the place of the reason.
	ask, deny string
}

const reasonMark = "REASON"

func agentIn(args []string) string {
	if at := slices.Index(args, socket.AgentFlag); at >= 0 && at+1 < len(args) {
		return args[at+1]
	}
	return ""
}

func (r *request) contract() *contract {
	for i := range contracts {
		if contracts[i].name == r.agent {
			return &contracts[i]
		}
	}
	return &contracts[0]
}

// gatesACall reports whether the payload is the event before a call.
func (r *request) gatesACall() bool { return r.isOneOf(r.contract().gates) }

func (r *request) endsACall() bool { return r.isOneOf(r.contract().results) }

func (r *request) isPrompt() bool { return r.isOneOf(r.contract().prompts) }

// isOneOf spots an event without parsing. Quotes within a JSON string are escaped,
// so a command's or a file's text can't look like the field.
func (r *request) isOneOf(events []string) bool {
	const space = " \t\r\n"
	if r.cut == 0 && !bytes.HasSuffix(bytes.TrimRight(r.payload, space), []byte("}")) {
		return false
	}
	for rest, found := r.payload, true; found; {
		_, rest, found = bytes.Cut(rest, []byte(r.contract().eventField))
		value := bytes.TrimLeft(rest, ":"+space)
		if slices.ContainsFunc(events, func(event string) bool { return bytes.HasPrefix(value, []byte(event)) }) {
			return true
		}
	}
	return false
}

// uncheckedReply is the last resort, when neither the daemon nor a one-shot run gave a verdict.
func (r *request) uncheckedReply() []byte {
	reason := "Guardrails could not check this call: guardrailsd is missing or gave no answer in time. Run guardrailsctl doctor."
	if r.cut == cutTooLarge {
		reason = "Guardrails: this call is too large to check (over 32 MiB)."
	}
	reply := r.contract().ask
	if unattended, _ := envvar.ReadSwitch(os.Getenv(envvar.Unattended)); unattended {
		reply = r.contract().deny
	}
	return []byte(strings.ReplaceAll(reply, reasonMark, reason))
}
