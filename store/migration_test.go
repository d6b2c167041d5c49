package store

import (
	"strings"
	"testing"

	pb "guardrails/proto/guardrails/v1"
)

func TestAnUnreadablePartOfAnOldSessionIsReportedOnce(t *testing.T) {
	path := t.TempDir() + "/guardrails.db"
	db, _ := Open(path)
	db.Changed(Sessions, "one", func() []byte {
		old := &pb.OldSession{Memory: map[string][]byte{"work-log": []byte(`{"Calls":`), "task": []byte(`{"Request":"Fix it"}`)}}
		return append(Encode(&pb.Session{Id: "one"}), Encode(old)...)
	})
	for _, wantProblems := range []int{1, 0} {
		if err := db.Close(); err != nil {
			t.Fatal(err)
		}
		var contents Contents
		db, contents = Open(path)
		if len(contents.Sessions) != 1 || contents.Sessions[0].GetGoal().GetRequest() != "Fix it" {
			t.Fatalf("read %v", contents.Sessions)
		}
		problems := db.Problems()
		if len(problems) != wantProblems || wantProblems > 0 && !strings.Contains(problems[0].GetText(), "work-log") {
			t.Errorf("want %d problems, got %v", wantProblems, problems)
		}
	}
	if err := db.Close(); err != nil {
		t.Fatal(err)
	}
}
