package resolve

import (
	"path"
	"testing"
)

// oneFile is a project that holds one file, which the agent has changed.
type oneFile struct {
	NoFiles
	name, text string
}

func (f oneFile) Exists(name string) bool { return path.Base(name) == f.name }

func (f oneFile) Text(name string) string { return f.Script(name).Text }

func (f oneFile) Script(name string) Script {
	if !f.Exists(name) {
		return Script{}
	}
	return Script{Text: f.text, Committed: f.text[:len(f.text)/2]}
}

// fuzzTasks checks that no file makes a reader panic or hang, and that its paths and lines can be relied on.
func fuzzTasks(f *testing.F, name, command string, seeds ...string) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		place := testPlace
		place.Files = oneFile{name: name, text: text}
		for _, e := range Command(command, place) {
			if e.ChangesPath() && !path.IsAbs(e.Path) {
				t.Errorf("%v has a path that is not absolute", e)
			}
			if e.Origin.File != "" && e.Origin.Line < 1 {
				t.Errorf("%v has no line", e)
			}
		}
	})
}

func FuzzPackageScripts(f *testing.F) {
	fuzzTasks(f, "package.json", "npm run a -- x; pnpm -r b; yarn",
		`{"name": "n", "workspaces": {"packages": ["p/**", "!q"]}, "scripts": {"prea": "rm x", "a": "run-s 'b:* {@}' -- y", "b:c": "concurrently 'npm:b*(!c)'"}}`,
		`{"scripts": {"a": "yarn workspaces foreach run b; yarn workspace n b", "b": "turbo n#a; nx run n:a; lerna exec -- ls", "install": [1]}}`,
	)
}

func FuzzMakefile(f *testing.F) {
	fuzzTasks(f, "Makefile", "make; make a V=1",
		"export A := $(shell ls) # c\nB ?= ${A:.c=.o}\na: b | c ; rm $@ $(<D)\n\t@$(MAKE) b \\\n\t x\n%: %.c\n\tcc $*\nb: C += 1\n.ONESHELL:\n",
		"define f\nx$(1): ; rm $(1)\nendef\n$(foreach v,a b,$(eval $(call f,$v)))\nifeq ($(V),1)\ninclude Makefile\nelse ifdef W\nx y: %: %.c\nendif\n",
		"a:\n\trm $(if $(V),$(patsubst %,d/%,$(wildcard *)),$(or $(dir a),$(subst a,b,$(filter-out a,$(lastword a b)))))\n",
	)
}

func FuzzJustfile(f *testing.F) {
	fuzzTasks(f, "justfile", "just; just v=1 a x b",
		"set export\nimport? 'justfile'\nmod b\nexport v := `ls` / \"a\" + env('A', 'b')\nalias c := a\n[no-cd]\n@a p=(v + 'x') *$q: (b p) && b\n  -rm {{p}} {{{{\n",
		"mod \na:\n  true\n",
		"v := if a == 'b' { quote(v) } else if a != b { '''c''' } else {\n  'd' }\n[working-directory('x')]\na:\n  #!/bin/sh\n  rm {{ v }}\n",
	)
}
