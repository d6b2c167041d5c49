// Package grants keeps the calls that the user has allowed, and their pauses. They are in a small
// file of their own, so that they hold with the daemon down.
package grants

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"guardrails/internal/fs/files"
)

const (
	format = 1
	// unusedLifetime is how long a grant for one call waits to be used.
	unusedLifetime = 24 * time.Hour
	// usedLifetime keeps a used grant for the same call, which hooks wired at two levels report twice.
	usedLifetime = 10 * time.Second
	lockTimeout  = 250 * time.Millisecond
)

// Grant lets one exact call through in one project.
type Grant struct {
	ID          string    `json:"id"`
	Fingerprint string    `json:"fingerprint"`
	Project     string    `json:"project"`
	Summary     string    `json:"summary"`
	Always      bool      `json:"always,omitzero"`
	Expires     time.Time `json:"expires,omitzero"`
	Used        bool      `json:"used,omitzero"`
	UsedBy      string    `json:"used_by,omitzero"`
}

// Pause silences the sessions whose id starts with Session, or with Whole the one that has exactly that id.
type Pause struct {
	Session string    `json:"session"`
	Whole   bool      `json:"whole,omitzero"`
	From    time.Time `json:"from"`
	Until   time.Time `json:"until"`
}

// Covers reports whether the pause is meant for a session.
func (p Pause) Covers(session string) bool {
	return session == p.Session || !p.Whole && strings.HasPrefix(session, p.Session)
}

// State is the file's content.
type State struct {
	Format int     `json:"format"`
	Grants []Grant `json:"grants"`
	Pauses []Pause `json:"pauses"`
}

// PausedUntil is the zero time unless the session is paused. With "" it asks about all sessions.
func (s *State) PausedUntil(session string, now time.Time) time.Time {
	var until time.Time
	for _, pause := range s.Pauses {
		// A clock that was set back must not stretch a pause.
		if pause.Covers(session) && now.After(pause.From.Add(-time.Minute)) && now.Before(pause.Until) && pause.Until.After(until) {
			until = pause.Until
		}
	}
	return until
}

// File is the grants file of one state folder.
type File struct {
	path    string
	mu      sync.Mutex
	version files.Version
	state   *State
	err     error
}

// In returns the grants of a state folder.
func In(state string) *File { return &File{path: state + "/grants.json"} }

// Read returns the state, which the caller must not change. A file that can't be read grants nothing.
func (f *File) Read() (*State, error) {
	version := files.VersionOf(f.path)
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.state == nil || version != f.version {
		f.version = version
		f.state, f.err = f.load()
	}
	return f.state, f.err
}

func (f *File) load() (*State, error) {
	var state State
	text, err := files.ReadText(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		return &state, nil
	} else if err == nil {
		err = json.Unmarshal(text, &state)
	}
	if err == nil && state.Format > format {
		err = errors.New("a newer Guardrails wrote it")
	}
	if err != nil {
		return &State{}, fmt.Errorf("%s can't be read, so no grant or pause holds: %w", f.path, err)
	}
	return &state, nil
}

// Change edits the state under a lock. It is on the disk when Change returns.
func (f *File) Change(now time.Time, edit func(*State)) error { return f.change(now, true, edit) }

func (f *File) change(now time.Time, durable bool, edit func(*State)) error {
	ctx, cancel := context.WithTimeout(context.Background(), lockTimeout)
	defer cancel()
	if err := os.WriteFile(f.path+".lock", nil, 0o600); err != nil {
		return err
	}
	unlock, err := files.Lock(ctx, f.path+".lock", files.Exclusive)
	if err != nil {
		return err
	}
	defer unlock()
	state, err := f.load()
	if err != nil {
		return err
	}
	state.Format = format
	state.Grants = slices.DeleteFunc(state.Grants, func(g Grant) bool { return !g.Always && now.After(g.Expires) })
	state.Pauses = slices.DeleteFunc(state.Pauses, func(p Pause) bool { return now.After(p.Until) })
	edit(state)
	text, err := json.Marshal(state, jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	return files.Replace(f.path, 0o600, durable, bytes.NewReader(text))
}

// Add records a grant.
func (f *File) Add(grant Grant, now time.Time) error {
	if !grant.Always {
		grant.Expires = now.Add(unusedLifetime)
	}
	return f.Change(now, func(s *State) {
		s.Grants = slices.DeleteFunc(s.Grants, func(g Grant) bool {
			return g.Fingerprint == grant.Fingerprint && g.Project == grant.Project && (grant.Always || !g.Always)
		})
		s.Grants = append(s.Grants, grant)
	})
}

// Use reports whether a call is granted, and uses up a grant for one call.
func (f *File) Use(fingerprint, project, callID string, now time.Time) bool {
	fits := func(g Grant) bool {
		isValid := g.Always || now.Before(g.Expires)
		isFree := !g.Used || callID != "" && g.UsedBy == callID
		return g.Fingerprint == fingerprint && g.Project == project && isValid && isFree
	}
	state, _ := f.Read()
	if at := slices.IndexFunc(state.Grants, fits); at < 0 || state.Grants[at].Always || state.Grants[at].Used {
		return at >= 0
	}
	granted := false
	err := f.change(now, false, func(s *State) {
		if at := slices.IndexFunc(s.Grants, fits); at >= 0 {
			granted, s.Grants[at].Used, s.Grants[at].UsedBy, s.Grants[at].Expires = true, true, callID, now.Add(usedLifetime)
		}
	})
	return granted && err == nil
}
