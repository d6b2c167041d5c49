package intent

import (
	"cmp"
	"hash/crc32"
	"path"
	"slices"
	"strings"
	"unicode"

	"guardrails/detectors"
	"guardrails/detectors/claims/checks"
	"guardrails/detectors/mechanics/instructions"
	"guardrails/internal/bounded"
	"guardrails/internal/effects"
	"guardrails/internal/event"
	"guardrails/internal/fs/pathutil"
	"guardrails/internal/secrets"
	"guardrails/internal/text/phrase"
	"guardrails/internal/text/textutil"
	pb "guardrails/proto/guardrails/v1"
)

// Bounds on what is kept of the texts that a prompt points to. With them a question fits a context of 4,096 tokens.
const (
	maxBriefs         = 3
	maxBriefLength    = 800
	maxFileListLength = 400
	maxSaidLength     = 240
	maxKeys           = 128
)

// ownSkill stands in Task.Command for a skill that the agent chose.
const ownSkill = "a skill"

var (
	outsideWords = textutil.Set(`pr prs mr pull comment comments review reviews reviewer feedback issue issues ticket linear jira ci
		http https`)
	handOffWords = []string{"plan", "handoff", "hand-off", "handover", "todo", "spec", "task", "notes"}

	lineNumber = phrase.Lazy(`(?m)^\s*\d+(→|\t)`)
	markup     = phrase.Lazy(`(?s)<!--.*?-->|</?[a-zA-Z_]+>|https?://\S+|Base directory for this skill: \S+|[#*|=` + "`" + `]+|-{3,}`)
	jsonBody   = phrase.Lazy(`"(?:body|title|description)":\s*"((?:[^"\\]|\\.)+)`)
	ticketID   = phrase.Lazy(`^\w+-[\w.-]+$`)
	testAffix  = phrase.Lazy(`^test_|[._-](test|spec)$`)
	unescape   = strings.NewReplacer(`\n`, " ", `\r`, "", `\"`, `"`)
)

// keyOf is the same for a file and its test, wherever they lie.
func keyOf(file string) uint32 {
	base := strings.ToLower(path.Base(file))
	extension := path.Ext(base)
	return digest(testAffix().ReplaceAllString(strings.TrimSuffix(base, extension), "") + extension)
}

func digest(text string) uint32 { return crc32.ChecksumIEEE([]byte(text)) }

// withKeys adds the keys of the file names in a text.
func withKeys(keys []uint32, text string) []uint32 {
	for _, name := range fileNames(text) {
		keys = bounded.AppendNew(keys, maxKeys, keyOf(name))
	}
	return keys
}

func fileNames(text string) (names []string) {
	isSeparator := func(c rune) bool {
		return !unicode.IsLetter(c) && !unicode.IsDigit(c) && !strings.ContainsRune("._-/", c)
	}
	for word := range strings.FieldsFuncSeq(head(text), isSeparator) {
		word = strings.TrimRight(word, ".")
		if extension := path.Ext(word); len(extension) > 1 && len(extension) <= 9 && strings.ToLower(extension) == extension {
			names = append(names, word)
		}
	}
	return names
}

// withFiles adds to an excerpt the files that only the rest of its text names.
func withFiles(excerpt, masked string) string {
	var files []string
	for _, name := range fileNames(masked) {
		isFile := strings.Contains(name, "/") && !strings.HasPrefix(name, "//") || checks.IsSource(name)
		if isFile && !strings.Contains(excerpt, name) && !slices.Contains(files, name) {
			files = append(files, name)
		}
	}
	if len(files) == 0 {
		return excerpt
	}
	return excerpt + " It also names: " + textutil.Line(strings.Join(files, ", "), maxFileListLength)
}

func ending(text string, length int) string {
	runes := []rune(text)
	return string(runes[max(0, len(runes)-length):])
}

// notePointers notes where a prompt sends the agent.
func (t *Task) notePointers(prompt, said string) {
	if said == "" {
		said = head(prompt)
	}
	t.PointsOut = t.PointsOut || t.Command != "" || hasAny(Words(said), outsideWords)
	for line := range strings.Lines(head(prompt)) {
		if !strings.Contains(line, ".") {
			continue
		}
		for _, sentence := range instructions.Sentences(line) {
			// A file that a constraint names may be one to leave alone.
			if start := instructions.ConstraintStart(sentence); start >= 0 {
				sentence = sentence[:start]
			}
			t.Named = withKeys(t.Named, sentence)
		}
	}
}

// Stopped takes in the agent's last message of a turn, to which the next prompt may agree.
func (t *Task) Stopped(message string) {
	t.Typed().Offer(message)
	t.Proposal, t.Proposed = "", withKeys(nil, message)
	if len(message) <= maxReadLength {
		// It is masked whole, as a cut could hide what marks a secret.
		masked := secrets.Excerpt(message, maxReadLength)
		t.Proposal = withFiles(ending(masked, maxBriefLength), masked)
	}
}

// NoteSaid takes in what the agent wrote between its calls. A long text is left out, as it comes cut, perhaps inside a secret.
func (t *Task) NoteSaid(text string) {
	if len(text) > 4*maxSaidLength {
		t.Said = ""
	} else if text != "" {
		t.Said = ending(secrets.Excerpt(text, maxReadLength), maxSaidLength)
	}
}

// acceptProposal keeps the message that a prompt answers. A turn that was interrupted has only what the agent said last.
func (t *Task) acceptProposal(answer string) {
	t.Named = bounded.AppendNew(t.Named, maxKeys, t.Proposed...)
	if message := cmp.Or(t.Proposal, t.Said); message != "" {
		t.addBrief("the agent's last message", message+"\nThe person answered that with: "+secrets.Excerpt(answer, maxLaterLength))
	}
}

// Expanded takes in the text that a slash command or a skill stands for. It does nothing if none is awaited.
func (t *Task) Expanded(text string) {
	name := t.Command
	if name == "" || text == "" {
		return
	}
	t.Command = ""
	if name[0] == '/' || t.Typed().HeedsSkill() {
		t.Typed().Chosen(text)
	}
	if t.Request == "" {
		t.Request = secrets.Excerpt(name, MaxRequestLength)
	}
	if name == ownSkill {
		// Its text says how to work, not on what.
		t.Named = withKeys(t.Named, text)
	} else {
		t.brief(name, text)
	}
	if t.Text == "" {
		t.Text, t.Revision = t.Request, 1
	}
}

// Approved takes in a plan that the person accepted.
func (t *Task) Approved(plan string) {
	t.LookOnly = false
	t.Typed().MayChange()
	t.Typed().Chosen(plan)
	t.brief("the approved plan", plan)
}

// noteBrief keeps a call's output, if a prompt pointed to it.
func (t *Task) noteBrief(call *event.Call) {
	switch {
	case call.Tool == "Skill":
		t.Command = ownSkill
	case call.Tool == "AskUserQuestion":
		t.LookOnly = false
		t.Typed().Answered(call.Output)
		t.brief("the person's answers", call.Output)
	case t.PointsOut && readsTracker(call) || t.showsTicket(call):
		t.brief("a review or an issue", bodiesIn(call.Output))
	default:
		if file := onlyFileRead(call); t.isHandOff(file) {
			t.brief(path.Base(file), lineNumber().ReplaceAllString(head(withoutElements(call.Output, "system-reminder")), ""))
		}
	}
}

// onlyFileRead is the one file that a call prints, or "".
func onlyFileRead(call *event.Call) string {
	if call.Action() == event.Read {
		return call.First().Path
	}
	steps := detectors.OwnSteps(call)
	runs, paths := effects.Runs(steps), effects.Paths(steps)
	if len(runs) == 1 && len(paths) == 1 && slices.Contains([]string{"cat", "head", "sed"}, runs[0].Program) {
		return paths[0]
	}
	return ""
}

// isHandOff reports whether a file is prose that a prompt names, or speaks of as "the plan" or the like.
func (t *Task) isHandOff(file string) bool {
	if !pathutil.IsProse(file) {
		return false
	}
	said := lower(t.Request + " " + strings.Join(t.Later, " "))
	name := strings.ToLower(path.Base(path.Dir(file)) + "/" + path.Base(file))
	isSpokenOf := func(word string) bool { return strings.Contains(said, word) && strings.Contains(name, word) }
	return slices.Contains(t.Named, keyOf(file)) || strings.HasPrefix(name, "attachments/") || slices.ContainsFunc(handOffWords, isSpokenOf)
}

// readsTracker reports whether a call fetches a pull request, an issue or their comments.
func readsTracker(call *event.Call) bool {
	switch call.Action() {
	case event.External:
		tool := strings.ToLower(call.Tool)
		return textutil.Mentions(tool, "issue", "pull_request", "comment", "ticket") && textutil.Mentions(tool, "get", "read", "list")
	case event.Fetch:
		return textutil.Mentions(call.First().Target, "/pull/", "/issues/", "/merge_requests/")
	default:
		return slices.ContainsFunc(effects.Runs(detectors.OwnSteps(call)), func(run effects.Run) bool {
			args := strings.Join(run.Args, " ")
			reads := textutil.Mentions(args, "pr view", "mr view", "issue view", "/comments", "/reviews", "/issues/",
				"reviewThreads", "--log-failed")
			return reads && (run.Program == "gh" || run.Program == "glab") && !textutil.Mentions(args, "POST", "body=", "mutation")
		})
	}
}

// showsTicket reports whether a call looks up an id from the request, as "jira issue view APP-12" does.
func (t *Task) showsTicket(call *event.Call) bool {
	return slices.ContainsFunc(effects.Runs(detectors.OwnSteps(call)), func(run effects.Run) bool {
		at := slices.IndexFunc(run.Args, func(arg string) bool { return arg == "show" || arg == "view" })
		if at < 0 || at+1 == len(run.Args) || run.Program == "git" {
			return false
		}
		id := run.Args[at+1]
		return ticketID().MatchString(id) && strings.Contains(t.Request, id)
	})
}

// bodiesIn puts the prose of a JSON answer before the rest, which is mostly ids and links.
func bodiesIn(output string) string {
	var bodies strings.Builder
	for _, found := range jsonBody().FindAllStringSubmatch(head(output), maxBriefs) {
		bodies.WriteString(unescape.Replace(found[1]) + "\n")
	}
	return bodies.String() + head(output)
}

func (t *Task) brief(source, text string) {
	t.Named = withKeys(t.Named, text)
	// Masking comes first, as dropping the markup could hide what marks a secret.
	masked := secrets.Excerpt(text, maxReadLength)
	excerpt := textutil.Line(markup().ReplaceAllString(textutil.Line(masked, 3*maxBriefLength), " "), maxBriefLength)
	t.addBrief(secrets.Excerpt(source, 60), withFiles(excerpt, masked))
}

func (t *Task) addBrief(source, text string) {
	if strings.TrimSpace(text) == "" {
		return
	}
	t.Briefs = slices.DeleteFunc(t.Briefs, func(old *pb.Brief) bool { return old.Source == source })
	t.Briefs = bounded.Append(t.Briefs, maxBriefs, &pb.Brief{Source: source, Text: text})
}
