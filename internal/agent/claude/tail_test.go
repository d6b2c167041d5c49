package claude

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"guardrails/internal/agent"
	"guardrails/internal/event"
	pb "guardrails/proto/guardrails/v1"
)

func usageLine(tokens int) string {
	return fmt.Sprintf(`{"type":"assistant","message":{"model":"m","usage":{"input_tokens":1,"cache_creation_input_tokens":2,"cache_read_input_tokens":%d}}}`+"\n", tokens-3)
}

func resultLine(size int) string {
	return `{"type":"user","message":{"content":[{"tool_use_id":"t1","type":"tool_result","content":"` + strings.Repeat("x", size) +
		`"}]},"toolUseResult":{"usage":{"input_tokens":9}}}` + "\n"
}

func appendTo(t testing.TB, path, text string) {
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err == nil {
		_, err = file.WriteString(text)
	}
	if err != nil || file.Close() != nil {
		t.Fatal(err)
	}
}

func TestTailReadsOnlyTheAgentsOwnUsage(t *testing.T) {
	path, cursor := t.TempDir()+"/t.jsonl", &pb.Cursor{}
	expect := func(gained string, want ...int64) {
		t.Helper()
		appendTo(t, path, gained)
		var got []int64
		for _, reading := range Tail(path, cursor, false) {
			if reading.Tokens > 0 {
				got = append(got, reading.Tokens)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("want %v, got %v", want, got)
		}
	}
	expect(usageLine(100)+resultLine(3<<20)+usageLine(200)+resultLine(2<<20), 100, 200)
	expect("")
	expect(usageLine(300)[:40])
	expect(usageLine(300)[40:], 300)
	expect(`{"type":"assistant","message":{"model":"<synthetic>","usage":{"input_tokens":0}}}` + "\n" +
		`{"isSidechain":true,"type":"assistant","message":{"usage":{"input_tokens":7}}}` + "\n" +
		`{"type":"progress","data":{"message":{"type":"assistant","message":{"usage":{"input_tokens":8}}}}}` + "\nnot \"usage\" JSON\n")
	expect(`{"type":"assistant","message":{"usage":{"input_tokens":900,"iterations":[{"type":"message","input_tokens":400},`+
		`{"type":"message","input_tokens":450},{"type":"advisor_message","input_tokens":50}]}}}`+"\r\n", 450)
	for _, anew := range []string{usageLine(500), resultLine(9) + usageLine(500)} {
		if err := os.WriteFile(path, []byte(anew), 0o600); err != nil {
			t.Fatal(err)
		}
		expect("", 500)
	}
}

func TestTailOfWhatIsNoTranscript(t *testing.T) {
	dir := t.TempDir()
	if err := syscall.Mkfifo(dir+"/fifo", 0o600); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{"", dir, dir + "/missing", dir + "/fifo", "/dev/zero"} {
		if readings := Tail(path, &pb.Cursor{}, false); readings != nil {
			t.Errorf("%s: %v", path, readings)
		}
	}
}

func TestIncidentalArgumentsDoNotChangeACall(t *testing.T) {
	call := func(tool, input string) event.Call {
		return Parse(agent.Payload{Data: []byte(`{"hook_event_name":"PreToolUse","tool_name":"` + tool + `","tool_input":` + input + `}`), Time: time.Now()}).Event.Calls[0]
	}
	if call("Bash", `{"command":"ls","description":"a"}`).Input != call("Bash", `{"timeout":5, "description":"b","command":"ls"}`).Input {
		t.Error("a description made two commands differ")
	}
	if call("Bash", `{"command":"ls"}`).Input == call("Bash", `{"command":"ls -l"}`).Input ||
		call("mcp__x__file", `{"description":"a"}`).Input == call("mcp__x__file", `{"description":"b"}`).Input {
		t.Error("two different calls look alike")
	}
	if got := call("Bash", "{\"command\":\"a\xff \\ud800 b\"}").Operations[0].Command; got != "a\uFFFD \uFFFD b" {
		t.Errorf("a command that is not UTF-8 reads as %q", got)
	}
}

// BenchmarkTail is a session's first look and then a hook's, at two sizes of transcript.
func BenchmarkTail(b *testing.B) {
	turn := usageLine(1000) + resultLine(2000)
	for _, megabytes := range []int{1, 200} {
		path := b.TempDir() + "/t.jsonl"
		appendTo(b, path, strings.Repeat(turn, megabytes<<20/len(turn)))
		cursor := &pb.Cursor{}
		b.Run(fmt.Sprintf("%dMB/first", megabytes), func(b *testing.B) {
			for b.Loop() {
				cursor = &pb.Cursor{}
				Tail(path, cursor, false)
			}
		})
		b.Run(fmt.Sprintf("%dMB/next", megabytes), func(b *testing.B) {
			for b.Loop() {
				cursor.Offset -= int64(len(turn))
				Tail(path, cursor, false)
			}
		})
	}
}
