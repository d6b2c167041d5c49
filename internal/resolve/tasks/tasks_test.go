package tasks_test

import (
	"path"
	"strings"
	"testing"

	"guardrails/internal/effects"
	"guardrails/internal/resolve"
)

// oneFile is a project that holds one untracked file.
type oneFile struct {
	resolve.NoFiles
	name, text string
}

func (f oneFile) Exists(name string) bool { return name == "/app/"+f.name }

func (f oneFile) Script(name string) resolve.Script {
	if !f.Exists(name) {
		return resolve.Script{}
	}
	return resolve.Script{Text: f.text}
}

// expectDeletes takes the texts of a file, each with the paths that a command then deletes.
func expectDeletes(t *testing.T, name, command string, cases map[string]string) {
	t.Helper()
	for text, want := range cases {
		var deleted []string
		place := resolve.Place{Home: "/home/dev", Dir: "/app", Root: "/app", Files: oneFile{name: name, text: text}}
		for _, e := range resolve.Command(command, place) {
			if effects.Is[effects.Delete](&e) {
				deleted = append(deleted, strings.TrimPrefix(path.Clean(e.Path), "/app/"))
			}
		}
		if got := strings.Join(deleted, " "); got != want {
			t.Errorf("%q deletes %q, want %q", text, got, want)
		}
	}
}

func TestMakeExpandsItsFunctions(t *testing.T) {
	cases := map[string]string{}
	for expression, want := range map[string]string{
		"$(SRC:.c=.o)": "a.o lib/b.o", "${SRC:%.c=out/%}": "out/a out/lib/b", "$(patsubst a%,z%,$(SRC))": "z.c lib/b.c",
		"$(subst .c,,$(SRC))": "a lib/b", "$(addprefix out/,$(notdir $(SRC)))": "out/a.c out/b.c", "$(addsuffix .bak, x y)": "x.bak y.bak",
		"$(filter lib/%,$(SRC))": "lib/b.c", "$(filter-out a.c,$(SRC))": "lib/b.c", "$(firstword $(SRC)) $(lastword x y)": "a.c y",
		"$(abspath ../x)": "/x", "$(strip  x )": "x", "$(if $(SRC),x,y) $(if $(NONE),x,y)": "x y", "$(or $(NONE),x)": "x",
		"$(info x)y": "y", "$(foreach SRC,x,$(SRC)) $(SRC)": "x a.c lib/b.c", "$(@F) $(@D)": "all out",
	} {
		cases["SRC = a.c lib/b.c\nout/all:\n\trm "+expression+"\n"] = want
	}
	expectDeletes(t, "Makefile", "make", cases)
}

func TestMakeReadsItsStatements(t *testing.T) {
	expectDeletes(t, "Makefile", "make", map[string]string{
		"A = x\nA += y\nall:\n\trm $A\n":                                     "x y",
		"A != echo x\nall:\n\trm $A\n":                                       "x",
		"A := x\ndefine A +=\ny\nendef\nall:\n\trm $A\n":                     "x y",
		"A = x\ndefine A ?=\ny\nendef\nall:\n\trm $A\n":                      "x",
		"B = x\ndefine A :=\n$B\nendef\nB = y\nall:\n\trm $A\n":              "x",
		"A = x\nifeq '$A' \"x\"\nB = y\nelse\nB = z\nendif\nall:\n\trm $B\n": "y",
		"all: export A = x\nall:\n\trm $$A\n":                                "x",
		"all: a.o b.o a.o\na.o b.o: %.o: %.c\n\trm $<\n":                     "a.c b.c",
		"a.o: a.h\n%.o: %.c\n\trm $^\n":                                      "a.c a.h",
		".ONESHELL:\nall:\n\tA=x\n\n\trm $$A\n":                              "x",
		"all::\n\trm x\nall::\n\trm y\n":                                     "x y",
		"all:\n\trm x\n# Comment\n\n\trm y\n":                                "x y",
		"all:\nifdef NONE\n\trm x\nelse\n\trm y\nendif\n":                    "y",
		"all: b\nb: A = x\nb:\n\t-@rm $A\n":                                  "x",
		"all:\n\trm x # a comment\n\trm y \\\n\t z\n":                        "x y z",
		"A = x # a comment\nall: ## Help: a=b\n\trm $A\n":                    "x",
		"all: ## Clean (all\n\trm x\n":                                       "x",
		"export\nA = x\nall:\n\trm $$A\n":                                    "x",
		".EXPORT_ALL_VARIABLES:\nA = x\nall:\n\trm $$A\n":                    "x",
		"vpath %.c a:b\nall:\n\trm x\n":                                      "x",
	})
}

func TestJustWorksOutItsExpressions(t *testing.T) {
	expectDeletes(t, "justfile", "just", map[string]string{
		"all:\n  rm {{justfile_directory()}}/x {{invocation_directory() / 'y'}}\n": "x y",
		"all:\n  rm {{home_directory()}}/x {{justfile()}}\n":                       "/home/dev/x justfile",
		"set working-directory := 'lib'\nall:\n  rm x\n":                           "lib/x",
		"a := / 'x'\nall:\n  rm {{a}}\n":                                           "/x",
		"all:\n  {{just_executable()}} b\nb:\n  rm x\n":                            "x",
		"all:\n  #!/usr/bin/env ruby\n  rm x\n":                                    "",
		"all dir='a:b':\n  rm {{dir}}\n":                                           "a:b",
		"set shell := ['bash', '-c']\n[group('x'), doc('y')]\nall:\n  rm x\n":      "x",
		"a := 'x' # b: c\nall:\n  # a comment\n  @rm {{ a }}\n":                    "x",
		"a := ('x' +\n  'y')\nall:\n  rm {{a}}\n":                                  "xy",
	})
}

func TestATaskfileSetsItsEnvironmentAndPlatforms(t *testing.T) {
	expectDeletes(t, "Taskfile.yml", "task", map[string]string{
		"env: {A: x}\ntasks:\n  default: rm $A\n":                                 "x",
		"tasks:\n  default: {platforms: [windows], cmds: [rm x]}\n":               "",
		"tasks:\n  default: {cmds: [{cmd: rm x, platforms: [windows]}, rm y]}\n":  "y",
		"tasks:\n  default: {vars: {N: 1}, cmds: ['rm {{.N}}', {defer: rm y}]}\n": "1 y",
	})
}
