package config

import (
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/joho/godotenv"

	"guardrails/detectors/mechanics"
	"guardrails/internal/bounded"
	"guardrails/internal/fs/files"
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
	SessionProblems []*pb.Problem
}

func (c *Config) complain(problem *pb.Problem, ofSession bool) {
	problem.Text = secrets.Excerpt(problem.GetText(), 400)
	c.Problems = append(c.Problems, problem)
	if ofSession {
		c.SessionProblems = append(c.SessionProblems, problem)
	}
}

// Loader reads the files in a config folder again only when they have changed.
type Loader struct {
	dir     string
	configs *lru.Cache[inputs, *Config]
	// lastGood holds each policy file as it last was without a fault.
	lastGood *lru.Cache[string, *mechanics.PolicyFile]
}

// inputs are all that a Config depends on.
type inputs struct {
	environment, root string
	versions          [3]files.Version
}

// NewLoader returns a Loader for a config folder.
func NewLoader(dir string) *Loader {
	return &Loader{
		dir:      dir,
		configs:  bounded.NewCache[inputs, *Config](128),
		lastGood: bounded.NewCache[string, *mechanics.PolicyFile](1024),
	}
}

// Load returns the Config for a hook's environment in a project. What is wrong is left out, and listed in Problems.
func (l *Loader) Load(environment map[string]string, root string) *Config {
	paths := [3]string{l.dir + "/" + EnvFile, l.dir + "/" + PolicyFile, root + "/" + ProjectPolicyFile}
	var key inputs
	for i, path := range paths {
		key.versions[i] = files.VersionOf(path)
	}
	if key.versions[2] != (files.Version{}) {
		key.root = root
	}
	for _, v := range declared {
		if value := environment[v.Name]; value != "" {
			key.environment += v.Name + "=" + value + "\x00"
		}
	}
	if config, ok := l.configs.Get(key); ok {
		return config
	}
	config := &Config{Policy: &mechanics.Policy{}}
	config.resolve(environment, config.readEnvFile(paths[0]))
	l.applyPolicy(config, paths[1], false)
	l.applyPolicy(config, paths[2], true)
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
