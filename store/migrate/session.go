// Package migrate reads what earlier releases stored, and converts it to the present form.
package migrate

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/proto"

	pb "guardrails/proto/guardrails/v1"
)

// Session converts a stored session in place. One that has no old fields stays as it is.
// The error names each part that could not be decoded; the other parts are converted all the same.
func Session(session *pb.Session) error {
	old := &pb.OldSession{}
	problems := []error{takeOldFields(session, old)}
	agents := map[string]*pb.Agent{"": session.GetMain()}
	maps.Copy(agents, session.GetSubagents())
	maps.DeleteFunc(agents, func(_ string, agent *pb.Agent) bool { return agent == nil })
	oldAgents := map[string]*pb.OldAgent{}
	for id, agent := range agents {
		oldAgents[id] = &pb.OldAgent{}
		problems = append(problems, takeOldFields(agent, oldAgents[id]))
		migrateCooldown(agent, oldAgents[id].GetHallucination())
	}
	return errors.Join(append(problems,
		migrateCalls(session, old, oldAgents),
		migrateGoal(session, old),
		migrateWorkLog(session, old, oldAgents[""].GetFailedChecks()),
		migrateRepeats(agents, old),
		migrateReplies(agents, old),
		decode(old, "reply-ends", &session.ReplyEndsReported),
		migrateDestinations(session, old),
	)...)
}

// takeOldFields moves the reserved fields of a live message into its old form. The fields of a newer release stay.
func takeOldFields(live, old proto.Message) error {
	if err := proto.Unmarshal(live.ProtoReflect().GetUnknown(), old); err != nil {
		return err
	}
	live.ProtoReflect().SetUnknown(old.ProtoReflect().GetUnknown())
	return nil
}

// renamed has the JSON names that differ from today's fields by more than case and underscores.
// A quote inside a JSON string is escaped, so only names match.
var renamed = strings.NewReplacer(`"Avowal":`, `"admission":`)

// decode reads what a detector remembered as JSON. It leaves the value alone if there is nothing under that name.
func decode(old *pb.OldSession, name string, value any, options ...json.Options) error {
	stored := old.GetMemory()[name]
	if len(stored) == 0 {
		return nil
	}
	options = append(options, json.MatchCaseInsensitiveNames(true))
	if err := json.Unmarshal([]byte(renamed.Replace(string(stored))), value, options...); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// flattening reads a message of which the JSON kept some fields in an inner object.
func flattening[Message any](inner string) json.Options {
	return json.WithUnmarshalers(json.UnmarshalFunc(func(data []byte, message *Message) error {
		var members map[string]jsontext.Value
		if err := json.Unmarshal(data, &members); err != nil {
			return err
		}
		if members[inner] != nil {
			if err := json.Unmarshal(members[inner], message, json.MatchCaseInsensitiveNames(true)); err != nil {
				return err
			}
		}
		return json.Unmarshal(data, message, json.MatchCaseInsensitiveNames(true))
	}))
}

func migrateCooldown(agent *pb.Agent, latest *pb.Cooldown) {
	sameSignal := func(other *pb.Cooldown) bool { return other.GetSignal() == latest.GetSignal() }
	if latest != nil && !slices.ContainsFunc(agent.Cooldowns, sameSignal) {
		agent.Cooldowns = append(agent.Cooldowns, latest)
	}
}

// migrateGoal adds the task to the goal. The first release had no task, so there the goal is the request.
func migrateGoal(session *pb.Session, old *pb.OldSession) error {
	goal := cmp.Or(session.Goal, &pb.Goal{})
	err := decode(old, "task", goal)
	goal.Request = cmp.Or(goal.Request, goal.Text)
	if proto.Size(goal) > 0 {
		session.Goal = goal
	}
	return err
}

func migrateWorkLog(session *pb.Session, old *pb.OldSession, failures []*pb.FailedCheck) error {
	err := decode(old, "work-log", &session.WorkLog, flattening[pb.CheckRun]("Result"))
	for _, failure := range failures {
		log := cmp.Or(session.WorkLog, &pb.WorkLog{})
		run := &pb.CheckRun{Command: failure.GetCommand(), Failure: failure.GetEvidence()}
		if failure.GetKind() == "build" {
			run.Step = failure.GetKind()
			log.FailedSteps = append(log.FailedSteps, run)
		} else if log.FailedThisTurn = true; log.LastTests.GetFailure() == "" {
			log.LastTests = run
		}
		session.WorkLog = log
	}
	return err
}

func migrateRepeats(agents map[string]*pb.Agent, old *pb.OldSession) error {
	var repeats map[string]*pb.Repeats
	err := decode(old, "repeats", &repeats)
	for id, agent := range agents {
		agent.Repeats = cmp.Or(repeats[id], agent.Repeats)
	}
	return err
}

// migrateReplies also gives each call its reply. Joined listed the calls that were issued with the call before them.
func migrateReplies(agents map[string]*pb.Agent, old *pb.OldSession) error {
	var replies map[string]*pb.Replies
	var numbers map[string]struct{ Joined []uint64 }
	err := cmp.Or(decode(old, "replies", &replies), decode(old, "replies", &numbers))
	for id, agent := range agents {
		agent.Replies = cmp.Or(replies[id], agent.Replies)
		for _, call := range agent.Window {
			call.Reply = cmp.Or(call.Reply, call.Number)
			for slices.Contains(numbers[id].Joined, call.Reply) {
				call.Reply--
			}
		}
	}
	return err
}

// migrateDestinations merges, so that going back to the earlier release for a while makes no destination look safe.
func migrateDestinations(session *pb.Session, old *pb.OldSession) error {
	var stored *pb.Destinations
	err := decode(old, "destinations", &stored, flattening[pb.Remote]("Key"))
	if stored != nil {
		proto.Merge(stored, session.Destinations)
		session.Destinations = stored
	}
	return err
}
