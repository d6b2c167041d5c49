package scan

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"guardrails/internal/checkpoint"
	"guardrails/internal/text/textutil"
)

// A picture's file is a log of batches, each with its length and checksum. A batch is a run of items, and a later item
// replaces an earlier one. So a save appends only what has changed, and a write that was cut short loses only itself.
// Two processes may append to one file: any mix of their items is a state that some look has seen.
const (
	picturesDir   = "pictures"
	pictureFormat = 1
	batchHeader   = 8
)

// The kinds of item.
const (
	headerItem = iota + 1
	nodeItem
	removalItem
	ownerItem
)

type header struct {
	Format       int             `json:"format"`
	Project      checkpoint.Name `json:"project"`
	Root         checkpoint.Name `json:"root"`
	Settings     uint64          `json:"settings"`
	Complete     bool            `json:"complete"`
	Repositories []*Repository   `json:"repositories"`
}

func (p *Picture) file() string {
	return filepath.Join(p.Store.Dir(), picturesDir, strconv.FormatUint(textutil.Digest(p.Root), 36))
}

// Save writes what has changed since the last time. It does not wait for the disk.
func (p *Picture) Save() error {
	const minRewrite = 2000
	p.saving.Lock()
	defer p.saving.Unlock()
	p.mu.Lock()
	items := int64(len(p.unsaved) + len(p.unsavedOwners))
	if p.unsavedHeader {
		// It may be as large as many nodes.
		items += 50
		for _, r := range p.repositories {
			items += int64(len(r.Refs))
		}
	}
	if items == 0 {
		p.mu.Unlock()
		return nil
	}
	isRewrite := p.savedItems == 0 || p.savedItems+items > 2*p.nodes+2*maxFormerOwners+minRewrite
	batch, nodes := p.encode(isRewrite), p.nodes
	p.mu.Unlock()
	var err error
	if isRewrite {
		p.savedItems = nodes + 1
		err = p.Store.WriteFile(p.file(), batch)
	} else {
		p.savedItems += items
		err = appendTo(p.file(), batch)
	}
	if err != nil {
		p.savedItems = 0
	}
	// The store may have been deleted, which is no fault.
	if !isRewrite && errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func appendTo(name string, batch []byte) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = file.Write(batch)
	return errors.Join(err, file.Close())
}

// encode returns a batch of all, or of what is unsaved. It needs the lock.
func (p *Picture) encode(everything bool) []byte {
	e := codec{data: make([]byte, batchHeader, 512)}
	if everything || p.unsavedHeader {
		e.number(headerItem)
		e.json(header{
			Format: pictureFormat, Project: checkpoint.Name(p.Project), Root: checkpoint.Name(p.Root),
			Settings: p.Settings, Complete: p.complete, Repositories: slices.Collect(maps.Values(p.repositories)),
		})
	}
	if everything {
		p.unsavedOwners = p.formerOwners.Keys()
		for name, n := range p.all() {
			e.writeNode(name, n)
		}
	} else {
		for name := range p.unsaved {
			e.writeNode(name, p.node(name))
		}
	}
	for _, id := range p.unsavedOwners {
		if owner, ok := p.formerOwners.Peek(id); ok {
			e.number(ownerItem)
			e.text(id)
			e.owner(owner)
		}
	}
	p.unsaved, p.unsavedOwners, p.unsavedHeader = map[string]bool{}, nil, false
	binary.LittleEndian.PutUint32(e.data, uint32(len(e.data)-batchHeader))
	binary.LittleEndian.PutUint32(e.data[4:], crc32.ChecksumIEEE(e.data[batchHeader:]))
	return e.data
}

func (c *codec) writeNode(name string, n *node) {
	if n == nil {
		c.number(removalItem)
		c.text(name)
		return
	}
	c.number(nodeItem)
	c.node(name, *n)
}

// load is for a picture that nobody else has yet.
func (p *Picture) load() {
	// Its time says when it was last used.
	_ = os.Chtimes(p.file(), time.Time{}, time.Now())
	saved, isWhole := p.decode(p.file())
	if string(saved.Root) != p.Root {
		return
	}
	// Under other settings, or after a lost batch, a path with no node may have been there all along.
	p.complete = saved.Complete && saved.Settings == p.Settings && isWhole
	if p.complete {
		for _, r := range saved.Repositories {
			p.repositories[r.Tree] = r
		}
	} else {
		p.savedItems = 0
		for name, n := range p.all() {
			if n.unread || p.IsLeftOut(name) || !p.Walk && !n.loose {
				p.set(name, nil)
			}
		}
	}
	p.unsaved = map[string]bool{}
}

// decode reads a file's nodes into the picture, and reports whether all of it was sound.
func (p *Picture) decode(file string) (saved header, isWhole bool) {
	data, _ := os.ReadFile(file)
	for len(data) >= batchHeader {
		end := batchHeader + int(binary.LittleEndian.Uint32(data))
		if end > len(data) || crc32.ChecksumIEEE(data[batchHeader:end]) != binary.LittleEndian.Uint32(data[4:]) {
			break
		}
		d := codec{data: data[batchHeader:end], isReading: true}
		for ; len(d.data) > 0; p.savedItems++ {
			switch d.number(0) {
			case headerItem:
				saved = header{}
				d.json(&saved)
			case nodeItem:
				name, n := d.node("", node{})
				p.set(name, &n)
			case removalItem:
				p.set(d.text(""), nil)
			case ownerItem:
				p.formerOwners.Add(d.text(""), d.owner(Owner{}))
			}
			if saved.Format != pictureFormat {
				return header{}, false
			}
		}
		data = data[end:]
	}
	return saved, len(data) == 0
}

// Present passes on the copies that the saved pictures of all projects count on.
// It deletes the pictures that were not used since some time.
func Present(store *checkpoint.Store, usedSince time.Time, keep func(checkpoint.PresentCopy)) {
	dir := filepath.Join(store.Dir(), picturesDir)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		file := filepath.Join(dir, entry.Name())
		if info, err := entry.Info(); err == nil && info.ModTime().Before(usedSince) {
			_ = os.Remove(file)
			continue
		}
		p := newPicture(Config{})
		saved, _ := p.decode(file)
		for _, n := range p.all() {
			if n.Version.InStore() {
				isScratch := n.Owner.Created || n.Owner.Built || n.loose
				keep(checkpoint.PresentCopy{Project: string(saved.Project), Version: n.Version, Scratch: isScratch})
			}
		}
		for _, r := range saved.Repositories {
			for _, version := range r.IndexOnly {
				keep(checkpoint.PresentCopy{Project: string(saved.Project), Version: version})
			}
		}
	}
}
