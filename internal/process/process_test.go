package process

import (
	"os"
	"os/exec"
	"slices"
	"testing"
)

func TestAProcessIsFollowedToItsEnd(t *testing.T) {
	child := exec.CommandContext(t.Context(), "sleep", "600")
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = child.Wait() }()
	id := Find(child.Process.Pid)
	if id.PID == 0 || id.IsGone() {
		t.Errorf("a running process is gone: %+v", id)
	}
	if earlier := (ID{id.PID, id.Start + 1, id.Space}); !earlier.IsGone() {
		t.Error("a process whose number is in use again still runs")
	}
	ended := make(chan bool)
	go func() { ended <- id.Wait() }()
	_ = child.Process.Kill()
	if !<-ended {
		t.Error("a zombie still runs")
	}
	if (ID{}).IsGone() || (ID{id.PID, id.Start, id.Space + 1}).IsGone() {
		t.Error("an unknown process, or another machine's, is gone")
	}
}

func TestOnlyAShellWithACommandIsListed(t *testing.T) {
	var shell ID
	for _, words := range [][]string{{"cat", "-", "-"}, {"sh", "-c", "echo; read line"}} {
		child := exec.CommandContext(t.Context(), words[0], words[1:]...)
		input, _ := child.StdinPipe()
		output, _ := child.StdoutPipe()
		if err := child.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _, _ = input.Close(), child.Wait() })
		if shell = Find(child.Process.Pid); words[0] == "sh" {
			_, _ = output.Read(make([]byte, 1))
		}
	}
	if got := Find(os.Getpid()).Shells(); !slices.Equal(got, []ID{shell}) {
		t.Errorf("got %v, want %v", got, shell)
	}
}
