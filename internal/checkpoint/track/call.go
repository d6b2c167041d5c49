package track

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"guardrails/internal/checkpoint"
	"guardrails/internal/effects"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/impact"
)

// Call describes a tool call.
type Call struct {
	Project
	// Key is the same at the call's start and at its end.
	Key               checkpoint.CallKey
	Session, Subagent string
	// Task is the agent's id for a command that goes on in the background. It is needed only at the call's end.
	Task string

	// The rest is needed only at its start.
	ID, Command string
	// Turn is when the person last spoke.
	Turn    time.Time
	Effects []effects.Effect
	Plan    impact.Plan
	// Prompted says that the person is prompted first, so the call may never run.
	Prompted bool
	// Promised says that the person is given the id before the call runs.
	Promised bool
}

// state is how far a call has got.
type state int32

const (
	// announced has had its first hook. It may be waiting for the person, running, or refused.
	announced state = iota
	// superseded is announced, but its agent has gone on to another call.
	superseded
	// inBackground has had its last hook, and is still running.
	inBackground
	// The last look of these is under way. They differ in what is known: it ran, its background command is over, or no event came.
	ran
	leftBackground
	unreported
	// closed has its entry in the journal.
	closed
)

func (s state) isEnding() bool { return s >= ran }

// call is one whose entry may still grow. Its exported fields are stored with the open entry, for a restart.
type call struct {
	// These don't change after the call's start.
	Project  Project   `json:"project"`
	Entered  []Project `json:"entered,omitzero"`
	Session  string    `json:"session"`
	Subagent string    `json:"subagent,omitzero"`
	Intent   *intent   `json:"intent"`
	// Started is by the real clock, and Opened by the Recorder's.
	Started time.Time `json:"started"`
	Opened  time.Time `json:"opened"`
	// Stale says that it started before a scan had finished. The last one began at Scanned, if there was one.
	Stale   bool      `json:"stale,omitzero"`
	Scanned time.Time `json:"scanned,omitzero"`
	key     checkpoint.CallKey
	// trees has the project's own first.
	trees []*tree
	saved Saved
	// isResumed says that another process saw its start, so nobody may have looked at its files for a while.
	isResumed bool
	follower  *time.Timer
	// done is closed when the call is.
	done  chan struct{}
	state atomic.Int32

	// mu guards the rest, and is held while the entry is written.
	mu sync.Mutex
	// Background says that it is or was inBackground.
	Background bool   `json:"background,omitzero"`
	Task       string `json:"task,omitzero"`
	// Heir is the session that has taken over the command in the background from one that was cleared.
	Heir string `json:"heir,omitzero"`
	// Trails and Staged have what has become of each file and each entry of an index, and Moves of each repository.
	// They have not yet been divided between the call and the person.
	Trails map[checkpoint.Name]*trail `json:"trails,omitempty"`
	Staged map[checkpoint.Name]*step  `json:"staged,omitempty"`
	Moves  map[checkpoint.Name]*move  `json:"moves,omitempty"`
	// ExpectedRefs and ExpectedStaged are the refs and the versions in an index that it was going to drop.
	ExpectedRefs   refSet              `json:"expected_refs,omitzero"`
	ExpectedStaged []checkpoint.Change `json:"expected_staged,omitzero"`
	// Fixed are the changes that are in its entry for good.
	Fixed []checkpoint.Change `json:"fixed,omitzero"`
	// Told has the paths and commits that a notice has named.
	Told  map[checkpoint.Name]bool `json:"told,omitempty"`
	entry *checkpoint.Entry
	// isOnDisk says that its open entry has been written.
	isOnDisk bool
	// isRefused says that an event reported that it never started.
	isRefused bool
	// ended is when its end was reported, by the real clock.
	ended time.Time
	// cutOff is when the agent died while it ran.
	cutOff time.Time
}

func callOf(key checkpoint.CallKey, entry *checkpoint.Entry) *call {
	return &call{
		key: key, entry: entry, done: make(chan struct{}), Told: map[checkpoint.Name]bool{},
		Trails: map[checkpoint.Name]*trail{}, Staged: map[checkpoint.Name]*step{}, Moves: map[checkpoint.Name]*move{},
	}
}

func (c *call) is() state { return state(c.state.Load()) }

// advance reports whether the call was in one of some states, and so is now in the next.
func (c *call) advance(next state, from ...state) bool {
	return slices.ContainsFunc(from, func(s state) bool { return c.state.CompareAndSwap(int32(s), int32(next)) })
}

func (c *call) projects() []Project { return append([]Project{c.Project}, c.Entered...) }

// treeFor returns the tree that keeps a path for the call: the innermost that holds it, or else the project's own.
func (c *call) treeFor(name string) *tree {
	best := c.trees[0]
	for _, t := range c.trees[1:] {
		if pathutil.Inside(name, t.root) && (len(t.root) > len(best.root) || !pathutil.Inside(name, best.root)) {
			best = t
		}
	}
	return best
}

var resumeFormat = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsonv1.FormatDurationAsNano(true))

// writeOpen stores the entry of a call that has not ended. It needs the call's lock.
func (r *Recorder) writeOpen(c *call) error {
	if c.Project.Settings.Off && r.isDaemon {
		return nil
	}
	var err error
	if c.entry.Resume, err = json.Marshal(c, resumeFormat); err == nil {
		err = r.store.Open(c.key, c.entry)
	}
	c.entry.Resume = nil
	r.noteWrite(err)
	c.isOnDisk = c.isOnDisk || err == nil
	return err
}

// resumeCalls takes up the open calls that another process left in the store.
func (r *Recorder) resumeCalls() {
	for _, key := range r.store.OpenKeys() {
		r.find(key)
	}
}

// find returns an open call, which another process may have seen start, or nil.
func (r *Recorder) find(key checkpoint.CallKey) *call {
	r.mu.Lock()
	defer r.mu.Unlock()
	if c := r.calls[key]; c != nil || key == checkpoint.UndoKey {
		return c
	}
	entry := r.store.Opened(key)
	if entry == nil {
		return nil
	}
	c := callOf(key, entry)
	c.isOnDisk, c.isResumed = true, true
	if err := json.Unmarshal(entry.Resume, c, resumeFormat); err != nil || c.Intent == nil {
		// An earlier release opened it. It can be undone as it is.
		return nil
	}
	entry.Resume = nil
	if c.Background {
		c.advance(inBackground, announced)
	}
	for _, in := range c.projects() {
		// The settings may have changed since, and the tree's are the later ones.
		t := r.trees[in.Root]
		if t == nil {
			t = r.lockedTreeOf(in)
		}
		c.trees = append(c.trees, t)
	}
	r.calls[key] = c
	r.startFollowing(c)
	return c
}
