package git

import (
	"errors"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"guardrails/internal/git/gittest"
)

func touch(t *testing.T, path string) {
	t.Helper()
	earlier := time.Now().Add(-time.Hour)
	check(t, "touch", os.Chtimes(path, earlier, earlier), nil)
}

func TestQueriesLeaveTheIndexAlone(t *testing.T) {
	work := gittest.New(t)
	path := work.Write("file", "text")
	work.Commit("First")
	touch(t, path)
	index := work.Dir + "/.git/index"
	before := answer(os.ReadFile(index))
	check(t, "status", answer(At(work.Dir).Status(t.Context(), UntrackedFiles)), nil)
	check(t, "the index", answer(os.ReadFile(index)), before)
}

func TestABrokenRepositoryIsAnErrorAndNotItsParent(t *testing.T) {
	work := gittest.New(t)
	work.Commit("First")
	work.Write("inner/.git/HEAD", "broken")
	if _, err := At(work.Dir+"/inner").Status(t.Context(), NoUntracked); err == nil {
		t.Error("status gave no error")
	}
	if _, err := Try(t.Context(), work.Dir+"/inner"); err == nil {
		t.Error("the trial gave no error")
	}
}

func TestBlobsGoOnAfterOneThatIsMissing(t *testing.T) {
	for _, format := range []string{"sha1", "sha256"} {
		work := gittest.New(t, "--object-format="+format)
		work.Write("file", "text")
		like := work.Commit("First")
		blobs := OpenBlobs(t.Context(), work.Dir+"/.git")
		for _, missing := range []string{BlobID(like, []byte("other")), "HEAD:file", ""} {
			check(t, "missing", errors.Is(blobs.Copy(io.Discard, missing), ErrMissing), true)
		}
		var content strings.Builder
		check(t, "copy", blobs.Copy(&content, BlobID(like, []byte("text"))), nil)
		check(t, "content", content.String(), "text")
		blobs.Close()
	}
}
