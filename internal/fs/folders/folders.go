// Package folders is the table of the folders that tools fill: dependencies, caches and the output of builds.
package folders

import (
	"strings"
	"sync"
)

// Kind is a set of things that a folder's name says of it.
type Kind uint16

// What a folder holds.
const (
	// Installed holds the programs that a package manager put there, and Vendored other people's source.
	Installed Kind = 1 << iota
	Vendored
	Cache
	Output
	// VersionControl is the own folder of git or a program like it.
	VersionControl

	// Generated says that a tool fills it wherever it lies.
	Generated
	// GeneratedIfIgnored says that people also keep source under this name.
	GeneratedIfIgnored
	// Bulky folders are often large, so a search for the project's own files passes over them.
	Bulky
	// Everyday says that people also give this name to folders of their own documents.
	Everyday

	// Dependency is either kind of other people's code.
	Dependency = Installed | Vendored
)

// A few of the names, such as .DS_Store, are those of files.
var table = []struct {
	kind  Kind
	names string
}{
	{Installed | Vendored | Generated | Bulky, "node_modules"},
	{Installed | Vendored | GeneratedIfIgnored | Bulky, "vendor"},
	{Installed | Vendored | Bulky, "site-packages"},
	{Installed | Generated | Bulky, ".venv .tox"},
	{Installed | GeneratedIfIgnored | Bulky, "venv"},
	{Vendored | Generated, "bower_components"},
	{Vendored | GeneratedIfIgnored | Bulky, "Pods"},
	{Vendored, "third_party pods"},

	{Cache | Generated | Bulky, "__pycache__"},
	{Cache | Generated | Bulky | Everyday, ".cache"},
	{Cache | Generated, `.pytest_cache .mypy_cache .ruff_cache .hypothesis .nox .eggs .ipynb_checkpoints .turbo .parcel-cache .vite .angular
		.expo .gradle .terraform .dart_tool .elixir_ls .zig-cache .eslintcache .sass-cache .DS_Store Thumbs.db .stylelintcache .phpunit.cache
		.phpunit.result.cache .php-cs-fixer.cache .rollup.cache .rpt2_cache .jekyll-cache .pnpm-store`},
	{Cache | GeneratedIfIgnored, "deps"},
	{Cache | GeneratedIfIgnored | Everyday, "cache"},

	{Output | Generated, ".next .nuxt .svelte-kit .astro .docusaurus .nyc_output DerivedData CMakeFiles .coverage .stack-work .serverless"},
	{Output | GeneratedIfIgnored | Bulky | Everyday, "dist build target"},
	{Output | GeneratedIfIgnored | Bulky, "coverage"},
	{Output | GeneratedIfIgnored, `_build .build .output obj htmlcov _site storybook-static playwright-report test-results dist-newstyle
		dist-ssr dist-electron dist-types zig-out generated __generated__`},
	{Output | Bulky, "out"},

	{VersionControl | Bulky, ".git .jj .hg .svn .sl .bzr .pijul _darcs"},
}

// The folders that are known by their place.
var (
	// Temp folders hold what nobody means to keep.
	Temp = strings.Fields(`/tmp /var/tmp /private/tmp /private/var/tmp /var/folders /private/var/folders /dev/shm`)
	// System folders belong to the system throughout, and it fills SystemCaches again.
	System       = strings.Fields(`/bin /boot /etc /lib /lib64 /sbin /usr /var/lib /System /Library /private/etc /var/db /private/var/db`)
	SystemCaches = strings.Fields(`/var/lib/apt/lists /var/cache /Library/Caches`)
	// HomeCaches are below the home, and are filled again by the tools that own them.
	HomeCaches = strings.Fields(`.cache Library/Caches Library/Developer/Xcode/DerivedData Library/Logs .npm .pnpm-store .yarn/cache
		.yarn/berry/cache .bun/install/cache .cargo/registry .cargo/git .m2/repository .gradle/caches .ivy2/cache .nuget/packages go/pkg
		.local/share/pnpm/store .composer/cache .hex/packages .pub-cache .cocoapods/repos .claude/plugins/cache .kube/cache
		.terraform.d/plugin-cache`)
)

var kinds = sync.OnceValue(func() map[string]Kind {
	byName := map[string]Kind{}
	for _, row := range table {
		for name := range strings.FieldsSeq(row.names) {
			byName[name] = row.kind
		}
	}
	return byName
})

// Is reports whether a base name is of any of some kinds.
func Is(base string, kind Kind) bool { return kinds()[base]&kind != 0 }

// InPath reports whether any part of a path is of any of some kinds.
func InPath(name string, kind Kind) bool {
	for part := range strings.SplitSeq(name, "/") {
		if Is(part, kind) {
			return true
		}
	}
	return false
}
