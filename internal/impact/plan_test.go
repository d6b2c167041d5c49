package impact_test

import (
	"context"
	"maps"
	"strings"
	"testing"

	"guardrails/internal/impact"
)

func TestPlanListsWhatACallNames(t *testing.T) {
	type steps = map[string]impact.Step
	w := newWorkspace(t, "echo mine >>src/a; mkdir ~/site; echo 1 >~/site/page; echo A=1 >.env")
	for command, want := range map[string]steps{
		"cat src/a":                  {},
		"rm src/a missing":           {"src/a": impact.Deletes, "missing": impact.Mentions},
		"rm -r src":                  {"src": impact.Deletes, "src/a": impact.Deletes, "src/b": impact.Deletes},
		"echo x >src/a":              {"src/a": impact.Overwrites},
		"echo x >src/a; rm src/a":    {"src/a": impact.Deletes},
		"echo x >new/file":           {"new": impact.Creates, "new/file": impact.Overwrites},
		"mv src/a src/b":             {"src/a": impact.Moves, "src/b": impact.Overwrites},
		"git checkout .":             {"src/a": impact.Reverts},
		"some-tool src/b .env":       {"src/b": impact.Mentions},
		"tar xf pages.tar -C ~/site": {"~/site/page": impact.Mentions},
	} {
		assessor, _ := w.assess(command)
		got := steps{}
		for _, file := range assessor.Plan(t.Context()).Files {
			got[w.short(file.Path)] = file.Step
		}
		if !maps.Equal(got, want) {
			t.Errorf("%s: %v, want %v", command, got, want)
		}
	}
}

func TestPlanPutsWorkFirstAndKeepsAStagedVersion(t *testing.T) {
	w := newWorkspace(t, "echo staged >src/b; git add -A; echo unstaged >src/b")
	assessor, _ := w.assess("rm src/a; git reset --hard")
	plan := assessor.Plan(t.Context())
	if first := plan.Files[0]; w.short(first.Path) != "src/b" || first.Worth != impact.Work || first.Staged == "" {
		t.Errorf("%+v", plan.Files)
	}
}

func TestPlanSaysWhenACallMayChangeMore(t *testing.T) {
	w := newWorkspace(t, "")
	for command, want := range map[string]bool{"make": true, "rm -r src": true, "echo x >src/a": false, "git status": false} {
		assessor, _ := w.assess(command)
		if got := assessor.Plan(t.Context()).Opaque; got != want {
			t.Errorf("%s: opaque is %v", command, got)
		}
	}
}

func TestTheHomeIsNeverListed(t *testing.T) {
	w := newWorkspace(t, "")
	for _, command := range []string{"rm -rf ~", "rm -rf ~/*"} {
		assessor, _ := w.assess(command)
		if plan := assessor.Plan(t.Context()); !plan.Incomplete || len(plan.Files) > 0 {
			t.Errorf("%s: %+v", command, plan)
		}
	}
}

func TestAFolderOutsideTheProjectIsCoveredAsFarAsTheCallRewritesIt(t *testing.T) {
	w := newWorkspace(t, `mkdir -p ~/site/z ~/clone; git init -q ~/clone; echo 1 >~/clone/a.md
		cd ~/site; touch {100..699}.md z/{last.md,last.png}; truncate -s 20M z/large.md; tar czf ~/app/pages.tgz -C .. site/z/last.md`)
	for command, want := range map[string]int{
		"find ~/site -name '*.md' -exec sed -i s/a/b/ {} +":                           602,
		"grep -rl a ~/site | xargs sed -i s/a/b/":                                     603,
		"prettier --write ~/site":                                                     602,
		"chmod -R go-r ~/site/z":                                                      3,
		"tar xf pages.tgz --strip-components=1 -C ~/site":                             1,
		`python3 -c "for p in Path('~/site').rglob('*'): p.write_text('')"`:           603,
		`python3 -c "Path('n').write_text(str(len(list(Path('~/site').glob('*')))))"`: 0,
		"some-tool ~/site":                                                            0,
		"prettier --write ~":                                                          0,
		"prettier --write ~/clone":                                                    0,
		"cd ~/site && curl x | tar xz -C ~/clone":                                     0,
		"curl x | tar xz -C ~/site":                                                   0,
	} {
		assessor, _ := w.assess(command)
		got := 0
		for _, file := range assessor.Plan(t.Context()).Files {
			if file.Step == impact.Amends && file.Unnamed {
				got++
			}
		}
		if got != want {
			t.Errorf("%s: %d files, want %d", command, got, want)
		}
		isTooLarge := strings.HasPrefix(command, "curl") || strings.HasSuffix(command, " ~")
		if uncovered := assessor.Plan(t.Context()).Uncovered; (len(uncovered) > 0) != isTooLarge {
			t.Errorf("%s leaves %q uncovered", command, uncovered)
		}
	}
}

func TestAnArchiveThatCanBeListedOnlyInPartLeavesItsFolderUncovered(t *testing.T) {
	w := newWorkspace(t, `mkdir ~/site; cd ~/site; touch {100..699}.md; truncate -s 70M large; tar czf ~/app/pages.tgz 100.md large 699.md`)
	assessor, _ := w.assess("tar xf pages.tgz -C ~/site")
	if uncovered := assessor.Plan(t.Context()).Uncovered; len(uncovered) != 1 {
		t.Errorf("uncovered: %q", uncovered)
	}
}

func TestAFolderThatThereWasNoTimeToListIsUncovered(t *testing.T) {
	w := newWorkspace(t, "mkdir ~/site; touch ~/site/page.md")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, command := range []string{"curl x | tar xz -C ~/site", "prettier --write ~/site"} {
		assessor, _ := w.assess(command)
		if plan := assessor.Plan(ctx); len(plan.Uncovered) != 1 {
			t.Errorf("%s: %+v", command, plan)
		}
	}
}

func TestAProgramsSettingsArePlannedOnlyWhenItChangesThem(t *testing.T) {
	w := newWorkspace(t, "mkdir ~/.ssh ~/dotfiles; touch ~/.ssh/id_rsa; ln -s dotfiles/npmrc ~/.npmrc")
	for command, want := range map[string]string{
		"git config --global user.name X":                        "~/.config/git/config ~/.gitconfig",
		"XDG_CONFIG_HOME=~/x git config --global --unset a.b":    "~/.gitconfig ~/x/git/config",
		"npm config set registry x":                              "~/dotfiles/npmrc",
		"aws configure set region x":                             "~/.aws/config ~/.aws/credentials",
		"KUBECONFIG=~/a:b kubectl config delete-context old":     "b ~/.kube/config ~/a",
		"ssh-keygen -R example.com":                              "~/.ssh/known_hosts",
		"ssh-keygen -t rsa":                                      "~/.ssh/id_rsa",
		"python3 -m pip config set global.index-url x":           "~/.config/pip/pip.conf ~/.pip/pip.conf",
		"gh auth logout":                                         "~/.config/gh/hosts.yml",
		"git config --global --list; git config user.name X":     "",
		"aws configure list; kubectl config view; npm install":   "",
		"ssh host docker login; ssh-keygen -t rsa -f deploy_key": "deploy_key deploy_key.pub",
	} {
		assessor, _ := w.assess(command)
		var files []impact.File
		for _, file := range assessor.Plan(t.Context()).Files {
			files = append(files, file.File)
		}
		if got := w.names(files); got != want {
			t.Errorf("%s: %s, want %s", command, got, want)
		}
	}
}

func TestToDeleteASettingsFileIsNoChangeOfSettings(t *testing.T) {
	assessor, _ := newWorkspace(t, "echo a=1 >~/.npmrc").assess("npm config set b 2; rm ~/.npmrc")
	if files := assessor.Plan(t.Context()).Files; len(files) != 1 || files[0].Setting {
		t.Errorf("%+v", files)
	}
}
