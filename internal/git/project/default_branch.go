package project

import (
	"os"
	"strings"

	"guardrails/internal/fs/files"
)

// DefaultBranch lists the refs that may be the default branch, here and on the remote. Some need not exist.
// It reads only files, so it is quick enough for every hook.
func (p Project) DefaultBranch() []string {
	if p.Repository == "" {
		return nil
	}
	remote := "refs/remotes/" + p.mainRemote() + "/"
	head, _ := files.Read(p.Repository+"/"+remote+"HEAD", 4096)
	if name, isKnown := strings.CutPrefix(strings.TrimSpace(string(head)), "ref: "+remote); isKnown {
		return []string{"refs/heads/" + name, remote + name}
	}
	// In a reftable only git can follow the remote's HEAD.
	refs := []string{remote + "HEAD"}
	for _, name := range []string{"main", "master", "trunk"} {
		refs = append(refs, "refs/heads/"+name, remote+name)
	}
	return refs
}

// mainRemote is the only remote, or else origin.
func (p Project) mainRemote() string {
	if remotes, _ := os.ReadDir(p.Repository + "/refs/remotes"); len(remotes) == 1 {
		return remotes[0].Name()
	}
	return "origin"
}

// RefVersions returns the versions of the files that may hold some refs. One of them changes when a ref moves.
func (p Project) RefVersions(refs []string) []files.Version {
	var versions []files.Version
	for _, name := range append([]string{"packed-refs", "reftable/tables.list"}, refs...) {
		versions = append(versions, files.VersionOf(p.Repository+"/"+name))
	}
	return versions
}
