package resolve

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/fs/folders"
	"guardrails/internal/resolve/holes"
	"guardrails/internal/resolve/programs"
	"guardrails/internal/secrets"
	"guardrails/internal/text/textutil"
)

// attachment reads the file of an argument such as @file, name=@file or name=<file.
func (c *call) attachment(argument string) string {
	at := strings.IndexAny(argument, "@<")
	if at < 0 || strings.ContainsAny(strings.TrimSuffix(argument[:at], "="), `={" `) {
		return argument
	}
	name, _, _ := strings.Cut(argument[at+1:], ";")
	return c.readOperand(c.Tilde(name))
}

// fetch is curl, wget or another downloader.
func fetch(c *call) string {
	urls := append(c.Values("url"), c.Operands...)
	url := cmp.Or(urls...)
	fields := c.Values("form-string", "url-query", "user-agent", "referer")
	for _, argument := range c.Values("json", "form") {
		fields = append(fields, c.attachment(argument))
	}
	if names := c.Values("upload-file"); len(names) > 0 {
		fields = append(fields, c.inputs(names))
	}
	for _, address := range urls {
		if !strings.HasPrefix(address, "file://") {
			c.Request(address)
		}
	}
	// Each address gets the same body, so one that is not this machine's stands for all.
	to := url
	if at := slices.IndexFunc(urls, func(address string) bool {
		return effects.IsWebAddress(address) && !secrets.IsLoopback(effects.HostOf(address))
	}); at >= 0 {
		to = urls[at]
	}
	c.SendBody(to, strings.Join(fields, "&"))
	c.Authenticate(to, strings.Join(c.Values("user", "password", "cookie", "oauth2-bearer"), "\n"))
	for _, header := range c.Values("header") {
		c.sendHeader(to, header)
	}
	// curl takes an output for each address.
	outputs := c.Values("output")
	for _, name := range outputs[:max(len(outputs)-1, 0)] {
		c.outputTo(name, c.download(url))
	}
	return c.save(url)
}

var savesByDefault = textutil.Set(`wget fetch aria2c axel`)

// save puts a download where the options say, and returns what of it is printed.
func (c *call) save(url string) string {
	content, target := c.download(url), c.Value("output")
	if name, isLocal := strings.CutPrefix(url, "file://"); isLocal {
		content = c.Read(name)
	}
	if target == "" && (savesByDefault[c.name] && !c.Has("spider") || c.Has("remote-name", "remote-name-all")) {
		address, _, _ := strings.Cut(url, "?")
		target = path.Join(c.Value("output-dir"), path.Base(address))
	}
	return c.outputTo(target, content)
}

func httpie(c *call) string {
	items := c.Operands
	if len(items) > 1 && strings.ToUpper(items[0]) == items[0] && holes.Known(items[0]) {
		items = items[1:]
	}
	url := cmp.Or(items...)
	if effects.HostOf(url) == "" {
		url = "localhost" + url
	}
	c.Request(url)
	body := c.stdin
	for _, item := range items[min(1, len(items)):] {
		if name, _, isHeader := strings.Cut(item, ":"); isHeader && !strings.ContainsAny(name, "=@") {
			c.sendHeader(url, item)
		} else {
			body += "&" + c.attachment(item)
		}
	}
	c.SendBody(url, body)
	return c.save(url)
}

func netcat(c *call) string {
	if c.Has("sh-exec") {
		c.Emit(effects.ReverseShell{})
	}
	address := strings.TrimSuffix(c.Operand(0)+":"+c.Operand(1), ":")
	c.Send(address, c.stdin)
	return c.connection(address)
}

func socat(c *call) string {
	host, data, startsShell := "", c.stdin, false
	for _, address := range c.Operands {
		kind, rest, _ := strings.Cut(address, ":")
		rest, _, _ = strings.Cut(rest, ",")
		switch kind = strings.ToLower(kind); {
		case kind == "exec" || kind == "system":
			program, _, _ := strings.Cut(strings.Trim(rest, `"'`), " ")
			startsShell = strings.HasSuffix(program, "sh")
		case kind == "file" || kind == "open":
			data += c.Read(rest)
		case strings.HasPrefix(kind, "tcp") || strings.HasPrefix(kind, "udp") || strings.Contains(kind, "ssl"):
			host = rest
		}
	}
	if host == "" {
		return c.opaque()
	} else if startsShell {
		c.Emit(effects.ReverseShell{})
	}
	c.Send(host, data)
	return c.connection(host)
}

func isRemotePath(name string) bool {
	host, _, found := strings.Cut(name, ":")
	return found && !strings.Contains(host, "/")
}

// sshAddress is the host of user@host:path, or a URL as it is.
func sshAddress(target string) string {
	if strings.Contains(target, "://") {
		return target
	}
	return effects.HostOf(target)
}

// transfer is scp or rsync.
func transfer(c *call) string {
	if len(c.Operands) < 2 || c.Has("dry-run") {
		return c.opaque()
	}
	sources, target := c.Operands[:len(c.Operands)-1], c.Operands[len(c.Operands)-1]
	for _, source := range sources {
		content := c.download(source)
		if !isRemotePath(source) {
			content = c.ReadTree(source)
		}
		into := target
		if !strings.HasSuffix(source, "/") && (c.Has("recursive") || c.isFolder(target)) {
			into = target + "/" + path.Base(source)
		}
		if !isRemotePath(target) {
			c.copiedOut(source, into, content)
			c.copyCredentials(source, into, c.exclusions())
			c.mirror(c.shell, source, into)
			c.Write(into, content, effects.Amend)
			continue
		}
		whole := content
		if c.Has("recursive") && !isRemotePath(source) {
			whole += c.packed(source, c.exclusions())
		}
		c.transmit(sshAddress(target), whole, effects.Transmit{OverSSH: !strings.HasPrefix(target, "rsync://")})
		c.leakOverSSH(target, content)
		_, folder, _ := strings.Cut(into, ":")
		remote := c.elsewhere(remoteHome)
		// Mirroring a site's own folder is how it is deployed.
		remote.isDisposable = !folders.IsNamedAsData(folder)
		c.mirror(remote, source, remote.Tilde(cmp.Or(folder, ".")))
	}
	return ""
}

// mirror is the deleting half of rsync --delete. Files that the source has too are replaced, so they are lost as well.
func (c *call) mirror(at *shell, source, target string) {
	if !c.Has("delete-excluded") || at.remote && c.Has("backup", "backup-dir") {
		return
	}
	extent := wholeTree
	if c.Has("exclude", "filter", "exclude-from") {
		extent.Filter = &effects.Filter{Narrowed: true}
	}
	if c.Absolute(source) != at.Absolute(target) {
		at.EmitOn(target+"/", extent, effects.Delete{})
	}
}

// sendEverything is a program whose arguments and input all go out.
func sendEverything(c *call) string {
	data := strings.Join(c.Operands, " ") + c.stdin
	for _, name := range c.Values("attach") {
		data += c.Read(name)
	}
	recipients := slices.DeleteFunc(slices.Clone(c.Operands), func(word string) bool { return !strings.Contains(word, ".") })
	for _, recipient := range orDefault(recipients, "") {
		c.transmit(sshAddress(recipient), data+c.Value("subject"), effects.Transmit{OverSSH: c.name == "sftp", Client: c.name})
	}
	c.leak("", data)
	return c.download(c.Operand(0))
}

var uploadVerbs = textutil.Set(`gist release issue pr create comment edit upload s3 storage blob file cp mv sync rsync copy copyto
	rcat put send`)

// serviceClient is the command-line client of a hosted service.
func serviceClient(c *call) string {
	c.forgePost()
	if at := slices.Index(c.words, "--"); at >= 0 && c.name == "op" && c.Operand(0) == "run" {
		return c.fork().Exec(c.words[at+1:], c.stdin)
	} else if c.name == "gh" {
		c.gitHub()
	} else if c.entry.LogsIn.Has(c.words) {
		return remoteLogin(c)
	} else if c.name == "rclone" && effects.Matches(c.words, []string{"sync", "*", "*:*", "!-n|--dry-run|--backup-dir"}) {
		_, folder, _ := strings.Cut(c.Operand(2), ":")
		c.elsewhere("/").EmitOn(folder, wholeTree, effects.Delete{})
	}
	if c.entry.Uploads.Has(c.words) {
		data, excluded := c.stdin, c.uploadExclusions()
		// An issue or a pull request takes no file but its body.
		isPost := c.Operand(0) == "issue" || c.Operand(0) == "pr"
		for i, word := range c.words {
			if i > 0 && c.words[i-1] == "--exclude" {
				continue
			}
			isDownload := i > 0 && strings.Contains(c.words[i-1], "://")
			isText := isPost && (i == 0 || c.words[i-1] != "-F" && c.words[i-1] != "--body-file")
			if isText || strings.ContainsAny(word, " \n:") || !holes.Known(word) {
				data += " " + word
			} else if !strings.HasPrefix(word, "-") && !isDownload && !uploadVerbs[word] {
				data += c.ReadTree(word) + c.packed(word, excluded)
			}
		}
		c.transmit(c.uploadAddress(), data, effects.Transmit{Client: c.name})
		c.leak("", data)
	}
	return c.download(c.name)
}

const uploadOptions = `exclude= exclude-from= filter-from,filter= x=`

// uploadExclusions are the globs that a client leaves out of a folder.
func (c *call) uploadExclusions() []string {
	upload := call{shell: c.shell, Arguments: programs.Parse(uploadOptions, c.words, false)}
	// gh uploads no folder, and gsutil's -x takes a regular expression.
	if c.name == "gh" || upload.Has("x") {
		return []string{everything}
	}
	return upload.exclusions()
}

// uploadAddress is the bucket or the repository that a client is told to upload to, or "".
func (c *call) uploadAddress() string {
	if repository := (effects.Run{Args: c.words}).Option("-R", "--repo"); c.name == "gh" && strings.Count(repository, "/") == 1 {
		return "github.com/" + repository
	}
	for _, word := range slices.Backward(c.words) {
		if strings.Contains(word, "://") && !strings.ContainsAny(word, " \n") {
			return word
		}
	}
	return ""
}

// gitHub covers the pushes that gh makes through GitHub's API.
func (c *call) gitHub() {
	line := strings.ToLower(strings.Join(c.words, " ")) + " "
	_, rest, onBranch := strings.Cut(line, "/git/refs/heads/")
	switch branch, _, _ := strings.Cut(rest, " "); {
	case onBranch && c.Operand(0) == "api" && textutil.Mentions(line, "delete "):
		c.EmitAt(".", effects.DeleteBranch{Remote: "origin", Branch: c.Display(branch)})
	case onBranch && c.Operand(0) == "api" && strings.Contains(line, "force=true"),
		c.Operand(0) == "repo" && c.Operand(1) == "sync" && c.Has("force"):
		c.Emit(effects.ForcePush{})
	case c.Operand(0) == "repo" && (c.Operand(1) == "create" || c.Operand(1) == "new") && c.Has("push"):
		run := effects.Run{Args: c.words}
		c.EmitAt(cmp.Or(run.Option("-s", "--source"), "."), effects.Push{Remote: c.Display(cmp.Or(run.Option("-r", "--remote"), "origin"))})
	}
}

func browse(c *call) string {
	c.Request(c.LastOperand())
	return c.download(c.LastOperand())
}
