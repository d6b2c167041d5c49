package claude

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"guardrails/internal/agent"
	"guardrails/internal/fs/files"
	"guardrails/internal/secrets"
	"guardrails/internal/text/textutil"
)

const (
	// oldestVersion is the first Claude Code that starts a hook with args, and no shell.
	oldestVersion = "2.1.139"
	// SkillEventVersion is the first that has SkillEvent. Earlier ones keep the other hooks, but warn of the unknown name.
	SkillEventVersion = "2.1.332"
	// oldestValidator is the first whose `claude doctor` is known to print its findings and exit.
	oldestValidator = "2.1.358"
	// answerAge is how long an answer is reused. A wrapper script stays the same when the program behind it is updated.
	answerAge = time.Hour
)

// program is the Claude Code on the PATH. Its path and version are "" if they are not known.
type program struct {
	site          agent.Site
	path, version string
}

func findProgram(ctx context.Context, site agent.Site) *program {
	p := &program{site: site}
	p.path, _ = exec.LookPath("claude")
	found := p.ask(ctx, "--version", "", nil, func(out string) []string {
		return regexp.MustCompile(`\d+\.\d+\.\d+`).FindAllString(out, 1)
	})
	p.version = strings.Join(found, "")
	return p
}

// isBefore reports whether the program is known to be older than a version.
func (p *program) isBefore(version string) bool {
	var have, need [3]int
	_, _ = fmt.Sscanf(p.version, "%d.%d.%d", &have[0], &have[1], &have[2])
	_, _ = fmt.Sscanf(version, "%d.%d.%d", &need[0], &need[1], &need[2])
	return p.version != "" && slices.Compare(have[:], need[:]) < 0
}

// events returns those that the program has. With no known version that is all of them.
func (p *program) events() agent.Events {
	isUnknown := func(e agent.Event) bool { return e.Name == SkillEvent && p.isBefore(SkillEventVersion) }
	return slices.DeleteFunc(slices.Clone(events), isUnknown)
}

// rejected asks Claude Code which of the wired files it drops, and returns a reason for each. It is not asked if we know of one.
// One value of the wrong kind anywhere in a file costs it all its hooks, and only Claude Code knows its schema.
func (p *program) rejected(ctx context.Context, s state) []string {
	if p.version == "" || p.isBefore(oldestValidator) || len(s.wired) == 0 || len(s.dropped) > 0 {
		return nil
	}
	// It reads the settings of the folder that it runs in, with no question of trust.
	dir := p.site.Home
	if slices.ContainsFunc(s.files, func(f File) bool { return f.Level != agent.User && f.Hooks.HasOurs() }) {
		dir = p.site.Root
	}
	return p.ask(ctx, "doctor", dir, s.wired, func(out string) (reasons []string) {
		_, findings, _ := strings.Cut("\n"+out, "\nInvalid settings\n")
		// These words end the report of an entry that is dropped by itself.
		survivable := regexp.MustCompile(`\b(ignored|skipped)\b`)
		for _, path := range s.wired {
			for line := range strings.Lines(findings) {
				if reason, ok := strings.CutPrefix(line, "- "+path+" › "); ok && !survivable.MatchString(reason) {
					reasons = append(reasons, droppedBecause(path, secrets.Excerpt(reason, 300)))
					break
				}
			}
		}
		return reasons
	})
}

func droppedBecause(path, reason string) string {
	return "Claude Code ignores all of " + path + ", our hooks included: " + reason
}

// answer is what was read from the program's output, with the versions of the files that it depends on.
type answer struct {
	Versions string    `json:"versions"`
	Time     time.Time `json:"time"`
	Found    []string  `json:"found"`
}

// ask runs the program, which can take a second. So the answer is kept in the state folder until one of some files changes.
func (p *program) ask(ctx context.Context, argument, dir string, dependsOn []string, read func(out string) []string) []string {
	if p.path == "" {
		return nil
	}
	var versions string
	for _, path := range append([]string{p.path}, dependsOn...) {
		versions += fmt.Sprint(files.VersionOf(path))
	}
	path := filepath.Join(p.site.State, "claude-answers", strconv.FormatUint(textutil.Digest(argument, dir), 36)+".json")
	var kept answer
	text, _ := os.ReadFile(path)
	if p.site.UseCache && json.Unmarshal(text, &kept) == nil && kept.Versions == versions && time.Since(kept.Time).Abs() < answerAge {
		return kept.Found
	}
	found := read(runClaude(ctx, dir, argument))
	if text, err := json.Marshal(answer{versions, time.Now(), found}); err == nil && ctx.Err() == nil && p.site.State != "" {
		files.Keep(path, text)
	}
	return found
}

func runClaude(ctx context.Context, dir, argument string) string {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	command := exec.CommandContext(ctx, "claude", argument)
	command.Dir, command.WaitDelay = dir, time.Second
	// With these it tests no connection, and fetches neither an update nor an organisation's settings.
	offline := []string{"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_AUTOUPDATER=1", "ANTHROPIC_BASE_URL=http://127.0.0.1:0"}
	command.Env = append(command.Environ(), offline...)
	out, _ := command.Output()
	return string(out)
}
