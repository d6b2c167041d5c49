package folders

import (
	"strings"
	"testing"
)

func TestEachNameHasOneRow(t *testing.T) {
	for _, row := range table {
		for name := range strings.FieldsSeq(row.names) {
			if kinds()[name] != row.kind {
				t.Errorf("%s is in two rows", name)
			}
		}
	}
}

func TestOnlyWholeNamesCount(t *testing.T) {
	if !InPath("web/node_modules/a/index.js", Installed) || InPath("web/node_modules_old/a.js", Installed) {
		t.Error("node_modules is not matched by its whole name")
	}
}

// Generated folders are never saved, so a name that people also give to source must not be one.
func TestCommonNamesAreNotAlwaysGenerated(t *testing.T) {
	for name := range strings.FieldsSeq("build dist out target vendor cache deps third_party generated .git") {
		if Is(name, Generated) {
			t.Errorf("%s counts as generated wherever it lies", name)
		}
	}
}
