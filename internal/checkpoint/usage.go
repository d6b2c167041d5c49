package checkpoint

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"guardrails/internal/fs/files"
)

// The usage file spares a new process from walking the store. Tidy writes its first line, and each
// process adds a line whenever it has written some more bytes.
const (
	usageHeader = "tidied %d, limits %d %d, size %d"
	// minRecordedGrowth is how much a process may write without saying so.
	minRecordedGrowth = 256 << 10
	// tidyEvery is for the limit on age.
	tidyEvery = 6 * time.Hour
)

type usage struct {
	tidied time.Time
	limits Limits
	// size is what the last Tidy left.
	size, growth int64
}

func (s *Store) usagePath() string { return filepath.Join(s.dir, "usage") }

func (s *Store) noteGrowth(bytes int64) {
	if s.unrecorded.Add(bytes) < minRecordedGrowth {
		return
	}
	if file, err := os.OpenFile(s.usagePath(), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err == nil {
		_, _ = fmt.Fprintf(file, "\n%d", s.unrecorded.Swap(0))
		_ = file.Close()
	}
}

// readUsage gives the time of 1970 if the file is missing or damaged.
func (s *Store) readUsage() usage {
	u := usage{growth: s.unrecorded.Load()}
	text, _ := files.Read(s.usagePath(), 1<<20)
	header, rest, _ := strings.Cut(string(text), "\n")
	var seconds int64
	if _, err := fmt.Sscanf(header, usageHeader, &seconds, &u.limits.Store, &u.limits.Age, &u.size); err != nil {
		seconds = 0
	}
	if info, err := os.Lstat(s.usagePath()); err == nil {
		// Expiry goes by the times of files, so this one's counts too.
		seconds = min(seconds, info.ModTime().Unix())
	}
	u.tidied = time.Unix(seconds, 0)
	for line := range strings.FieldsSeq(rest) {
		bytes, _ := strconv.ParseInt(line, 10, 64)
		u.growth += bytes
	}
	return u
}

func (s *Store) writeUsage(u usage) error {
	s.unrecorded.Store(0)
	text := fmt.Sprintf(usageHeader+"\n%d", u.tidied.Unix(), u.limits.Store, int64(u.limits.Age), u.size, u.growth)
	return cmp.Or(s.WriteFile(s.usagePath(), []byte(text)), os.Chtimes(s.usagePath(), u.tidied, u.tidied))
}

// Usage estimates Size without a walk.
func (s *Store) Usage() int64 {
	u := s.readUsage()
	return u.size + u.growth
}

// Size is what the store takes on the disk.
func (s *Store) Size() int64 {
	var size int64
	eachFile(s.dir, func(_ string, info fs.FileInfo) { size += onDisk(info.Size()) })
	return size
}

// NeedsTidying reports whether Tidy would do anything. It reads one small file.
func (s *Store) NeedsTidying(now time.Time, limits Limits) bool {
	if now.Sub(time.Unix(s.unfinishedTidy.Load(), 0)).Abs() < time.Minute {
		return false
	}
	u := s.readUsage()
	since := now.Sub(u.tidied).Abs()
	if since > tidyEvery || u.limits.Store != limits.Store || u.limits.Age != limits.Age {
		return true
	}
	// What the last round had to spare must not start another with each small write.
	return u.size+u.growth > limits.Store && (u.growth > limits.Store/100 || since > writingTime)
}
