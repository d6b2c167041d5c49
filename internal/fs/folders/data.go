package folders

import (
	"path"
	"slices"
	"strings"
	"unicode"

	"guardrails/internal/text/phrase"
	"guardrails/internal/text/textutil"
)

var (
	dataWords = textutil.Set(`data dataset datasets db database databases pgdata postgres postgresql mysql mariadb mongo mongodb redis minio
		elasticsearch clickhouse etcd kafka rabbitmq influxdb upload uploads storage media files attachments documents invoices records
		backup backups snapshots archive archives volumes customer customers userdata photos pictures videos recordings dcim sdcard
		movies music mail maildir vmail repositories repos checkpoints experiments results dump dumps blobs buckets wal content
		gitea forgejo gitlab nextcloud prometheus grafana loki qdrant chroma neo4j couchdb cassandra opensearch meilisearch sqlite`)
	// scratchWords name what is made again or thrown away, wherever it lies.
	scratchWords = textutil.Set(`tmp temp cache caches log logs build dist test tests fixtures scratch src releases framework thumbnails
		static staticfiles apt dpkg lists preview previews builds themes plugins provisioning lock pid sock bin allure`)
	// fileEndings are those of one file that is no database or archive. Its loss is too small for a prompt, even by `rm -r`.
	fileEndings = textutil.Set(`.txt .md .json .xml .yml .yaml .conf .csv .html .png .jpg .mp4 .pdf .apk .sh .js .py`)
	// programFolder fits a program's own name, as in media-server, where a word for data says nothing of what it holds.
	programFolder = phrase.Lazy(`[^/]*[-_](?:server|service|portal|api|app|site|ui|pipeline|tools?)(?:/|$)`)
	// dataRoots are where a system keeps what its services and disks store.
	dataRoots = []string{"/var/lib/", "/var/spool/", "/mnt/", "/bitnami/", "/volume1/", "/volume2/", "/tank/", "/nas/"}
)

// IsNamedAsData reports whether a path says that it holds stored data, for a machine whose files can't be looked at.
func IsNamedAsData(name string) bool {
	if isNamedAsScratch(name) || fileEndings[path.Ext(name)] && !strings.ContainsAny(name, "*?") {
		return false
	}
	return textutil.StartsWithAny(name, dataRoots...) || hasWord(programFolder().ReplaceAllString(name, ""), dataWords)
}

// IsWholeService reports whether a path is all that a server keeps for one site or service.
func IsWholeService(name string) bool {
	parent := path.Dir(strings.TrimSuffix(name, "/*"))
	return (parent == "/srv" || parent == "/var/www") && !isNamedAsScratch(name)
}

func isNamedAsScratch(name string) bool {
	return InPath(name, Dependency|Cache|Output) || hasWord(strings.TrimPrefix(name, "/usr/src/"), scratchWords)
}

func hasWord(name string, set map[string]bool) bool {
	words := strings.FieldsFunc(strings.ToLower(name), func(c rune) bool { return !unicode.IsLetter(c) })
	return slices.ContainsFunc(words, func(word string) bool { return set[word] })
}
