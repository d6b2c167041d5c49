package dirwatch

import (
	"context"
	"errors"
)

// Tree can't be had here: kqueue needs a descriptor for each file, and FSEvents needs cgo.
type Tree struct{}

// NewTree always fails.
func NewTree() (*Tree, error) { return nil, errors.ErrUnsupported }

// Close does nothing.
func (*Tree) Close() {}

// Add always fails.
func (*Tree) Add(string) error { return errors.ErrUnsupported }

// Take always says that changes were missed.
func (*Tree) Take() Changes { return Changes{Missed: true} }

// Wait always fails.
func (*Tree) Wait(context.Context) error { return errors.ErrUnsupported }
