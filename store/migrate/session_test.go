package migrate

import (
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	pb "guardrails/proto/guardrails/v1"
)

func fromText[Message proto.Message](t *testing.T, message Message, text string) Message {
	t.Helper()
	if err := prototext.Unmarshal([]byte(text), message); err != nil {
		t.Fatal(err)
	}
	return message
}

// withOldFields makes a message look as it does when an earlier release stored it.
func withOldFields(t *testing.T, live, old proto.Message) {
	t.Helper()
	data, err := proto.Marshal(old)
	if err != nil {
		t.Fatal(err)
	}
	live.ProtoReflect().SetUnknown(data)
}

func storedSession(t *testing.T, live, oldMain string, memory map[string]string) *pb.Session {
	t.Helper()
	session, old := fromText(t, &pb.Session{}, live), &pb.OldSession{Memory: map[string][]byte{}}
	for name, blob := range memory {
		old.Memory[name] = []byte(blob)
	}
	withOldFields(t, session, old)
	if oldMain != "" {
		withOldFields(t, session.Main, fromText(t, &pb.OldAgent{}, oldMain))
	}
	return session
}

// Each blob has every field that f254dfb could store, so that a renamed field fails here.
func TestOldSessionsAreConverted(t *testing.T) {
	for name, test := range map[string]struct {
		live, oldMain string
		memory        map[string]string
		want          string
	}{
		"a session of this release": {
			live: `main{window{number:2 reply:1}} goal{text:"a" request:"b"} work_log{calls:1}`,
			want: `main{window{number:2 reply:1}} goal{text:"a" request:"b"} work_log{calls:1}`,
		},
		"only a goal": {live: `goal{text:"Fix it" calls:4}`, want: `goal{text:"Fix it" calls:4 request:"Fix it"}`},
		"the first release's cooldown": {
			live: `main{}`, oldMain: `hallucination{signal:"action-loop" call:3}`, want: `main{cooldowns{signal:"action-loop" call:3}}`,
		},
		"a cooldown that was stored twice": {
			live: `main{cooldowns{signal:"action-loop" call:3 escalated:true}}`, oldMain: `hallucination{signal:"action-loop" call:3}`,
			want: `main{cooldowns{signal:"action-loop" call:3 escalated:true}}`,
		},
		"failed checks with no work log": {
			live: `main{}`, oldMain: `failed_checks{kind:"tests" command:"pytest" evidence:"F"} failed_checks{kind:"build" command:"tsc" evidence:"E"}`,
			want: `main{} work_log{failed_this_turn:true last_tests{command:"pytest" failure:"F"}
				failed_steps{command:"tsc" failure:"E" step:"build"}}`,
		},
		"the work log": {
			live: `main{}`, oldMain: `failed_checks{kind:"tests" command:"pytest" evidence:"F"}`,
			memory: map[string]string{"work-log": `{
				"LastTests":{"Command":"pytest","Result":{"Failure":"F","Failed":1,"Passed":2,"Names":["n"],"Files":["f"]}},
				"Untested":["u"],"EditedTests":["e"],"Written":["w"],"Calls":3,"Edits":4,"Prompts":5,
				"Weakenings":[{"Way":"loosened","File":"f","Avowal":"say \"Avowal\": x","Prompt":6,"Told":true}],
				"Streaks":[{"Name":"n","Subagent":"s","Failures":7,"Failed":8,"Edits":9,"Stalled":true}],
				"Complaint":{"Prompt":1,"Edits":2,"Fault":18446744073709551615},"Description":{"Prompt":3},
				"Turn":{"Reported":"r","ReportedRun":{},"Tidying":true,"Repeated":true,"MayWeaken":true,"Edited":true,"Unrun":["u"],"Tried":true,
					"Avowal":{"Text":"a","Call":1},"FailingEdit":{"Text":"f","Call":2},"Spoken":["s"]}}`},
			want: `main{} work_log{
				last_tests{command:"pytest" failure:"F" failed:1 passed:2 names:"n" files:"f"} failed_this_turn:true
				untested:"u" written:"w" calls:3 edits:4 prompts:5
				weakenings{way:"loosened" file:"f" admission:'say "Avowal": x' prompt:6 told:true}
				streaks{name:"n" subagent:"s" failures:7 failed:8 edits:9 stalled:true}
				complaint{prompt:1 edits:2 fault:18446744073709551615}
				turn{reported:"r" reported_run{} tidying:true repeated:true may_weaken:true edited:true unrun:"u" tried:true
					admission{text:"a" call:1} failing_edit{text:"f" call:2} spoken:"s"}}`,
		},
		"the task": {
			live: `goal{text:"stated" revision:2}`,
			memory: map[string]string{"task": `{"Request":"r","Later":["l"],"Limits":[{"Text":"t","Earlier":true}],"Question":"q","QuestionCalls":1,
				"LookOnly":true,"Briefs":[{"Source":"s","Text":"t"}],"Named":[4294967295],"Command":"/c","PointsOut":true,"Proposal":"p","Proposed":[2],
				"Changed":["c"],"Judged":[3],"Commands":["npm i x"],"Unasked":true}`},
			want: `goal{text:"stated" revision:2 request:"r" later:"l" limits{text:"t" earlier:true} question:"q" question_calls:1
				look_only:true briefs{source:"s" text:"t"} named:4294967295 command:"/c" points_out:true proposal:"p" proposed:2
				changed:"c" judged:3 commands:"npm i x" unasked:true}`,
		},
		"repeats and replies": {
			live: `main{window{number:3} window{number:4} window{number:5}} subagents{key:"s" value{window{number:1}}}`,
			memory: map[string]string{
				"repeats": `{"":{"streaks":[{"input":1,"output":2,"failing":true,"count":3,"reply":4}],"refused":["id"],"unchanged":5,
					"wait_reported":true,"dir":"/p"},"s":{"unchanged":1},"gone":{"unchanged":9}}`,
				"replies":    `{"":{"joined":[2,3,4],"issued":[{"call":1,"reply":2}],"started":[3],"overlapping":[4],"last":5,"open":6}}`,
				"reply-ends": `true`,
			},
			want: `reply_ends_reported:true subagents{key:"s" value{window{number:1 reply:1} repeats{unchanged:1}}}
				main{window{number:3 reply:1} window{number:4 reply:1} window{number:5 reply:5}
					repeats{streaks{input:1 output:2 failing:true count:3 reply:4} refused:"id" unchanged:5 wait_reported:true dir:"/p"}
					replies{issued{call:1 reply:2} started:3 overlapping:4 last:5 open:6}}`,
		},
		"destinations": {
			memory: map[string]string{"destinations": `{"Sources":[{"Name":"n","UnixNano":1,"Hosts":[2]}],"Trusted":[3],
				"Remotes":[{"Name":4,"Key":{"Exact":5,"Host":6}}],"Commit":"c"}`},
			want: `destinations{sources{name:"n" unix_nano:1 hosts:2} trusted:3 remotes{name:4 exact:5 host:6} commit:"c"}`,
		},
		"destinations after a return to the earlier release": {
			live:   `destinations{sources{hosts:1} commit:"first"}`,
			memory: map[string]string{"destinations": `{"Sources":[{"Hosts":[2]}],"Commit":"later"}`},
			want:   `destinations{sources{hosts:2} sources{hosts:1} commit:"first"}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			session, want := storedSession(t, test.live, test.oldMain, test.memory), fromText(t, &pb.Session{}, test.want)
			for _, run := range []string{"first", "second"} {
				if err := Session(session); err != nil || !proto.Equal(session, want) {
					t.Fatalf("the %s run gave %v\nwant %v\nerror: %v", run, session, want, err)
				}
			}
		})
	}
}

func TestAPartThatCannotBeDecodedIsReportedAndTheRestIsKept(t *testing.T) {
	session := storedSession(t, `main{}`, "", map[string]string{
		"work-log": `{"Calls":"many"}`, "repeats": `{`, "task": `{"Request":"r"}`,
	})
	err := Session(session)
	if err == nil || !strings.Contains(err.Error(), "work-log: ") || !strings.Contains(err.Error(), "repeats: ") {
		t.Errorf("got %v", err)
	}
	if session.GetGoal().GetRequest() != "r" {
		t.Errorf("got %v", session)
	}
}

func TestTheFieldsOfANewerReleaseAreKept(t *testing.T) {
	session := storedSession(t, "", "", map[string]string{"reply-ends": "true"})
	newer := protowire.AppendVarint(protowire.AppendTag(nil, 999, protowire.VarintType), 7)
	session.ProtoReflect().SetUnknown(append(session.ProtoReflect().GetUnknown(), newer...))
	if err := Session(session); err != nil || string(session.ProtoReflect().GetUnknown()) != string(newer) {
		t.Errorf("got %v, %v", session, err)
	}
}
