package programs

// Uses that several programs share.
const (
	terraformDestroys = "destroy; apply -destroy|--destroy; run-all|run ... destroy; workspace delete; state rm"
	terraformApplies  = "... apply -auto-approve|--auto-approve !-refresh-only|--refresh-only"
	kubectlDestroys   = "delete --all|-A|--all-namespaces; delete -k|--kustomize|-R|--recursive; delete -f|--filename */|."
	kubectlDeploys    = "not apply view-last-applied; apply|replace; set image; rollout undo|restart"
	kubectlPolls      = "get|logs|rollout|wait|describe"
	dockerDestroys    = `volume rm|remove|prune; system prune --volumes; system|machine reset; stack rm|remove; compose down|rm -v|--volumes;
		rm -v|--volumes|-a|--all; container|pod rm|remove -v|--volumes|-a|--all`
	cloudPolls       = "... builds|jobs|job|operations describe|list|show"
	platformDestroys = "delete|sites:delete; db|database|databases|project|projects|volume destroy|delete"
	workersDestroys  = "*:delete|database:remove|delete; d1|r2|kv ... delete"
)

var hostingTools = []Program{
	// Infrastructure as code.
	{
		Names: "terraform tofu", Destroys: terraformDestroys, Applies: terraformApplies, Formats: "fmt", Configures: terraformSettings,
		Rewrites:  &Formatter{When: "fmt !-check", Verbs: 1, Names: "*.tf *.tfvars", Tree: true},
		Selectors: terraformSelectors, Deploys: "apply * !-refresh-only|--refresh-only", Aims: "workspace select",
	},
	{
		Names: "terragrunt", Destroys: terraformDestroys,
		Applies:   terraformApplies + "; ... apply --non-interactive|--terragrunt-non-interactive",
		Selectors: terraformSelectors,
	},
	{
		Names: "pulumi", Destroys: "destroy|down; stack rm", Applies: "up|update -y|--yes|-f|--skip-preview",
		Selectors: pulumiSelectors,
		Deploys:   "up|update", Aims: "stack select",
	},
	{Names: "cdk", Destroys: "destroy", Selectors: awsSelectors, Deploys: "deploy !--no-execute|--method=prepare-change-set"},
	{Names: "cdktf", Destroys: "destroy", Applies: "deploy|apply --auto-approve", Deploys: "deploy|apply"},
	{
		Names: "sam", Destroys: "delete|remove", Applies: "deploy --no-confirm-changeset !--no-execute-changeset",
		Selectors: awsSelectors,
		Deploys:   "deploy|sync !--no-execute-changeset",
	},
	{Names: "serverless sls sst", Destroys: "delete|remove", Selectors: awsSelectors, Deploys: "not deploy list; deploy"},
	{
		Names: "azd", Destroys: "down", Applies: "up|provision --no-prompt !--preview", Selectors: linkedBy(".azure/config.json"),
		Deploys: "deploy|up !--preview",
	},
	{Names: "ansible-galaxy", Publishes: "collection publish"},

	// Containers.
	{
		Names: "docker podman", Destroys: dockerDestroys, Polls: "... ps|logs|inspect", Selectors: dockerSelectors,
		Configures: dockerSettings,
		Builds:     "build; buildx|compose|image build",
		Deploys:    "stack deploy; compose up --context|-H|--host",
	},
	{Names: "nerdctl finch crictl", Destroys: dockerDestroys},
	// These hold the machine that all containers and volumes are in, or a project's database.
	{Names: "colima orb orbctl rdctl", Destroys: "delete|reset|factory-reset", LogsIn: "ssh"},
	{Names: "minikube", Destroys: "delete --all", LogsIn: "ssh", Configures: clusterSettings},
	{Names: "container", Destroys: "delete|rm -a|--all"},
	{Names: "multipass", Destroys: "delete|rm -a|--all", Guest: &Guest{When: "exec", From: 3}, Options: "d,working-directory="},
	{Names: "lxc incus pct", Guest: &Guest{When: "exec", From: 3}, Options: "project= env= cwd= user= group= mode= keep-env="},
	{Names: "kind k3d", Configures: clusterSettings},
	{Names: "kubectx kubens", Configures: []Settings{{"*", kubeFiles}}, Aims: "*"},
	{Names: "kustomize", Aims: "build"},
	{Names: "vagrant", LogsIn: "ssh"},
	{Names: "sail", Forwards: always, Destroys: "down -v|--volumes"},
	{
		Names: "ddev", Forwards: always, Destroys: "delete; stop -R|--remove-data", LowRisk: "delete images",
		Guest: &Guest{When: "exec|.", From: 2, IsContainer: true}, Options: "s,service= d,dir= p,project= u,user=",
	},
	{Names: "lando", Forwards: always, Destroys: "destroy"},
	{Names: "docker-compose podman-compose", Destroys: "down|rm -v|--volumes", Selectors: dockerSelectors},
	{
		Names: "kubectl", Destroys: kubectlDestroys, Polls: kubectlPolls, Holds: opensEditor, Configures: kubectlSettings,
		PrintsSecret: "config view --raw; get secret|secrets|secret/* -o|--output|-o*",
		Selectors:    kubeSelectors,
		Deploys:      kubectlDeploys, Aims: "config use-context|use; config set-context --current; kustomize",
	},
	{
		Names: "oc", Destroys: kubectlDestroys, Polls: kubectlPolls, Selectors: kubeSelectors, Deploys: kubectlDeploys,
		Configures: kubectlSettings,
	},
	{
		Names: "helm", Destroys: "uninstall|delete|del|un", Publishes: "push|cm-push", Selectors: kubeSelectors, Configures: helmSettings,
		Deploys: "install|upgrade|rollback",
	},
	{Names: "eksctl", Destroys: "delete", Selectors: awsSelectors, Spends: "create ... " + awsGPUs, Configures: clusterSettings},
	{Names: "kops", Destroys: "delete", Applies: "update|rolling-update|replace -y|--yes"},

	// The large clouds.
	{
		Names: "aws", Polls: "* describe-*|wait|get-*-status|get-*-execution", Uploads: "s3 cp|sync|mv ... s3://*", Configures: awsSettings,
		Destroys: "s3 rb; s3 rm --recursive; s3 sync --delete; * delete-*|batch-delete-*|terminate-*|purge-*|schedule-key-deletion|close-account",
		LowRisk: `* delete-message*|delete-object|delete-item|delete-*tags|delete-*tagging|delete-change-set;
			* delete-alarms|delete-log-stream|terminate-session`,
		PrintsSecret: `configure get *secret*|*token*; configure export-credentials; secretsmanager get-secret-value;
			ecr get-login-password; sts get-session-token; ssm get-parameter* --with-decryption`,
		Database:  &Database{Use: "rds-data|redshift-data|athena execute-statement|start-query-execution", Options: "query-string,sql="},
		Selectors: awsSelectors,
		Spends:    awsSpending, LogsIn: "ecs execute-command",
		Deploys: `cloudformation deploy|update-stack|execute-change-set !--no-execute-changeset; deploy create-deployment; ecs update-service;
			lambda update-function-code; elasticbeanstalk update-environment; amplify|apprunner start-deployment`,
	},
	{
		Names: "gcloud", Polls: cloudPolls, Uploads: "storage cp ... gs://*", Configures: googleSettings,
		Destroys:     `... delete; storage rm -r|-R|--recursive; storage rm *\*\**`,
		LowRisk:      "config; ... revisions|executions|tags|operations delete; ... read|describe|search|create|deploy|call delete",
		PrintsSecret: "auth ... print-access-token|print-identity-token; secrets versions access",
		Selectors:    googleSelectors,
		Deploys:      "not ... list|describe; run|app|functions ... deploy; run services update-traffic|replace", Spends: googleSpending,
		LogsIn: "... ssh", Previews: "--no-promote|--no-traffic", Aims: "config set project",
	},
	{
		Names: "az", Polls: cloudPolls, Uploads: "storage blob|file upload*", Configures: azureSettings,
		Destroys:     "... delete|delete-batch|purge",
		LowRisk:      "config|cache|tag|deployment; storage message|blob|entity delete",
		PrintsSecret: "account get-access-token; keyvault secret show",
		Selectors:    linkedBy("~/.azure/azureProfile.json"),
		Spends:       azureSpending, LogsIn: "vm|vmss run-command invoke; container|containerapp exec; aks command invoke",
		Deploys: "webapp|functionapp|containerapp deploy|up; webapp|functionapp deployment slot|source swap|config-zip",
	},
	{
		Names: "bq", Destroys: "rm", Database: &Database{Use: "query !--dry_run", SQLFrom: 2, Language: MySQL},
		Selectors: googleSelectors, Spends: "mk --capacity_commitment",
	},

	// Object storage.
	{Names: "gsutil", Destroys: `rb; rm -r|-R; rm *\*\**; rsync -d !-n`, Uploads: "cp|rsync ... gs://*", Selectors: googleSelectors},
	{Names: "s3cmd", Destroys: "rb; del|rm -r|--recursive", Uploads: "put|sync ... s3://*"},
	{Names: "mc", Destroys: "rb; rm -r|--recursive"},
	{Names: "rclone", Destroys: "purge", Uploads: "copy|copyto|sync|rcat ... *:*", Holds: asksForPassword},

	// Other hosts.
	{
		Names: "hcloud linode-cli scw", Destroys: "server|volume|linodes|volumes|instance|rdb ... delete|rm|terminate",
		Spends: "... create ... g[12]-gpu-*|H100-*|L4-*|L40S-*|GPU-*",
	},
	{
		Names: "doctl", Destroys: "... droplet|cluster|volume|databases|db delete|rm",
		Deploys: "apps create-deployment", Spends: "... create ... gpu-*", LogsIn: "compute ssh",
	},
	{
		Names: "netlify ntl", Destroys: platformDestroys, Selectors: linkedBy(".netlify/state.json"),
		Deploys: "deploy", Promotes: "deploy -p", Previews: "deploy !--prod*|--trigger",
	},
	{Names: "neonctl neon", Destroys: platformDestroys, Selectors: linkedBy(".neon")},
	{
		Names: "railway", Destroys: platformDestroys, Options: "s,service= e,environment= p,project=", Selectors: linkedBy("~/.railway/config.json"),
		Deploys: "up|redeploy", LogsIn: "ssh",
	},
	{Names: "turso", Destroys: platformDestroys, Database: &Database{Use: "db shell", SQLFrom: 4}},
	{Names: "pscale", Destroys: platformDestroys, Database: &Database{Use: "shell", Language: MySQL}},
	{
		Names: "heroku", Destroys: "apps:destroy|destroy|pg:reset|addons:destroy", Forwards: "run", PrintsSecret: "auth:token",
		Configures: herokuSettings,
		Database:   &Database{Use: "pg:psql|psql", Options: "c,command,sql= f,file,script="},
		Selectors:  remoteSelectors,
		Deploys:    "container:release|builds:create|pipelines:promote|releases:rollback",
	},
	{
		Names: "fly flyctl", Destroys: "destroy; apps|volumes|volume|vol destroy|delete", Selectors: linkedBy("fly.toml"), LogsIn: "ssh",
		Deploys: "deploy !--build-only", Spends: "... run|create|deploy --vm-gpu-kind; ... run|create|deploy|vm ... a100-*|l40s|a10",
	},
	{
		Names: "vercel vc", Destroys: "project|projects rm|remove", Polls: "inspect|ls|list", Selectors: linkedBy(".vercel/project.json"),
		Promotes: "not * status; promote|rollback", Previews: "--skip-domain", Spends: "domains buy|transfer-in; buy",
		// With no subcommand it deploys.
		Deploys: `not activity|alias|api|bisect|blob|build|cache|certs|curl|dev|dns|domains|env|git|init|inspect|install|integration|link|list|ls;
			not login|logout|logs|open|project|projects|promote|pull|remove|rm|rollback|switch|target|teams|telemetry|whoami;
			not * list|ls|inspect|status; !-v|--version`,
	},
	{
		Names: "firebase", Destroys: workersDestroys, Selectors: firebaseSelectors,
		Deploys: "deploy|hosting:channel:deploy", Promotes: "hosting:clone * *:live", Previews: "hosting:channel:deploy", Aims: "use",
	},
	{
		Names: "wrangler", Destroys: workersDestroys, Database: &Database{Use: "d1 execute", Options: "command,sql= file,script="},
		Selectors: linkedBy("wrangler.toml wrangler.json*"),
		Deploys:   "deploy|publish|rollback; pages|versions deploy", Confirms: "d1 migrations apply !--local",
	},

	// Forges.
	{
		Names: "gh", Is: utility, Destroys: "repo delete", MakesPublic: "repo edit --visibility=public; repo create --public --push",
		Configures:   ghSettings,
		Polls:        "run|pr view|list|checks|watch|status; api */runs*|*/check-runs*|*/status|*/deployments*",
		Uploads:      "gist create; release upload; issue|pr create|comment|edit",
		PrintsSecret: "auth token; auth status -t|--show-token",
		Holds:        []Holder{{Variables: "GH_PAGER GH_EDITOR GH_BROWSER PAGER EDITOR BROWSER"}},
		Selectors:    remoteSelectors,
		Deploys:      "workflow run *[Dd]eploy*",
	},
	{
		Names: "glab", Destroys: "repo delete", MakesPublic: "repo|project update --visibility=public", Configures: glabSettings,
		Polls: "ci|pipeline view|list|get|trace", PrintsSecret: "auth status -t|--show-token",
		Selectors: remoteSelectors,
	},
}
