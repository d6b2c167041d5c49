package database

import (
	"bufio"
	"context"
	"io"
	"time"
)

// These say how long the probe's client stays connected after its last use. A server that shuts down gently waits for it,
// so it stays long only while the model is working out its next call.
const (
	probeIdle         = 8 * time.Second
	probeBetweenCalls = 2 * time.Minute
)

// probe asks a server whether anything was written. Starting a client takes longer than all the rest of a hook, so one is kept.
// It is never connected to the covered database, which then could not be dropped or used as a template.
type probe struct {
	in   io.Writer
	out  *bufio.Scanner
	stop context.CancelFunc
	idle *time.Timer
	// lines is the length of the first answer. Knowing it saves the later ones a second statement to mark their end.
	lines int
}

// startProbe returns nil if the client can't be started.
func startProbe(ctx context.Context, c *conn) *probe {
	if c.neutral == c.Name {
		return nil
	}
	ctx, stop := context.WithCancel(ctx)
	cmd := c.clientOf(ctx, c.neutral)
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	if cmd.Start() != nil {
		stop()
		return nil
	}
	go func() {
		_ = cmd.Wait()
		stop()
	}()
	return &probe{in: in, out: bufio.NewScanner(out), stop: stop, idle: time.AfterFunc(probeIdle, stop)}
}

// mark is "" if the client has gone, or does not answer.
func (p *probe) mark(c *conn) string {
	if p == nil {
		return ""
	}
	p.idle.Reset(5 * time.Second)
	defer p.idle.Reset(probeIdle)
	question := c.markSQL + ";\n"
	if p.lines == 0 {
		question += "SELECT 'end';\n"
	}
	_, _ = io.WriteString(p.in, question)
	var answer []string
	for p.out.Scan() {
		if p.out.Text() == "end" {
			p.lines = len(answer)
		} else {
			answer = append(answer, p.out.Text())
		}
		if len(answer) == p.lines {
			return c.markOf(answer)
		}
	}
	return ""
}

func (p *probe) close() {
	if p != nil {
		p.stop()
	}
}

func (p *probe) closeAfter(idle time.Duration) {
	if p != nil {
		p.idle.Reset(idle)
	}
}
