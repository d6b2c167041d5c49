//go:build soak

package e2e

import (
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"guardrails/e2e/harness"
)

// soakSettle is longer than the daemon takes to give its spare memory back.
const soakSettle = 8 * time.Second

func TestSoakKills(t *testing.T) {
	oldestLost := newSubject(t).killUnderLoad(200)
	if t.Log("the oldest call that was lost had been acknowledged for", oldestLost); oldestLost > time.Second {
		t.Error("that is over a second")
	}
}

// goroutinesAtEnd ends a daemon with the signal that has it list them.
func goroutinesAtEnd(daemon *harness.Daemon) int {
	said, _ := daemon.End(syscall.SIGQUIT)
	return strings.Count(said, "\ngoroutine ")
}

func TestSoakMillionEvents(t *testing.T) {
	const sessions, rounds, callsInRound = 1000, 8, 42
	s := newSubject(t)
	s.NoRaceDetector = true
	daemon := s.serve()
	s.rulesHold("GUARDRAILS_LOG=off")
	fewest := daemon.Usage().Descriptors
	goroutines := goroutinesAtEnd(daemon)
	must(t, os.Remove(s.database()))

	daemon = s.serve()
	var resident []float64
	for round := range rounds {
		start := time.Now()
		must(t, s.Load(t.Context(), sessions, round*callsInRound, (round+1)*callsInRound))
		resident = append(resident, daemon.Usage().Resident)
		t.Logf("round %d: %.0f events a second, %.0f MB", round, 3*sessions*callsInRound/time.Since(start).Seconds(), resident[round])
	}
	if events := s.status().GetEvents(); events != 3*sessions*rounds*callsInRound {
		t.Errorf("the daemon counted %d events", events)
	}
	// What a session remembers is full after about 200 calls.
	if full, last := slices.Max(resident[:rounds-2]), resident[rounds-1]; last > full*1.15 {
		t.Errorf("memory still grows: from %.0f MB to %.0f MB", full, last)
	}
	s.staysUnder(daemon, 100)
	// Each hook is a connection of its own, which is where a leak would be.
	for n := range 2000 {
		s.expect("", s.Encode(s.Work(harness.LoadSession(0), n)[0]))
	}
	// Until the turn ends those calls are open, and following their project takes three descriptors.
	s.expect("", s.Encode(harness.Payload{Session: harness.LoadSession(0), Event: "Stop"}))
	time.Sleep(soakSettle)
	after := daemon.Usage()
	t.Logf("at rest: %.0f MB, %d descriptors; state folder: %d MB", after.Resident, after.Descriptors, s.stateSize()>>20)
	if after.Descriptors > fewest+2 || s.stateSize() > 100<<20 {
		t.Errorf("it began with %d descriptors, and its files may take 100 MB", fewest)
	}
	if now := goroutinesAtEnd(daemon); goroutines == 0 || now > goroutines+runtime.NumCPU()+4 {
		t.Errorf("goroutines went from %d to %d", goroutines, now)
	}
	s.serve()
	s.countedOnce(sessions, rounds*callsInRound)
}

func (s *subject) stateSize() (size int64) {
	must(s.t, filepath.Walk(s.State, func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			size += info.Size()
		}
		return err
	}))
	return size
}

func TestSoakIdle(t *testing.T) {
	s := newSubject(t)
	daemon := s.serve()
	must(t, s.Load(t.Context(), 10, 0, 200))
	s.rulesHold()
	s.expect("deny", s.padded(s.bash("rm -rf /"), 10<<20))
	time.Sleep(soakSettle)
	before := daemon.Usage()
	time.Sleep(30 * time.Second)
	after := daemon.Usage()
	wakeups := after.Wakeups - before.Wakeups
	t.Logf("%.1f MB, of which %.1f MB are mapped files; %d wake-ups in 30 s", after.Resident, after.Mapped, wakeups)
	// Go's runtime looks around once a minute, and that takes a few.
	if after.Resident > 25 || wakeups > 10 {
		t.Error("an idle daemon may hold 25 MB, and has nothing to wake for")
	}
}

func TestSoakManyLargePayloads(t *testing.T) { newSubject(t).floodWithLargePayloads(24) }

func TestSoakRandomlyGarbledDatabases(t *testing.T) {
	s := newSubject(t)
	whole := s.storeSessions(100)
	page := os.Getpagesize()
	for range 300 {
		garbled := slices.Clone(whole)
		for range 1 + rand.N(8) {
			// A page's first bytes are its structure, which no checksum covers.
			garbled[rand.N(min(len(whole)/page, 32))*page+rand.N([]int{32, 256, page}[rand.N(3)])] = byte(rand.N(256))
		}
		must(t, os.WriteFile(s.database(), garbled, 0o600))
		daemon := s.serve()
		s.tell(s.failedRead("a"))
		s.status()
		if said, err := daemon.End(syscall.SIGTERM); err != nil {
			t.Fatalf("%v: %.2000s", err, said)
		}
	}
}
