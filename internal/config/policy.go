package config

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"

	"guardrails/detectors/mechanics"
	"guardrails/internal/fs/files"
	"guardrails/internal/health"
	"guardrails/internal/text/textutil"
)

// policySource is a policy file, or the versions of one that the default branch has here and on its remote.
type policySource struct {
	// name is for people. The last good version is kept under key.
	name, key string
	texts     []string
	err       error
	ofProject bool
	// isSpare says that another version of the file is checked out, so a fault in this one does not leave the project unprotected.
	isSpare bool
}

func policyFileAt(path string, ofProject bool) policySource {
	source := policySource{name: path, key: path, ofProject: ofProject}
	text, err := files.ReadText(path)
	if err == nil {
		source.texts = []string{string(text)}
	} else if isAbsent := errors.Is(err, fs.ErrNotExist) || ofProject && errors.Is(err, fs.ErrPermission); !isAbsent {
		source.err = err
	}
	return source
}

// policyBuilder adds policy files to a Config.
type policyBuilder struct {
	*Config
	stateDir string
	// added and read have the entries and texts of the project so far. Its versions share most of them.
	added, read map[string]bool
}

func (l *Loader) applyPolicies(c *Config, root string, committed *committedPolicy) {
	b := policyBuilder{c, l.StateDir, map[string]bool{}, map[string]bool{}}
	b.apply(policyFileAt(l.dir+"/"+PolicyFile, false))
	var checkedOut policySource
	if root != "" {
		checkedOut = policyFileAt(root+"/"+ProjectPolicyFile, true)
		b.apply(checkedOut)
	}
	if committed != nil {
		source := committed.policySource
		source.isSpare = len(checkedOut.texts) > 0
		b.apply(source)
	}
	if len(c.Policy.SwitchedOff()) == len(mechanics.Rules()) {
		c.complain(health.AllRulesOff.With("the policy switches every built-in rule off"), false)
	}
}

// apply puts a file's sound entries in force. Where it has a fault, what was in force before stays so.
func (b *policyBuilder) apply(source policySource) {
	add := func(e *entry) error {
		if b.added[e.TOML] {
			return nil
		}
		err := e.addTo(b.Policy, source.ofProject)
		b.added[e.TOML] = err == nil && source.ofProject
		return err
	}
	saved := b.lastGood(source.key)
	var inForce []entry
	var faults []fault
	if source.err != nil {
		faults = []fault{{line: 1, err: source.err}}
		b.report(source, faults, saved.entries != nil)
	}
	for _, text := range source.texts {
		sound, found := readPolicy(text, add)
		inForce, faults = append(inForce, sound...), append(faults, found...)
		if !b.read[text] {
			b.report(source, found, saved.entries != nil)
		}
		b.read[text] = source.ofProject
	}
	current := slices.Clone(inForce)
	for _, old := range saved.entries {
		if standsIn(old, current, faults) && add(&old) == nil {
			inForce = append(inForce, old)
		}
	}
	saved.replace(inForce)
}

// standsIn reports whether an entry of the last good version may be what a fault has cost.
func standsIn(old entry, inForce []entry, faults []fault) bool {
	mayBeLost := slices.ContainsFunc(faults, func(f fault) bool {
		if f.entry == nil {
			return true
		} else if errors.Is(f.err, mechanics.ErrLoosens) || old.Loosens && old.Table != checkpointsTable {
			return false
		} else if f.entry.Loosens {
			return f.entry.Table == checkpointsTable && old.Table == checkpointsTable
		}
		// A table that is gone may be misspelt.
		return f.entry.Table == old.Table || !slices.ContainsFunc(inForce, func(e entry) bool { return e.Table == old.Table })
	})
	return mayBeLost && !slices.ContainsFunc(inForce, func(e entry) bool { return e.Table == old.Table && e.Name == old.Name })
}

func (b *policyBuilder) report(source policySource, faults []fault, hasLastGood bool) {
	for _, f := range faults {
		kind := health.PolicyEntryLost
		switch {
		case errors.Is(f.err, errNoAnswer):
			continue
		case errors.Is(f.err, mechanics.ErrLoosens):
			kind = health.PolicyLoosens
		case f.entry == nil && hasLastGood:
			kind = health.PolicyOutdated
		case f.entry == nil:
			kind = health.PolicyIgnored
		case f.entry.Loosens:
			kind = health.PolicyFault
		}
		problem := kind.With("%s", f.describe(source.name))
		problem.Unprotected = problem.GetUnprotected() && !source.isSpare
		b.complain(problem, source.ofProject)
	}
}

// lastGood is the entries of a policy file that were last in force. It is kept in the state folder, for the next daemon and the fallback.
type lastGood struct {
	path    string
	stored  []byte
	entries []entry
}

// policyStatePath is "" if there is no state folder.
func policyStatePath(stateDir, key, extension string) string {
	if stateDir == "" {
		return ""
	}
	return filepath.Join(stateDir, "policies", strconv.FormatUint(textutil.Digest(key), 36)+extension)
}

func (b *policyBuilder) lastGood(key string) lastGood {
	saved := lastGood{path: policyStatePath(b.stateDir, key, ".json")}
	saved.stored, _ = os.ReadFile(saved.path)
	_ = json.Unmarshal(saved.stored, &saved.entries)
	return saved
}

// replace ignores errors: without a last good version, status says that a broken policy is not in force.
func (g lastGood) replace(entries []entry) {
	text, err := json.Marshal(entries)
	switch {
	case g.path == "" || err != nil || bytes.Equal(text, g.stored):
	case len(entries) > 0:
		files.Keep(g.path, text)
	case g.stored != nil:
		_ = os.Remove(g.path)
	}
}
