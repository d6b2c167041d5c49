package config

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/joho/godotenv"

	"guardrails/detectors/mechanics"
	"guardrails/internal/bounded"
	"guardrails/internal/fs/files"
	"guardrails/internal/git/project"
	"guardrails/internal/health"
	"guardrails/internal/secrets"
	"guardrails/internal/text/textutil"
	pb "guardrails/proto/guardrails/v1"
)

// The names of the files that are read.
const (
	EnvFile           = "config.env"
	PolicyFile        = "policy.toml"
	ProjectPolicyFile = ".guardrails.toml"
)

// Config is what applies to one request. It is shared, and so never changed.
type Config struct {
	*Settings
	Policy   *mechanics.Policy
	Values   []Value
	Problems []*pb.Problem
	// SessionProblems are those of the Problems that come from the environment or the project, not the user's own files.
	// They are for a status that may be asked for elsewhere, so none of them says that the user is unprotected.
	SessionProblems []*pb.Problem
	// UnsentKey is a model server's key in config.env that has no URL beside it.
	UnsentKey string

	variables variables
	project   project.Project
}

func (c *Config) complain(problem *pb.Problem, ofSession bool) {
	problem.Text = secrets.Excerpt(problem.GetText(), 400)
	if slices.ContainsFunc(c.Problems, func(other *pb.Problem) bool { return other.GetText() == problem.GetText() }) {
		return
	}
	c.Problems = append(c.Problems, problem)
	if ofSession {
		c.SessionProblems = append(c.SessionProblems, &pb.Problem{Code: problem.GetCode(), Text: problem.GetText(), Cure: problem.GetCure()})
	}
}

// Loader reads the files in a config folder again only when they have changed.
type Loader struct {
	// StateDir, if set before the first load, is where the last good version of each policy is kept.
	StateDir string

	dir     string
	configs *bounded.Cache[inputs, *Config]
	// committed is by repository, and variableFiles by path.
	committed     *bounded.Cache[string, *committedPolicy]
	variableFiles *bounded.Cache[string, *variableFile]
	// fromRepository has the file that gave a session's variable its value, by a digest of those three.
	fromRepository *bounded.Cache[uint64, string]
}

// inputs are all that a Config depends on.
type inputs struct {
	variables, root string
	versions        [3]files.Version
	committed       *committedPolicy
}

// NewLoader returns a Loader for a config folder.
func NewLoader(dir string) *Loader {
	return &Loader{
		dir: dir, configs: bounded.NewCache[inputs, *Config](128), committed: bounded.NewCache[string, *committedPolicy](128),
		variableFiles: bounded.NewCache[string, *variableFile](256), fromRepository: bounded.NewCache[uint64, string](4096),
	}
}

// ForHook returns the Config for a hook, and the agent's own folder. What is wrong is left out, and listed in Problems.
func (l *Loader) ForHook(ctx context.Context, hook Hook) (config *Config, agentDir string) {
	sorted := l.sortVariables(ctx, hook)
	// To see whether the default branch has moved takes up to eleven looks at the disk, which can wait for the next verdict.
	committed, isKnown := l.committed.Get(hook.Project.Repository)
	if !isKnown || !hook.EndsCall {
		committed = l.committedPolicy(ctx, hook.Project)
	}
	return l.load(sorted, hook.Project, committed), hook.Agent.Dir(sorted.own, hook.Home)
}

// Load returns the Config for the person's own variables, and the policy that is checked out at a root, which may be empty.
func (l *Loader) Load(environment map[string]string, root string) *Config {
	return l.load(variables{own: environment}, project.Project{Root: root}, nil)
}

// Reload returns a Config as its files are now.
func (l *Loader) Reload(ctx context.Context, c *Config) *Config {
	return l.load(c.variables, c.project, l.committedPolicy(ctx, c.project))
}

func (l *Loader) load(given variables, in project.Project, committed *committedPolicy) *Config {
	key := inputs{root: in.Root, committed: committed}
	for i, path := range [3]string{l.dir + "/" + EnvFile, l.dir + "/" + PolicyFile, in.Root + "/" + ProjectPolicyFile} {
		key.versions[i] = files.VersionOf(path)
	}
	for _, v := range declared {
		if value := given.own[v.Name]; value != "" {
			key.variables += v.Name + "=" + value + "\x00"
		}
	}
	if len(given.repository) > 0 {
		key.variables += fmt.Sprintf("%q", given.repository)
	}
	if config, ok := l.configs.Get(key); ok {
		return config
	}
	config := &Config{Policy: &mechanics.Policy{}, variables: given, project: in}
	config.resolve(config.readEnvFile(l.dir + "/" + EnvFile))
	l.applyPolicies(config, in.Root, committed)
	l.configs.Add(key, config)
	return config
}

// readEnvFile reads line by line, so that a fault costs one setting and has a line number.
func (c *Config) readEnvFile(path string) map[string]string {
	text, err := files.ReadText(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		c.complain(health.BadSettingsFile.With("%s is not read: %v", filepath.Base(path), err), false)
	}
	values := map[string]string{}
	for i, line := range strings.Split(textutil.UnixLines(string(text)), "\n") {
		pair, err := godotenv.Unmarshal(line)
		if _, nameless := pair[""]; err != nil || nameless {
			c.complain(health.BadSettingLine.With("%s:%d is ignored: it is not of the form NAME=value", path, i+1), false)
			continue
		} else if namesAVariable(line, pair) {
			c.complain(health.ExpandedSetting.With("%s:%d is ignored: variables are not expanded there", path, i+1), false)
			continue
		}
		for name := range pair {
			if indexOf(name) < 0 {
				c.complain(health.UnknownSetting.With("%s:%d is ignored: there is no setting %q", path, i+1, name), false)
			}
		}
		maps.Copy(values, pair)
	}
	return values
}

// namesAVariable reports whether the parser took a $NAME out of a line, as it does for any name that it doesn't know.
func namesAVariable(line string, parsed map[string]string) bool {
	literal, _ := godotenv.Unmarshal(strings.ReplaceAll(line, "$", "\x00"))
	return !maps.EqualFunc(parsed, literal, func(a, b string) bool { return strings.Count(a, "$") == strings.Count(b, "\x00") })
}
