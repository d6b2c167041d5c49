package mechanics

import (
	"path"
	"slices"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/fs/folders"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/impact"
	"guardrails/internal/text/textutil"
)

var (
	systemFolders = textutil.Set(`/ /bin /boot /dev /etc /home /lib /lib32 /lib64 /media /mnt /nix /opt /proc /run /sbin /snap /srv /sys
		/usr /var /usr/bin /usr/include /usr/lib /usr/lib64 /usr/libexec /usr/local /usr/local/bin /usr/local/lib /usr/sbin /usr/share
		/var/lib /var/log /Applications /Library /System /Users /Volumes /private /private/etc /private/var /opt/homebrew /mnt/c
		/System/Library /System/Applications /System/Volumes /System/Volumes/Data`)
	// personalFolders are in most homes, and are taken to hold something even where they can't be seen.
	personalFolders = textutil.Set(`Documents Desktop Downloads Pictures Movies Music Videos Library .ssh .gnupg .aws .config .local
		Library/Keychains Library/Mail Library/Messages`)
)

// swept is the folder that a path such as dir/* empties, or else the path itself.
func swept(name string) string {
	for {
		dir, base := path.Split(name)
		if !strings.Contains(base, "*") && base != ".[!.]" || strings.Trim(base, "*?.[]!^") != "" {
			return name
		}
		name = path.Clean(dir)
	}
}

func isSystemFolder(glob string) bool {
	if systemFolders[glob] || !pathutil.IsGlob(glob) {
		return systemFolders[glob]
	}
	for folder := range systemFolders {
		if pathutil.CanBe(glob, folder) {
			return true
		}
	}
	return false
}

// isHome reports whether a path is somebody's home, or holds this user's.
func (t *evaluation) isHome(e *effects.Effect, name string) bool {
	if dir := path.Dir(name); (dir == "/home" || dir == "/Users") && !strings.Contains(name, effects.FreshName) || name == "/root" {
		return true
	}
	return !e.Remote && (pathutil.CanHold(name, t.Home) || pathutil.CanHold(name, t.home()))
}

// target is the path that an effect is on, with its symlinks followed as far as the effect follows them. A glob stays one.
func (t *evaluation) target(e *effects.Effect) string {
	switch {
	case e.Remote || e.Path == "/" || e.Path == "":
		return e.Path
	case e.Glob:
		return impact.Target(t.World, e)
	}
	return t.Impact.Targets(t.ctx, e)[0]
}

// spellings are an effect's path as given, and its target.
func (t *evaluation) spellings(e *effects.Effect) []string {
	return slices.Compact([]string{e.Path, t.target(e)})
}

// isSystemFile reports whether a path belongs to the system, rather than to a project that lies among its folders.
func (t *evaluation) isSystemFile(e *effects.Effect, name string) bool {
	ours := !e.Remote && (t.Root != "/" && pathutil.Inside(name, t.root()) || t.Home != "/" && pathutil.Inside(name, t.home()))
	// Images keep their app in these.
	ours = ours || e.Remote && pathutil.InsideAny(name, []string{"/usr/src/app", "/usr/share/nginx/html", "/var/lib/nginx"})
	return pathutil.InsideAny(name, folders.System) && !pathutil.InsideAny(name, folders.SystemCaches) && !ours
}
