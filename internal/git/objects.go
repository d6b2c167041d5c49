package git

import (
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"strconv"
)

// sha256Length is the length of an id in a SHA-256 repository.
const sha256Length = 2 * sha256.Size

// NewBlobHash starts the id of a blob of some size. It uses the same algorithm as the id like, and SHA-1 if that is "".
func NewBlobHash(like string, size int64) hash.Hash {
	digest := sha1.New()
	if len(like) == sha256Length {
		digest = sha256.New()
	}
	digest.Write([]byte("blob " + strconv.FormatInt(size, 10) + "\x00"))
	return digest
}

// BlobID is the id that git gives to some content.
func BlobID(like string, content []byte) string {
	digest := NewBlobHash(like, int64(len(content)))
	digest.Write(content)
	return hex.EncodeToString(digest.Sum(nil))
}
