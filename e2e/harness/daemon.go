package harness

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"guardrails/internal/ctl/client"
	pb "guardrails/proto/guardrails/v1"
)

// Daemon is a guardrailsd that runs as a child of this process.
type Daemon struct {
	*os.Process
	// Exited is closed when it has ended.
	Exited chan struct{}
	err    error
	stderr strings.Builder
}

// Serve runs the home's daemon in the foreground, and returns when it answers.
func (h *Home) Serve() (*Daemon, error) {
	command := h.daemonCommand()
	d := &Daemon{Exited: make(chan struct{})}
	command.Stderr = &d.stderr
	if err := command.Start(); err != nil {
		return nil, err
	}
	d.Process = command.Process
	go func() { d.err = command.Wait(); close(d.Exited) }()
	if _, err := client.Await(context.Background(), h.Dirs, d.Exited); err != nil {
		said, _ := d.End(os.Kill)
		return nil, errors.Join(err, errors.New(said))
	}
	return d, nil
}

// End sends a signal, and returns what the daemon printed and how it exited. One that lingers is killed.
func (d *Daemon) End(signal os.Signal) (string, error) {
	_ = d.Signal(signal)
	defer time.AfterFunc(20*time.Second, func() { _ = d.Kill() }).Stop()
	<-d.Exited
	return d.stderr.String(), d.err
}

// Request is what the shim would send for a payload, with no deadline.
func (h *Home) Request(payload Payload) *pb.HookRequest {
	request := &pb.HookRequest{Payload: h.Encode(payload)}
	for _, variable := range h.Env {
		request.Environment = append(request.Environment, []byte(variable))
	}
	return request
}

// Usage is what a process holds. Without /proc only Resident is known.
type Usage struct {
	// These are in megabytes. Mapped is the part of Resident that is pages of files, mostly of the program itself.
	Resident, Peak, Mapped float64
	Descriptors            int
	// Wakeups counts the times that any of its threads went to sleep.
	Wakeups int
}

// Usage measures the daemon.
func (d *Daemon) Usage() Usage {
	pid := strconv.Itoa(d.Pid)
	proc := "/proc/" + pid
	descriptors, err := os.ReadDir(proc + "/fd")
	if err != nil {
		out, _ := exec.CommandContext(context.Background(), "ps", "-o", "rss=", "-p", pid).Output()
		kilobytes, _ := strconv.Atoi(strings.TrimSpace(string(out)))
		return Usage{Resident: float64(kilobytes) / 1024}
	}
	megabytes := func(name string) float64 { return float64(statusField(proc, name)) / 1024 }
	usage := Usage{Resident: megabytes("VmRSS"), Peak: megabytes("VmHWM"), Mapped: megabytes("RssFile"), Descriptors: len(descriptors)}
	threads, _ := filepath.Glob(proc + "/task/*")
	for _, thread := range threads {
		usage.Wakeups += statusField(thread, "voluntary_ctxt_switches")
	}
	return usage
}

func statusField(proc, name string) int {
	text, _ := os.ReadFile(proc + "/status")
	_, rest, _ := strings.Cut(string(text), "\n"+name+":")
	line, _, _ := strings.Cut(rest, "\n")
	value, _ := strconv.Atoi(strings.TrimSpace(strings.TrimSuffix(line, "kB")))
	return value
}
