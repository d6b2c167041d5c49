// Package store keeps sessions and circuit breakers in bbolt, written behind the daemon's memory.
//
// The file has three buckets. "meta" holds the format version; "sessions" and "breakers" hold
// protobuf records, each followed by its CRC-32, as bbolt does not check its data pages.
package store

import (
	"errors"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"go.etcd.io/bbolt"

	"guardrails/internal/health"
	pb "guardrails/proto/guardrails/v1"
	"guardrails/store/migrate"
)

// Kind is a kind of record, and the name of its bucket.
type Kind string

// The kinds of record.
const (
	Sessions Kind = "sessions"
	Breakers Kind = "breakers"
)

const (
	// delay gathers changes into one write, well inside the second that may be lost.
	delay = 250 * time.Millisecond
	// retryDelay follows a write that failed.
	retryDelay = 5 * time.Second
)

// Contents are the records that a database held when it was opened.
type Contents struct {
	Sessions []*pb.Session
	Breakers []*pb.Breaker
}

// Encoder returns a record as it now is, or nil if it is to be deleted.
type Encoder func() []byte

type key struct {
	kind Kind
	name string
}

// Store is the database. When it can't be written, the daemon goes on from memory and Problems says why.
type Store struct {
	path string
	// writing is held for a write, and guards the four fields after it.
	writing sync.Mutex
	db      *bbolt.DB
	// left is the file as the last write left it.
	left os.FileInfo
	// frozen keeps a file that is not ours to change as it is.
	frozen bool
	// saved has every record that is in the file, to fill a new one if the file is lost.
	saved map[key]Encoder

	mu               sync.Mutex
	dirty            map[key]Encoder
	timer            *time.Timer
	opening, failing *pb.Problem
}

// Open reads a database, creating it or setting a damaged one aside as needed.
func Open(path string) (*Store, Contents) {
	s := &Store{path: path, dirty: map[key]Encoder{}, saved: map[key]Encoder{}}
	contents := s.inspect()
	for _, session := range contents.Sessions {
		if err := migrate.Session(session); err != nil {
			const text = "part of session %s, which an earlier release stored, can't be read: %v"
			s.opening = health.StoreMigration.With(text, session.GetId(), err)
			// What could be read is written back, so that the problem is reported once.
			record := Encode(session)
			s.Changed(Sessions, session.GetId(), func() []byte { return slices.Clone(record) })
		}
	}
	for _, breaker := range contents.Breakers {
		record := Encode(breaker)
		s.Holds(Breakers, breaker.GetEndpoint(), func() []byte { return slices.Clone(record) })
	}
	s.Flush()
	return s, contents
}

// inspect reads whatever file is at the path, and decides whether it may be written.
func (s *Store) inspect() Contents {
	contents, err := load(s.path)
	switch {
	case errors.Is(err, errNewer):
		s.freeze(health.StoreNewer.With("%s is from a newer Guardrails. It is left untouched, and nothing is saved", s.path))
	case errors.Is(err, errDamaged):
		s.setAside(err)
	case err != nil:
		s.freeze(health.StoreUnreadable.With("%s can't be read, so nothing is saved: %v", s.path, err))
	default:
		return contents
	}
	// A fault can leave half a record among them.
	return Contents{}
}

func (s *Store) freeze(problem *pb.Problem) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.frozen, s.opening = true, problem
}

func (s *Store) setAside(cause error) {
	aside, err := setAside(s.path)
	if err != nil {
		s.freeze(health.StoreStuck.With("%s can't be used (%v) or moved: %v", s.path, cause, err))
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.opening = health.StoreReset.With("%s was set aside as %s: %v", s.path, aside, cause)
}

// Holds says how to encode a record that Open returned, so that it outlives the file even if it never changes.
func (s *Store) Holds(kind Kind, name string, encode Encoder) {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.saved[key{kind, name}] = encode
}

// Changed has a record written soon. It never waits for the disk.
func (s *Store) Changed(kind Kind, name string, encode Encoder) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.dirty[key{kind, name}] = encode
	if s.timer == nil {
		s.timer = time.AfterFunc(delay, s.Flush)
	}
}

// Flush writes what has changed.
func (s *Store) Flush() {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.mu.Lock()
	batch := s.dirty
	if s.dirty = map[key]Encoder{}; s.timer != nil {
		s.timer.Stop()
	}
	s.timer = nil
	s.mu.Unlock()
	if s.frozen {
		return
	}
	err := s.write(batch)
	if errors.Is(err, errDamaged) {
		// A database that has faulted may never release its lock, so it is not closed.
		s.db = nil
		s.setAside(err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failing = nil; err == nil {
		return
	}
	s.failing = health.StoreUnwritable.With("%s can't be written: %v", s.path, err)
	maps.Copy(batch, s.dirty)
	if s.dirty = batch; s.timer == nil {
		s.timer = time.AfterFunc(retryDelay, s.Flush)
	}
}

func (s *Store) write(batch map[key]Encoder) (err error) {
	defer catchFault(&err)()
	if s.db != nil && s.disturbed() {
		_ = s.db.Close()
		s.db = nil
		if s.inspect(); s.frozen {
			return nil
		}
	}
	defer func() { s.left, _ = os.Stat(s.path) }()
	if s.db == nil {
		if s.db, err = openForWriting(s.path); err != nil {
			return err
		}
		for k, encode := range s.saved {
			if batch[k] == nil {
				batch[k] = encode
			}
		}
	}
	if len(batch) == 0 {
		return nil
	}
	return s.db.Update(func(tx *bbolt.Tx) error {
		for k, encode := range batch {
			bucket, record := tx.Bucket([]byte(k.kind)), encode()
			if record == nil || k.name == "" || len(k.name) > bbolt.MaxKeySize {
				// A name that bbolt refuses would fail every later write too.
				delete(s.saved, k)
				err = bucket.Delete([]byte(k.name))
			} else {
				s.saved[k] = encode
				err = bucket.Put([]byte(k.name), seal(record))
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// disturbed reports whether someone else has deleted, replaced or written the file.
func (s *Store) disturbed() bool {
	now, err := os.Stat(s.path)
	return err != nil || !os.SameFile(now, s.left) || now.Size() != s.left.Size() || !now.ModTime().Equal(s.left.ModTime())
}

// Yield stops all writing if the file is no longer as we left it: its folder is being deleted, or is another daemon's.
func (s *Store) Yield() {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.frozen = s.frozen || s.db == nil || s.disturbed()
}

// Problems says what is wrong with the database.
func (s *Store) Problems() []*pb.Problem {
	s.mu.Lock()
	defer s.mu.Unlock()
	var problems []*pb.Problem
	for _, problem := range []*pb.Problem{s.opening, s.failing} {
		if problem != nil {
			problems = append(problems, problem)
		}
	}
	return problems
}

// Close writes what has changed and releases the file.
func (s *Store) Close() error {
	s.Flush()
	s.writing.Lock()
	defer s.writing.Unlock()
	if s.frozen = true; s.db == nil {
		return nil
	}
	return s.db.Close()
}
