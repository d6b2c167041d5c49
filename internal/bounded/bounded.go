// Package bounded keeps lists and caches from growing without limit.
package bounded

import "slices"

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
