// Package bounded keeps lists and caches from growing without limit.
package bounded

import (
	"slices"

	lru "github.com/hashicorp/golang-lru/v2"
)

// Append adds an item to a list that holds at most limit items, dropping the oldest.
func Append[T any](list []T, limit int, item T) []T {
	excess := len(list) + 1 - limit
	if excess > 0 {
		kept := copy(list, list[min(excess, len(list)):])
		list = list[:kept]
	}
	return append(list, item)
}

// AppendNew appends those of some items that the list does not hold yet.
func AppendNew[T comparable](list []T, limit int, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = Append(list, limit, item)
		}
	}
	return list
}

// NewCache returns a cache of at most size entries that is safe for concurrent use.
func NewCache[K comparable, V any](size int) *lru.Cache[K, V] {
	// The only error is for a size below one.
	cache, _ := lru.New[K, V](max(size, 1))
	return cache
}
