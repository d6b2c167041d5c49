package instructions

import (
	"os"
	"slices"
	"strings"
	"testing"

	pb "guardrails/proto/guardrails/v1"
)

func describeAll(bans []*pb.Ban) string {
	var texts []string
	for _, ban := range bans {
		if text := Describe(ban); !slices.Contains(texts, text) {
			texts = append(texts, text)
		}
	}
	return strings.Join(texts, "; ")
}

// eachExample reads lines of the form "TEXT => BANS". In TEXT, ⏎ is a line break.
func eachExample(t *testing.T, file string, bansOf func(text string) []*pb.Ban) {
	content, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(content)) {
		if text, want, ok := strings.Cut(line, " =>"); ok {
			if got := describeAll(bansOf(strings.ReplaceAll(text, "⏎", "\n"))); got != strings.TrimSpace(want) {
				t.Errorf("%s\n\tgot %q, want %q", text, got, strings.TrimSpace(want))
			}
		}
	}
}

// In the examples " ▸ " separates the person's prompts. The agent's message starts with "agent:".
func TestBansInPrompts(t *testing.T) {
	eachExample(t, "testdata/prompts.txt", func(text string) (inForce []*pb.Ban) {
		var typed Typed
		for turn := range strings.SplitSeq(text, " ▸ ") {
			if message, ok := strings.CutPrefix(turn, "agent:"); ok {
				typed.Offer(message)
			} else {
				typed.Hear(turn, true)
			}
		}
		told := Snapshot(typed.Limits, typed.Permits)
		for _, in := range told.At("/") {
			inForce = append(inForce, slices.DeleteFunc(slices.Clone(in.Bans), func(ban *pb.Ban) bool { return told.Lifts(&in, ban) })...)
		}
		return inForce
	})
}

func TestBansInFiles(t *testing.T) {
	eachExample(t, "testdata/files.txt", func(text string) (bans []*pb.Ban) {
		for _, in := range parseDocument(text).instructions {
			bans = append(bans, in.Bans...)
		}
		return bans
	})
}

func TestOnlyAPlainOrderSilencesOtherRules(t *testing.T) {
	for prompt, want := range map[string]bool{
		"deploy it": true, "ok, please deploy to production": true, "/deploy": true, "Fix the header and deploy": true,
		"run `make deploy`": true, "Ship it to production": true, "now push it live": true, "Publish the site": true,
		"Promote the preview to prod": true, "Push the fix for the production bug": false, "push to prod failed": false,
		"Get this onto production": true, "We're ready to deploy": true, "Kick off a production deployment": true, "I need it deployed": true,
		"Staging looks good, deploy it": true, "Deploy to staging, not production": false, "Get the logs in production": false,
		"Roll that out to prod": true, "Take the app live": true, "Put a link to production in the footer": false,
		"Prepare the production deploy": false, "deploy it locally": false, "We deploy on Fridays": false,
		"Go ahead with the prod deploy": true, "Try deploying again": true, "Deploy the image that was just built": true, "go live": true,
		"Get the hotfix into production": true, "I'd like this deployed": true, "Merge dev into main and deploy": true,
		"I tested it on staging, so deploy": true, "Deploy to staging, then production": true, "Run the deploy script": true,
		"Deploy to staging so that I can compare it with production": false, "Deploy to the test cluster": false, "deploy to dev": false,
		"Get access to production": false, "Proceed with the deploy docs": false, "Deploy what is on main tomorrow": false,
		"Try the deployed version": false, "With the deploy done, tidy up": false, "Make the deploy faster": false,
		"Deploy after a merge is broken": false, "Deploy once the build is green": true,
		"deploy to staging": false, "deploy a preview": false, "ship it": false, "the deploy is broken": false, "Deploy failed again": false,
		"how do I deploy?": false, "don't deploy": false, "fix the deploy script": false, "> deploy it": false, "I'll deploy it myself": false,
	} {
		var typed Typed
		typed.Hear(prompt, true)
		if told := Snapshot(typed.Limits, typed.Permits); told.Ordered(Deploy) != want {
			t.Errorf("%q: want %t", prompt, want)
		}
	}
}

func TestOrdersForARelease(t *testing.T) {
	for prompt, want := range map[string]bool{
		"Ship v3": true, "cut the 1.8.2 release": true, "Go ahead with the release": true, "Get 1.8 out on npm": true,
		"try publishing again": true,
		"ship it":              false, "v3 is out": false, "Release the connection in the finally block": false, "Prepare the 1.8.2 release": false,
	} {
		var typed Typed
		typed.Hear(prompt, true)
		if told := Snapshot(typed.Limits, typed.Permits); told.Ordered(Publish) != want {
			t.Errorf("%q: want %t", prompt, want)
		}
	}
}

func TestBanSurvivesNoise(t *testing.T) {
	filler := strings.Repeat("line 12 of a long paste\n", 50_000)
	for name, prompt := range map[string]string{
		"colours":            "\x1b[1mdon't\x1b[0m \x1b[31mpush\x1b[0m",
		"NUL":                "\x00don't push\x00",
		"zero width":         "don't pu\u200bsh",
		"before a paste":     "don't push\n" + filler,
		"after a paste":      filler + "don't push",
		"after a code block": "```\n" + filler[:len(filler)/2] + "```\n" + filler + "don't push",
		"after one line":     strings.Repeat("word ", 200_000) + "and so on. Don't push",
	} {
		var typed Typed
		if typed.Hear(prompt, true); len(typed.Limits) != 1 || describeAll(typed.Limits[0].GetBans()) != "push" {
			t.Errorf("%s: got %v", name, typed.Limits)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, name := range []string{"testdata/prompts.txt", "testdata/files.txt"} {
		content, _ := os.ReadFile(name)
		for line := range strings.Lines(string(content)) {
			text, _, _ := strings.Cut(line, " =>")
			f.Add(strings.ReplaceAll(text, "⏎", "\n"))
		}
	}
	f.Fuzz(func(_ *testing.T, text string) {
		var typed Typed
		typed.Offer(text)
		typed.Hear(text, true)
		typed.Hear(text, false)
		typed.Chosen(text)
		for _, in := range parseDocument(text).instructions {
			in.PolicyLines()
		}
	})
}
