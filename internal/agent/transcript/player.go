package transcript

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"guardrails/internal/agent"
	"guardrails/internal/agent/payload"
	"guardrails/internal/bounded"
	"guardrails/internal/event"
	"guardrails/internal/text/textutil"
)

// Bounds on what waits for a later line.
const maxOpenCalls, maxReadings = 4096, 64

// Player turns a transcript back into the events that hooks would have reported.
type Player struct {
	// Dir is the folder that the next events happen in.
	Dir string
	// Subagent makes the next events and readings. It is empty for the main agent.
	Subagent string
	// OfSubagent says that the whole transcript is a subagent's, so no prompt in it is the person's.
	OfSubagent bool
	// Said is the main agent's last message, while nothing has followed it. SaidLine, if set, is where its Stop is reported.
	Said     string
	SaidLine int
	// Line is the number of the line that is being read.
	Line int

	counts   agent.Counts
	send     func(ev *event.Event, line int)
	now      time.Time
	readings map[string][]event.Reading
	open     map[string]event.Call
}

// Play decodes each line, and hands it to read. Skip, which may be nil, picks the lines that are not worth decoding.
func Play[Line any](text io.Reader, emit func(*event.Event, int), skip func([]byte) bool, read func(*Player, *Line)) (agent.Counts, error) {
	p := &Player{send: emit, open: map[string]event.Call{}, readings: map[string][]event.Reading{}}
	err := eachLine(text, func(data []byte) {
		p.Line++
		if len(data) == 0 || skip != nil && skip(data) {
			return
		}
		var line Line
		if json.Unmarshal(data, &line, payload.Lenient) == nil {
			read(p, &line)
		} else {
			p.counts.BadLines++
		}
	})
	if err == nil {
		p.EndTurn()
	}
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
		p.readings[p.Subagent] = bounded.Append(p.readings[p.Subagent], maxReadings, reading)
	}
}

// Emit sends an event.
func (p *Player) Emit(ev *event.Event) { p.emitAt(p.Line, p.Subagent, ev) }

func (p *Player) emitAt(line int, subagent string, ev *event.Event) {
	ev.Time, ev.Dir, ev.Subagent, ev.Readings = p.now, p.Dir, subagent, p.readings[subagent]
	delete(p.readings, subagent)
	p.send(ev, line)
}

// Prompt reports a prompt.
func (p *Player) Prompt(text string, fromPerson bool) {
	p.Emit(&event.Event{Kind: event.Prompt, Text: text, FromPerson: fromPerson && !p.OfSubagent})
}

// EndTurn reports a Stop, if the main agent's last step was a message.
func (p *Player) EndTurn() {
	if p.Said != "" {
		p.emitAt(cmp.Or(p.SaidLine, p.Line), "", &event.Event{Kind: event.Stop, Text: p.Said})
		p.Said = ""
	}
}

// Begin reports a call with any readings about it, unless it is open already.
func (p *Player) Begin(call event.Call, readings ...event.Reading) {
	if _, isOpen := p.open[call.ID]; isOpen {
		return
	} else if len(p.open) >= maxOpenCalls {
		delete(p.open, slices.Min(slices.Collect(maps.Keys(p.open))))
	}
	p.open[call.ID] = call
	p.counts.Calls++
	p.readings[p.Subagent] = append(p.readings[p.Subagent], readings...)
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

// maxLineLength bounds the memory that a transcript takes to read. A longer line is cut, and so won't parse.
const maxLineLength = 64 << 20

// eachLine visits a transcript's lines, trimmed. A line is valid only during its visit.
func eachLine(transcript io.Reader, visit func(line []byte)) error {
	reader := bufio.NewReaderSize(textutil.Decoding(transcript), 256<<10)
	var long []byte
	for {
		line, err := reader.ReadSlice('\n')
		continues := errors.Is(err, bufio.ErrBufferFull)
		if (continues || len(long) > 0) && len(long) < maxLineLength {
			long = append(long, line...)
		}
		if continues {
			continue
		} else if len(long) > 0 {
			line = long
		}
		visit(bytes.TrimSpace(line))
		long = long[:0]
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}
