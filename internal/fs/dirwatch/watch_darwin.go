package dirwatch

import "errors"

// Watch does not exist on macOS, where kqueue would need a descriptor for each folder.
type Watch struct{}

// New always fails.
func New() (*Watch, error) { return nil, errors.ErrUnsupported }

// Add always fails.
func (*Watch) Add(string) error { return errors.ErrUnsupported }

// Changed is always true.
func (*Watch) Changed(Filter) bool { return true }
