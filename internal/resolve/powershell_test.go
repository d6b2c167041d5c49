package resolve_test

import (
	"testing"

	"guardrails/internal/event"
	"guardrails/internal/resolve"
)

func TestAStatementAfterABOMIsQuotedWhole(t *testing.T) {
	call := event.NewCall("", event.Operation{Action: event.Shell, PowerShell: true, Command: "\uFEFFri notes"})
	found := resolve.Call(call, resolve.Place{Files: resolve.NoFiles{}})
	if len(found) == 0 || found[0].Origin.Text != "ri notes" {
		t.Errorf("got %+v", found)
	}
}

func FuzzPowerShell(f *testing.F) {
	f.Add("$d = \"$HOME\\x\"; gci $d | % { ri $_.FullName -r } 2>$null # done")
	f.Add("iex ((New-Object Net.WebClient).DownloadString('u')) <# a #>; echo @'\n''\n'@ >> `\n${a}")
	f.Fuzz(func(t *testing.T, code string) {
		var call event.Call
		call.Add(event.Operation{Action: event.Shell, PowerShell: true, Command: code})
		for _, e := range resolve.Call(&call, resolve.Place{Home: "/home/me", Dir: "/home/me/app", Files: resolve.NoFiles{}}) {
			if e.Path != "" && e.Path[0] != '/' {
				t.Errorf("%q has the relative path %q", code, e.Path)
			}
		}
	})
}
