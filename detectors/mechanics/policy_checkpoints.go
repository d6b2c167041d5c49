package mechanics

import (
	"time"

	"guardrails/internal/checkpoint"
)

// CheckpointPolicy is the [checkpoints] part of the user's policy. What is left out keeps its default.
type CheckpointPolicy struct {
	Enabled      *bool    `toml:"enabled"`
	Watch        *bool    `toml:"watch"`
	Exclude      []string `toml:"exclude"`
	MaxFileMB    *int64   `toml:"max_file_mb"`
	MaxProjectMB *int64   `toml:"max_project_mb"`
	MaxStoreMB   *int64   `toml:"max_store_mb"`
	MaxAgeDays   *int64   `toml:"max_age_days"`
}

func (c *CheckpointPolicy) check() error {
	const maxMB, maxDays = 10_000_000, 36_500
	for _, limit := range []struct {
		key   string
		value *int64
		most  int64
	}{{"max_file_mb", c.MaxFileMB, maxMB}, {"max_project_mb", c.MaxProjectMB, maxMB}, {"max_store_mb", c.MaxStoreMB, maxMB}, {"max_age_days", c.MaxAgeDays, maxDays}} {
		if limit.value != nil && (*limit.value < 1 || *limit.value > limit.most) {
			return faultNear(limit.key, "%s must be from 1 to %d", limit.key, limit.most)
		}
	}
	return checkPatterns(c.Exclude)
}

// Checkpoints returns what the policy says of them.
func (p *Policy) Checkpoints() checkpoint.Settings {
	c := p.checkpoints
	settings := checkpoint.Settings{Off: c.Enabled != nil && !*c.Enabled, Exclude: c.Exclude, Limits: checkpoint.DefaultLimits}
	settings.NoWatcher = c.Watch != nil && !*c.Watch
	if c.MaxFileMB != nil {
		settings.File = *c.MaxFileMB << 20
	}
	if c.MaxProjectMB != nil {
		settings.Project = *c.MaxProjectMB << 20
	}
	if c.MaxStoreMB != nil {
		settings.Store = *c.MaxStoreMB << 20
	}
	if c.MaxAgeDays != nil {
		settings.Age = time.Duration(*c.MaxAgeDays) * 24 * time.Hour
	}
	return settings
}
