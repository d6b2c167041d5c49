package track_test

import (
	"testing"
	"time"
)

func TestDestroyedWorkIsSavedAndTold(t *testing.T) {
	for _, script := range []string{"rm notes.md", ": >notes.md", "git clean -fdq", "rm notes.md; mkdir notes.md", "echo x >notes.md"} {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, tree{"notes.md": notes}).start()
			r.restores(r.call(script), tree{"notes.md": notes})
			r.told("notes.md")

			r.sh("rm -rf notes.md")
			r.put(tree{"notes.md": notes + "More.\n"})
			r.restores(r.hidden(script), tree{"notes.md": notes + "More.\n"})
			if notice := r.told("notes.md")[0]; notice.Session != r.session || len(notice.Unnamed) != 1 || len(notice.Missing) > 0 {
				t.Errorf("%+v", notice)
			}
		})
	}
}

func TestOrdinaryChangesAreSavedAndSilent(t *testing.T) {
	t.Parallel()
	r := newRig(t, tree{"notes.md": notes}).start()
	r.restores(r.hidden("echo more >>notes.md"), tree{"notes.md": notes})
	r.restores(r.hidden("rm src/auth.py"), tree{"src/auth.py": committed["src/auth.py"]})
	for _, script := range []string{"mv notes.md ideas.md", "git stash -qu", "git stash pop -q", "gzip ideas.md"} {
		r.hidden(script)
	}
	r.call("echo own >own.txt")
	r.hidden("rm own.txt")
	r.told()
}

func TestAChangeBetweenCallsIsThePersons(t *testing.T) {
	t.Parallel()
	r := newRig(t, tree{"notes.md": notes}).start()
	first := r.hidden("true")
	r.sh("rm notes.md")
	r.leaves(r.hidden("true"), "notes.md")
	r.leaves(first, "notes.md")
	r.told()
}

func TestACallThatWasNeverReportedYieldsToOneThatRuns(t *testing.T) {
	t.Parallel()
	r := newRig(t, tree{"notes.md": notes}).start()
	r.open("project-tool")
	r.pass(time.Hour)
	r.session = "second"
	r.restores(r.hidden("rm notes.md"), tree{"notes.md": notes})
	r.told("notes.md")
}

func TestAFileOverTheLimitIsToldAsHavingNoCopy(t *testing.T) {
	t.Parallel()
	r := newRig(t, tree{"film.mov": notes, "cut.mov": notes + notes})
	r.project.Settings.File = 100
	r.start()
	if _, saved := r.open("rm cut.mov"); saved.Count != 0 || len(saved.Missing) != 1 {
		t.Errorf("%+v", saved)
	}
	r.prompt()
	r.hidden("rm film.mov")
	if notice := r.told("film.mov")[0]; len(notice.Missing) != 1 {
		t.Errorf("%+v", notice)
	}
}
