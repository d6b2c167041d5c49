package pathutil

import (
	"cmp"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// Speller finds how the disk spells paths below a folder. On macOS a name's composed and decomposed forms are one name:
// git prints the first, and a folder lists the one that the file was made with.
type Speller struct {
	disk FS
	top  string
	// folders has, for each folder that was read, its names by their composed form.
	folders map[string]map[string]string
}

// NewSpeller returns a Speller that reads each folder at most once.
func NewSpeller(disk FS, top string) *Speller {
	return &Speller{disk: disk, top: top, folders: map[string]map[string]string{}}
}

// Spell returns the absolute path for a relative one. The parts that don't exist stay as they are.
func (s *Speller) Spell(relative string) string {
	if hasOneForm(relative) {
		return s.top + "/" + relative
	}
	spelled := s.top
	for part := range strings.SplitSeq(relative, "/") {
		if !hasOneForm(part) {
			part = cmp.Or(s.namesIn(spelled)[norm.NFC.String(part)], part)
		}
		spelled += "/" + part
	}
	return spelled
}

func hasOneForm(name string) bool {
	return norm.NFD.IsNormalString(name) && norm.NFC.IsNormalString(name)
}

func (s *Speller) namesIn(dir string) map[string]string {
	if s.folders[dir] == nil {
		s.folders[dir] = map[string]string{}
		entries, _ := s.disk.ReadDir(dir)
		for _, entry := range entries {
			s.folders[dir][norm.NFC.String(entry.Name())] = entry.Name()
		}
	}
	return s.folders[dir]
}
