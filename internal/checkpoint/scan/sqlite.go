package scan

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"io"
	"maps"
	"strings"

	"guardrails/internal/fs/files"
)

// Database is what tells a SQLite file that has lost its data from one that was only written to.
type Database struct {
	// Transactions is SQLite's count of the file's changes. It starts again in a new file.
	Transactions uint32 `json:"transactions"`
	// Rows has the number in each table. It is nil if the tables can't be read.
	Rows map[string]int64 `json:"rows,omitzero"`
}

// The format is described at https://www.sqlite.org/fileformat2.html.
const (
	fileHeaderSize  = 100
	logHeaderSize   = 32
	frameHeaderSize = 24
	interiorIndex   = 2
	interiorTable   = 5
	leafIndex       = 10
	leafTable       = 13
	// maxPages bounds the reading of a huge or corrupt file.
	maxPages = 100_000
)

// readDatabase returns nil if the file is no SQLite database.
func readDatabase(name string) *Database {
	file, _, err := files.Open(name)
	if err != nil {
		return nil
	}
	defer file.Close()
	p, database := openPager(file)
	if p == nil {
		return database
	}
	if log, _, err := files.Open(name + "-wal"); err == nil {
		defer log.Close()
		p.readLog(log)
	}
	rows := map[string]int64{}
	p.walk(1, func(page []byte, cells []int) {
		for _, cell := range cells {
			if table, root := tableOf(page[cell:]); root != 0 && !strings.HasPrefix(table, "sqlite_") {
				p.walk(root, func(_ []byte, cells []int) { rows[table] += int64(len(cells)) })
			}
		}
	})
	if !p.failed {
		database.Rows = rows
	}
	return database
}

// pager reads the pages of a database as a connection would see them.
type pager struct {
	file, log io.ReaderAt
	size      int64
	// logged has the offset in the write-ahead log of each page that lies there.
	logged map[uint32]int64
	read   int
	failed bool
}

// openPager reads a file's header. The pager is nil if the pages can't be read, and the database too if the file is none.
func openPager(file io.ReaderAt) (*pager, *Database) {
	const pageSizeAt, transactionsAt = 16, 24
	header := make([]byte, transactionsAt+4)
	if n, _ := file.ReadAt(header, 0); n < len(header) || !bytes.HasPrefix(header, []byte(sqliteMagic)) {
		return nil, nil
	}
	database := &Database{Transactions: binary.BigEndian.Uint32(header[transactionsAt:])}
	size := int64(binary.BigEndian.Uint16(header[pageSizeAt:]))
	if size == 1 {
		size = 1 << 16
	} else if size < minPageSize {
		return nil, database
	}
	return &pager{file: file, size: size}, database
}

func (p *pager) readPage(number uint32, page []byte) error {
	source, offset := p.file, (int64(number)-1)*p.size
	if at, isLogged := p.logged[number]; isLogged {
		source, offset = p.log, at
	}
	_, err := source.ReadAt(page, offset)
	return err
}

func (p *pager) readLog(log io.ReaderAt) {
	var header [logHeaderSize]byte
	if _, err := log.ReadAt(header[:], 0); err != nil {
		return
	}
	p.log, p.logged = log, map[uint32]int64{}
	uncommitted := map[uint32]int64{}
	var frame [frameHeaderSize]byte
	for at := int64(logHeaderSize); ; at += frameHeaderSize + p.size {
		// A frame with another salt is left over from before the log started again.
		if _, err := log.ReadAt(frame[:], at); err != nil || !bytes.Equal(frame[8:16], header[16:24]) {
			return
		}
		uncommitted[binary.BigEndian.Uint32(frame[:])] = at + frameHeaderSize
		if endsTransaction := binary.BigEndian.Uint32(frame[4:]) != 0; endsTransaction {
			maps.Copy(p.logged, uncommitted)
			clear(uncommitted)
		}
	}
}

// walk visits each page of a b-tree that holds rows, with the offsets of its cells.
func (p *pager) walk(root uint32, visit func(page []byte, cells []int)) {
	page := make([]byte, p.size)
	for pending := []uint32{root}; len(pending) > 0 && !p.failed; pending = pending[1:] {
		kind, cells, last := p.load(pending[0], page)
		if kind != interiorTable && !p.failed {
			visit(page, cells)
		}
		if kind == interiorTable || kind == interiorIndex {
			for _, cell := range cells {
				pending = append(pending, binary.BigEndian.Uint32(page[cell:]))
			}
			pending = append(pending, last)
		}
	}
}

// load reads a b-tree page. last is the rightmost child of an interior one.
func (p *pager) load(number uint32, page []byte) (kind byte, cells []int, last uint32) {
	err := p.readPage(number, page)
	header := page
	if number == 1 {
		header = page[fileHeaderSize:]
	}
	kind, pointers := header[0], header[8:]
	isInterior := kind == interiorTable || kind == interiorIndex
	if isInterior {
		last, pointers = binary.BigEndian.Uint32(header[8:]), header[12:]
	}
	count := int(binary.BigEndian.Uint16(header[3:]))
	p.read++
	p.failed = err != nil || p.read > maxPages || !isInterior && kind != leafTable && kind != leafIndex || 2*count > len(pointers)
	for i := 0; i < count && !p.failed; i++ {
		cells = append(cells, int(binary.BigEndian.Uint16(pointers[2*i:])))
		p.failed = cells[i]+4 > len(page)
	}
	if p.failed {
		return 0, nil, 0
	}
	return kind, cells, last
}

// tableOf reads a row of the schema: its type, name, table and root page. The root is zero for all but a stored table.
func tableOf(cell []byte) (name string, root uint32) {
	_, cell = varint(cell)
	_, record := varint(cell)
	headerSize, types := varint(record)
	values := record[min(headerSize, uint64(len(record))):]
	var columns [4][]byte
	for i := range columns {
		var size uint64
		if size, types = varint(types); size >= 12 {
			size = (size - 12) / 2
		} else if size > 4 {
			return "", 0
		}
		if size > uint64(len(values)) {
			return "", 0
		}
		columns[i], values = values[:size], values[size:]
	}
	if string(columns[0]) != "table" {
		return "", 0
	}
	for _, digit := range columns[3] {
		root = root<<8 | uint32(digit)
	}
	return string(columns[1]), root
}

// varint reads one of SQLite's big-endian numbers of up to nine bytes.
func varint(data []byte) (value uint64, rest []byte) {
	for i, digit := range data {
		if i == 8 {
			return value<<8 | uint64(digit), data[i+1:]
		}
		value = value<<7 | uint64(digit&0x7f)
		if digit < 0x80 {
			return value, data[i+1:]
		}
	}
	return 0, nil
}

// PagesDigest is the same for a SQLite database before and after its write-ahead log is merged into it, as happens when
// the last connection closes. It is empty for another kind of file.
func PagesDigest(file, log io.ReaderAt) string {
	const pageCountAt = 28
	p, _ := openPager(file)
	if p == nil {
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
