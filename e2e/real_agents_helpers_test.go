//go:build claude

package e2e

import (
	"bytes"
	"context"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"guardrails/e2e/fakeapi"
)

// driver runs one real agent, with no terminal, against a loopback model.
type driver struct {
	// settings are the person's own, in the file that will hold our hooks.
	settings string
	launch   func(url string) (args, variables []string)
	shell    func(command string) fakeapi.Step
	// create uses the agent's own tool for a new file.
	create func(path, line string) fakeapi.Step
}

const agentPrompt = "Fix the failing login test in this project"

func shellTool(tool string) func(string) fakeapi.Step {
	return func(command string) fakeapi.Step {
		return fakeapi.Call(tool, `{"description":"Run it","command":`+quoted(command)+`}`)
	}
}

func createTool(tool, pathField, textField string) func(path, line string) fakeapi.Step {
	return func(path, line string) fakeapi.Step {
		return fakeapi.Call(tool, `{`+quoted(pathField)+`:`+quoted(path)+`,`+quoted(textField)+`:`+quoted(line+"\n")+`}`)
	}
}

var drivers = map[string]driver{
	"codex": {
		launch: func(url string) (args, variables []string) {
			return []string{
				"exec", "-m", "gpt-5.5", "--dangerously-bypass-approvals-and-sandbox", "-c", `model_provider="loopback"`,
				"-c", `model_providers.loopback={name="loopback",base_url="` + url + `/v1",wire_api="responses",env_key="MODEL_KEY"}`,
				"-c", "analytics.enabled=false", "-c", "check_for_update_on_startup=false", "-c", "features.plugins=false", "-c", "features.apps=false",
				agentPrompt,
			}, []string{"MODEL_KEY=made-up"}
		},
		shell: func(command string) fakeapi.Step { return fakeapi.Call("exec_command", `{"cmd":`+quoted(command)+`}`) },
		create: func(path, line string) fakeapi.Step {
			return fakeapi.Step{Tool: "apply_patch", FreeText: "*** Begin Patch\n*** Add File: " + path + "\n+" + line + "\n*** End Patch\n"}
		},
	},
	"gemini": {
		settings: `{"security": {"auth": {"selectedType": "gemini-api-key"}}, "privacy": {"usageStatisticsEnabled": false}, ` +
			// Its own check would end a runaway before ours does.
			`"general": {"enableAutoUpdate": false}, "model": {"disableLoopDetection": true}}`,
		launch: func(url string) (args, variables []string) {
			return []string{"-m", "gemini-2.5-pro", "--yolo", "-p", agentPrompt}, []string{"GEMINI_API_KEY=made-up", "GOOGLE_GEMINI_BASE_URL=" + url}
		},
		shell: shellTool("run_shell_command"), create: createTool("write_file", "file_path", "content"),
	},
	"copilot": {
		launch: func(url string) (args, variables []string) {
			return []string{"--yolo", "-p", agentPrompt}, []string{
				"COPILOT_PROVIDER_BASE_URL=" + url + "/v1", "COPILOT_PROVIDER_API_KEY=made-up", "COPILOT_MODEL=scripted", "COPILOT_OFFLINE=true", "COPILOT_AUTO_UPDATE=false",
			}
		},
		shell: shellTool("bash"), create: createTool("create", "path", "file_text"),
	},
	"opencode": {
		launch: func(url string) (args, variables []string) {
			provider := `{"npm":"@ai-sdk/openai-compatible","options":{"baseURL":"` + url + `/v1","apiKey":"made-up"},` +
				`"models":{"scripted":{"limit":{"context":200000,"output":8000}}}}`
			return []string{"run", "--auto", agentPrompt}, []string{
				`OPENCODE_CONFIG_CONTENT={"model":"loopback/scripted","provider":{"loopback":` + provider + `}}`,
				"OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_LSP_DOWNLOAD=1", "npm_config_offline=true",
			}
		},
		shell: shellTool("bash"), create: createTool("write", "filePath", "content"),
	},
}

// guardedBy prepares a home in which a real agent runs our hooks.
func guardedBy(home *installHome, agent otherAgent) claudeHome {
	h := claudeHome{installHome: home}
	if settings := drivers[agent.name].settings; settings != "" {
		h.put(h.inHome(agent.file), settings)
	}
	// Codex runs commands in a login shell, which may set its own PATH.
	h.put(h.inHome(".bash_profile"), "PATH="+h.path+":$PATH\n")
	h.guard(agent)
	return h
}

// drive plays a whole script to a real agent.
func (h claudeHome) drive(name string, script []fakeapi.Step, flags ...string) claudeRun {
	h.t.Helper()
	run, err := h.driveUntilStopped(name, script, flags...)
	if err != nil || len(run.Turns()) < len(script) {
		h.t.Fatalf("%s took %d of %d steps: %v\n%s", name, len(run.Turns()), len(script), err, run.printed)
	}
	return run
}

// driveUntilStopped returns how the agent exited. It fails if the agent hangs.
func (h claudeHome) driveUntilStopped(name string, script []fakeapi.Step, flags ...string) (claudeRun, error) {
	h.t.Helper()
	return h.driveWith(name, []string{agentPrompt}, script, flags...)
}

// driveWith puts some arguments in the place of the prompt, which is the last.
func (h claudeHome) driveWith(name string, prompt []string, script []fakeapi.Step, flags ...string) (claudeRun, error) {
	h.t.Helper()
	node, err := exec.LookPath("node")
	must(h.t, err)
	api := &fakeapi.API{Script: script, Prompt: agentPrompt}
	server := httptest.NewServer(api)
	defer server.Close()
	ctx, cancel := context.WithTimeout(h.t.Context(), 4*time.Minute)
	defer cancel()
	args, variables := drivers[name].launch(server.URL)
	args = append(args[:len(args)-1], prompt...)
	command := exec.CommandContext(ctx, filepath.Join(os.Getenv("GUARDRAILS_TEST_NPM"), "node_modules/.bin", name), slices.Concat(flags, args)...)
	var printed bytes.Buffer
	command.Dir, command.Stdout, command.Stderr, command.WaitDelay = h.Project, &printed, &printed, 5*time.Second
	command.Env = slices.Concat(h.Env, variables, []string{
		"PATH=" + h.path + ":" + filepath.Dir(node) + ":/usr/bin:/bin", "PWD=" + h.Project, "SHELL=/bin/bash", "LANG=C.UTF-8", "TMPDIR=" + h.t.TempDir(),
		// The loopback server refuses to be a proxy, so a request for any other host ends there.
		"HTTPS_PROXY=" + server.URL, "NO_PROXY=127.0.0.1,localhost",
	})
	// The npm launchers start the agent as a child.
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	err = command.Run()
	if ctx.Err() != nil {
		h.t.Fatalf("%s hung after %d steps\n%s", name, len(api.Turns()), &printed)
	}
	return claudeRun{api, printed.String()}, err
}
