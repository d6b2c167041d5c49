package engine

import (
	"context"

	"guardrails/internal/effects"
	"guardrails/internal/secrets"
)

// learnSecrets must come before any of the event's text is stored or sent, so that masking knows the latest values.
func (h *handling) learnSecrets(ctx context.Context) {
	place := secrets.Place{Home: h.Dirs.Home}
	if !h.ProjectHidden {
		place.Root = h.Project.Root
		for i := range h.Event.Calls {
			place.Named = append(place.Named, effects.Paths(h.Event.Calls[i].Effects)...)
		}
	}
	h.contain("secrets", func() { h.pass.Secrets = secrets.Load(ctx, h.World, place) })
}
