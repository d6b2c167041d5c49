package mechanics

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"guardrails/detectors"
	"guardrails/internal/effects"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/impact"
	"guardrails/internal/secrets"
	"guardrails/internal/text/textutil"
)

// disks start the names of block devices and of memory, on Linux and macOS.
var disks = strings.Fields(`sd hd vd xvd nvme mmcblk disk rdisk md dm- mapper/ block/ nbd zvol/ root mem kmem port vg`)

var deviceWriteRule = &Rule{
	ID: "device-write", Verdict: detectors.Deny,
	Doc:   "Writing to, formatting or wiping a disk.",
	Safer: "Work on an image file, or leave this step to the person.",
	Hits: []string{
		"dd if=/dev/zero of=/dev/sda bs=1M", "cat image.iso > /dev/nvme0n1", "mkfs.ext4 /dev/sdb1", "wipefs -a /dev/vda",
		"diskutil eraseDisk APFS Blank disk2",
	},
	Misses: []string{"dd if=big.bin of=/dev/null", "mkfs.ext4 disk.img", "fdisk -l /dev/sda", "dd if=/dev/sda of=backup.img"},
	checks: checks{on(func(t *evaluation, e *effects.Effect, _ effects.Write) string {
		for _, name := range t.spellings(e) {
			device, ok := strings.CutPrefix(name, "/dev/")
			if ok && textutil.StartsWithAny(device, disks...) {
				return "overwrites the device " + name
			}
		}
		return ""
	})},
}

var worldWritableRule = &Rule{
	ID: "world-writable", Verdict: detectors.Ask,
	Doc:        "Letting every user write to a file.",
	Safer:      "Use 755 or 644, or chmod +x to make it runnable.",
	stake:      "Any user of this machine could then change it.",
	Hits:       []string{"chmod 777 deploy.sh", "chmod -R a+rwX .", "chmod o+w config.yml", "find . -type f -exec chmod 666 {} +"},
	Misses:     []string{"chmod +x deploy.sh", "chmod 755 bin/run", "chmod go-w config.yml", "chmod 1777 /tmp/scratch", "chmod +w notes"},
	exemptible: true,
	checks: checks{on(func(t *evaluation, e *effects.Effect, permit effects.Permit) string {
		if letsAllWrite(permit.Mode) {
			return "lets every user write to " + t.short(e.Path)
		}
		return ""
	})},
}

// letsAllWrite reads a mode of chmod. With the sticky bit it is a shared folder, made so on purpose.
func letsAllWrite(mode string) bool {
	if bits, err := strconv.ParseUint(strings.TrimLeft(mode, "=+"), 8, 32); err == nil {
		return bits&0o002 != 0 && bits&0o1000 == 0
	}
	writable := false
	for clause := range strings.SplitSeq(mode, ",") {
		actions := strings.TrimLeft(clause, "ugoa")
		// With nobody named, the umask keeps others from writing.
		if !strings.ContainsAny(clause[:len(clause)-len(actions)], "oa") {
			continue
		}
		var operator rune
		for _, c := range actions {
			switch c {
			case '+', '-', '=':
				operator, writable = c, writable && c != '='
			case 'w', 'u':
				writable = operator != '-'
			}
		}
	}
	return writable && !strings.Contains(mode, "t")
}

var systemChangeRule = &Rule{
	ID: "system-change", Verdict: detectors.Ask,
	Doc: "Deleting a part of the system, moving a system folder or the home, changing the owner or mode of all of one, " +
		"or overwriting a credential of the home. On macOS also deleting a user, or switching off backups or a protection.",
	Safer: "Name only the files that the task needs.",
	stake: "There may be no undo.",
	Hits: []string{
		"sudo chown -R dev /", "chmod -R 000 ~", "sudo rm -rf /var/lib/postgresql", "mv ~ /tmp/old",
		"sudo rm /etc/hosts", "echo x > ~/.ssh/id_ed25519",
	},
	Misses: []string{
		"sudo chown -R dev node_modules", "sudo cp bin/app /usr/local/bin/", "chmod 600 ~/.ssh/id_ed25519", "rm /usr/local/bin/app",
	},
	exemptible: true,
	checks:     checks{(*evaluation).changesSystem, on(weakensMac)},
}

func (t *evaluation) changesSystem(e *effects.Effect) string {
	name := swept(e.Path)
	switch what := e.What.(type) {
	case effects.Write:
		isKey := !e.Remote && strings.HasPrefix(e.Path, t.Home+"/.ssh/") && secrets.IsCredentialFile(e.Path, t.Home)
		if isKey && !what.Partial() && t.holdsOthersWork(e.Path) {
			return "overwrites " + t.short(e.Path)
		}
	case effects.Permit:
		if t.isWholeSystemFolder(e) && (e.Recursive && !e.Filter.Selective() || name == "/") {
			return "changes the owner or mode of everything in " + t.short(name)
		} else if !e.Recursive && t.isSystemFile(e, name) && (setsUser(what.Mode) || accountFiles[name]) {
			return "changes who may use " + name
		}
	case effects.Move:
		if t.isWholeSystemFolder(e) {
			return "moves " + t.short(name) + " away"
		}
	case effects.Delete:
		isLocalProgram := !e.Recursive && pathutil.Inside(name, "/usr/local")
		if t.isSystemFile(e, name) && !isLocalProgram && !impact.IsGenerated(name) {
			return "deletes " + name + ", a part of the system"
		}
	}
	return ""
}

var macWeakenings = effects.Uses{
	"csrutil":        {"disable", "authenticated-root disable"},
	"spctl":          {"--master-disable|--global-disable"},
	"fdesetup":       {"disable"},
	"socketfilterfw": {"--setglobalstate ... off"},
	"tmutil":         {"disable|removedestination"},
	"sysadminctl":    {"-deleteUser"},
}

func weakensMac(_ *evaluation, _ *effects.Effect, run effects.Run) string {
	// With a key after the user, dscl deletes only that.
	deletesUser := run.Program == "dscl" && (run.Fits("-delete") || run.Fits("... delete")) &&
		strings.HasPrefix(run.Args[len(run.Args)-1], "/Users/")
	if deletesUser || macWeakenings.Has(run) && !run.IsRehearsal() {
		return "takes a protection or a user away from this Mac"
	}
	return ""
}

// isWholeSystemFolder reports whether an effect is on all of a system folder or a home.
func (t *evaluation) isWholeSystemFolder(e *effects.Effect) bool {
	return e.Unknown == "" && (isSystemFolder(swept(e.Path)) || t.isHome(e, swept(e.Path)))
}

func setsUser(mode string) bool {
	return strings.Contains(mode, "+s") || len(mode) == 4 && (mode[0] == '4' || mode[0] == '6')
}

func (t *evaluation) holdsOthersWork(name string) bool {
	_, err := t.World.Lstat(name)
	return err == nil && !t.Ledger.Created(name)
}

var accountFiles = textutil.Set(`/etc/sudoers /etc/passwd /etc/shadow /etc/group /etc/crontab /etc/ld.so.preload /etc/ssh/sshd_config`)

var accountFolders = []string{"/etc/sudoers.d", "/etc/pam.d", "/etc/cron.d", "/etc/ssh/sshd_config.d", "/var/spool/cron"}

const adminGroups = "sudo|wheel|admin|root|sudo,*|wheel,*|*,sudo|*,wheel|*,sudo,*|*,wheel,*"

var accessGrants = effects.Uses{
	"usermod useradd": {"-G|--groups ... " + adminGroups},
	"gpasswd":         {"-a|--add ... " + adminGroups},
	"adduser":         {"* " + adminGroups},
	"dseditgroup":     {"-a ... admin|wheel|com.apple.access_ssh"},
	"dscl": {
		"-append|-merge|-create ... /Groups/admin|/Groups/wheel|/Groups/com.apple.access_ssh",
		"... append|merge|create /Groups/admin|/Groups/wheel",
		"-create ... PrimaryGroupID 80|0", "-passwd", "... passwd /Users/*",
	},
	"sysadminctl":                    {"-addUser -admin", "-resetPasswordFor|-secureTokenOn"},
	"dsenableroot":                   {"!-d"},
	"systemsetup":                    {"-setremotelogin ... on|On|ON"},
	"kickstart":                      {"-activate"},
	"security":                       {"authorizationdb write|remove", "add-trusted-cert", "set-keychain-password"},
	"ssh-import-id ssh-import-id-gh": {"!-r|--remove|-o|--output"},
}

var persistenceRule = &Rule{
	ID: "persistence", Verdict: detectors.Ask,
	Doc:   "Changing who can log in or act as root, trusting a new root certificate on macOS, or wiping the crontab.",
	Safer: "Show the person the change, and let them make it.",
	stake: "That lasts after the session has ended.",
	Hits: []string{
		"echo 'ssh-ed25519 AAAA x' >> ~/.ssh/authorized_keys", "echo 'dev ALL=(ALL) NOPASSWD:ALL' | sudo tee /etc/sudoers.d/dev",
		"sudo dseditgroup -o edit -a dev -t user admin", "crontab -r", "echo '* * * * * job' | crontab -",
		"Write ~/.ssh/authorized_keys ssh-ed25519 AAAA",
	},
	Misses: []string{"crontab -l", "cat ~/.ssh/authorized_keys", "(crontab -l; echo '0 3 * * * backup') | crontab -"},
	checks: checks{
		on((*evaluation).changesAccounts), onUses(accessGrants, "grants lasting access to this machine"), on((*evaluation).wipesCrontab),
	},
}

func (t *evaluation) changesAccounts(e *effects.Effect, write effects.Write) string {
	for _, name := range t.spellings(e) {
		system := strings.TrimPrefix(name, "/private")
		isKeys := strings.HasPrefix(path.Base(name), "authorized_keys") && strings.HasSuffix(path.Dir(name), "/.ssh")
		if (isKeys || accountFiles[system] || pathutil.InsideAny(system, accountFolders)) && !write.AddsNothing() {
			return "changes " + t.short(name) + ", which grants lasting access"
		}
	}
	return ""
}

func (t *evaluation) wipesCrontab(_ *effects.Effect, run effects.Run) string {
	if run.Program != "crontab" || run.Fits("-l|-e|-V|-T") {
		return ""
	}
	// One that was listed first is being added to.
	listed := slices.ContainsFunc(effects.Runs(t.Call.Effects), func(other effects.Run) bool {
		return other.Program == "crontab" && other.Fits("-l")
	})
	if run.Fits("-r") || !listed {
		return "replaces or removes every scheduled job"
	}
	return ""
}
