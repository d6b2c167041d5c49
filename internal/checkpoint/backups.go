package checkpoint

import (
	"os"
	"runtime"

	"golang.org/x/sys/unix"

	"guardrails/internal/fs/files"
)

// cacheTag makes restic, borg and tar leave a folder out when they are told to skip caches. See https://bford.info/cachedir/.
const cacheTag = "Signature: 8a477f597d28d172789f06886806bc55\n# Guardrails keeps short-lived copies of files here, secrets among them.\n"

// What `tmutil addexclusion` sets. The value is a binary property list of one string.
const (
	timeMachineAttribute = "com.apple.metadata:com_apple_backup_excludeItem"
	timeMachineValue     = "bplist00_\x10\x11com.apple.backupd\x08" +
		"\x00\x00\x00\x00\x00\x00\x01\x01" + "\x00\x00\x00\x00\x00\x00\x00\x01" +
		"\x00\x00\x00\x00\x00\x00\x00\x00" + "\x00\x00\x00\x00\x00\x00\x00\x1c"
)

// excludeFromBackups keeps copies of secrets from outliving the store's limits in a backup.
func (s *Store) excludeFromBackups() {
	tag := s.dir + "/CACHEDIR.TAG"
	if files.Exists(tag) {
		return
	}
	if runtime.GOOS == "darwin" {
		_ = unix.Setxattr(s.dir, timeMachineAttribute, []byte(timeMachineValue), 0)
	}
	if os.WriteFile(tag, []byte(cacheTag), 0o600) != nil {
		// Half a tag would keep the next try from writing a whole one.
		_ = os.Remove(tag)
	}
}
