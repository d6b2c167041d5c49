package secrets

import (
	"path"
	"slices"
	"strings"

	"guardrails/internal/fs/folders"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/text/textutil"
)

// Bounds on the search of a project.
const (
	maxFolderDepth = 3
	maxFolders     = 200
	maxFiles       = 100
	maxFileSize    = 16 << 20
)

var (
	homeFiles = strings.Fields(`.env .aws/credentials .netrc .npmrc .yarnrc.yml .pypirc .git-credentials .config/git/credentials
		.config/gh/hosts.yml .config/glab-cli/config.yml .docker/config.json .config/containers/auth.json .kube/config .pgpass .my.cnf
		.cargo/credentials.toml .gem/credentials .vault-token .cache/huggingface/token .terraform.d/credentials.tfrc.json`)
	// settingsFiles hold named values, unlike keys and key stores.
	settingsFiles = textutil.Set(`.envrc .dev.vars .secrets .netrc .npmrc .pypirc .pgpass .my.cnf .git-credentials secrets.toml
		credentials.json .credentials.json client_secret.json service-account.json service_account.json serviceaccount.json`)
	exampleWords = textutil.Set(`example examples sample template tpl tmpl dist default defaults schema`)
	// fixtureFolders hold made-up values.
	fixtureFolders = textutil.Set(`testdata fixtures`)
	// settingsFolders are the hidden folders that are searched.
	settingsFolders = textutil.Set(`.devcontainer .streamlit .vercel .docker .envs`)
)

func hasEnvInName(base string) bool {
	return strings.HasPrefix(base, ".env") || strings.HasPrefix(base, ".dev.vars") || strings.Contains(base+".", ".env.")
}

// isExample reports whether a file is a pattern for a .env file, whose values are public.
func isExample(name string) bool {
	base := strings.ToLower(path.Base(name))
	words := strings.FieldsFunc(base, func(c rune) bool { return !isLetter(c) })
	return (hasEnvInName(base) || strings.HasPrefix(base, "env.")) &&
		slices.ContainsFunc(words, func(word string) bool { return exampleWords[word] })
}

// isSource reports whether a project's file is one to learn from.
func isSource(name string) bool {
	return hasSettings(name) || mayHoldLogin(name)
}

// hasSettings reports whether a file is known by its name to hold secret settings, or examples of them.
func hasSettings(name string) bool {
	base := strings.ToLower(path.Base(name))
	return settingsFiles[base] && !IsTranslation(name) || isExample(name) || hasEnvInName(base) && IsCredentialFile(name, "")
}

// NamedIn lists the files to learn from that a search's output names: at the start of a line, alone or before a colon.
// A relative name may start at any of some folders.
func NamedIn(output string, dirs []string) []string {
	const maxLength = 1024
	var found []string
	var previous string
	for line := range strings.Lines(output) {
		// Gemini CLI's search has a heading for each file.
		name, _, _ := strings.Cut(strings.TrimPrefix(line[:min(len(line), maxLength)], "File: "), ":")
		if name = strings.TrimSpace(name); name == previous || len(found) >= maxFiles {
			continue
		}
		previous = name
		if isSource("/" + name) {
			for _, dir := range dirs {
				found = append(found, pathutil.Absolute(dir, name))
			}
		}
	}
	return found
}

// discover lists the files to learn from, the project's top first. Some may not exist.
func discover(disk Disk, root, home string) []string {
	var found, dirs []string
	if root != "" {
		dirs = []string{root}
	}
	// A session in the home is in no project, and a look into its folders can raise a privacy prompt.
	descends := root != home && root != "/"
	for i := 0; i < len(dirs); i++ {
		entries, _ := disk.ReadDir(dirs[i])
		depth := strings.Count(dirs[i][len(root):], "/")
		for _, entry := range entries {
			switch base := entry.Name(); {
			case entry.IsDir():
				searched := !folders.Is(base, folders.Bulky) && !fixtureFolders[base] && (base[0] != '.' || settingsFolders[base])
				if descends && searched && depth < maxFolderDepth && len(dirs) < maxFolders {
					dirs = append(dirs, path.Join(dirs[i], base))
				}
			case len(found) < maxFiles && isSource(dirs[i]+"/"+base):
				found = append(found, path.Join(dirs[i], base))
			}
		}
	}
	if home != "" {
		for _, name := range homeFiles {
			found = append(found, path.Join(home, name))
		}
	}
	return found
}
