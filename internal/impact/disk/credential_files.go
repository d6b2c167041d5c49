package disk

import (
	"errors"
	"io/fs"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/impact"
	"guardrails/internal/secrets"
	"guardrails/internal/text/textutil"
)

// maxEntriesSearched bounds the look for credentials in one folder.
const maxEntriesSearched = 20_000

var (
	testFolders    = textutil.Set(`test tests __tests__ spec examples`)
	fixtureFolders = textutil.Set(`testdata test_data test-data fixture fixtures __fixtures__ test-fixtures __mocks__ mocks __snapshots__`)
)

// IsFixtureFolder reports whether a folder's name marks its files as made up for tests.
func IsFixtureFolder(name string) bool { return fixtureFolders[name] }

// mayHoldCredentials is false for a folder whose keys were made for tests, or are other people's.
func mayHoldCredentials(folder string) bool {
	return folder != ".git" && !fixtureFolders[folder] && !testFolders[folder] && !impact.IsGenerated(folder)
}

// Credentials lists the credential files below a folder, and the session's copies of any.
func (d *Disk) Credentials(dir string) (files []string, complete bool) {
	realDir := d.world.Real(dir)
	// A folder that can't be read can't be packed either.
	err := pathutil.Walk(d.ctx, d.world, dir, maxEntriesSearched, func(name string, entry fs.DirEntry) bool {
		below := name[len(dir):]
		if entry.Type().IsRegular() &&
			(secrets.IsCredentialFile(name, d.given.Home) || secrets.IsLoginFile(name, d.Text) || d.copyAt(realDir+below).File != "") {
			files = append(files, name)
		}
		return mayHoldCredentials(entry.Name())
	})
	return files, !errors.Is(err, pathutil.ErrTooMany) && d.ctx.Err() == nil
}

// CopyOf names the credential that the session has put into a file, or into one that a glob matches.
func (d *Disk) CopyOf(name string) effects.Credential {
	if len(d.ledger.Marks) == 0 {
		return effects.Credential{}
	}
	names := []string{name}
	if pathutil.IsGlob(name) && !strings.Contains(name, "**") {
		names = d.Glob(name)
	}
	for _, match := range names {
		if held := d.copyAt(d.world.Real(match)); held.File != "" {
			return held
		}
	}
	return effects.Credential{}
}

// copyAt forgets a copy once it is changed, as when its values are blanked to make an example file.
func (d *Disk) copyAt(realPath string) effects.Credential {
	if d.ledger.Marks[realPath].GetCredential() == "" {
		return effects.Credential{}
	}
	mark := d.ledger.Current(realPath)
	return effects.Credential{File: mark.GetCredential(), Packed: mark.GetPacked()}
}
