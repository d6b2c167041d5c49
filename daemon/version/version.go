// Package version holds the release name.
package version

// Name is stamped in by the Makefile.
var Name = "dev"
