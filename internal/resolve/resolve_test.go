package resolve

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"guardrails/e2e/golden"
	"guardrails/internal/effects"
	"guardrails/internal/event"
)

var testPlace = Place{Home: "/home/dev", Dir: "/home/dev/project", Root: "/home/dev/project", Files: NoFiles{}}

// listEffects writes every field of each effect that is set, but for the traits, which package programs tests.
func listEffects(all []effects.Effect) string {
	var lines strings.Builder
	for _, e := range all {
		if run, ok := e.What.(effects.Run); ok {
			run.Traits = 0
			e.What = run
		}
		details, _ := json.Marshal(struct {
			effects.What `json:"what"`
			effects.Target
			Remote, InLoop bool
		}{e.What, e.Target, e.Remote, e.Origin.InLoop}, json.OmitZeroStructFields(true))
		fmt.Fprintf(&lines, "    %s %s\n", strings.TrimPrefix(fmt.Sprintf("%T", e.What), "effects."), details)
	}
	return lines.String()
}

func TestEffectsOfCommands(t *testing.T) {
	commands, err := os.ReadFile("testdata/commands.txt")
	if err != nil {
		t.Fatal(err)
	}
	var got strings.Builder
	for command := range strings.Lines(string(commands)) {
		got.WriteString(command + listEffects(Command(command, testPlace)))
	}
	golden.Check(t, "testdata/commands.golden", got.String())
}

func TestAPatchChangesSeveralFiles(t *testing.T) {
	const patch = `*** Begin Patch
*** Add File: docs/new.md
+# New
*** Update File: src/a.py
*** Move to:src/b.py
@@ def login():
-    pass
+    return 1
 # end
  *** Delete File: ../old.txt
*** End Patch
`
	var call event.Call
	for _, op := range Patch(strings.ReplaceAll(patch, "\n", "\r\n")) {
		op.Dir = "web"
		call.Add(op)
	}
	golden.Check(t, "testdata/patch.golden", listEffects(Call(&call, testPlace)))
}

// Each script only runs `show`, which prints its arguments. The resolver must find the same ones as bash.
func TestWordsExpandAsInBash(t *testing.T) {
	bash, err := exec.LookPath("bash")
	if err != nil {
		t.Skip("there is no bash")
	}
	home := t.TempDir()
	if err := os.WriteFile(home+"/show", []byte("#!/bin/sh\nprintf '[%s]' \"$@\"; echo\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	for _, script := range []string{
		`show a 'b c' "d e" f\ g '' ""`, `show "a'b" 'c"d' "e\"f" $'g\th' a\\b "a\b"`, `show ~ ~/x "~" a=~/y`,
		`v='a  b'; show $v "$v" x$v"y"`, `v=; show x $v "$v" ${v:-d} "${v:+e}"`, `v=dir/file.tar.gz; show ${v%.*} ${v%%.*} ${v#*/} ${v##*.}`,
		`v=abcabc; show ${v/b/X} ${v//b/X} ${v:2} ${v:1:3}`, `a=(x 'y z'); a+=(w); show "${a[@]}" ${a[1]} "${a[0]}"`,
		`show {a,b}{1,2} x{,y} {1..3}`, `set -- p 'q r'; show "$@" $@ "$1"; shift; show "$1"`, `f() { show "$2" "$1"; }; f a 'b c'`,
		`for i in 1 'two words'; do show $i; done`, `v=a; (v=b); show $v; v=c show $v`, `v=a; v+=b; n=v; show ${!n}`,
		`show "$(echo a  b)" $(echo a b) "$(printf '%s-%s' x y)"`, `show $(basename /a/b.txt .txt) $(dirname /a/b/c)`,
		`eval "show 'a b'" c`, `sh -c 'show "$1" "$0"' zero one`, `echo 'a b' | xargs show x`, `printf 'a b\n' | xargs -I{} show pre{}`,
		`command env A=1 show a`, "v=$(cat <<END\nline\nEND\n); show $v", `read -r v <<< word; show $v`, `cd / && show $PWD "$(pwd)"`,
	} {
		command := exec.CommandContext(t.Context(), bash, "-c", script)
		command.Dir, command.Env = home, []string{"HOME=" + home, "PATH=" + home + ":/usr/bin:/bin"}
		want, err := command.Output()
		var got string
		for _, run := range effects.Runs(Command(script, Place{Home: home, Dir: home, Files: NoFiles{}})) {
			if run.Program == "show" {
				got += "[" + strings.Join(run.Args, "][") + "]\n"
			}
		}
		if err != nil || got != string(want) {
			t.Errorf("%s\nbash (%v):\n%sresolver:\n%s", script, err, want, got)
		}
	}
}
