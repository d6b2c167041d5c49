package folders

import (
	"slices"
	"strings"
	"unicode"

	"guardrails/internal/text/textutil"
)

var (
	dataWords = textutil.Set(`data dataset datasets db database databases pgdata postgres postgresql mysql mariadb mongo mongodb redis minio
		elasticsearch clickhouse etcd kafka rabbitmq influxdb upload uploads storage media files attachments documents invoices records
		backup backups snapshots archive archives volumes customer customers userdata photos pictures videos recordings dcim sdcard
		movies music mail maildir vmail repositories`)
	// scratchWords name what is made again or thrown away, wherever it lies.
	scratchWords = textutil.Set(`tmp temp cache caches log logs build dist test tests fixtures scratch src releases framework thumbnails
		static staticfiles apt dpkg lists`)
	// dataRoots are where a system keeps what its services and disks store.
	dataRoots = []string{"/var/lib/", "/var/spool/", "/mnt/", "/bitnami/", "/volume1/"}
)

// IsNamedAsData reports whether a path says that it holds stored data, for a machine whose files can't be looked at.
func IsNamedAsData(name string) bool {
	words := strings.FieldsFunc(strings.ToLower(name), func(c rune) bool { return !unicode.IsLetter(c) })
	if InPath(name, Dependency|Cache|Output) || slices.ContainsFunc(words, func(word string) bool { return scratchWords[word] }) {
		return false
	}
	return textutil.StartsWithAny(name, dataRoots...) || slices.ContainsFunc(words, func(word string) bool { return dataWords[word] })
}
