package service

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"guardrails/internal/bounded"
	"guardrails/internal/fs/files"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/socket"
)

// RecordSearchPath gives a daemon that a hook starts the same PATH as one under a service.
func RecordSearchPath(dirs socket.Dirs) error {
	if err := dirs.MakeState(); err != nil {
		return err
	}
	return files.Write(dirs.SearchPathFile(), 0o600, []byte(searchPath(dirs.Home)))
}

// searchPath finds the git and git-lfs that this shell finds. A manager's own PATH may not: launchd's has only Xcode's stub.
// The shell's other folders are left out, and so are those in the current repository, which must not choose what the daemon runs.
func searchPath(home string) string {
	here, _ := os.Getwd()
	repository := pathutil.WorkTree(pathutil.OS{}, here)
	var folders []string
	for _, name := range []string{"git", "git-lfs"} {
		program, err := exec.LookPath(name)
		isForeign := repository != "" && repository != home && pathutil.Inside(program, repository)
		if err == nil && !isForeign {
			folders = append(folders, filepath.Dir(program))
		}
	}
	folders = append(folders, filepath.SplitList(socket.SearchPath)...)
	return strings.Join(bounded.AppendNew(nil, len(folders), folders...), ":")
}
