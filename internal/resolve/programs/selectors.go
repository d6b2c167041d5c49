package programs

// Selector is a setting that chooses the system that a program works on, such as kubectl's context.
type Selector struct {
	// Noun names it in a prompt. Without one it only binds a yes.
	Noun string
	// Options override it, and so does Variable.
	Options  []string
	Variable string
	// Switches are the commands that set it to their last word, as patterns that start with the program.
	Switches Uses
	// Files hold it: globs, separated by spaces, in the home or in the folder of the run.
	Files string
	// FilesOption and FilesVariable name other files, and DirOption another folder.
	FilesOption, FilesVariable, DirOption string
	// Pattern's group is the value. With no pattern it is all of a file.
	Pattern string
	// Default is its value if the files have none.
	Default string
	// IsRequired says that the program can't work without it. If it is not found, it comes from somewhere unknown.
	IsRequired bool
}

// linkedBy is for a program whose files say which hosted project it works on.
func linkedBy(files string) []Selector { return []Selector{{Files: files}} }

var (
	kubeSelectors = []Selector{
		{
			Noun: "context", Options: []string{"--context", "--kube-context"}, Switches: "kubectl|oc config use-context|use; kubectx *",
			Files: "~/.kube/config", FilesOption: "--kubeconfig", FilesVariable: "KUBECONFIG", Pattern: `current-context"?: *"?([^"\s,]+)`,
			IsRequired: true,
		},
		{Files: "~/.kube/config", FilesOption: "--kubeconfig", FilesVariable: "KUBECONFIG", Pattern: `(?:server|namespace)"?: *"?([^"\s,}]+)`},
	}
	terraformSelectors = []Selector{
		{
			Noun: "workspace", Variable: "TF_WORKSPACE", Switches: "terraform|tofu workspace select|new",
			Files: ".terraform/environment", DirOption: "-chdir", Default: "default",
		},
		// terraform init keeps the backend's settings here.
		{Files: ".terraform/terraform.tfstate", DirOption: "-chdir"},
	}
	awsSelectors = []Selector{
		{Noun: "profile", Options: []string{"--profile"}, Variable: "AWS_PROFILE"},
		// Keys that start with ASIA are temporary, and are renewed for the same account.
		{Files: "~/.aws/config ~/.aws/credentials", Pattern: `(AKIA\w+|(?:region|sso_account_id|role_arn) *=.*)`},
	}
	googleSelectors = []Selector{
		{Noun: "configuration", Options: []string{"--configuration", "--project"}, Files: "~/.config/gcloud/active_config"},
		{Files: "~/.config/gcloud/configurations/config_*", Pattern: `(?:project|account) *= *(\S+)`},
	}
	dockerSelectors = []Selector{{
		Noun: "context", Options: []string{"--context", "--host", "-H"}, Variable: "DOCKER_CONTEXT", Switches: "docker context use",
		Files: "~/.docker/config.json", Pattern: `"currentContext": *"([^"]+)`,
	}}
	pulumiSelectors   = []Selector{{Files: "~/.pulumi/workspaces/*-workspace.json", Pattern: `"stack": *"([^"]+)`}}
	firebaseSelectors = []Selector{
		{Files: ".firebaserc"},
		{Files: "~/.config/configstore/firebase-tools.json", Pattern: `"activeProjects": *(\{[^}]*)`},
	}
	remoteSelectors = []Selector{{Files: ".git/config", Pattern: `(?:url|gh-resolved) *= *(\S+)`}}

	// DatabaseSelectors are read for any step that erases data, as it may be a program's own code.
	DatabaseSelectors = linkedBy("config/database.yml alembic.ini knexfile.* flyway.conf liquibase.properties ~/.pg_service.conf ~/.my.cnf")
	// PackageSelectors are read for any step that publishes.
	PackageSelectors = []Selector{
		{Files: ".npmrc ~/.npmrc .yarnrc.yml ~/.pypirc", Pattern: `(?im)^[^#=:\n]*(?:registry|repository)\w* *[=:] *(\S+)`},
		{Files: "package.json", Pattern: `"(?:name|registry)": *"([^"]+)`},
		{Files: "Cargo.toml pyproject.toml", Pattern: `(?m)^name *= *"([^"]+)`},
	}
)
