package daemon

import (
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"guardrails/daemon/engine"
	"guardrails/internal/config"
	"guardrails/internal/health"
	"guardrails/internal/text/textutil"
	pb "guardrails/proto/guardrails/v1"
	"guardrails/store/journal"
)

// idleAfter is how long after the last event the daemon gives its spare memory back.
const idleAfter = 5 * time.Second

// monitor is what the daemon knows of its own work.
type monitor struct {
	started time.Time
	// journal has the latest decisions. It may be nil.
	journal *journal.Journal

	mu        sync.Mutex
	events    uint64
	latencies [1024]time.Duration
	// config is that of the latest event.
	config *config.Config
	panics []string
	change chan struct{}
	idle   *time.Timer
}

func newMonitor() *monitor {
	return &monitor{started: time.Now(), idle: time.AfterFunc(idleAfter, freeMemory)}
}

// freeMemory collects twice, as the content of a sync.Pool survives one collection.
func freeMemory() {
	runtime.GC()
	debug.FreeOSMemory()
}

// scanned raises the memory limit by what the scanned projects need, or the garbage collector would run all the time.
func (m *monitor) scanned(paths int64) {
	const bytesForEachPath = 2 << 10
	debug.SetMemoryLimit(softMemoryLimit + paths*bytesForEachPath)
	m.idle.Reset(idleAfter)
}

func (m *monitor) observe(request *engine.Request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.latencies[m.events%uint64(len(m.latencies))] = time.Since(request.Received)
	m.events++
	m.config = request.Config
	m.idle.Reset(idleAfter)
}

func (m *monitor) panicked(check string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !slices.Contains(m.panics, check) {
		m.panics = append(m.panics, check)
	}
}

// nextChange is closed when any state next changes.
func (m *monitor) nextChange() <-chan struct{} {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.change == nil {
		m.change = make(chan struct{})
	}
	return m.change
}

func (m *monitor) changed() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.change != nil {
		close(m.change)
		m.change = nil
	}
}

// report adds what the monitor knows to a status, and returns the latest Config, if there is one.
func (m *monitor) report(status *pb.StatusResponse) *config.Config {
	m.mu.Lock()
	latencies := slices.Clone(m.latencies[:min(m.events, uint64(len(m.latencies)))])
	status.Events, status.StartedUnixNano = m.events, m.started.UnixNano()
	for _, check := range m.panics {
		status.Problems = append(status.Problems, health.CheckPanicked.With("the check %s failed on an event", check))
	}
	latest := m.config
	m.mu.Unlock()
	m.reportDecisions(status)
	slices.Sort(latencies)
	if len(latencies) > 0 {
		status.LatencyP50Nanos, status.LatencyP99Nanos = int64(latencies[len(latencies)/2]), int64(latencies[len(latencies)*99/100])
	}
	return latest
}

func (m *monitor) reportDecisions(status *pb.StatusResponse) {
	recent, err := m.journal.Recent()
	if err != nil {
		problem := health.LogUnwritable.With("the decision log can't be written: %s", textutil.Line(err.Error(), 300))
		status.Problems = append(status.Problems, problem)
	}
	for _, d := range recent {
		status.Decisions = append(status.Decisions, &pb.Decision{
			Id: d.ID, UnixNano: d.Time.UnixNano(), Session: d.Session, Verdict: d.Verdict, Rule: d.Rule, Summary: d.Summary,
		})
	}
}
