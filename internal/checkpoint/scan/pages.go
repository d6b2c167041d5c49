package scan

import (
	"crypto/sha256"
	"encoding/binary"
	"io"
)

// PagesDigest is the same for a SQLite database before and after its write-ahead log is merged into it, as happens when
// the last connection closes. It is empty for another kind of file.
func PagesDigest(file, log io.ReaderAt) string {
	const pageCountAt = 28
	header := make([]byte, fileHeaderSize)
	if _, err := file.ReadAt(header, 0); err != nil || string(header[:len(sqliteMagic)]) != sqliteMagic {
		return ""
	}
	p := newPager(file, header)
	if p.size < minPageSize {
		return ""
	}
	p.readLog(log)
	digest, page := sha256.New(), make([]byte, p.size)
	for number, count := uint32(1), uint32(1); number <= count; number++ {
		if p.readPage(number, page) != nil {
			return ""
		} else if number == 1 {
			count = binary.BigEndian.Uint32(page[pageCountAt:])
		}
		digest.Write(page)
	}
	return string(digest.Sum(nil))
}
