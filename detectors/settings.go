package detectors

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"guardrails/internal/variable"
	"guardrails/store/journal"
)

// Settings tune the detectors. docs/configuration.md has the variable behind each.
type Settings struct {
	Disabled Disabled

	WindowSize       int
	FailureThreshold float64
	LoopThreshold    int
	TokenPressure    float64
	Cooldown         Seconds

	// The context thresholds are zero unless the user set them.
	ContextWarn     int64
	ContextCritical int64
	// These are the agent's own, and tell of its window.
	CompactWindow  int64
	CompactPercent float64
	NoLargeWindow  Switch
	// ModelWindows come from the agent's settings files. The first that fits counts, unless CompactWindow is set.
	ModelWindows []ModelWindow

	DriftMinCalls int
	DriftWindow   int
	DriftCooldown Seconds

	ProseOnError OnError
}

// ModelWindow is the size near which the agent is told to compact. No Model means any, and no Tokens the agent's own choice.
type ModelWindow struct {
	Model  string
	Tokens int64
}

// Seconds is a span of time, written as seconds ("2.5") or with a unit ("1500ms").
type Seconds float64

// Duration converts s.
func (s Seconds) Duration() time.Duration { return time.Duration(float64(s) * float64(time.Second)) }

// EnvDecode reads either form.
func (s *Seconds) EnvDecode(text string) error {
	if number, err := strconv.ParseFloat(text, 64); err == nil || text == "" {
		*s = Seconds(number)
		return nil
	}
	span, err := time.ParseDuration(text)
	if err != nil {
		return errors.New("it is not a number of seconds")
	}
	*s = Seconds(span.Seconds())
	return nil
}

// Switch is on or off.
type Switch bool

// EnvDecode reads the usual words for yes and no.
func (s *Switch) EnvDecode(text string) error {
	on, ok := variable.ReadSwitch(text)
	if !ok {
		return errors.New("it must be 1 or 0")
	}
	*s = Switch(on)
	return nil
}

// OnError is what becomes of a call that the prose guard could not check.
type OnError struct{ Deny bool }

// EnvDecode reads "allow" or "deny".
func (o *OnError) EnvDecode(text string) error {
	o.Deny = strings.EqualFold(text, "deny")
	if !o.Deny && !strings.EqualFold(text, "allow") && text != "" {
		return errors.New("it must be allow or deny")
	}
	return nil
}

// Names of checks that can be switched off. All but Context and Notifications are signals too.
const (
	PhantomFiles      = "phantom-files"
	ActionLoop        = "action-loop"
	DriftZone         = "drift-zone"
	Context           = "context"
	UnverifiedClaim   = journal.UnverifiedClaim
	TestWeakened      = journal.TestWeakened
	FixNotRun         = "fix-not-run"
	RepeatedComplaint = "repeated-complaint"
	IntentDrift       = "intent-drift"
	PromptInjection   = "prompt-injection"
	SecretInOutput    = "secret-in-output"
	Notifications     = "notifications"
)

// Disabled lists the checks that are switched off. The local rules can't be among them.
type Disabled []string

// Has reports whether a check is off.
func (d Disabled) Has(check string) bool { return slices.Contains(d, check) }

// Read takes names separated by commas or spaces, each of which must be among the known ones.
func (d *Disabled) Read(text string, known []string) error {
	*d = strings.Fields(strings.ToLower(strings.ReplaceAll(text, ",", " ")))
	for _, name := range *d {
		if !slices.Contains(known, name) {
			return fmt.Errorf("%q is not one of %s", name, strings.Join(known, ", "))
		}
	}
	return nil
}
