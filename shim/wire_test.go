package shim

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"guardrails/internal/config"
	pb "guardrails/proto/guardrails/v1"
)

func TestRequestIsWhatTheGeneratedCodeReads(t *testing.T) {
	long, deadline := "B="+strings.Repeat("\xff", 300), time.Now()
	for cut, want := range map[uint64]pb.Cut{0: pb.Cut_CUT_UNSPECIFIED, cutTooLarge: pb.Cut_CUT_TOO_LARGE, cutUnfinished: pb.Cut_CUT_UNFINISHED} {
		m := (&request{payload: []byte("{\xff}"), environment: []string{"A=1", long}, cut: cut}).encode(deadline)
		var got pb.HookRequest
		err := proto.Unmarshal(slices.Concat(m.head, m.payload), &got)
		if err != nil || !proto.Equal(&got, &pb.HookRequest{Payload: []byte("{\xff}"), Environment: [][]byte{[]byte("A=1"), []byte(long)}, DeadlineUnixNano: deadline.UnixNano(), Cut: want}) {
			t.Errorf("got %v, %v", &got, err)
		}
	}
}

func TestResponseOfANewerDaemon(t *testing.T) {
	unknown := protowire.AppendVarint(protowire.AppendTag(nil, 3, protowire.VarintType), 1<<60)
	unknown = protowire.AppendFixed32(protowire.AppendTag(unknown, 4, protowire.Fixed32Type), 7)
	unknown = protowire.AppendFixed64(protowire.AppendTag(unknown, 5, protowire.Fixed64Type), 7)
	unknown = protowire.AppendString(protowire.AppendTag(unknown, 1000, protowire.BytesType), "news")
	known, _ := proto.Marshal(&pb.HookResponse{Reply: []byte("{}")})
	if reply, err := decodeResponse(slices.Concat(unknown, known, unknown)); err != nil || string(reply) != "{}" {
		t.Errorf("got %q, %v", reply, err)
	}
	local, _ := proto.Marshal(&pb.HookResponse{JudgeLocally: true})
	if _, err := decodeResponse(local); !errors.Is(err, errJudgeLocally) {
		t.Errorf("got %v", err)
	}
}

func FuzzDecodeResponse(f *testing.F) {
	for _, seed := range []string{"", "\x0a\x02{}", "\x0a\x03{}", "\x0a", "\x10\x01", "\x0a\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01", "\x19\x00", "\x80"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		reply, err := decodeResponse(data)
		var want pb.HookResponse
		if err == nil && proto.Unmarshal(data, &want) == nil && !slices.Equal(reply, want.GetReply()) {
			t.Errorf("got %q, want %q", reply, want.GetReply())
		}
	})
}

func TestEverySettingIsForwardedAndNothingElse(t *testing.T) {
	for _, field := range reflect.VisibleFields(reflect.TypeFor[config.Settings]()) {
		if name, _, _ := strings.Cut(field.Tag.Get("env"), ","); name != "" && len(forwarded([]string{name + "=1"})) == 0 {
			t.Errorf("%s never reaches the daemon", name)
		}
	}
	if kept := forwarded([]string{"ANTHROPIC_API_KEY=1", "CLAUDE_CODE_OAUTH_TOKEN=1", "PATH=/bin", "WINDOW_SIZE_X=1"}); len(kept) > 0 {
		t.Errorf("forwarded %v", kept)
	}
}

func TestBudget(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"": defaultBudget, "1": time.Second, "\t2.5\r": 2500 * time.Millisecond, "1500ms": 1500 * time.Millisecond,
		"0.2": defaultBudget, "-4": defaultBudget, "600": defaultBudget, "soon": defaultBudget,
	} {
		if got := budget(text); got != want {
			t.Errorf("%q is %v, want %v", text, got, want)
		}
	}
}

func TestGatesACall(t *testing.T) {
	for payload, want := range map[string]bool{
		`{"hook_event_name":"PreToolUse"}`: true, "{\"hook_event_name\" :\n \"PreToolUse\"}\n": true,
		`{"tool_input":{"hook_event_name":"Stop"},"hook_event_name":"PreToolUse"}`: true,
		`{"hook_event_name":"Stop","text":"\"hook_event_name\":\"PreToolUse\""}`:   false,
		`{"hook_event_name":"PreToolUse",`:                                         false,
	} {
		if got := (&request{payload: []byte(payload)}).gatesACall(); got != want {
			t.Errorf("%s: got %v", payload, got)
		}
	}
}
