package mechanics

import (
	"guardrails/internal/effects"
	"guardrails/internal/secrets"
)

// knownSecrets are the values in the project's and the home's credential files. It is nil if there are none.
func (t *trial) knownSecrets() *secrets.Set {
	if !t.secretsLoaded {
		t.secretsLoaded = true
		t.secrets = secrets.Load(t.ctx, t.World, secrets.Place{Root: t.Root, Home: t.Home, Named: effects.Paths(t.effects)})
	}
	return t.secrets
}
