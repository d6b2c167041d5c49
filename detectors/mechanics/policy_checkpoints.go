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

// addCheckpoints takes over what a file sets, unless that has a fault.
func (p *Policy) addCheckpoints(c *CheckpointPolicy) error {
	const maxMB, maxDays = 10_000_000, 36_500
	settings := p.Checkpoints()
	if c.Enabled != nil {
		settings.Off = !*c.Enabled
	}
	if c.Watch != nil {
		settings.NoWatcher = !*c.Watch
	}
	settings.Exclude = append(settings.Exclude, c.Exclude...)
	err := cmp.Or(
		setLimit(&settings.File, 1<<20, "max_file_mb", c.MaxFileMB, maxMB),
		setLimit(&settings.Project, 1<<20, "max_project_mb", c.MaxProjectMB, maxMB),
		setLimit(&settings.Store, 1<<20, "max_store_mb", c.MaxStoreMB, maxMB),
		setLimit(&settings.Age, 24*time.Hour, "max_age_days", c.MaxAgeDays, maxDays),
		checkPaths(c.Exclude),
	)
	if err == nil {
		p.checkpoints = &settings
	}
	return err
}

func setLimit[T ~int64](limit *T, unit T, key string, value *int64, highest int64) error {
	if value == nil {
		return nil
	} else if *value < 1 || *value > highest {
		return fmt.Errorf("%s must be from 1 to %d", key, highest)
	}
	*limit = T(*value) * unit
	return nil
}

// Checkpoints returns what the policy says of them.
func (p *Policy) Checkpoints() checkpoint.Settings {
	return *cmp.Or(p.checkpoints, &checkpoint.Settings{Limits: checkpoint.DefaultLimits})
}
