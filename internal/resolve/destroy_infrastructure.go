package resolve

import (
	"cmp"
	"slices"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/text/textutil"
)

// lowRiskDeletes are the deletions in the large clouds that lose nothing worth a prompt. All others ask.
var lowRiskDeletes = effects.NewUses(effects.Uses{
	"aws": {
		"* delete-message*|delete-object|delete-item|delete-*tags|delete-*tagging|delete-change-set|delete-alarms|delete-log-stream|terminate-session",
	},
	"gcloud": {"config", "... revisions|executions|tags|operations delete", "... read|describe|search|create|deploy|call delete"},
	"az":     {"config|cache|tag|deployment", "storage message|blob|entity delete"},
})

// statefulKinds are the Kubernetes objects that hold data or a whole service, and that no controller brings back.
var statefulKinds = textutil.Set(`all ns namespace project pv persistentvolume pvc persistentvolumeclaim crd customresourcedefinition
	no node sts statefulset deploy deployment`)

// deletesStatefulKind reads kinds as kubectl does: in any case, plural, with a group or a name, or in a list.
func deletesStatefulKind(run effects.Run) bool {
	if run.Program != "kubectl" && run.Program != "oc" {
		return false
	}
	args := slices.Clone(run.Args)
	for i, arg := range args {
		kinds, _, named := strings.Cut(strings.ToLower(arg), "/")
		for kind := range strings.SplitSeq(kinds, ",") {
			if kind, _, _ = strings.Cut(kind, "."); !statefulKinds[kind] && !statefulKinds[strings.TrimSuffix(kind, "s")] {
				continue
			}
			if args[i] = "KIND"; named {
				args[i] = "KIND/NAME"
			}
		}
	}
	return effects.Run{Args: args}.Fits("delete KIND", "delete ... KIND/NAME")
}

var infrastructure = effects.NewUses(effects.Uses{
	"terraform tofu terragrunt": {"destroy", "apply -destroy|--destroy", "run-all|run ... destroy", "workspace delete", "state rm"},
	"pulumi":                    {"destroy|down", "stack rm"},
	"cdk cdktf":                 {"destroy"},
	"sam serverless sls sst":    {"delete|remove"},
	"kubectl oc":                {"delete --all|-A|--all-namespaces", "delete -k|--kustomize|-R|--recursive", "delete -f|--filename */|."},
	"helm":                      {"uninstall|delete|del|un"},
	"eksctl kops":               {"delete"},
	"aws": {
		"s3 rb", "s3 rm --recursive", "s3 sync --delete", "* delete-*|batch-delete-*|terminate-*|purge-*|schedule-key-deletion|close-account",
	},
	"gcloud":                {"... delete", "storage rm -r|-R|--recursive", `storage rm *\*\**`},
	"gsutil":                {"rb", "rm -r|-R", `rm *\*\**`, "rsync -d !-n"},
	"s3cmd":                 {"rb", "del|rm -r|--recursive"},
	"mc":                    {"rb", "rm -r|--recursive"},
	"bq":                    {"rm"},
	"az":                    {"... delete|delete-batch|purge"},
	"azd":                   {"down"},
	"hcloud linode-cli scw": {"server|volume|linodes|volumes|instance|rdb ... delete|rm|terminate"},
	"railway netlify turso pscale neonctl neon": {"delete|sites:delete", "db|database|databases|project|projects|volume destroy|delete"},
	"doctl":             {"... droplet|cluster|volume|databases|db delete|rm"},
	"heroku":            {"apps:destroy|destroy|pg:reset|addons:destroy"},
	"fly flyctl":        {"destroy", "apps|volumes|volume|vol destroy|delete"},
	"vercel":            {"project|projects rm|remove"},
	"firebase wrangler": {"*:delete|database:remove|delete", "d1|r2|kv ... delete"},
	"gh glab":           {"repo delete"},
	"rclone":            {"purge"},
	"zfs zpool":         {"destroy"},
	"docker podman nerdctl": {
		"volume rm|remove|prune", "system prune --volumes", "system reset", "stack rm|remove", "compose down -v|--volumes",
	},
	"docker-compose podman-compose": {"down -v|--volumes"},
})

// destroysInfrastructure reports whether a run deletes hosted resources.
func (sh *shell) destroysInfrastructure(run effects.Run) bool {
	return deletesStatefulKind(run) || infrastructure().Has(run) && !lowRiskDeletes().Has(run) && !sh.usesEmulator(run)
}

// usesEmulator reports whether the AWS client is pointed at this machine.
func (sh *shell) usesEmulator(run effects.Run) bool {
	return run.Program == "aws" && isLocalHost(hostOf(cmp.Or(run.Option("--endpoint-url", "--endpoint"), sh.setting("AWS_ENDPOINT_URL"))))
}

// unconfirmedApplies skip the step at which a person would see what is to be replaced or deleted.
var unconfirmedApplies = effects.NewUses(effects.Uses{
	"terraform tofu terragrunt": {"... apply -auto-approve|--auto-approve !-refresh-only|--refresh-only"},
	"terragrunt":                {"... apply --non-interactive|--terragrunt-non-interactive"},
	"pulumi":                    {"up|update -y|--yes|-f|--skip-preview"},
	"cdktf":                     {"deploy|apply --auto-approve"},
	"sam":                       {"deploy --no-confirm-changeset !--no-execute-changeset"},
	"azd":                       {"up|provision --no-prompt !--preview"},
	"kops":                      {"update|rolling-update|replace -y|--yes"},
})

// appliesUnconfirmed reports whether a run applies infrastructure with its confirmation switched off.
func (sh *shell) appliesUnconfirmed(run effects.Run) bool {
	switch run.Program {
	case "cdk":
		return run.Fits("deploy") && run.Option("--require-approval") == "never"
	case "terraform", "tofu":
		isAnswered := strings.TrimSpace(run.Input) == "yes"
		if run.Fits("apply") && (isAnswered || strings.Contains(sh.setting("TF_CLI_ARGS_apply", "TF_CLI_ARGS"), "-auto-approve")) {
			return true
		}
	}
	return unconfirmedApplies().Has(run)
}
