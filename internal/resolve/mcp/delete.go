package mcp

import (
	"slices"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/resolve/holes"
	"guardrails/internal/resolve/programs"
	"guardrails/internal/text/phrase"
	"guardrails/internal/text/textutil"
)

var (
	deletingVerbs = textutil.Set(`delete del remove rm rmdir unlink drop destroy purge terminate teardown deprovision wipe erase truncate
		prune empty clear reset flush flushall flushdb uninstall`)
	// emptyingVerbs mean a loss only of what holds data: reset_database does, reset_project does not.
	emptyingVerbs = textutil.Set(`empty clear reset flush truncate`)
	// prepositions end a verb's object, as in remove_user_from_project. fillers are no part of it.
	prepositions = textutil.Set(`from in on of for by with to at and if`)
	fillers      = textutil.Set(`a an the all one many multiple batch bulk force hard entire permanently permanent forever recursive
		recursively tool api mcp async v1 v2 v3 id manage manager management write admin op ops operation action existing`)
	// genericObjects leave it to an argument to say what goes.
	genericObjects = textutil.Set(`resource object entity generic`)

	dataObjects   = textutil.Set(`database db keyspace datastore dataset`)
	hostedObjects = textutil.Set(`repository repo project bucket volume cluster namespace pvc droplet organization org infrastructure`)
	// tableObjects hold data, unless they are part of a document.
	tableObjects  = textutil.Set(`table collection schema`)
	documentWords = textutil.Set(`word doc docs docx document excel xlsx sheet sheets spreadsheet slide slides powerpoint pptx pivot
		figma blender markdown postman bruno zotero raindrop shopify`)
	// cloudObjects are large only at a hosting provider.
	cloudObjects = textutil.Set(`instance server vm machine stack service app application site worker zone environment disk snapshot
		backup filesystem workspace account`)
	cloudWords = textutil.Set(`aws awslabs ec2 rds cloudformation cfn ccapi gcp gcloud azure cloud cloudflare railway render heroku fly
		flyio vercel netlify digitalocean hetzner linode vultr coolify dokploy pulumi terraform proxmox firebase supabase atlas aiven
		upstash`)
	searchEngines   = textutil.Set(`elasticsearch elastic opensearch pinecone algolia meilisearch typesense vectorize`)
	kubernetesWords = textutil.Set(`kubernetes k8s kubectl kube openshift eks gke aks`)
	smallObjects    = textutil.Set(`comment label tag item row record document file object issue task note member user key variable webhook`)
	rowObjects      = textutil.Set(`row record document key data vector user`)
)

func singular(word string) string {
	if stem, ok := strings.CutSuffix(word, "ies"); ok {
		return stem + "y"
	} else if word == "indices" || word == "indexes" {
		return "index"
	}
	return strings.TrimSuffix(word, "s")
}

// head is the noun that the other words only describe, as "item" is in project_item.
func (p nameWords) head() string {
	if end := slices.IndexFunc(p, func(word string) bool { return prepositions[word] }); end >= 0 {
		p = p[:end]
	}
	for _, word := range slices.Backward(p) {
		if noun := singular(word); !fillers[word] && !fillers[noun] {
			return noun
		}
	}
	return ""
}

// deletion returns the verb and the object of a name such as delete_bucket or r2_bucket_delete. The verb is "" if it deletes nothing.
func (p nameWords) deletion() (verb, object string) {
	at := p.verbAt()
	if at < 0 || !deletingVerbs[p[at]] {
		return "", ""
	}
	if object = p[at+1:].head(); object == "" {
		object = p[:at].head()
	}
	return p[at], object
}

// deleteResources covers a tool, or an action of one, that is named for deleting something large.
func (t *call) deleteResources() {
	if t.flag("dryrun") {
		return
	}
	for _, name := range append([]nameWords{t.name}, t.actions...) {
		verb, object := name.deletion()
		if verb != "" && (t.deleteObject(verb, object) || t.deleteAll(name, verb, object) || t.deleteUnnamed(verb, object)) {
			return
		}
		if verb == "delete" && object == "branch" && t.context.hasWord("git", "github", "gitlab", "gitea", "bitbucket") {
			t.EmitAt(".", effects.DeleteBranch{Remote: "origin", Branch: t.value("branch", "branchname", "name")})
		}
	}
	t.changeEveryDocument()
}

// deleteUnnamed covers a deletion whose object is in an argument, or in the name of the tool whose action it is.
func (t *call) deleteUnnamed(verb, object string) bool {
	if object != "" && !genericObjects[object] && !kubernetesWords[object] && !cloudWords[object] {
		return false
	}
	kinds := t.values("resourcetype", "resource", "kind", "type", "typename", "objecttype", "entity", "entitytype", "target")
	if slices.ContainsFunc(kinds, func(kind string) bool { return t.deleteKind(verb, kind) }) {
		return true
	}
	// A kind may also describe the tool's own object, as type=postgres does for manage_database.
	isPart := slices.ContainsFunc(kinds, func(kind string) bool { return smallObjects[wordsOfName(kind).head()] })
	if object != "" || isPart || smallObjects[t.name.head()] {
		return false
	}
	return t.deleteObject(verb, t.name.head()) || t.deleteObject(verb, t.soleOperand())
}

// soleOperand is what the call's only operand names, as "bucket" for bucket_name. With more operands it is "".
func (t *call) soleOperand() string {
	operands := slices.DeleteFunc(slices.Clone(t.arguments), func(a argument) bool {
		return a.value == "true" || a.value == "false" || slices.Contains(actionKeys, a.key)
	})
	if len(operands) != 1 {
		return ""
	}
	return strings.TrimSuffix(strings.TrimSuffix(operands[0].key, "name"), "id")
}

func (t *call) deleteKind(verb, kind string) bool {
	t.Step()
	if t.context.has(kubernetesWords) {
		return t.deleteObject(verb, strings.ToLower(kind))
	}
	return t.deleteObject(verb, wordsOfName(kind).head())
}

// deleteObject reports whether the object is a large one.
func (t *call) deleteObject(verb, object string) bool {
	isTable := tableObjects[object] && !t.context.has(documentWords) || object == "index" && t.context.has(searchEngines)
	switch {
	case dataObjects[object] || isTable:
		t.Destroy(effects.Data, "erases a whole "+object)
	case emptyingVerbs[verb] && object != "bucket" && object != "volume":
		return false
	case verb == "uninstall" && t.context.hasWord("helm"):
		t.Destroy(effects.Infrastructure, "uninstalls a Helm release")
	case hostedObjects[object], cloudObjects[object] && t.context.has(cloudWords), t.isKubernetesKind(object):
		t.Destroy(effects.Infrastructure, "deletes a whole "+object+", with all that is in it")
	default:
		return false
	}
	return true
}

func (t *call) isKubernetesKind(object string) bool {
	isStateful := programs.IsStatefulKind(object) || programs.IsStatefulKind(singular(object)) || object == "claim" ||
		object == "set" && t.context.hasWord("stateful")
	return isStateful && t.context.has(kubernetesWords)
}

// deleteAll covers the names that take everything, such as flushall, delete_all_rows and terraform_destroy.
func (t *call) deleteAll(name nameWords, verb, object string) bool {
	switch {
	case verb == "flushall", verb == "flushdb", verb == "flush" && name.hasWord("all"), name.hasWord("all") && rowObjects[object]:
		t.Destroy(effects.Data, "")
	case verb == "reset" && name.hasWord("migrate", "migrations"):
		t.Destroy(effects.Data, "")
	case verb == "destroy" && t.context.hasWord("terraform", "terragrunt", "tofu", "opentofu", "pulumi", "cdk"):
		t.Destroy(effects.Infrastructure, "")
	case object == "group" && name.hasWord("resource"):
		t.Destroy(effects.Infrastructure, "")
	default:
		return false
	}
	return true
}

// collectionKeys say where documents are and what they become, and not which ones.
var collectionKeys = textutil.Set(`database db databasename dbname collection collectionname connectionid update upsert`)

// changeEveryDocument covers MongoDB's delete-many and update-many with no filter.
func (t *call) changeEveryDocument() {
	if !t.name.hasWord("many") || t.value("collection", "collectionname") == "" {
		return
	}
	filters := slices.ContainsFunc(t.arguments, func(a argument) bool { return a.value != "{}" && !collectionKeys[a.top] })
	if !filters && (t.verb == "delete" || t.verb == "update") {
		t.Destroy(effects.Data, t.verb+"s every document of a collection")
	}
}

var (
	graphQLString = phrase.Lazy(`(?s)""".*?"""|"(?:[^"\\]|\\.)*"|#[^\n]*`)
	graphQLField  = phrase.Lazy(`(\w+)\s*\(`)
)

// requestAPI covers a tool that passes any HTTP request or GraphQL mutation on to a provider.
func (t *call) requestAPI() {
	if inspectingVerbs[t.verb] {
		return
	}
	if strings.EqualFold(t.value("method", "httpmethod"), "delete") || t.name.verb() == "delete" {
		t.deleteRoute(t.value("url", "endpoint", "route", "path"))
	}
	for _, query := range t.values("query", "mutation", "graphql") {
		if !strings.HasPrefix(strings.TrimSpace(query), "mutation") {
			continue
		}
		_, body, _ := strings.Cut(graphQLString().ReplaceAllString(holes.Checked(query), ""), "{")
		for _, field := range graphQLField().FindAllStringSubmatch(body, -1) {
			t.Step()
			if verb, object := wordsOfName(field[1]).deletion(); verb != "" && t.deleteObject(verb, object) {
				return
			}
		}
	}
}

func (t *call) deleteRoute(route string) {
	if strings.Contains(route, "://") {
		t.Elsewhere(effects.Elsewhere).Exec([]string{"curl", "-X", "DELETE", holes.Checked(route)}, "")
		return
	} else if t.context.has(fileWords) {
		return
	}
	route, _, _ = strings.Cut(route, "?")
	parts := strings.Split(strings.Trim(route, "/"), "/")
	if len(parts) == 3 && parts[0] == "repos" {
		t.deleteObject("delete", "repository")
	} else if len(parts) > 1 && strings.HasSuffix(parts[len(parts)-2], "s") {
		t.deleteObject("delete", singular(parts[len(parts)-2]))
	}
}

// publishRepository covers a change of a repository's visibility.
func (t *call) publishRepository() {
	changesRepository := t.context.hasWord("update", "edit", "set", "change") && t.context.hasWord("repository", "repo")
	if changesRepository && (strings.EqualFold(t.value("visibility"), "public") || t.value("private") == "false") {
		t.Emit(effects.Publish{Harm: "makes a repository public"})
	}
}
