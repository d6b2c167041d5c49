package store

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	pb "guardrails/proto/guardrails/v1"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func put(s *Store, session *pb.Session) {
	s.Changed(Sessions, session.GetId(), func() []byte { return Encode(session) })
}

func fresh(t *testing.T) *Store {
	s, _ := Open(t.TempDir() + "/test.db")
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func reopen(t *testing.T, s *Store) (*Store, Contents) {
	t.Helper()
	must(t, s.Close())
	s, contents := Open(s.path)
	t.Cleanup(func() { _ = s.Close() })
	if problems := s.Problems(); len(problems) > 0 {
		t.Fatal(problems)
	}
	return s, contents
}

func TestKeepsTheLatestRecordAndDeletes(t *testing.T) {
	s := fresh(t)
	put(s, &pb.Session{Id: "kept", Calls: 1})
	put(s, &pb.Session{Id: "dropped"})
	s.Flush()
	want := &pb.Session{Id: "kept", Calls: 2}
	put(s, want)
	s.Changed(Sessions, "dropped", func() []byte { return nil })
	if _, got := reopen(t, s); len(got.Sessions) != 1 || !proto.Equal(got.Sessions[0], want) {
		t.Errorf("got %v", got)
	}
}

func TestWritesBehindUnasked(t *testing.T) {
	written := make(chan struct{})
	fresh(t).Changed(Sessions, "one", func() []byte { close(written); return nil })
	select {
	case <-written:
	case <-time.After(time.Minute):
		t.Error("nothing was written")
	}
}

func TestTextThatIsNotUTF8(t *testing.T) {
	with := func(text string) *pb.Session {
		return &pb.Session{
			Id: "one", Root: text, Approved: []string{text}, Files: map[string]*pb.FileMark{text: {Created: true}},
			Subagents: map[string]*pb.Agent{"a": {Window: []*pb.Call{{Paths: []string{"fine", text}}}}},
		}
	}
	s, live := fresh(t), with("a\xffb")
	put(s, live)
	if _, got := reopen(t, s); len(got.Sessions) != 1 || !proto.Equal(got.Sessions[0], with("a\uFFFDb")) {
		t.Errorf("got %v", got)
	}
	if !proto.Equal(live, with("a\xffb")) {
		t.Error("the live state was changed")
	}
}

func TestANameThatIsTooLongCostsNoOtherRecord(t *testing.T) {
	s := fresh(t)
	put(s, &pb.Session{Id: strings.Repeat("x", 1<<16)})
	put(s, &pb.Session{Id: "one"})
	if _, got := reopen(t, s); len(got.Sessions) != 1 {
		t.Errorf("got %d sessions", len(got.Sessions))
	}
}

func TestBreakersOutliveTheFile(t *testing.T) {
	s := fresh(t)
	s.Changed(Breakers, "endpoint", func() []byte { return Encode(&pb.Breaker{Endpoint: "endpoint", Failures: 3}) })
	s, _ = reopen(t, s)
	must(t, os.Remove(s.path))
	if _, got := reopen(t, s); len(got.Breakers) != 1 || got.Breakers[0].GetFailures() != 3 {
		t.Errorf("got %v", got)
	}
}

func TestYieldMakesNoNewFile(t *testing.T) {
	s := fresh(t)
	must(t, os.Remove(s.path))
	s.Yield()
	put(s, &pb.Session{Id: "one"})
	must(t, s.Close())
	if _, err := os.Stat(s.path); err == nil {
		t.Error("the file is back")
	}
}

func TestDamagedFilesAreBounded(t *testing.T) {
	path := t.TempDir() + "/test.db"
	for i := range 2 * maxAside {
		must(t, os.WriteFile(fmt.Sprint(path, ".damaged-", i), nil, 0o600))
	}
	must(t, os.WriteFile(path, []byte("junk"), 0o600))
	s, _ := Open(path)
	must(t, s.Close())
	if aside, _ := filepath.Glob(path + ".damaged-*"); len(aside) != maxAside || len(s.Problems()) != 1 {
		t.Errorf("kept %v, with %v", aside, s.Problems())
	}
}

func TestALargeFileShrinksAtTheStart(t *testing.T) {
	s := fresh(t)
	put(s, &pb.Session{Id: "one"})
	must(t, s.Close())
	must(t, os.Truncate(s.path, 32<<20))
	_, got := reopen(t, s)
	if info, err := os.Stat(s.path); err != nil || info.Size() > 1<<20 || len(got.Sessions) != 1 {
		t.Errorf("got %v in %v: %v", got, info, err)
	}
}
