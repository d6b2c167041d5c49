package resolve

import "hash/maphash"

// nameTable maps names to values, and is copied by assignment: a change copies only the few nodes above the name.
// So a subshell or a branch costs the same however many variables there are.
type nameTable[V any] struct {
	root *nameNode[V]
}

// nameNode holds one name. The next two bits of another name's hash choose the child that it lies under.
type nameNode[V any] struct {
	name     string
	value    *V
	children [4]*nameNode[V]
}

var nameSeed = maphash.MakeSeed()

// get is nil for a name that is not set.
func (t nameTable[V]) get(name string) *V {
	hash := maphash.String(nameSeed, name)
	for n := t.root; n != nil; n, hash = n.children[hash&3], hash>>2 {
		if n.name == name {
			return n.value
		}
	}
	return nil
}

// put sets a name, or with nil removes it.
func (t *nameTable[V]) put(name string, value *V) {
	place, hash := &t.root, maphash.String(nameSeed, name)
	for *place != nil && (*place).name != name {
		copied := **place
		*place = &copied
		place, hash = &copied.children[hash&3], hash>>2
	}
	changed := &nameNode[V]{name: name, value: value}
	if old := *place; old != nil {
		changed.children = old.children
	}
	*place = changed
}

// differences lists the names whose values differ in two tables. It skips the nodes that they share.
func (t nameTable[V]) differences(other nameTable[V]) map[string]bool {
	names := map[string]bool{}
	var walk func(a, b *nameNode[V])
	walk = func(a, b *nameNode[V]) {
		if a == b {
			return
		}
		var below [2][4]*nameNode[V]
		for side, n := range [2]*nameNode[V]{a, b} {
			if n == nil {
				continue
			}
			below[side] = n.children
			if t.get(n.name) != other.get(n.name) {
				names[n.name] = true
			}
		}
		for i := range below[0] {
			walk(below[0][i], below[1][i])
		}
	}
	walk(t.root, other.root)
	return names
}
