package bounded

import lru "github.com/hashicorp/golang-lru/v2"

// Cache drops the entry that was used least recently. It is safe for concurrent use.
// All caches share one instance of the library's generic code, which is otherwise linked again for each pair of types.
type Cache[K comparable, V any] struct{ entries *lru.Cache[any, any] }

// NewCache returns a cache of at most size entries.
func NewCache[K comparable, V any](size int) *Cache[K, V] {
	// The only error is for a size below one.
	entries, _ := lru.New[any, any](max(size, 1))
	return &Cache[K, V]{entries}
}

// Add sets a key's value.
func (c *Cache[K, V]) Add(key K, value V) { c.entries.Add(key, value) }

// Get returns a key's value, and counts as a use of it.
func (c *Cache[K, V]) Get(key K) (V, bool) { return typed[V](c.entries.Get(key)) }

// Peek is Get, but does not count as a use.
func (c *Cache[K, V]) Peek(key K) (V, bool) { return typed[V](c.entries.Peek(key)) }

func typed[V any](entry any, found bool) (V, bool) {
	value, _ := entry.(V)
	return value, found
}

// Remove drops a key.
func (c *Cache[K, V]) Remove(key K) { c.entries.Remove(key) }

// Keys lists the oldest first.
func (c *Cache[K, V]) Keys() (keys []K) {
	for _, key := range c.entries.Keys() {
		keys = append(keys, key.(K))
	}
	return keys
}
