package mcp

import (
	"net/url"
	"slices"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/event"
	"guardrails/internal/resolve/holes"
	"guardrails/internal/text/textutil"
)

var (
	fileVerbs = textutil.Set(`read cat view open head tail grep write append edit replace patch modify insert move rename copy upload
		attach send`)
	// fileWords name a tool or a server that works on files.
	fileWords = textutil.Set(`file files filesystem fs directory directories dir folder path commander editor serena jetbrains`)
	// hostedFileWords and hostedFileKeys show that the paths are those of a repository, a bucket or a drive.
	hostedFileWords = textutil.Set(`github gitlab bitbucket gitea s3 r2 gcs bucket storage dropbox drive gdrive onedrive sharepoint box
		nextcloud webdav ftp obsidian`)
	hostedFileKeys = []string{"owner", "repo", "repository", "bucket", "bucketname", "projectid"}
	metadataWords  = textutil.Set(`info metadata stat stats size exists tree hash checksum permissions diagnostics problems symbols`)

	pathKeys = []string{
		"path", "paths", "file", "files", "filepath", "filepaths", "filename", "absolutepath", "relativepath", "pathinproject",
		"targetfile", "localpath", "directory", "dir", "dirpath", "directorypath", "folder", "folderpath",
	}
	sourceKeys      = []string{"source", "src", "from", "sourcepath", "oldpath"}
	destinationKeys = []string{"destination", "dest", "dst", "to", "target", "destinationpath", "targetpath", "newpath"}
)

// useFiles covers the paths of this machine that a tool reads, changes or sends.
func (t *call) useFiles() {
	for _, address := range t.values("url", "uri") {
		if strings.HasPrefix(address, "file://") && !t.isRemote() {
			t.Show(t.Read(t.localPath(address)))
		}
	}
	t.upload()
	if t.isRemote() || t.context.has(hostedFileWords) || t.value(hostedFileKeys...) != "" {
		return
	}
	names := t.values(pathKeys...)
	for _, name := range names {
		t.readFile(name)
	}
	if !t.context.has(fileWords) && t.value("filepath") == "" || t.flag("dryrun") {
		return
	}
	if slices.Contains([]string{"move", "rename", "copy"}, t.verb) {
		t.transfer()
		return
	}
	for _, name := range names {
		t.change(t.localPath(name))
	}
}

func (t *call) localPath(name string) string {
	if address, err := url.Parse(name); err == nil && address.Scheme == "file" {
		return holes.Plain(address.Path)
	}
	return t.Tilde(name)
}

func isFullPath(name string) bool {
	return strings.HasPrefix(name, "/") || strings.HasPrefix(name, "~/") || strings.HasPrefix(name, "file://")
}

func (t *call) readFile(name string) {
	if t.name.has(metadataWords) || !t.context.has(fileWords) && !isFullPath(name) {
		return
	}
	switch t.verb {
	case "read", "cat", "view", "head", "tail", "get", "show":
		t.Show(t.Read(t.localPath(name)))
	case "grep":
		t.Search(t.value("pattern", "regex", "query"), t.localPath(name), []string{"-i"})
	}
}

func (t *call) upload() {
	names := t.values("attachment", "attachments", "attachmentpath")
	if t.context.hasWord("upload", "attach", "send", "put") {
		names = slices.Concat(names, t.values(pathKeys...), t.values(sourceKeys...))
	}
	local := t.value("localpath")
	for _, name := range names {
		// Any other relative path may be the name that the file gets at the other end.
		if isFullPath(name) && local == "" || name == local {
			t.Send(t.address(), t.ReadTree(t.localPath(name)))
		}
	}
}

func (t *call) transfer() {
	source := t.value(slices.Concat(sourceKeys, pathKeys)...)
	destination := t.value(destinationKeys...)
	if source == "" || destination == "" {
		return
	}
	words := []string{"mv", "--"}
	if t.verb == "copy" {
		words = []string{"cp", "-R", "--"}
	}
	t.Exec(append(words, t.localPath(source), t.localPath(destination)), "")
}

// change records what the tool does to one of its paths.
func (t *call) change(name string) {
	content := t.value("content", "contents", "text", "filetext", "data", "body")
	_, deleted := t.name.deletion()
	switch {
	case t.verb == "append" || t.value("mode") == "append":
		t.EmitAt(name, effects.Write{How: effects.Amend, Content: content})
	case t.verb == "create" && t.name.hasWord("directory", "dir", "folder"):
		t.EmitAt(name, effects.Write{How: effects.Create})
	case t.verb == "write", (t.verb == "create" || t.verb == "save") && t.name.hasWord("file", "editor"):
		t.EmitAt(name, effects.Write{Content: content, Exact: content != ""})
	case slices.Contains([]string{"edit", "replace", "patch", "modify", "insert"}, t.verb), deleted == "line", deleted == "symbol":
		t.Edit(name, &event.Operation{Text: content, Edits: t.replacements()})
	case deletingVerbs[t.verb]:
		t.deleteFile(name)
	}
}

func (t *call) replacements() []effects.Replacement {
	var edits []effects.Replacement
	var olds, news []string
	for _, argument := range t.arguments {
		switch argument.key {
		case "oldtext", "oldstring", "oldstr", "find", "needle":
			olds = append(olds, argument.value)
		case "newtext", "newstring", "newstr", "replace", "replacement", "repl":
			news = append(news, argument.value)
		}
	}
	for i := range min(len(olds), len(news)) {
		edits = append(edits, effects.Replacement{Old: olds[i], New: news[i]})
	}
	return edits
}

func (t *call) deleteFile(name string) {
	// A tool such as clear_cache or remove_import is given a path that it does not delete.
	_, object := t.name.deletion()
	if object != "" && !fileWords[object] && object != "item" || emptyingVerbs[t.verb] {
		return
	}
	extent := effects.Target{}
	if t.flag("recursive") || t.value("recursive") == "" && object != "file" && t.HasFolder(name) {
		extent = effects.Target{Recursive: true}
	}
	t.EmitOn(name, extent, effects.Delete{})
}
