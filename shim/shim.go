// Package shim is the hook program. It forwards bytes to the daemon, keeps the time budget,
// and has the local rules applied some other way when the daemon gives no verdict.
//
// It starts once for every hook event, so what it links is what it costs: it does without
// net, fmt and every protocol library, and starts no goroutine or timer.
package shim

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"guardrails/internal/config/envvar"
	"guardrails/internal/socket"
)

const (
	// greetingWait is how long a daemon has to show that it is alive.
	greetingWait = 150 * time.Millisecond
	// startWait is how long a daemon that was just started has to open its socket.
	startWait = 200 * time.Millisecond
	// promptWait replaces both for a prompt. It has no fallback, and what it forbids must not be lost to a busy machine.
	promptWait = 2 * time.Second
	// fallbackReserve is the end of the budget that is kept for the one-shot run.
	fallbackReserve = 400 * time.Millisecond
	// exitReserve covers the start and exit of this process.
	exitReserve = 50 * time.Millisecond
)

// Run handles the hook event on standard input and prints the reply, if there is one.
func Run(args []string) {
	start := time.Now()
	budget := budget(os.Getenv(envvar.Budget))
	request := readRequest(start.Add(budget / 2))
	if len(request.payload) == 0 {
		return
	}
	request.environment = forwarded(os.Environ())
	request.agent = agentIn(args)
	request.noStart = len(args) > 0 && args[len(args)-1] == socket.NoStartFlag
	end := &deadline{at: start.Add(budget), withheld: max(defaultBudget-budget, 0)}
	reply := answer(socket.DefaultDirs().WithArgs(args), &request, end)
	_ = writeAll(unix.Stdout, reply, end.less(exitReserve/2))
}

// deadline is the end of the budget. Only the daemon can tell that a short budget is a repository's, and so to be ignored.
// It then sends its response's headers ahead, and the budget gets back what was withheld.
type deadline struct {
	at       time.Time
	withheld time.Duration
}

func (d *deadline) less(reserve time.Duration) time.Time { return d.at.Add(-reserve) }

func (d *deadline) extend() { d.at, d.withheld = d.at.Add(d.withheld), 0 }

func answer(dirs socket.Dirs, request *request, end *deadline) []byte {
	if reply, err := askDaemon(dirs, request, end); err == nil {
		return reply
	}
	// A call's end is needed too, to record what became of the files that it named.
	gates := request.gatesACall()
	if !gates && !request.endsACall() {
		return nil
	}
	if reply, err := judgeOnce(dirs, request, end.less(exitReserve)); err == nil || !gates {
		return reply
	}
	return request.uncheckedReply()
}

func askDaemon(dirs socket.Dirs, request *request, end *deadline) ([]byte, error) {
	deadline := end.less(fallbackReserve)
	if dirs.State == "" {
		return nil, socket.ErrNoHome
	}
	// The end of a call is for the daemon that saw its start.
	if !request.noStart && dirs.Outdated() && !request.endsACall() {
		dirs.ReplaceDaemon(deadline.Add(-greetingWait))
	}
	forStart, forGreeting := startWait, greetingWait
	if request.isPrompt() {
		forStart, forGreeting = promptWait, promptWait
	}
	fd, err := dial(dirs.Socket())
	if noDaemon(err) && !request.noStart {
		// Waiting a moment for the new daemon keeps this event in its session's history.
		readyBy := earlier(dirs.StartOnce(time.Now()).Add(forStart), time.Now().Add(forStart))
		for noDaemon(err) && time.Now().Before(earlier(readyBy, deadline)) {
			time.Sleep(2 * time.Millisecond)
			fd, err = dial(dirs.Socket())
		}
	}
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	response, err := call(fd, request.encode(deadline), earlier(time.Now().Add(forGreeting), deadline), end)
	if err != nil {
		return nil, err
	}
	return decodeResponse(response)
}

func noDaemon(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ECONNREFUSED) || errors.Is(err, unix.ENOTSOCK)
}

func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}
