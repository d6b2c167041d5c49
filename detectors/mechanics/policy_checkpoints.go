package mechanics

import (
	"cmp"
	"fmt"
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

// add takes over what another sets, unless that has a fault.
func (c *CheckpointPolicy) add(other *CheckpointPolicy) error {
	const maxMB, maxDays = 10_000_000, 36_500
	err := cmp.Or(
		checkLimit("max_file_mb", other.MaxFileMB, maxMB), checkLimit("max_project_mb", other.MaxProjectMB, maxMB),
		checkLimit("max_store_mb", other.MaxStoreMB, maxMB), checkLimit("max_age_days", other.MaxAgeDays, maxDays),
		checkPaths(other.Exclude),
	)
	if err != nil {
		return err
	}
	*c = CheckpointPolicy{
		Enabled: cmp.Or(other.Enabled, c.Enabled), Watch: cmp.Or(other.Watch, c.Watch), Exclude: append(c.Exclude, other.Exclude...),
		MaxFileMB: cmp.Or(other.MaxFileMB, c.MaxFileMB), MaxProjectMB: cmp.Or(other.MaxProjectMB, c.MaxProjectMB),
		MaxStoreMB: cmp.Or(other.MaxStoreMB, c.MaxStoreMB), MaxAgeDays: cmp.Or(other.MaxAgeDays, c.MaxAgeDays),
	}
	return nil
}

func checkLimit(key string, value *int64, limit int64) error {
	if value != nil && (*value < 1 || *value > limit) {
		return fmt.Errorf("%s must be from 1 to %d", key, limit)
	}
	return nil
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
