package journal

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"guardrails/internal/text/textutil"
)

// A project in which something may be waiting has a mark: an empty file with the time of the first such fact.
// So the start of a session costs one stat when nothing is.
// Once a session has told of it, the mark has toldSuffix until the report is read.
const marksDir, toldSuffix = "waiting", ".told"

// IsClaim reports whether the fact is a warning that the model said more than its work backs.
func (f *Fact) IsClaim() bool {
	return f.Kind == Warned && (f.Rule == UnverifiedClaim || f.Rule == TestWeakened)
}

// IsLapse reports whether the fact is the warning that the hooks were switched off.
func (f *Fact) IsLapse() bool { return f.Kind == Warned && f.Rule == HooksOff }

func (f *Fact) mayNeedUser() bool {
	switch f.Kind {
	case Lost, Asked, Refused, Halted, Died:
		return true
	case Stopped:
		return f.Tests.Fails() || f.Question != "" || f.Error != ""
	default:
		return f.IsClaim() || f.IsLapse()
	}
}

// AsStored is a path as it reads back from the journal, in which each byte that is not UTF-8 is replaced.
func AsStored(path string) string { return strings.Map(func(r rune) rune { return r }, path) }

func (j *Journal) markPath(project string) string {
	return filepath.Join(j.dir, marksDir, strconv.FormatUint(textutil.Digest(AsStored(project)), 36))
}

func (j *Journal) markWaiting(project string, when time.Time) error {
	path := j.markPath(project)
	if since := j.WaitingSince(project); !since.IsZero() && !since.After(when) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return errors.Join(os.WriteFile(path, nil, 0o600), os.Chtimes(path, when, when))
}

// WaitingSince is the time of a project's first fact that the user may not have heard of, or zero.
func (j *Journal) WaitingSince(project string) time.Time { return markTime(j.markPath(project)) }

func markTime(path string) time.Time {
	info, err := os.Stat(path)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// MarkTold notes that a session has told the user of a project. Of several callers at one time, it is true for one.
func (j *Journal) MarkTold(project string) bool {
	path := j.markPath(project)
	if !markTime(path + toldSuffix).IsZero() {
		return os.Remove(path) == nil
	}
	return os.Rename(path, path+toldSuffix) == nil
}

// ClearWaiting notes that the user has read the report of a project.
func (j *Journal) ClearWaiting(project string) {
	_ = os.Remove(j.markPath(project))
	_ = os.Remove(j.markPath(project) + toldSuffix)
}

// UnreadSince is the time of the first fact that no report has shown, or zero.
// It is that of all projects, unless one is given by its path.
func (j *Journal) UnreadSince(project string) (since time.Time) {
	j.eachMark(func(path string, info fs.FileInfo) {
		fits := !filepath.IsAbs(project) || strings.TrimSuffix(path, toldSuffix) == j.markPath(project)
		if fits && (since.IsZero() || info.ModTime().Before(since)) {
			since = info.ModTime()
		}
	})
	return since
}

// ClearAllWaiting is ClearWaiting for every project.
func (j *Journal) ClearAllWaiting() {
	j.eachMark(func(path string, _ fs.FileInfo) { _ = os.Remove(path) })
}

// pruneMarks drops the marks that are older than the journal. A later fact in such a project makes a new one.
func (j *Journal) pruneMarks(now time.Time) {
	j.eachMark(func(path string, info fs.FileInfo) {
		if now.Sub(info.ModTime()) > Age {
			_ = os.Remove(path)
		}
	})
}

func (j *Journal) eachMark(visit func(path string, info fs.FileInfo)) {
	dir := filepath.Join(j.dir, marksDir)
	marks, _ := os.ReadDir(dir)
	for _, mark := range marks {
		if info, err := mark.Info(); err == nil {
			visit(filepath.Join(dir, mark.Name()), info)
		}
	}
}
