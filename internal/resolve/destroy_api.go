package resolve

import (
	"cmp"
	"slices"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/resolve/programs"
	"guardrails/internal/text/phrase"
	"guardrails/internal/text/textutil"
)

// request is an HTTP request, as far as a command shows it.
type request struct {
	method, body string
	urls         []string
}

const (
	forgeAPIOptions = "X,method= f,F,raw-field,field,json= input= H,header= q,jq= t,template= hostname= p,preview= cache="
	httpieOptions   = "a,auth= A,auth-type= o,output= raw,json= session="
)

var requestOptions = map[string]string{
	"curl": curlOptions, "wget": wgetOptions, "http": httpieOptions, "https": httpieOptions, "xh": httpieOptions,
	"gh": forgeAPIOptions, "glab": forgeAPIOptions, "az": "m,method= u,uri,url= b,body,json=",
}

// requestOf reads the run of an HTTP client. For any other run the request has no URL.
func (sh *shell) requestOf(run effects.Run) request {
	options := requestOptions[run.Program]
	if options == "" {
		return request{}
	}
	a := programs.Parse(options, run.Args, false)
	r := request{method: a.Value("request", "method"), urls: append(a.Values("url"), a.Operands...)}
	parts := a.Values("json", "form-string")
	switch run.Program {
	case "gh", "glab":
		if a.Operand(0) != "api" {
			return request{}
		}
		r.urls = []string{a.Operand(1)}
		if !strings.Contains(a.Operand(1), "://") {
			r.urls = []string{"https://api.github.com/" + a.Operand(1)}
		}
	case "az":
		r.urls = a.Values("url")
	case "http", "https", "xh":
		if len(a.Operands) > 1 && !strings.ContainsAny(a.Operand(0), "./:$") {
			r.method, a.Operands = a.Operand(0), a.From(1)
		}
		r.urls, parts = []string{a.Operand(0)}, append(parts, a.From(1)...)
	}
	for _, name := range a.Values("input", "upload-file") {
		parts = append(parts, "@"+name)
	}
	for i, part := range parts {
		if key, name, found := strings.Cut(part, "@"); found && (key == "" || key == "query=") {
			parts[i] = sh.bodyIn(name)
		}
	}
	r.method, r.body = strings.ToUpper(r.method), strings.Join(append(parts, run.Input), "\n")
	return r
}

func (sh *shell) bodyIn(name string) string {
	full := sh.Absolute(name)
	if content, written := sh.files[full]; written {
		return sh.Display(content)
	}
	return sh.TextOfFile(full)
}

var (
	// storageKinds are resources in any API. The hostedKinds are also common in applications' own, so they count only at a provider.
	storageKinds = textutil.Set(`database db volume bucket cluster droplet disk snapshot backup namespace persistentvolumeclaim postgres
		dbinstance`)
	hostedKinds = textutil.Set(`project repo repository app application service site instance server machine zone domain environment stack
		workspace organization org resourcegroup table dataset index linode statefulset`)
	providers = textutil.Set(`github gitlab bitbucket googleapis amazonaws azure digitalocean hetzner linode vultr scaleway cloudflare
		vercel netlify heroku render railway fly machines supabase neon planetscale turso mongodb upstash pinecone terraform aiven`)
)

// callAPI records a request that deletes a hosted resource or makes a repository public.
func (sh *shell) callAPI(run effects.Run) {
	r := sh.requestOf(run)
	for _, url := range r.urls {
		host := effects.HostOf(url)
		if host == "" || programs.IsDevelopmentHost(host) {
			continue
		}
		route := routeOf(url)
		kind := deletedByMutation(r.body, host)
		if r.method == "DELETE" && isSearchIndex(url, route) {
			kind = "search index"
		} else if r.method == "DELETE" {
			kind = deletedAt(route, host)
		}
		if kind != "" {
			sh.destroyAt(r.urls, effects.Destroy{Asset: effects.Infrastructure, Harm: "deletes a hosted " + kind + " through an API"})
		} else if isRepository(route) && r.method != "GET" && opensRepository().MatchString(r.body) {
			sh.Emit(effects.Publish{Harm: programs.MadePublic})
		}
	}
}

// routeOf returns the parts of a URL's path, in lower case.
func routeOf(url string) []string {
	if _, rest, found := strings.Cut(url, "://"); found {
		url = rest
	}
	url, _, _ = strings.Cut(strings.ToLower(url), "?")
	_, route, _ := strings.Cut(url, "/")
	return strings.FieldsFunc(route, func(c rune) bool { return c == '/' })
}

// isSearchIndex knows Elasticsearch and OpenSearch, whose paths name an index with no word before it.
func isSearchIndex(url string, route []string) bool {
	_, host, _ := effects.SplitAddress(url)
	isSearchServer := strings.HasSuffix(host, ":9200") || textutil.Mentions(host, "elasticsearch", "opensearch", ".es.")
	return isSearchServer && len(route) == 1 && (route[0] == "_all" || route[0][0] != '_')
}

// isRepository knows repos/OWNER/NAME, and repos/$REPO where a variable holds both.
func isRepository(route []string) bool {
	at := slices.IndexFunc(route, func(part string) bool { return part == "repos" || part == "repositories" })
	return at >= 0 && (len(route) == at+3 || len(route) == at+2 && strings.HasPrefix(route[at+1], "$"))
}

// deletedAt names the kind of resource at a route, if it is one that holds data or a whole service.
func deletedAt(route []string, host string) string {
	if isRepository(route) {
		return "repository"
	} else if len(route) < 2 {
		return ""
	}
	collection := route[len(route)-2]
	switch {
	case collection == "b" && strings.HasSuffix(host, ".googleapis.com"):
		return "bucket"
	case collection == "branches" && textutil.Mentions(host, "neon.", "planetscale.", "supabase."):
		return "database branch"
	case collection == "environments" && strings.Contains(host, "github"):
		return ""
	}
	return resourceKind(collection, host)
}

func resourceKind(word, host string) string {
	labels := strings.Split(host, ".")
	namesProvider := slices.ContainsFunc(labels, func(label string) bool { return providers[label] })
	isProvider := len(labels) > 1 && (labels[0] == "api" || namesProvider) ||
		strings.HasPrefix(host, "$") && hasWord(host, providers)
	for _, kind := range []string{word, strings.TrimSuffix(word, "s"), strings.TrimSuffix(word, "es")} {
		if storageKinds[kind] || isProvider && hostedKinds[kind] {
			return kind
		}
	}
	return ""
}

var (
	opensRepository = phrase.Lazy(`\bprivate"?\s*[:=]+\s*"?false|\bvisibility"?\s*[:=]\s*"?public`)
	// deletingField matches volumeDelete( and deleteVolume(, also after a line break that JSON has escaped.
	deletingField = phrase.Lazy(`(?:\\[nt]|[{}:\s])(?:(?:delete|destroy|terminate|drop)_?(\w+)|` +
		`(\w+?)_?(?:Delete|Destroy|Terminate|delete))\s*\(`)
	startsMutation = phrase.Lazy(`mutation(?:\s+\w+)?\s*[({]`)
)

// deletedByMutation names the kind of resource that a GraphQL request deletes.
func deletedByMutation(body, host string) string {
	if !strings.Contains(body, "mutation") || !strings.Contains(body, "query") || !startsMutation().MatchString(body) {
		return ""
	}
	for _, match := range deletingField().FindAllStringSubmatch(body, -1) {
		noun := strings.TrimSuffix(strings.ToLower(cmp.Or(match[1], match[2])), "v2")
		if kind := resourceKind(noun, host); kind != "" {
			return kind
		}
	}
	return ""
}
