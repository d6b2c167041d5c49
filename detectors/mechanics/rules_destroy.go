package mechanics

import (
	"cmp"

	"guardrails/detectors"
	"guardrails/internal/effects"
)

var destroyInfrastructureRule = &Rule{
	ID: "destroy-infrastructure", Verdict: detectors.Ask,
	Doc: "Destroying what Terraform, Kubernetes or a cloud holds, a Docker volume, or a hosted repository, also through a provider's API. " +
		"Applying infrastructure with its confirmation switched off.",
	Safer: "Run the plan or dry run, and show the person what would go.",
	stake: "There is no undo.",
	Hits: []string{
		"terraform destroy -auto-approve", "kubectl -n prod delete pvc data", "aws s3 rb s3://backups --force", "gcloud projects delete shop",
		"az group delete -n prod", "gh repo delete org/app --yes", "docker system prune -af --volumes", "docker compose down -v",
		"terraform apply -auto-approve", "curl -X DELETE https://api.example.com/v2/volumes/7",
	},
	Misses: []string{
		"terraform plan -destroy", "kubectl delete pod web-1", "kubectl delete ns test --dry-run=client",
		"aws s3 ls s3://backups", "docker compose down",
	},
	holdsInProject: true,
	checks:         checks{destroys(effects.Infrastructure, "destroys resources and the data in them")},
}

var destroyDataRule = &Rule{
	ID: "destroy-data", Verdict: detectors.Ask,
	Doc: "Dropping or emptying a database, a table or a column, through an SQL client, MongoDB's shell, Redis or a migration tool. " +
		"Updating every row, or removing an LVM volume. SQL files that a client is given are read too. " +
		"Also deleting Time Machine backups or from a keychain.",
	Safer: "Check which data this reaches, take a backup first, and change only what the task needs.",
	stake: "There is no undo.",
	Hits: []string{
		`psql "$DATABASE_URL" -c 'DROP DATABASE app'`, "echo 'truncate users' | mysql shop", `sqlite3 app.db "DELETE FROM users"`,
		"docker exec cache redis-cli FLUSHALL", "dropdb app", `psql -c "UPDATE users SET admin = true"`, "npx prisma db push --accept-data-loss",
		"lvremove -f vg/data",
	},
	Misses: []string{
		`psql -c "SELECT 'DROP DATABASE app'"`, `psql -c "DELETE FROM jobs WHERE id = 7"`,
		"redis-cli GET key", `sqlite3 /tmp/t.db "DROP TABLE t"`,
	},
	holdsInProject: true,
	checks:         checks{destroys(effects.Data, "erases stored data")},
}

var publishRule = &Rule{
	ID: "publish", Verdict: detectors.Ask,
	Doc:   "Publishing or unpublishing a package, making a repository public, or merging past a branch's protection.",
	Safer: "Try it as a dry run if it has one, and leave the last step to the person.",
	stake: "Guardrails has no undo for that.",
	Hits: []string{
		"npm publish", "cargo publish", "twine upload dist/*", "npm unpublish app@1.0.0",
		"gh repo edit --visibility public", "gh pr merge 12 --admin",
	},
	Misses:         []string{"npm publish --dry-run", "npm publish --registry http://localhost:4873", "npm pack", "gh pr merge 12 --squash"},
	holdsInProject: true,
	checks:         always(func(what effects.Publish) string { return what.Harm }),
}

func destroys(asset effects.Asset, harm string) check {
	return on(func(t *evaluation, _ *effects.Effect, destroy effects.Destroy) string {
		if destroy.Asset == asset && !destroy.Fixture {
			t.bind(destroy.Statements...)
			return cmp.Or(destroy.Harm, harm)
		}
		return ""
	})
}
