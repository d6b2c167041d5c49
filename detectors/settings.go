package detectors

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"guardrails/internal/config/envvar"
	"guardrails/store/journal"
)

// Settings tune the detectors. They are part of config.Settings, which explains the tags.
type Settings struct {
	Disabled Disabled `env:"GUARDRAILS_DISABLE"`

	WindowSize       int     `env:"WINDOW_SIZE, default=12" min:"1" max:"200" generic:"true" repository:"own..24"`
	FailureThreshold float64 `env:"FAILURE_THRESHOLD, default=0.5" max:"1" generic:"true" repository:"0..0.75"`
	LoopThreshold    int     `env:"LOOP_THRESHOLD, default=3" min:"2" max:"200" generic:"true" repository:"2..6"`
	TokenPressure    float64 `env:"TOKEN_PRESSURE_PCT, default=0.65" max:"1" generic:"true" repository:"0..0.85"`
	Cooldown         Seconds `env:"COOLDOWN_SECONDS, default=120" max:"86400" generic:"true" repository:"0..600"`

	// The context thresholds are zero unless the user set them.
	ContextWarn     int64 `env:"CONTEXT_WARN_THRESHOLD" min:"1" max:"100000000" repository:"1..150000"`
	ContextCritical int64 `env:"CONTEXT_CRITICAL_THRESHOLD" min:"1" max:"100000000" repository:"1..160000"`
	// Adapters has a pointer to each adapter's own tagged struct. AdapterSettings finds one.
	Adapters []any
	// ModelWindows come from the agent's settings files. The first that fits counts.
	ModelWindows []ModelWindow

	DriftMinCalls int     `env:"INTENT_DRIFT_MIN_TOOLS, default=5" min:"1" max:"10000" repository:"1..10"`
	DriftWindow   int     `env:"INTENT_DRIFT_WINDOW, default=8" min:"1" max:"50" repository:"longer"`
	DriftCooldown Seconds `env:"INTENT_DRIFT_COOLDOWN, default=180" max:"86400" repository:"0..600"`

	ProseOnError OnError `env:"AXIOM_HOOK_ON_ERROR, default=allow" repository:"deny"`
}

// AdapterSettings returns the values of an adapter's own variables, given the type that declares them.
func AdapterSettings[T any](settings *Settings) *T {
	for _, candidate := range settings.Adapters {
		if own, ok := candidate.(*T); ok {
			return own
		}
	}
	return new(T)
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
	on, ok := envvar.ReadSwitch(text)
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

// EnvDecode reads names separated by commas or spaces.
func (d *Disabled) EnvDecode(text string) error {
	*d = strings.Fields(strings.ToLower(strings.ReplaceAll(text, ",", " ")))
	return nil
}

// Check refuses a name that is not among the known ones.
func (d Disabled) Check(known []string) error {
	for _, name := range d {
		if !slices.Contains(known, name) {
			return fmt.Errorf("%q is not one of %s", name, strings.Join(known, ", "))
		}
	}
	return nil
}
