package resolve

import (
	"cmp"
	"slices"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/resolve/holes"
	"guardrails/internal/resolve/programs"
	"guardrails/internal/text/textutil"
)

var (
	// postPlaces maps the subcommands of gh and glab to what they post to.
	postPlaces = map[string]string{
		"gist": "a gist", "snippet": "a snippet", "issue": "an issue", "pr": "a pull request", "mr": "a merge request", "release": "a release",
		"repo": "a repository's description",
	}
	postActions = textutil.Set(`create new edit update comment note review close reopen merge upload`)
	// secretAPIs are the parts of an API path under which a secret belongs.
	secretAPIs = textutil.Set(`secrets variables hooks token`)
)

const (
	commonPostOptions = "R,repo= t,title= F,body-file,notes-file,description-file= "
	issueOptions      = commonPostOptions + "b,body= description= message= comment= subject= l,label= assignee= B,base= H,head= T,template= "
)

// postOptions are those of a subcommand, or else of the program.
var postOptions = map[string]string{
	"gist":     "R,repo= d,desc= f,filename= a,add= r,remove=",
	"snippet":  commonPostOptions + "d,description= f,filename= v,visibility=",
	"release":  commonPostOptions + "n,N,notes= name= target=",
	"api":      "X,method= H,header= f,raw-field= F,field= input= q,jq= t,template= hostname=",
	"workflow": "R,repo= r,ref= f,raw-field= F,field=",
	"gh":       issueOptions,
	"glab":     issueOptions + "d,description= m,message=",
}

// forgePost records the text and files that gh or glab would post.
func (c *call) forgePost() {
	if c.name != "gh" && c.name != "glab" {
		return
	}
	leading := programs.Parse(postOptions[c.name], c.words, true)
	subject := leading.Operand(0)
	given := programs.Parse(cmp.Or(postOptions[subject], postOptions[c.name]), leading.From(1), false)
	switch {
	case given.Has("help", "dry-run"):
	case subject == "api":
		storesSecret := slices.ContainsFunc(strings.Split(given.Operand(0), "/"), func(part string) bool { return secretAPIs[part] })
		if !storesSecret && !strings.EqualFold(given.Value("method"), "GET") {
			c.postFields("a post through the API", given)
		}
	case subject == "workflow":
		c.postFields("a workflow's inputs", given)
	case postPlaces[subject] != "" && postActions[given.Operand(0)]:
		files := given.Values("description-file", "add")
		if subject == "release" || subject == "gist" && given.Operand(0) == "edit" {
			files = append(files, given.From(2)...)
		} else if subject == "gist" || subject == "snippet" {
			files = append(files, given.From(1)...)
		}
		// Short options mean different things to each subcommand, so every word counts as text.
		text := append(given.Values("title", "body", "desc", "description", "message", "notes"), c.words...)
		c.post(postPlaces[subject], strings.Join(text, "\n")+"\n"+c.stdin+c.postedFiles(files))
	}
}

// postFields reads the options -f, -F and --input. Only -F takes name=@file.
func (c *call) postFields(place string, given programs.Arguments) {
	files := given.Values("input")
	for _, field := range given.Values("field") {
		if _, name, found := strings.Cut(field, "=@"); found {
			files = append(files, name)
		}
	}
	data := strings.Join(given.Values("field", "raw-field"), "\n") + c.postedFiles(files)
	c.post(place, data)
	c.leakFiles("", data)
	address := given.Operand(0)
	if !effects.IsWebAddress(address) {
		address = cmp.Or(given.Value("hostname"), cmp.Or(c.ValuesOf("GH_HOST")...), "github.com") + "/" + strings.TrimPrefix(address, "/")
	}
	if c.name == "gh" {
		c.transmit(address, data, effects.Transmit{Client: c.name})
	}
}

// postedFiles returns what some files hold. The name of a release's asset may end in #label.
func (c *call) postedFiles(names []string) string {
	return outputOfEach(names, func(name string) string {
		if file, _, labelled := strings.Cut(name, "#"); labelled && !c.place.Files.Exists(c.Absolute(name)) {
			name = file
		}
		return "\n" + c.readOperand(name)
	})
}

func (sh *shell) post(place, data string) {
	if data == "" {
		return
	}
	var parts effects.Transmit
	var text strings.Builder
	sh.describeData(&parts, &text, data, map[*holes.Hole]bool{})
	sh.Emit(effects.Post{Place: place, Text: text.String(), Files: parts.Files})
}
