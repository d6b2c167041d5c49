package instructions

import (
	"path"
	"slices"
	"strings"
	"unicode"

	"guardrails/internal/secrets"
	"guardrails/internal/text/textutil"
	pb "guardrails/proto/guardrails/v1"
)

// document is what one instruction file says, wherever it lies.
type document struct {
	// instructions have no File and no Folder.
	instructions []Instruction
	// recommended are the commands that it tells the agent to run.
	recommended []*pb.Ban
	// required are the steps that it says must always be taken.
	required []pb.Act
	imports  []string
}

// cues are in each block that may matter. The other blocks are not parsed.
var cues = []string{
	"`", "@", "no", "n't", "n’t", "dont", "never", "only", "always", "must", "ask", "avoid", "instead", "rather", "leave", "keep", "off",
	"stay", "forbid", "ban", "block", "approv", "prohibit", "frozen", "before", "prior", "myself", "treat", "stick", "exclusively",
	"refrain", "disallow", "discussed", "❌", "🚫", "⛔", "✗",
}

func parseDocument(text string) *document {
	d := &document{}
	if isForSomePaths(text) {
		return d
	}
	var code codeReader
	for _, b := range blocksOf(text, true) {
		if b.isCode {
			code.read(d, &b)
			continue
		}
		code = codeReader{}
		if !textutil.Mentions(strings.ToLower(b.text), cues...) && listOpener(&b) == nil {
			continue
		}
		for _, r := range read(&b, true) {
			d.add(r)
		}
	}
	for i := range d.instructions {
		in := &d.instructions[i]
		in.Bans = slices.DeleteFunc(in.Bans, func(ban *pb.Ban) bool { return ban.GetName() == "" && slices.Contains(d.required, ban.GetAct()) })
	}
	return d
}

// isForSomePaths spots the front matter that limits a file of rules to some globs.
func isForSomePaths(text string) bool {
	matter, isOpen := strings.CutPrefix(text, "---")
	matter, _, _ = strings.Cut(matter, "\n---")
	isForAll := textutil.Mentions(matter, `applyTo: "**"`, `applyTo: '**'`)
	return isOpen && textutil.Mentions(matter, "\npaths:", "\napplyTo:") && !isForAll
}

func (d *document) add(r *reading) {
	isTitle := r.block.isHead || strings.HasSuffix(strings.TrimRight(r.text, "*_"), ":")
	if len(r.bans) > 0 || len(r.forbidden) > 0 && !isTitle {
		text := r.text
		if r.isListed && r.block.lead != "" {
			text = r.block.lead + " " + text
		} else if r.isListed && !textutil.StartsWithAny(text, crosses...) {
			text = r.block.heading + ": " + text
		}
		d.instructions = append(d.instructions, Instruction{text: text, Line: r.line, Bans: r.bans, source: d})
	}
	for n, clause := range r.others {
		for i, t := range clause {
			if name, isImport := strings.CutPrefix(t.text, "@"); isImport && !t.isLiteral() && name != "" {
				d.imports = append(d.imports, name)
			}
			// A command that opens a list item, with no verb after it, is listed for use.
			isListed := len(clause) == 1 && len(r.forbidden) == 0 && (n < 2 || r.tokens[0].isLiteral())
			if t.isLiteral() && (isListed || clause[:i].has(recommenders)) && !r.isListed && !r.tokens.has(badExamples, softNegations) ||
				t.isLiteral() && len(r.bans) > 0 && clause[:i].has(recommenders) {
				d.recommend(t.text)
			}
		}
		step, isRequired := clause.skip(fillers).cut(always)
		if rest, verb := step.cutVerb(); isRequired && verb != nil && IsStep(verb.act) && len(rest.skip(everything)) == 0 {
			d.required = append(d.required, verb.act)
		}
	}
}

func (d *document) recommend(line string) {
	line, _, _ = strings.Cut(line, " #")
	for command := range strings.FieldsFuncSeq(line, func(c rune) bool { return strings.ContainsRune("&|;", c) }) {
		if program, args := patternOf(strings.TrimSpace(command)); program != "" {
			d.recommended = append(d.recommended, &pb.Ban{Act: Run, Name: program, Args: args})
		}
	}
}

// codeReader reads a code block: commands to run or to avoid, or a tree of files with remarks.
type codeReader struct {
	// isBad says that a comment has marked the next lines as what not to do.
	isBad   bool
	folders leadStack
}

func (c *codeReader) read(d *document, b *block) {
	line := strings.TrimSpace(b.text)
	code, remark, _ := strings.Cut(line, "#")
	isBad := textutil.Mentions(remark, crosses...) || tokenize(remark).has(badExamples)
	if code == "" {
		c.isBad = isBad
		return
	}
	if opener := listOpener(b); opener != nil && !textutil.StartsWithAny(line, crosses...) {
		item := block{text: "`" + strings.TrimSpace(code) + "`", line: b.line, lead: b.lead, heading: b.heading, isItem: true}
		d.addOnlyBans(&item, line)
	} else if name, about := c.entry(b.text); name != "" && tokenize(about).has(negations) {
		d.addOnlyBans(&block{text: "`" + name + "` - " + about, line: b.line}, strings.TrimLeftFunc(line, isTreeMark))
	} else if !isBad && !c.isBad && !textutil.Mentions(b.lead+line, crosses...) && !tokenize(b.lead).has(badExamples) {
		d.recommend(code)
	}
}

func (d *document) addOnlyBans(b *block, quote string) {
	for _, r := range read(b, true) {
		if len(r.bans) > 0 {
			text := strings.TrimSpace(b.lead + " " + quote)
			d.instructions = append(d.instructions, Instruction{text: text, Line: b.line, Bans: r.bans, source: d})
		}
	}
}

func isTreeMark(c rune) bool { return unicode.IsSpace(c) || strings.ContainsRune("│├└─|", c) }

// entry reads a line of a tree of files. It returns the path below the tree's top, and the remark on it.
func (c *codeReader) entry(line string) (name, about string) {
	rest := strings.TrimLeftFunc(line, isTreeMark)
	name, about, _ = strings.Cut(rest, " ")
	if !isPath(token{text: name}) {
		return "", ""
	}
	c.folders.enter(len([]rune(line))-len([]rune(rest)), true)
	c.folders[len(c.folders)-1].text = name
	// The top is often the project's own folder, under any name.
	for _, folder := range slices.Backward(c.folders[min(1, len(c.folders)-1) : len(c.folders)-1]) {
		name = path.Clean(folder.text) + "/" + name
	}
	return name, strings.TrimLeft(about, " #/←-")
}

// Quote is the instruction's words, fit to show or store.
func (in *Instruction) Quote() string {
	return secrets.Excerpt(withoutBold.Replace(in.text), maxQuoteLength)
}

var withoutBold = strings.NewReplacer("/**", "/**", "**/", "**/", "**", "")
