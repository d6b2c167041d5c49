package all

import (
	"os"
	"strings"
	"testing"
)

func TestEachDetectorIsDeclaredInFull(t *testing.T) {
	page, err := os.ReadFile("../../docs/detectors.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, detector := range Detectors() {
		if detector.Name == "" || detector.Doc == "" || detector.Run == nil {
			t.Errorf("%+v needs a name, a doc and a function", detector)
		}
		if detector.Switchable && !strings.Contains(string(page), "`"+detector.Name+"`") {
			t.Errorf("docs/detectors.md does not describe %s", detector.Name)
		}
		for _, need := range detector.Needs {
			if need.Switchable || need.Slow && !detector.Slow {
				t.Errorf("%s needs %s, which may not have run before it", detector.Name, need.Name)
			}
		}
	}
}
