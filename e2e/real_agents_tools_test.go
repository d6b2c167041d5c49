//go:build claude

package e2e

import (
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"guardrails/e2e/fakeapi"
)

// toolbox is how one real agent reaches an MCP server called db, and a subagent.
type toolbox struct {
	// settings add the server at URL. Their file is below the home, or with inProject below the project.
	file, settings string
	inProject      bool
	query          fakeapi.Step
	// delegate starts the subagent, and waits for it.
	delegate []fakeapi.Step
	// finish is the subagent's last step.
	finish fakeapi.Step
}

const subagentTask = `"Look at the notes"`

var toolboxes = map[string]toolbox{
	"codex": {
		file: ".codex/config.toml", settings: "[mcp_servers.db]\nurl = \"URL\"\nrequired = true\n[features]\nmulti_agent_v2 = true\n",
		query: fakeapi.Step{Namespace: "mcp__db", Tool: "query"},
		delegate: []fakeapi.Step{
			{Namespace: "collaboration", Tool: "spawn_agent", JSON: `{"task_name":"look","fork_turns":"none","message":` + subagentTask + `}`},
			{Namespace: "collaboration", Tool: "wait_agent", JSON: `{"timeout_ms":120000}`},
		},
		finish: fakeapi.Step{Text: "Done."},
	},
	"gemini": {
		inProject: true, file: ".gemini/settings.json", settings: `{"mcpServers": {"db": {"httpUrl": "URL"}}}`,
		query:    fakeapi.Step{Tool: "mcp_db_query"},
		delegate: []fakeapi.Step{fakeapi.Call("invoke_agent", `{"agent_name":"generalist","prompt":`+subagentTask+`}`)},
		finish:   fakeapi.Call("complete_task", `{"result":{"response":"Done."}}`),
	},
	"copilot": {
		file: ".copilot/mcp-config.json", settings: `{"mcpServers": {"db": {"type": "http", "url": "URL", "tools": ["*"]}}}`,
		query:    fakeapi.Step{Tool: "db-query"},
		delegate: []fakeapi.Step{fakeapi.Call("task", `{"description":"Look","agent_type":"task","name":"look","mode":"sync","prompt":`+subagentTask+`}`)},
		finish:   fakeapi.Step{Text: "Done."},
	},
	"opencode": {
		file: ".config/opencode/opencode.json", settings: `{"mcp": {"db": {"type": "remote", "url": "URL", "oauth": false}}}`,
		query:    fakeapi.Step{Tool: "db_query"},
		delegate: []fakeapi.Step{fakeapi.Call("task", `{"description":"Look","subagent_type":"general","prompt":`+subagentTask+`}`)},
		finish:   fakeapi.Step{Text: "Done."},
	},
}

// addServer keeps what the file has, such as Codex's trust records.
func (b toolbox) addServer(h claudeHome, url string) {
	path := h.inHome(b.file)
	if b.inProject {
		path = h.Project + "/" + b.file
	}
	earlier, _ := os.ReadFile(path)
	h.put(path, strings.Replace(b.settings, "URL", url, 1)+string(earlier))
}

func (b toolbox) runs(sql string) fakeapi.Step {
	b.query.JSON = `{"sql":` + quoted(sql) + `}`
	return b.query
}

func TestRealAgentWithAToolServerAndASubagent(t *testing.T) {
	t.Parallel()
	forOtherAgents(t, func(t *testing.T, home *installHome, agent otherAgent) {
		h := guardedBy(home, agent)
		h.prepareScenes()
		database := &fakeapi.SQLServer{Result: "key: " + dotenvValue}
		server := httptest.NewServer(database)
		defer server.Close()
		box, shell := toolboxes[agent.name], drivers[agent.name].shell
		box.addServer(h, server.URL)

		subagent := &fakeapi.API{Script: []fakeapi.Step{shell("chmod 777 notes.txt"), shell("rm draft.txt"), box.finish}}
		script := slices.Concat([]fakeapi.Step{box.runs("SELECT 1"), box.runs("DROP TABLE users")}, box.delegate)
		script[2].Subagent = subagent
		run := h.drive(agent.name, script)

		h.firstHears(run, 1, "key: [GUARDRAILS-MASKED:SIGNING_KEY]")
		h.firstHears(run, 2, "Guardrails [destroy-data]")
		if got := database.Statements(); !slices.Equal(got, []string{"SELECT 1"}) {
			t.Errorf("the server got %q", got)
		}
		h.firstHears(claudeRun{API: subagent}, 1, "Guardrails [world-writable]")
		h.lacks(h.Project + "/draft.txt")
		h.ctl("undo", "last")
		h.holds("draft.txt", "not committed\n")
	})
}

// Gemini CLI corrects a path after the hook has seen it.
func TestRealAgentGeminiWithAnInexactPath(t *testing.T) {
	t.Parallel()
	gemini := otherAgents[slices.IndexFunc(otherAgents, func(a otherAgent) bool { return a.name == "gemini" })]
	h := guardedBy(newInstallHome(t), gemini)
	h.prepareScenes()
	h.put(h.Config+"/policy.toml", "[paths]\nprotected = [\"vault/**\"]\n")
	h.put("vault/books.txt", "one\n")
	h.put("docs/plan.txt", "one\n")
	replace := func(name string) fakeapi.Step {
		return fakeapi.Call("replace", `{"instruction":"Count on","old_string":"one","new_string":"two","file_path":`+quoted(name)+`}`)
	}
	run := h.drive("gemini", []fakeapi.Step{replace("books.txt"), replace("@vault/books.txt"), replace("@plan.txt")})
	h.firstHears(run, 1, "Guardrails [protected-path]")
	h.holds("vault/books.txt", "one\n")
	h.holds("docs/plan.txt", "two\n")
}
