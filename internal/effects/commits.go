package effects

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
