//go:build soak

package e2e

import "testing"

func TestSoakTheHistoryInRandomWork(t *testing.T) { playModel(t, 1000, 150) }
