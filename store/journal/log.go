package journal

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"guardrails/internal/fs/files"
	"guardrails/internal/git/project"
)

// Decision is a fact in the documented format of the decision log.
type Decision struct {
	ID   string    `json:"id"`
	Time time.Time `json:"time"`
	// Agent is empty in the lines of earlier releases, which are all Claude Code's.
	Agent       string  `json:"agent,omitzero"`
	Session     string  `json:"session"`
	Subagent    string  `json:"subagent,omitzero"`
	Project     string  `json:"project"`
	Worktree    string  `json:"worktree,omitzero"`
	Tool        string  `json:"tool"`
	Verdict     string  `json:"verdict"`
	Rule        string  `json:"rule"`
	LatencyMS   float64 `json:"latency_ms"`
	Summary     string  `json:"summary"`
	Reason      string  `json:"reason,omitzero"`
	Halted      bool    `json:"halted,omitzero"`
	Fingerprint string  `json:"fingerprint,omitzero"`
}

// Verdicts lists the values of a Decision's Verdict.
var Verdicts = []string{"pass", "warn", "ask", "deny", "allowed", "paused", "allow", "revoke", "pause", "resume"}

var verdictOfKind = map[Kind]string{
	Passed: "pass", Warned: "warn", Asked: "ask", Refused: "deny", Halted: "deny", Lifted: "allowed",
	Allow: "allow", Revoke: "revoke", Pause: "pause", Resume: "resume",
}

// Verdict is the decision log's word for the fact, or "" if the log does not take it.
func (f *Fact) Verdict() string {
	if f.Kind == Lifted && f.Paused {
		return "paused"
	}
	return verdictOfKind[f.Kind]
}

func (f *Fact) decision() *Decision {
	return &Decision{
		ID: f.ID, Time: f.Time, Agent: f.Agent, Session: f.Session, Subagent: f.Subagent, Project: f.Project, Worktree: f.Worktree,
		Tool: f.Tool, Verdict: f.Verdict(), Rule: f.Rule, LatencyMS: f.LatencyMS, Summary: f.Text, Reason: f.Reason,
		Halted: f.Kind == Halted, Fingerprint: f.Fingerprint,
	}
}

// Log says where the decision log is. The zero Log is off.
type Log struct {
	Path string
	// within is the project that a relative setting put the log in.
	within project.Project
}

// LogAt returns the log that a value of GUARDRAILS_LOG names.
func LogAt(setting, state, home string, in project.Project) Log {
	switch rest, inHome := strings.CutPrefix(setting, "~/"); {
	case setting == "off":
		return Log{}
	case inHome:
		return Log{Path: filepath.Join(home, rest)}
	case filepath.IsAbs(setting):
		return Log{Path: setting}
	case setting == "" || in.Root == "":
		return defaultLog(state)
	default:
		return Log{Path: filepath.Join(in.Root, setting), within: in}
	}
}

func defaultLog(state string) Log { return Log{Path: state + "/decisions.jsonl"} }

func (l Log) file() lineFile { return lineFile{path: l.Path, maxSize: 10 << 20, older: 3} }

// Reader starts at the log's oldest line.
func (l Log) Reader() *Reader[Decision] { return &Reader[Decision]{source: l.file()} }

// FindStop returns the latest stopped call with an id, or nil.
func (l Log) FindStop(id string) (found *Decision, err error) {
	reader := l.Reader()
	defer reader.Close()
	err = reader.Read(func(decision *Decision) {
		if decision.ID == id && decision.Fingerprint != "" {
			found = decision
		}
	})
	return found, err
}

func (l Log) append(decision *Decision) error {
	if l.Path == "" {
		return nil
	}
	if dir := filepath.Dir(l.Path); l.within.Root != "" && (project.Machine{}).Real(dir) != dir {
		return fmt.Errorf("%s is behind a symlink", l.Path)
	}
	return l.file().append(decision, l.prepare)
}

// prepare makes the log's folder. In a repository it has git ignore the log, with no change to a tracked file.
func (l Log) prepare() error {
	if err := os.MkdirAll(filepath.Dir(l.Path), 0o700); err != nil || l.within.Repository == "" {
		return err
	}
	escape := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "\n", "?")
	pattern := escape.Replace(strings.TrimPrefix(l.Path, l.within.Root)) + "*\n"
	exclude := l.within.Repository + "/info/exclude"
	text, err := files.ReadText(exclude)
	if errors.Is(err, fs.ErrNotExist) {
		err = os.MkdirAll(filepath.Dir(exclude), 0o750)
	}
	if err != nil || strings.Contains(string(text), pattern) {
		return err
	}
	return files.Write(exclude, 0o644, append(text, "\n"+pattern...))
}
