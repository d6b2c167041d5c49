package project

import (
	"errors"
	"os"
	"syscall"
	"testing"
)

func TestRealFollowsLinksAsFarAsAPathExists(t *testing.T) {
	top := followLinks(t.TempDir())
	err := errors.Join(
		os.MkdirAll(top+"/a/b", 0o700), os.WriteFile(top+"/a/file", nil, 0o600), syscall.Mkfifo(top+"/a/pipe", 0o600),
		os.Symlink("a/b", top+"/link"), os.Symlink(top+"/gone/x", top+"/dangling"), os.Symlink("loop", top+"/loop"),
	)
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{
		"/a/b": "/a/b", "//a/./b/": "/a/b", "/a/b/../file": "/a/file", "/a/pipe": "/a/pipe", "/a/new/x": "/a/new/x", "/a/file/x": "/a/file/x",
		"/link": "/a/b", "/link/new/x": "/a/b/new/x", "/link/../file": "/a/file", "/a/../link": "/a/b", "/dangling": "/gone/x", "/loop": "/loop",
	} {
		if got, walked := (Machine{}).Real(top+path), followLinks(top+path); got != top+want || walked != got {
			t.Errorf("%s is %s, and link by link %s; want %s", path, got, walked, want)
		}
	}
}
