package e2e

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// importBan keeps a package, and those below it, from importing some others.
type importBan struct {
	from, except string
	// banned and but are package paths with all below them. Indirect imports count unless direct is set.
	banned, but []string
	direct      bool
	why         string
}

var importBans = []importBan{
	{from: "proto", banned: []string{"guardrails"}, but: []string{"guardrails/proto"}, why: "everything else builds on it"},
	{from: "shim", banned: []string{"guardrails"}, but: []string{"guardrails/internal/socket", "guardrails/internal/hookwire", "guardrails/internal/variable"}, why: "the shim needs to know only where the socket is, how to call, and which variables to send"},
	{
		from: "cmd/guardrails-shim", banned: []string{"net", "fmt", "encoding/json", "regexp", "os/exec", "crypto", "runtime/cgo", "google.golang.org", "github.com"},
		why: "the shim starts for every event, and pays each time for all that it links",
	},
	{from: "detectors", banned: []string{"guardrails/daemon", "guardrails/store", "guardrails/internal/config"}, why: "the daemon, the fallback, check and replay all run the same detectors"},
	{
		from: "detectors", direct: true, banned: []string{"google.golang.org/grpc", "go.etcd.io/bbolt", "net/http", "os/exec"},
		why: "git, the model and the store reach a detector through small interfaces",
	},
	{from: "store", banned: []string{"guardrails"}, but: []string{"guardrails/proto", "guardrails/internal/health", "guardrails/internal/variable"}, why: "the store keeps records and knows nothing of their use"},
	{from: "daemon", banned: []string{"guardrails/shim", "guardrails/internal/ctl"}, why: "they are its clients"},
	{from: "internal", except: "internal/ctl", banned: []string{"guardrails/daemon", "guardrails/internal/ctl"}, why: "the commands lie above the daemon, and the rest of internal below it"},
	{from: "daemon", direct: true, banned: []string{"guardrails/internal/agent/claude"}, why: "an agent's specifics come through its adapter"},
	{from: "detectors", direct: true, banned: []string{"guardrails/internal/agent/claude"}, why: "an agent's specifics come through its adapter"},
	{from: "internal/impact", banned: []string{"guardrails/detectors/mechanics"}, why: "what a call would destroy does not depend on a rule"},
	{from: "daemon/engine", direct: true, banned: []string{"google.golang.org/grpc", "net/http"}, why: "the fallback, check and replay run the engine with no transport"},
	{from: "cmd/guardrailsd", banned: []string{"github.com/charmbracelet", "github.com/spf13"}, why: "the one-shot run and the idle daemon would pay for a terminal that they never have"},
	{from: "internal", direct: true, banned: []string{"go.etcd.io/bbolt"}, why: "the daemon holds the file's lock, so commands must ask it"},
}

func TestLayout(t *testing.T) {
	list := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}};{{join .Imports " "}};{{join .Deps " "}}`, "guardrails/...")
	list.Env = append(os.Environ(), "CGO_ENABLED=0")
	out, err := list.Output()
	must(t, err)
	under := func(name string, roots ...string) bool {
		return slices.ContainsFunc(roots, func(root string) bool { return strings.HasPrefix(name+"/", root+"/") })
	}
	for _, ban := range importBans {
		applied := false
		for line := range strings.Lines(string(out)) {
			parts := strings.Split(line, ";")
			name, imports := parts[0], parts[2]
			if !under(name, "guardrails/"+ban.from) || ban.except != "" && under(name, "guardrails/"+ban.except) {
				continue
			} else if applied = true; ban.direct {
				imports = parts[1]
			}
			for imported := range strings.FieldsSeq(imports) {
				if under(imported, ban.banned...) && !under(imported, ban.but...) {
					t.Errorf("%s must not import %s: %s", name, imported, ban.why)
				}
			}
		}
		if !applied {
			t.Errorf("there is no package %s", ban.from)
		}
	}
}

func TestShimIsSmall(t *testing.T) {
	info, err := os.Stat(bin + "/guardrails-shim")
	if must(t, err); info.Size() > 4_000_000 {
		t.Errorf("the shim is %d bytes", info.Size())
	}
}
