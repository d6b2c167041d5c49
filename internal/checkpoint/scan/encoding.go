package scan

import (
	"cmp"
	"encoding/binary"
	"io/fs"
	"unique"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"guardrails/internal/checkpoint"
)

// codec writes the items of a batch, or reads those of one whose checksum is right. So each layout is given only once.
// A method is given what to write, and returns what was written or read. Past the end it reads zeros.
type codec struct {
	data      []byte
	isReading bool
	// These are the latest node's. The next node's texts mostly start alike, so only their rest is written.
	lastName, lastRepository string
	// lastMetadata was read from lastMetadataText. The next node mostly has the same.
	lastMetadata     *checkpoint.Metadata
	lastMetadataText string
}

func (c *codec) number(value uint64) uint64 {
	if !c.isReading {
		c.data = binary.AppendUvarint(c.data, value)
		return value
	}
	value, size := binary.Uvarint(c.data)
	if size <= 0 {
		size = len(c.data)
	}
	c.data = c.data[size:]
	return value
}

func (c *codec) text(value string) string {
	size := c.number(uint64(len(value)))
	if !c.isReading {
		c.data = append(c.data, value...)
		return value
	}
	value = string(c.data[:min(size, uint64(len(c.data)))])
	c.data = c.data[len(value):]
	return value
}

func (c *codec) textAfter(last *string, value string) string {
	same := 0
	for same < min(len(*last), len(value)) && (*last)[same] == value[same] {
		same++
	}
	kept := min(c.number(uint64(same)), uint64(len(*last)))
	*last = (*last)[:kept] + c.text(value[same:])
	return *last
}

// json and flags are given pointers.
func (c *codec) json(value any) {
	if c.isReading {
		_ = json.Unmarshal([]byte(c.text("")), value)
		return
	}
	text, _ := json.Marshal(value, jsontext.AllowInvalidUTF8(true))
	c.text(string(text))
}

func (c *codec) flags(values ...*bool) {
	var bits uint64
	for i, value := range values {
		if *value {
			bits |= 1 << i
		}
	}
	bits = c.number(bits)
	for i, value := range values {
		*value = bits&(1<<i) != 0
	}
}

func (c *codec) metadata(value *checkpoint.Metadata) *checkpoint.Metadata {
	if !c.isReading {
		c.json(value)
		return value
	}
	if text := c.text(""); text != c.lastMetadataText {
		c.lastMetadata, c.lastMetadataText = nil, text
		_ = json.Unmarshal([]byte(text), &c.lastMetadata)
	}
	return c.lastMetadata
}

func (c *codec) owner(o Owner) Owner {
	o.Session = c.number(o.Session)
	c.flags(&o.Created, &o.Built, &o.Generated)
	o.Since = int64(c.number(uint64(o.Since)))
	o.Until = int64(c.number(uint64(o.Until)))
	return o
}

func (c *codec) node(name string, n node) (string, node) {
	v := &n.Version
	isCommitted, isDatabase, hasMetadata := n.Committed == v.ID, n.Database != nil, v.Metadata != nil
	name = c.textAfter(&c.lastName, name)
	v.Repository = checkpoint.Name(c.shared(c.textAfter(&c.lastRepository, string(v.Repository))))
	v.Kind = checkpoint.Kind(c.shared(c.text(string(v.Kind))))
	v.Gap = checkpoint.Gap(c.shared(c.text(string(v.Gap))))
	v.Target = checkpoint.Name(c.text(string(v.Target)))
	v.ID = c.text(v.ID)
	v.Mode = fs.FileMode(c.number(uint64(v.Mode)))
	v.Size = int64(c.number(uint64(v.Size)))
	v.Stamp = c.number(v.Stamp)
	n.signature = c.number(n.signature)
	c.flags(&n.InGit, &n.Skipped, &n.Outdated, &n.unread, &n.recheck, &n.loose, &isCommitted, &isDatabase, &hasMetadata, &n.OfGit)
	n.Owner = c.owner(n.Owner)
	if isCommitted {
		n.Committed = v.ID
	} else {
		n.Committed = c.text(n.Committed)
	}
	if isDatabase {
		n.Database = cmp.Or(n.Database, &Database{})
		c.json(n.Database)
	}
	if hasMetadata {
		v.Metadata = c.metadata(v.Metadata)
	}
	return name, n
}

// shared keeps a text that many nodes have in memory once.
func (c *codec) shared(text string) string {
	if c.isReading {
		return unique.Make(text).Value()
	}
	return text
}
