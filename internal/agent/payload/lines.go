package payload

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

// maxLineLength bounds the memory that a transcript takes to read. A longer line is cut, and so won't parse.
const maxLineLength = 64 << 20

// EachLine visits a transcript's lines, trimmed. A line is valid only during its visit.
func EachLine(transcript io.Reader, visit func(line []byte)) error {
	reader := bufio.NewReaderSize(transcript, 256<<10)
	var long []byte
	for {
		line, err := reader.ReadSlice('\n')
		continues := errors.Is(err, bufio.ErrBufferFull)
		if (continues || len(long) > 0) && len(long) < maxLineLength {
			long = append(long, line...)
		}
		if continues {
			continue
		} else if len(long) > 0 {
			line = long
		}
		visit(bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF"))))
		long = long[:0]
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}
