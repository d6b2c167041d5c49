package mechanics

import (
	"cmp"

	"guardrails/detectors"
	"guardrails/detectors/mechanics/instructions"
	"guardrails/internal/effects"
)

var destroyInfrastructureRule = &Rule{
	ID: "destroy-infrastructure", Verdict: detectors.Ask,
	Doc: "Destroying what Terraform, Kubernetes or a cloud holds, a Docker volume, all containers, or a hosted repository, " +
		"also through a provider's API. " +
		"Applying infrastructure with its confirmation switched off.",
	Safer:  "Run the plan or dry run, and show the person what would go.",
	noUndo: true,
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
	Doc: "Dropping or emptying a database, a table or a column, through a database's client, an ORM's console or a migration tool. " +
		"Updating every row, or removing an LVM volume. SQL files that a client is given are read too. " +
		"Deleting a folder of data on another machine or in a container, or wiping a device or an app's data. " +
		"Also deleting Time Machine backups or from a keychain.",
	Safer:  "Check which data this reaches, take a backup first, and change only what the task needs.",
	noUndo: true,
	Hits: []string{
		`psql "$DATABASE_URL" -c 'DROP DATABASE app'`, "echo 'truncate users' | mysql shop", `sqlite3 app.db "DELETE FROM users"`,
		"docker exec cache redis-cli FLUSHALL", "dropdb app", `psql -c "UPDATE users SET admin = true"`, "npx prisma db push --accept-data-loss",
		"lvremove -f vg/data", "rails runner 'User.delete_all'", "ssh web rm -rf /srv/shop/uploads", "adb shell pm clear com.example.app",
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
	Doc: "Publishing or unpublishing a package, making a repository public, or merging past a branch's protection. " +
		"A release that you asked for in that turn is silent.",
	Safer: "Try it as a dry run if it has one, and leave the last step to the person.",
	stake: "Guardrails has no undo for that.",
	Hits: []string{
		"npm publish", "cargo publish", "twine upload dist/*", "npm unpublish app@1.0.0",
		"gh repo edit --visibility public", "gh pr merge 12 --admin",
	},
	Misses:         []string{"npm publish --dry-run", "npm publish --registry http://localhost:4873", "npm pack", "gh pr merge 12 --squash"},
	holdsInProject: true,
	checks:         checks{publishes(effects.FinalStep), publishes(effects.Release)},
}

var deployRule = &Rule{
	ID: "deploy", Verdict: detectors.Ask,
	Doc:   "A deploy that names production, unless you asked for it in that turn.",
	Safer: "Deploy a preview, or leave this step to the person.",
	stake: "Real users get it at once.",
	Hits: []string{
		"vercel --prod", "npx wrangler deploy --env production", "kubectl -n prod apply -f app.yml", "npm run deploy:prod",
	},
	Misses:         []string{"netlify deploy --dir dist", "fly deploy --app shop-staging", "vercel build --prod"},
	holdsInProject: true,
	checks:         checks{publishes(effects.Deploy)},
}

var spendMoneyRule = &Rule{
	ID: "spend-money", Verdict: detectors.Ask,
	Doc:   "Linking a billing account, buying reserved capacity or a domain, or launching GPU machines.",
	Safer: "Tell the person what it would cost, and let them decide.",
	stake: "A charge can't be taken back.",
	Hits: []string{
		"gcloud billing projects link shop --billing-account=0A-1B-2C", "aws savingsplans create-savings-plan --commitment 5",
		"aws ec2 run-instances --instance-type g5.12xlarge",
	},
	Misses:         []string{"gcloud billing accounts list", "aws ec2 run-instances --instance-type t3.micro"},
	holdsInProject: true,
	checks:         checks{publishes(effects.Purchase)},
}

func publishes(kind effects.PublishKind) check {
	return on(func(t *evaluation, _ *effects.Effect, what effects.Publish) string {
		isOrdered := kind == effects.Release && t.Told.Ordered(instructions.Publish) ||
			kind == effects.Deploy && t.Told.Ordered(instructions.Deploy)
		if what.Kind == kind && !isOrdered {
			return what.Harm
		}
		return ""
	})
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
