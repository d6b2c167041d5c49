package engine_test

import (
	"strings"
	"testing"

	"guardrails/e2e/harness"
	"guardrails/store/grants"
)

func (s *script) git(args ...string) {
	s.Helper()
	command := s.Command("git", args...)
	if out, err := command.CombinedOutput(); err != nil {
		s.Fatalf("git %v: %v: %s", args, err, out)
	}
}

// sayYes plays a command that is asked about and then runs. It returns the prompt.
func (s *script) sayYes(command string) string {
	s.Helper()
	call := s.call("Bash", harness.Input{Command: command})
	reply := s.before(call)
	if reply.Specific.Decision != "ask" {
		s.Fatalf("%s was not asked about", command)
	}
	s.succeed(call, "")
	return reply.Specific.Reason
}

func TestAYesCoversTheSameStakesAndNoOthers(t *testing.T) {
	const kubeconfig = "../.kube/config"
	type files map[string]string
	for _, test := range []struct {
		command, named string
		// same changes nothing that is at stake, and other does.
		start, same, other files
	}{
		{
			command: "psql -h db.example.com -f reset.sql", named: "drops the table a, b and empties the table c",
			start: files{"reset.sql": "DROP TABLE a;\nTRUNCATE c;\nDROP TABLE b;\n"},
			same:  files{"reset.sql": "DROP TABLE a;\nTRUNCATE c;\nDROP TABLE b;\nSELECT 1;\n"},
			other: files{"reset.sql": "DROP TABLE a;\nTRUNCATE c;\nDROP TABLE b;\nDROP TABLE users;\n"},
		},
		{
			command: "psql -f reset.sql", named: "drops a column of users",
			start: files{"reset.sql": "ALTER TABLE users DROP nickname;"}, other: files{"reset.sql": "ALTER TABLE users DROP email;"},
		},
		{
			command: `source .env && psql "$DATABASE_URL" -c "DROP TABLE users"`, named: "In .env, DATABASE_URL is localhost/dev.",
			start: files{".env": "DATABASE_URL=postgres://app:pw@localhost/dev\n"},
			same:  files{".env": "PORT=1\nDATABASE_URL=postgres://app:pw@localhost/dev\n"},
			other: files{".env": "DATABASE_URL=postgres://app:pw@prod.example.com/dev\n"},
		},
		{
			command: `source .env && psql "$DATABASE_URL" -c "DROP TABLE orders"`, named: "In .env, DATABASE_URL is localhost/dev.",
			start: files{".env": "DATABASE_URL=postgres://localhost/dev\n# DATABASE_URL=postgres://prod.example.com/shop\n"},
			other: files{".env": "# DATABASE_URL=postgres://localhost/dev\nDATABASE_URL=postgres://prod.example.com/shop\n"},
		},
		{
			command: `export $(cat .env.ci | xargs); psql "${SHOP_DB}" -c "DROP TABLE users"`, named: "In .env.ci, SHOP_DB is localhost/dev.",
			start: files{".env.ci": "SHOP_DB=postgres://localhost/dev\n"}, other: files{".env.ci": "SHOP_DB=postgres://localhost/live\n"},
		},
		{
			command: `source db.env && psql -c "DROP TABLE users"`,
			start:   files{"db.env": "PGHOST=localhost\n"}, other: files{"db.env": "PGHOST=prod.example.com\n"},
		},
		{
			command: "npx prisma migrate reset --force", named: "DATABASE_URL is localhost/dev",
			start: files{".env": "DATABASE_URL=postgres://localhost/dev\n"},
			other: files{".env.local": "DATABASE_URL=postgres://prod.example.com/shop\n"},
		},
		{
			command: "helm uninstall shop", named: "The selected context is dev.",
			start: files{kubeconfig: "current-context: dev\ntoken: a\n"}, same: files{kubeconfig: "current-context: dev\ntoken: b\n"},
			other: files{kubeconfig: "current-context: prod\ntoken: b\n"},
		},
		{
			command: "helm uninstall blog", named: "The selected context is dev.",
			start: files{kubeconfig: "# current-context: prod\ncurrent-context: dev\n"},
			other: files{kubeconfig: "current-context: prod\n# current-context: dev\n"},
		},
		{
			command: "KUBECONFIG=k.yml kubectl delete pvc data", named: "The selected context is dev.",
			start: files{"k.yml": "current-context: dev\nnamespace: a\n"}, same: files{kubeconfig: "current-context: prod\n"},
			other: files{"k.yml": "current-context: dev\nnamespace: b\n"},
		},
		{
			command: "terraform -chdir=infra destroy", named: "The selected workspace is default.",
			same: files{".terraform/environment": "prod"}, other: files{"infra/.terraform/environment": "prod"},
		},
		{
			command: "terraform workspace select qa && terraform destroy", named: "The selected workspace is qa.",
			other: files{".terraform/terraform.tfstate": `{"backend": "live"}`},
		},
		{
			command: "sh wipe.sh", named: "wipe.sh:2",
			start: files{"wipe.sh": "db=scratch\ndropdb $db\n"}, other: files{"wipe.sh": "db=shop\ndropdb $db\n"},
		},
		{
			command: "git clean -fd", named: "notes/plan.md",
			same: files{"notes/plan.md": "more of the person's own\n"}, other: files{"notes/thesis.md": "a year's work\n"},
		},
		{
			command: "npm publish", named: "publishes a package",
			start: files{"package.json": `{"name": "a", "version": "1.0.0"}`}, same: files{"package.json": `{"name": "a", "version": "1.0.1"}`},
			other: files{".npmrc": "registry=https://registry.example.com\n"},
		},
	} {
		t.Run(test.command, func(t *testing.T) {
			s := newProject(t)
			write := func(all files) {
				for name, content := range all {
					s.must(s.Write(name, content))
				}
			}
			write(test.start)
			if prompt := s.sayYes(test.command); !strings.Contains(prompt, test.named) || strings.Contains(prompt, ":pw@") {
				t.Errorf("the prompt should name %q, and no password: %s", test.named, prompt)
			}
			write(test.same)
			if s.try(test.command) != "" {
				t.Error("a repeat with the same stakes was stopped")
			}
			write(test.other)
			if s.try(test.command) != "ask" {
				t.Error("the yes covered other stakes")
			}
		})
	}
}

func TestAGrantForAPushIsForItsBranchAndRemote(t *testing.T) {
	const push = "git push --force"
	s := newProject(t)
	s.git("remote", "add", "origin", "https://example.com/fork.git")
	s.git("switch", "-c", "feature")
	s.try(push)
	s.expect("force-push", "the history of feature on origin")
	stop := s.lastDecision()
	s.must(s.engine.Grants.Add(grants.Grant{Fingerprint: stop.Fingerprint, Project: stop.Project, Always: true}, s.now))
	s.session = "two"
	s.try(push)
	s.expect("")
	s.git("remote", "set-url", "origin", "https://example.com/upstream.git")
	s.try(push)
	s.expect("force-push")
	s.git("remote", "set-url", "origin", "https://example.com/fork.git")
	s.git("switch", "-c", "release")
	s.try(push)
	s.expect("force-push", "the history of release on origin")
}

func TestAYesCoversOneRunIfItsTargetCannotBeRead(t *testing.T) {
	for _, command := range []string{
		`psql "$SHOP" -c "DROP TABLE a"`, `kubectl --context "$(cat context)" delete ns shop`, "kubectl delete ns shop", "sh large.sh",
	} {
		s := newProject(t)
		s.must(s.Write("large.sh", strings.Repeat("# padding\n", 120_000)))
		s.sayYes(command)
		if s.try(command) != "ask" {
			t.Errorf("a yes covered a repeat of %s", command)
		}
	}
}

func TestAYesIsBoundToTheAgentsEnvironment(t *testing.T) {
	const command = `psql "$DATABASE_URL" -c "DROP TABLE a"`
	s := newProject(t, "DATABASE_URL=postgres://localhost/dev")
	s.sayYes(command)
	s.expect("destroy-data", "In the environment, DATABASE_URL is localhost/dev.")
	s.try(command)
	s.expect("")
	s.variables["DATABASE_URL"] = "postgres://prod.example.com/shop"
	s.try(command)
	s.expect("destroy-data")
}

// Release 40bba80 wrote these fingerprints. The last was for a custom rule, before the built-in rule publish.
func TestGrantsOfEarlierReleasesStillWork(t *testing.T) {
	const policy = "[[custom]]\nid = \"no-publish\"\nprogram = \"npm\"\nargs = [\"publish\"]\nhits = [\"npm publish\"]\n"
	for fingerprint, input := range map[string]string{
		"da1075d1cfde81dfebdcc06a39ef9e97": `"Bash","tool_input":{"command":"git push -f && chmod 777 a","description":"Push"}`,
		"3ded0519464b62c1d2db6630da46fa7a": `"Bash","tool_input":{"command":"terraform destroy; dropdb app"}`,
		"b09029a270541fa087a8883931fb4edb": `"Bash","tool_input":{"command":"rm -rf ../.git"}`,
		"bc871f48edcdf1615e74af2851cf2992": `"Read","tool_input":{"file_path":"/example/project/.env","limit":5}`,
		"397d78b39b9f4af4629b7e091670fae9": `"Edit","tool_input":{"file_path":"/etc/sudoers","old_string":"a","new_string":"b","replace_all":false}`,
		"c76f4f9e53be4366611391b4bcdb1383": `"Bash","tool_input":{"command":"npm publish"}`,
	} {
		s := newScript(t)
		s.must(s.Write("../.config/guardrails/policy.toml", policy))
		s.Project = "/example/project"
		decide := func(folder string) string {
			start := `{"session_id":"one","hook_event_name":"PreToolUse","cwd":"/example/project/` + folder + `","tool_name":`
			return s.sendBytes([]byte(start + input + `}`)).Specific.Decision
		}
		if decide("web") == "" {
			t.Fatalf("%s was not stopped", input)
		}
		s.must(s.engine.Grants.Add(grants.Grant{Fingerprint: fingerprint, Project: s.lastDecision().Project, Always: true}, s.now))
		if decide("web") != "" {
			t.Errorf("the grant for %s has lapsed", input)
		}
		if strings.Contains(input, "terraform") && decide("api") == "" {
			t.Errorf("the grant for %s covers another folder", input)
		}
	}
}

func TestAYesToACommitCoversOnlyItsSecrets(t *testing.T) {
	const commit, first, second = "git add -A && git commit -m Example", "A=Zq7mK2vX9pL4" + "wR8tN3bH6d\n", "B=Yw5nJ8cV3kP7" + "xT2mQ9gF4s\n"
	s := newProject(t)
	s.must(s.Write(".gitignore", ".env\n"))
	s.must(s.Write(".env", first+second))
	s.must(s.Write(".env.example", first))
	s.sayYes(commit)
	if s.try(commit) != "" {
		t.Error("a repeat with the same secret was stopped")
	}
	s.must(s.Write(".env.example", first+second))
	if s.try(commit) != "ask" {
		t.Error("the yes covered a second secret")
	}
}
