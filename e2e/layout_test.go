package e2e

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// layers lists the folders from the top down. A folder imports only from its own layer or a lower one.
var layers = [][]string{
	{"cmd", "e2e", "eval"},
	{"shim", "internal/ctl"},
	{"daemon"},
	{"detectors", "store", "internal/agent", "internal/checkpoint", "internal/config"},
	{"internal/impact", "internal/resolve"},
	{
		"internal/event", "internal/effects", "internal/secrets", "internal/git", "internal/fs", "internal/text",
		"internal/socket", "internal/process", "internal/health", "internal/bounded", "internal/config/envvar",
	},
	{"proto"},
}

// linkBans keep libraries out of the packages that must start fast or run with no server.
var linkBans = []struct {
	from   string
	banned []string
	why    string
}{
	{
		from:   "cmd/guardrails-shim",
		banned: []string{"net", "fmt", "encoding/json", "regexp", "os/exec", "crypto", "runtime/cgo", "google.golang.org", "github.com"},
		why:    "the shim starts for every event, and pays each time for all that it links",
	},
	{from: "cmd/guardrailsd", banned: []string{"github.com/spf13"}, why: "the one-shot run would pay for commands that it never has"},
	{from: "detectors", banned: []string{"go.etcd.io/bbolt"}, why: "the fallback, check and replay run them with no database"},
	{from: "internal/event", banned: []string{"google.golang.org"}, why: "an event belongs to no transport or store"},
	{from: "internal/resolve", banned: []string{"google.golang.org", "os/exec"}, why: "resolving runs nothing"},
}

type goPackage struct {
	folder string
	// linked includes the indirect imports.
	imports, linked []string
}

func listPackages(t *testing.T) []goPackage {
	const format = `{{.ImportPath}};{{join .Imports " "}};{{join .Deps " "}}`
	list := exec.CommandContext(t.Context(), "go", "list", "-f", format, "guardrails/...")
	list.Env = append(os.Environ(), "CGO_ENABLED=0")
	out, err := list.Output()
	must(t, err)
	var packages []goPackage
	for line := range strings.Lines(string(out)) {
		parts := strings.Split(strings.TrimPrefix(line, "guardrails/"), ";")
		packages = append(packages, goPackage{parts[0], strings.Fields(parts[1]), strings.Fields(parts[2])})
	}
	return packages
}

func isUnder(name string, roots ...string) bool {
	return slices.ContainsFunc(roots, func(root string) bool { return strings.HasPrefix(name+"/", root+"/") })
}

// layerOf is -1 for a folder that is in none.
func layerOf(folder string) int {
	for i, layer := range slices.Backward(layers) {
		if isUnder(folder, layer...) {
			return i
		}
	}
	return -1
}

func TestImportsPointDownwards(t *testing.T) {
	for _, p := range listPackages(t) {
		layer := layerOf(p.folder)
		if layer < 0 {
			t.Errorf("%s is in no layer", p.folder)
		}
		for _, imported := range p.imports {
			if folder, isOurs := strings.CutPrefix(imported, "guardrails/"); isOurs && layerOf(folder) < layer {
				t.Errorf("%s imports %s, which is in a higher layer", p.folder, folder)
			}
		}
	}
}

func TestBannedLibrariesAreNotLinked(t *testing.T) {
	packages := listPackages(t)
	for _, ban := range linkBans {
		if !slices.ContainsFunc(packages, func(p goPackage) bool { return p.folder == ban.from }) {
			t.Errorf("there is no package %s", ban.from)
		}
		for _, p := range packages {
			for _, linked := range p.linked {
				if isUnder(p.folder, ban.from) && isUnder(linked, ban.banned...) {
					t.Errorf("%s must not link %s: %s", p.folder, linked, ban.why)
				}
			}
		}
	}
}

func TestShimIsSmall(t *testing.T) {
	info, err := os.Stat(bin + "/guardrails-shim")
	if must(t, err); info.Size() > 4_000_000 {
		t.Errorf("the shim is %d bytes", info.Size())
	}
}
