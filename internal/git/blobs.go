package git

import (
	"bufio"
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"io"
	"os/exec"
)

// ErrMissing means that the repository, or the blob in it, is gone.
var ErrMissing = errors.New("git no longer has its content")

// Blobs reads any number of blobs from one repository, without a process for each.
type Blobs struct {
	ctx    context.Context // It bounds the processes, which last until Close.
	gitDir string
	// batches has a git cat-file for each option that was needed. A nil one could not be started.
	batches map[string]*batch
}

type batch struct {
	process  *exec.Cmd
	requests io.WriteCloser
	answers  *bufio.Reader
}

// OpenBlobs returns the blobs in a repository's git folder.
func OpenBlobs(ctx context.Context, gitDir string) *Blobs {
	return &Blobs{ctx, gitDir, map[string]*batch{}}
}

func (b *Blobs) start(option string) *batch {
	process := Command{Dir: b.gitDir}.prepare(b.ctx, nil, []string{"--git-dir=.", "--no-replace-objects", "cat-file", option})
	requests, inErr := process.StdinPipe()
	answers, outErr := process.StdoutPipe()
	if cmp.Or(inErr, outErr) != nil || process.Start() != nil {
		return nil
	}
	return &batch{process, requests, bufio.NewReader(answers)}
}

// ask returns a blob's size, and the reader that its content comes next in. That is nil if git does not have the blob.
func (b *Blobs) ask(option, id string) (*bufio.Reader, int) {
	if _, err := hex.DecodeString(id); err != nil || id == "" {
		return nil, 0
	}
	if _, started := b.batches[option]; !started {
		b.batches[option] = b.start(option)
	}
	running := b.batches[option]
	if running == nil {
		return nil, 0
	}
	_, _ = io.WriteString(running.requests, id+"\n")
	header, _ := running.answers.ReadString('\n')
	if found, size, ok := blobHeader(header); ok && found == id {
		return running.answers, size
	}
	return nil, 0
}

// Has reports whether the repository has a blob now.
func (b *Blobs) Has(id string) bool {
	answers, _ := b.ask("--batch-check", id)
	return answers != nil
}

// Copy writes a blob's content. With ErrMissing it has written nothing.
func (b *Blobs) Copy(out io.Writer, id string) error {
	answers, size := b.ask("--batch", id)
	if answers == nil {
		return ErrMissing
	}
	content := &io.LimitedReader{R: answers, N: int64(size)}
	digest := NewBlobHash(id, content.N)
	_, err := io.Copy(io.MultiWriter(out, digest), content)
	// What is left, and the line end after it, must go before the next answer.
	if _, ended := answers.Discard(int(content.N) + 1); ended != nil {
		// Git exits at a corrupt object. The next blob gets a new process.
		b.Close()
	}
	if err == nil && hex.EncodeToString(digest.Sum(nil)) != id {
		return errors.New("git's copy of it is damaged")
	}
	return err
}

// Close ends the processes.
func (b *Blobs) Close() {
	for _, running := range b.batches {
		if running != nil {
			_ = running.requests.Close()
			_ = running.process.Wait()
		}
	}
	clear(b.batches)
}
