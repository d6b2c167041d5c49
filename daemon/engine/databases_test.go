package engine

import (
	"slices"
	"testing"

	"guardrails/internal/resolve"
)

func TestOnlyACallThatIsLikelyToWriteRowsWaitsForADatabase(t *testing.T) {
	for want, commands := range map[string][]string{
		"nothing": {
			"ls -la", "grep -rn x . | head", "git status && git diff", "git add -A", "cat a >b", "rm -rf dist", "sed -i s/a/b/ x",
			"npx prettier --write .", "ruff check", "tsc", "tar xf a.tgz",
		},
		"watched": {"git commit -am x", "git -C web -c a=b push", "go build ./...", "npm install"},
		"waits": {
			"./seed", "pytest", "go test ./...", "git add . && node seed.js", "psql -c 'TRUNCATE a'", "curl -X POST localhost:3000/reset",
			"docker exec app ./seed", "find . -exec ./seed {} +", "timeout 5 ./seed", `awk 'BEGIN { system("./seed") }'`, "fd -x ./seed",
		},
	} {
		for _, command := range commands {
			done, got := resolve.Command(command, resolve.Place{Dir: "/app", Root: "/app", Home: "/home/me", Files: resolve.NoFiles{}}), "nothing"
			if slices.ContainsFunc(done, isLikelyToWriteRows) {
				got = "waits"
			} else if slices.ContainsFunc(done, mayWriteRows) {
				got = "watched"
			}
			if got != want {
				t.Errorf("%s: %s, want %s", command, got, want)
			}
		}
	}
}
