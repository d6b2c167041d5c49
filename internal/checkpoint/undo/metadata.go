package undo

import (
	"cmp"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"guardrails/internal/checkpoint"
)

// metadataChanges returns a path before the first change to its owner or extended attributes, and after the last. Both may be nil.
func (c chain) metadataChanges() (first, last *checkpoint.Version) {
	for _, l := range c {
		if l.After != nil && l.Before.Kind == l.After.Kind && !l.Before.SameMetadata(*l.After) {
			first, last = cmp.Or(first, &l.Before), l.After
		}
	}
	return first, last
}

// canStay reports whether a file already has its target's content, and we may set the rest. It then needs no copy.
func (s *Step) canStay(isThere bool) bool {
	content, user := s.Target, os.Geteuid()
	content.Mode = s.found.Mode
	isAlike := s.found.IsFile() && s.found.Size == content.Size && s.unit == ""
	now := s.found.Metadata.OrDefault()
	// A hard link that has taken the file's place shares its mode with some other file.
	isOurs := (user == 0 || now.User == user) && (now.Links == 0 || now.Inode == content.Metadata.OrDefault().Inode)
	// The content of an unreadable file is checked once its mode is back.
	return isAlike && isOurs && (isThere || content.Mode != s.Target.Mode && (s.isUnreadable() || holds(s.Path, content)))
}

func (s *Step) isUnreadable() bool {
	return s.found.Kind == checkpoint.File && unix.Access(s.Path, unix.R_OK) != nil
}

// foundInPlace is what the undo's own entry says that a file held, which it does not replace.
func (s *Step) foundInPlace() checkpoint.Version {
	found := s.found
	if s.isUnreadable() {
		found.Gap = checkpoint.Unreadable
		return found
	}
	found = s.Target
	found.Mode, found.Metadata = s.found.Mode, s.found.Metadata
	return found
}

func (s *swap) setInPlace() {
	if !s.isAsFound() {
		s.fail(errChanged)
	} else if err := s.setMetadata(s.Path); err != nil {
		s.fail(err)
	}
}

// setMetadata gives a file the target's owner, extended attributes and mode. The step notes what of that it could not get.
func (s *swap) setMetadata(name string) error {
	mode, wanted := s.Target.Mode, s.Target.Metadata
	hasOwner, isCleared := false, true
	if s.resetsMetadata {
		wanted = wanted.OrDefault()
		isCleared = clearAttributes(name, wanted)
	} else if s.inPlace {
		now, then := s.found.Metadata.OrDefault(), wanted.OrDefault()
		hasOwner, wanted = now.User == then.User && now.Group == then.Group, nil
	} else if replaced := s.found.Metadata; replaced != nil && s.found.Kind == s.Target.Kind {
		// A record may lack them, as that of a merged file does.
		hasOwner = setOwner(name, replaced) && s.found.Mode&^fs.ModePerm == mode&^fs.ModePerm
		attributes := maps.Clone(replaced.Attributes)
		// A program's privileges must not pass to other content.
		delete(attributes, "security.capability")
		setAttributes(name, attributes)
	}
	if wanted != nil {
		if hasOwner = setOwner(name, wanted); !hasOwner {
			s.lacks = append(s.lacks, "owner")
		}
		if !setAttributes(name, wanted.Attributes) || wanted.Incomplete || !isCleared {
			s.lacks = append(s.lacks, "extended attributes")
		}
	}
	if s.Target.Kind == checkpoint.Link {
		return nil
	} else if s.Target.Kind == checkpoint.File && !hasOwner {
		// It would run as someone else than it did.
		mode &^= fs.ModeSetuid | fs.ModeSetgid
	}
	// A read-only folder gets its own mode once it has been filled.
	var writable fs.FileMode
	if s.Target.Kind == checkpoint.Folder {
		writable = 0o700 &^ mode
	}
	err := os.Chmod(name, mode|writable)
	if info, statErr := os.Lstat(name); statErr == nil {
		// Some file systems have one mode for all files.
		mode = info.Mode() & checkpoint.ModeBits &^ writable
	}
	if (s.Target.Mode&^mode)&^fs.ModePerm != 0 {
		s.lacks = append(s.lacks, "setuid, setgid or sticky bit")
	}
	s.Target.Mode = mode
	return err
}

// setOwner sets at least the group, if it may. It reports whether both are as wanted.
func setOwner(name string, wanted *checkpoint.Metadata) bool {
	if unix.Lchown(name, wanted.User, wanted.Group) == nil {
		return true
	}
	_ = unix.Lchown(name, -1, wanted.Group)
	var stat unix.Stat_t
	return unix.Lstat(name, &stat) == nil && int(stat.Uid) == wanted.User && int(stat.Gid) == wanted.Group
}

// clearAttributes removes those that are not wanted, and reports whether it could. It leaves the file writable, as setting one needs that.
func clearAttributes(name string, wanted *checkpoint.Metadata) bool {
	now, _, err := checkpoint.Glance(name)
	if err == nil && now.Kind != checkpoint.Link && now.Mode&0o200 == 0 {
		_ = os.Chmod(name, now.Mode|0o200)
	}
	isWhole := true
	for key := range now.Metadata.OrDefault().Attributes {
		if _, isWanted := wanted.Attributes[key]; !isWanted && !wanted.Incomplete && !checkpoint.IsAutomatic(key) {
			isWhole = unix.Lremovexattr(name, string(key)) == nil && isWhole
		}
	}
	return isWhole
}

func setAttributes(name string, attributes map[checkpoint.Name][]byte) bool {
	isWhole := true
	// This puts user.* before the ACL, which may make the file read-only.
	for _, key := range slices.Backward(slices.Sorted(maps.Keys(attributes))) {
		isWhole = unix.Lsetxattr(name, string(key), attributes[key], 0) == nil && isWhole
	}
	return isWhole
}

// noteLacks marks a file that is back without all that it had.
func (s *Step) noteLacks() {
	var stat syscall.Stat_t
	if s.needsLink && syscall.Lstat(s.Path, &stat) == nil && stat.Nlink == 1 {
		s.lacks = append(s.lacks, "hard links")
	}
	if len(s.lacks) > 0 {
		reason := "without its " + strings.Join(s.lacks, ", or its ")
		s.Action, s.Reason = Partial, strings.TrimSuffix(reason+"; "+s.Reason, "; ")
	}
}
