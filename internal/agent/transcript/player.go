package transcript

import (
	"io"
	"time"

	"github.com/go-json-experiment/json"

	"guardrails/internal/agent"
	"guardrails/internal/agent/payload"
	"guardrails/internal/bounded"
	"guardrails/internal/event"
)

// Bounds on what waits for a later line.
const maxOpenCalls, maxReadings = 4096, 64

// Player turns a transcript back into the events that hooks would have reported.
type Player struct {
	// Dir is the folder that the next events happen in.
	Dir string
	// Subagent makes the next events. It is empty for the main agent, whose context the readings are about.
	Subagent string

	counts   agent.Counts
	send     func(ev *event.Event, line int)
	line     int
	now      time.Time
	readings []event.Reading
	open     map[string]event.Call
}

// Play decodes each line, and hands it to read.
func Play[Line any](transcript io.Reader, emit func(*event.Event, int), read func(*Player, *Line)) (agent.Counts, error) {
	p := &Player{send: emit, open: map[string]event.Call{}}
	err := payload.EachLine(transcript, func(text []byte) {
		p.line++
		var line Line
		if json.Unmarshal(text, &line, payload.Lenient) == nil {
			read(p, &line)
		} else if len(text) > 0 {
			p.counts.BadLines++
		}
	})
	return p.counts, err
}

// At sets the clock, if the stamp is a time.
func (p *Player) At(stamp string) {
	if when, err := time.Parse(time.RFC3339Nano, stamp); err == nil {
		p.now = when
	}
}

// Note keeps a reading for the next event.
func (p *Player) Note(reading event.Reading) {
	if reading != (event.Reading{}) {
		p.readings = bounded.Append(p.readings, maxReadings, reading)
	}
}

// Emit sends an event.
func (p *Player) Emit(ev *event.Event) {
	ev.Time, ev.Dir, ev.Subagent = p.now, p.Dir, p.Subagent
	if p.Subagent == "" {
		ev.Readings, p.readings = p.readings, nil
	}
	p.send(ev, p.line)
}

// Begin reports a call, unless it is open already.
func (p *Player) Begin(call event.Call) {
	if _, isOpen := p.open[call.ID]; isOpen {
		return
	} else if len(p.open) >= maxOpenCalls {
		clear(p.open)
	}
	p.open[call.ID] = call
	p.counts.Calls++
	p.Emit(&event.Event{Kind: event.BeforeCall, Calls: []event.Call{call}})
}

// End reports the result of an open call, which finish fills in.
func (p *Player) End(id string, finish func(*event.Call)) {
	call, isOpen := p.open[id]
	if !isOpen {
		return
	}
	delete(p.open, id)
	finish(&call)
	call.Ran = call.Outcome != event.NotRun
	p.Emit(&event.Event{Kind: event.AfterCalls, Calls: []event.Call{call}})
}
