package outside

import (
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"

	"guardrails/internal/fs/files"
)

const claudeCountFile = "claude-questions.json"

// ClaudeCount is how many questions were put to Claude Code.
type ClaudeCount struct {
	Total uint64 `json:"total"`
	// Today counts those of the local date in Day.
	Today uint64 `json:"today"`
	Day   string `json:"day"`
}

// ReadClaudeCount reads the count in a state folder. A missing or damaged file counts as none.
func ReadClaudeCount(stateDir string, now time.Time) ClaudeCount {
	var count ClaudeCount
	content, err := files.Read(filepath.Join(stateDir, claudeCountFile), 1<<10)
	if err != nil || json.Unmarshal(content, &count) != nil {
		count = ClaudeCount{}
	}
	if day := now.Format(time.DateOnly); count.Day != day {
		count.Day, count.Today = day, 0
	}
	return count
}

func (s *Services) countClaudeQuestion(now time.Time) {
	if s.StateDir == "" {
		return
	}
	s.counting.Lock()
	defer s.counting.Unlock()
	count := ReadClaudeCount(s.StateDir, now)
	count.Total++
	count.Today++
	content, _ := json.Marshal(count)
	// A full disk must not cost the verdict.
	_ = files.Write(filepath.Join(s.StateDir, claudeCountFile), 0o600, content)
}
