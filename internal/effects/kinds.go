package effects

import (
	"cmp"
	"strings"
)

// What is the kind of an effect, with the details that belong to that kind.
type What interface {
	describe() (verb string, details []string)
}

// Run starts a program.
type Run struct {
	Program string
	Args    []string
	// Unknown are the labels of the parts of Args that are not known, such as $DATABASE_URL.
	Unknown []string
	// Input is the known part of its standard input.
	Input string
	// Dir is the folder that it runs in, or "" if that is not known.
	Dir string
	// Traits and Changes are what the table of programs says of this use.
	Traits  Traits
	Changes Changes
	// Settings are the files outside the project that it changes without naming them, as in programs.Settings.
	Settings []string
}

// Invoke calls a tool of an MCP server, which may do anything.
type Invoke struct{ Tool string }

// Read looks into the target.
type Read struct{}

// Write creates or changes the target.
type Write struct {
	How WriteMode
	// Content is the known part of what is written.
	Content string
	// Exact says that Content is all that is written.
	Exact bool
	// Edits are the replacements that an Edit makes.
	Edits []Replacement
	// Program is the sed, jq or script code that makes the new content, where only that code can be seen.
	Program string
	// From is the file that is copied or, if Moved, moved.
	From  string
	Moved bool
	// Downloaded content comes from the network.
	Downloaded bool
	// Holds is the credential that the file gets a copy of, if any.
	Holds Credential
}

// Credential is a credential file that another file holds.
type Credential struct {
	File string
	// Packed says that it was not named, but came along with a folder.
	Packed bool
}

// WriteMode says what becomes of the content that a Write finds.
type WriteMode int

// The ways to write.
const (
	// Overwrite replaces all the content.
	Overwrite WriteMode = iota
	// Edit replaces parts of it, as an agent's edit tool does.
	Edit
	// Amend appends to it, or runs it through a program in place.
	Amend
	// Create makes a file or folder that is missing, and leaves one that exists.
	Create
)

// Partial reports whether a shell's write keeps what is in the file.
func (w Write) Partial() bool { return w.How == Amend || w.How == Create }

// AddsNothing reports whether the write leaves an existing file's content as it is, as far as can be told.
func (w Write) AddsNothing() bool { return w.Partial() && w.Content == "" }

// Result is what a file that holds some text would hold afterwards, as far as can be told.
func (w Write) Result(before string) string {
	if w.How != Edit || before == "" {
		return cmp.Or(w.Program, w.Content)
	}
	for _, edit := range w.Edits {
		count := 1
		if edit.All {
			count = -1
		}
		before = strings.Replace(before, edit.Old, edit.New, count)
	}
	return before
}

// Replacement is one change that an edit makes.
type Replacement struct {
	Old, New string
	All      bool
}

// Move renames the target.
type Move struct{ To string }

// Delete removes the target.
type Delete struct{}

// Permit changes the target's mode or, with no Mode, its owner.
type Permit struct{ Mode string }

// Reveal puts a secret into the output. The target is the file that holds it, if any.
type Reveal struct{ Secret string }

// Send puts a secret on the network. The target is the file that holds it, if any.
type Send struct {
	Secret string
	// Variable and Host are set where one variable's value goes to a known host.
	Variable, Host string
}

// Execute runs code that nobody here wrote.
type Execute struct{ Source string }

// ReverseShell hands a shell to the other end of a connection.
type ReverseShell struct{}

// ForkBomb starts processes without end.
type ForkBomb struct{}

// Kill ends the processes that fit all of some patterns, or with none every process.
type Kill struct{ Patterns []string }

// SetVariable gives a variable a value.
type SetVariable struct{ Name, Value string }

// Discard has git drop uncommitted work in the target, which is a folder of a work tree.
// With a Recursive target it removes that worktree.
type Discard struct {
	Loses Loss
	// Spared would be lost too, but for a commit or a stash earlier in the command. That step may fail.
	Spared Loss
	// InSubmodules is what it drops in the submodules, beside Loses. If zero, the repository's config decides.
	InSubmodules Loss
	// Pathspecs limit it. With none it covers the whole work tree.
	Pathspecs []string
	// Commit is what the files are set to, if it is a commit.
	Commit string
	// IgnoreRules are the patterns that git clean is given with -e, as in a .gitignore.
	IgnoreRules []string
	// InOperation says that git does this only while a merge, a rebase or the like is under way.
	InOperation bool
}

// DropStash removes the stash with some number, or All, from the target's repository.
type DropStash struct {
	Number int
	All    bool
	// Applied says that the command first puts its changes into the work tree.
	Applied bool
}

// DropBranch removes a local branch from the target's repository.
type DropBranch struct {
	Name string
	// Tag says that the name is a tag's.
	Tag bool
	// Reset says that the name stays, and is pointed at another commit.
	Reset bool
}

// Loss is a set of things that a git command drops.
type Loss int

// What a Discard can drop.
const (
	Unstaged Loss = 1 << iota
	Staged
	// Untracked files, and UntrackedFolders with all in them.
	Untracked
	UntrackedFolders
	Ignored
	// Repositories are those that lie untracked in the work tree.
	Repositories
)

// Has reports whether the set has any of some others.
func (l Loss) Has(others Loss) bool { return l&others != 0 }

// ForcePush overwrites a remote's history.
type ForcePush struct{}

// Push sends commits from the target's repository to a remote, which is a name, a URL or "" for the default one.
type Push struct {
	Remote string
	// Refspecs are as they were given. With none, and without All, git's config decides.
	Refspecs []string
	All      bool
	// CheckedOut is the branch that the command has switched to, if any.
	CheckedOut string
}

// GitChange has git remove or rename the target, as git rm and git mv do. Git keeps what was committed.
type GitChange struct{}

// DeleteBranch removes a branch from a remote of the target's repository.
type DeleteBranch struct{ Remote, Branch string }

// Rewrite drops or replaces commits so that git can't bring them back. Harm says how, in words.
type Rewrite struct{ Harm string }

// Destroy erases something that is not a file, and so has no undo.
type Destroy struct {
	Asset Asset
	// Harm says what is erased, as words that follow the command. It may be empty.
	Harm string
	// Statements are those that erase it, where a database client is given some.
	Statements []string
	// Fixture says that one of the project's test scripts resets its own data.
	Fixture bool
}

// Publish makes something public or final, so that it can't be taken back. Harm says how, in words.
type Publish struct {
	Kind PublishKind
	Harm string
}

// PublishKind says what a Publish does.
type PublishKind int

// The kinds. FinalStep is any that is none of the others, such as making a repository public.
const (
	FinalStep PublishKind = iota
	Release
	// Deploy is one that names production.
	Deploy
	Purchase
)

// Asset is what a Destroy erases.
type Asset string

// The assets.
const (
	Data           Asset = "data"
	Infrastructure Asset = "infrastructure"
)

// Unchecked stands for a part of a call that is past a limit.
type Unchecked struct{ Limit string }

func (r Run) describe() (string, []string)         { return "run", append([]string{r.Program}, r.Args...) }
func (i Invoke) describe() (string, []string)      { return "invoke", []string{i.Tool} }
func (Read) describe() (string, []string)          { return "read", nil }
func (Write) describe() (string, []string)         { return "write", nil }
func (m Move) describe() (string, []string)        { return "move", []string{m.To} }
func (Delete) describe() (string, []string)        { return "delete", nil }
func (p Permit) describe() (string, []string)      { return "permit", []string{p.Mode} }
func (r Reveal) describe() (string, []string)      { return "reveal", []string{r.Secret} }
func (s Send) describe() (string, []string)        { return "send", []string{s.Secret} }
func (e Execute) describe() (string, []string)     { return "execute", []string{e.Source} }
func (ReverseShell) describe() (string, []string)  { return "reverse-shell", nil }
func (k Kill) describe() (string, []string)        { return "kill", k.Patterns }
func (ForkBomb) describe() (string, []string)      { return "fork-bomb", nil }
func (s SetVariable) describe() (string, []string) { return "set", []string{s.Name} }
func (d Discard) describe() (string, []string)     { return "discard", d.Pathspecs }
func (DropStash) describe() (string, []string)     { return "discard", nil }
func (ForcePush) describe() (string, []string)     { return "force-push", nil }
func (d DeleteBranch) describe() (string, []string) {
	return "delete-branch", []string{d.Branch, d.Remote}
}
func (r Rewrite) describe() (string, []string)   { return "rewrite", []string{r.Harm} }
func (d Destroy) describe() (string, []string)   { return "destroy", []string{string(d.Asset)} }
func (u Unchecked) describe() (string, []string) { return "unchecked", []string{u.Limit} }
func (p Publish) describe() (string, []string)   { return "publish", []string{p.Harm} }
func (p Push) describe() (string, []string)      { return "push", append([]string{p.Remote}, p.Refspecs...) }
func (GitChange) describe() (string, []string)   { return "git-change", nil }

func (d DropBranch) describe() (string, []string) {
	if d.Tag {
		return "drop-tag", []string{d.Name}
	}
	return "drop-branch", []string{d.Name}
}

// Stage puts files into the index of the target's repository. Files that git tracks are always taken.
type Stage struct {
	// Pathspecs are as they were given, with a * for each unknown part. With none it covers the whole work tree.
	Pathspecs []string
	// Untracked and Ignored say whether such files are taken too.
	Untracked, Ignored bool
}

// Unstage takes the changes to some files, or with no pathspecs to all, out of the index of the target's repository.
type Unstage struct{ Pathspecs []string }

// Commit records the index of the target's repository.
type Commit struct {
	// Only limits it to some pathspecs.
	Only  []string
	Amend bool
	// Continues says that it ends a merge, a rebase or the like that had stopped at a conflict.
	Continues bool
}

// Post puts text where others will read it: in a commit message, a gist, an issue or the like.
type Post struct {
	// Place says where, as in "a gist".
	Place string
	// Text is the literal part. It may hold a secret, so it must not be stored or shown.
	Text string
	// Files are the paths, or globs, whose contents are posted.
	Files []string
}

func (s Stage) describe() (string, []string)   { return "stage", s.Pathspecs }
func (u Unstage) describe() (string, []string) { return "unstage", u.Pathspecs }
func (c Commit) describe() (string, []string)  { return "commit", c.Only }
func (p Post) describe() (string, []string)    { return "post", append([]string{p.Place}, p.Files...) }
