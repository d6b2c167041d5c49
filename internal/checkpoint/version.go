package checkpoint

import (
	"cmp"
	"io/fs"
	"net/url"
	"strings"
	"unicode/utf8"

	"guardrails/internal/git"
)

// Name is a path. It is bytes, so in JSON those that are not UTF-8 are written as in a URL, and so is %.
type Name string

// MarshalText escapes the name.
func (n Name) MarshalText() ([]byte, error) {
	if utf8.ValidString(string(n)) {
		return []byte(strings.ReplaceAll(string(n), "%", "%25")), nil
	}
	return []byte((&url.URL{Path: string(n)}).EscapedPath()), nil
}

// UnmarshalText unescapes the name.
func (n *Name) UnmarshalText(text []byte) error {
	name, err := url.PathUnescape(string(text))
	*n = Name(name)
	return err
}

// Kind says what is at a path.
type Kind string

// The kinds.
const (
	Absent Kind = ""
	File   Kind = "file"
	Link   Kind = "link"
	Folder Kind = "folder"
)

// Gap says why there is no copy of a file. One that is not empty is also the error of a copy that fails for that reason.
type Gap string

// The gaps.
const (
	TooLarge    Gap = "too-large"
	ProjectFull Gap = "project-full"
	StoreFull   Gap = "store-full"
	NoTime      Gap = "no-time"
	Changing    Gap = "changing"
	Unreadable  Gap = "unreadable"
	Unwritable  Gap = "unwritable"
	Forgotten   Gap = "forgotten"
	Corrupt     Gap = "damaged"
	NotInGit    Gap = "not-in-git"
	Placeholder Gap = "placeholder"
)

var gapReasons = map[Gap]string{
	TooLarge:    "over the size limit for a file",
	ProjectFull: "past the size limit for a project",
	StoreFull:   "dropped to keep the store within its limits",
	NoTime:      "too much to copy in time",
	Changing:    "changing while it was read",
	Unreadable:  "not readable",
	Unwritable:  "the store can't be written",
	Forgotten:   "its copies were purged",
	Corrupt:     "its copy is damaged",
	NotInGit:    git.ErrMissing.Error(),
	Placeholder: "a placeholder for a file in the cloud",
}

// Reason is the gap in words.
func (g Gap) Reason() string { return cmp.Or(gapReasons[g], string(g)) }

func (g Gap) Error() string { return g.Reason() }

// Version is what was at a path at one time.
type Version struct {
	Kind Kind        `json:"kind,omitzero"`
	Mode fs.FileMode `json:"mode,omitzero"`
	Size int64       `json:"size,omitzero"`
	// ID is the id that git would give a file's content. A file that was not read has a Stamp instead.
	ID    string `json:"id,omitzero"`
	Stamp uint64 `json:"stamp,omitzero"`
	// Target is where a link leads.
	Target Name `json:"target,omitzero"`
	// Repository is the git folder that has the content. If it is empty the store has it, unless there is a Gap.
	Repository Name `json:"repository,omitzero"`
	Gap        Gap  `json:"gap,omitzero"`
	// Metadata comes back with the content. Same does not compare it, and Equal does.
	Metadata *Metadata `json:"metadata,omitzero"`
}

// Same reports whether two versions have the same content and mode, wherever they are kept.
func (v Version) Same(other Version) bool {
	if v.Kind != other.Kind || v.Mode != other.Mode || v.Target != other.Target {
		return false
	} else if v.ID != "" && other.ID != "" {
		return v.ID == other.ID
	}
	return v.ID == other.ID && v.Stamp == other.Stamp
}

// Equal is Same for versions that also have the same owner and extended attributes.
func (v Version) Equal(other Version) bool { return v.Same(other) && v.SameMetadata(other) }

// InStore reports whether the content is meant to be in the store.
func (v Version) InStore() bool { return v.Kind == File && v.Repository == "" && v.Gap == "" }

// IsFile is also true of a symlink.
func (v Version) IsFile() bool { return v.Kind == File || v.Kind == Link }
