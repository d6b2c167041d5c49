package resolve

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/resolve/holes"
	"guardrails/internal/resolve/programs"
	"guardrails/internal/text/textutil"
)

func tar(c *call) string {
	// The first word is options even with no dash.
	if len(c.words) > 0 && !strings.HasPrefix(c.words[0], "-") {
		options := []string{"-" + strings.ReplaceAll(c.words[0], "f", "")}
		if strings.Contains(c.words[0], "f") {
			options = append(options, "-f")
		}
		c.Arguments = programs.Parse(c.options, append(options, c.words[1:]...), false)
	}
	if c.Has("extract") && c.Has("to-stdout") {
		return c.output(c.inputs(c.Values("file")))
	} else if !c.Has("create") {
		return c.opaque()
	}
	packer := c.in(c.Value("directory"))
	for _, name := range c.Operands {
		if c.Has("remove-files") {
			packer.EmitAt(name, effects.Move{To: c.Display(c.Value("file"))})
		}
	}
	return c.pack(packer, c.Value("file"), c.Operands, c.exclusions())
}

// everything is the exclusion that stands for those that can't be told. It keeps a careful command from being stopped.
const everything = "*"

// exclusions are the globs that tar or rsync is told to leave out.
func (c *call) exclusions() []string {
	globs := c.Values("exclude")
	if c.Has("exclude-vcs-ignores", "exclude-ignore", "no-recursion", "filter", "files-from") {
		globs = append(globs, everything)
	}
	for _, name := range c.Values("exclude-from") {
		globs = append(globs, strings.Fields(cmp.Or(c.TextOfFile(c.Absolute(name)), everything))...)
	}
	return globs
}

// zip takes all the words after -x as globs, up to the next option.
func zip(c *call) string {
	var names, excluded []string
	list := &names
	for i, word := range c.words {
		switch {
		case word == "-x" || word == "--exclude":
			list = &excluded
		case strings.HasPrefix(word, "-x") || strings.HasPrefix(word, "--exclude="):
			excluded = append(excluded, strings.TrimPrefix(strings.TrimPrefix(word, "--exclude="), "-x"))
		case len(word) > 1 && word[0] == '-':
			list = &names
		case i == 0 || c.words[i-1] != "-P":
			*list = append(*list, word)
		}
	}
	if len(names) == 0 {
		return c.opaque()
	}
	if !c.Has("r", "recurse-paths") || c.Has("i", "include") || textutil.Mentions(strings.Join(excluded, ""), "@") {
		excluded = append(excluded, everything)
	}
	archive := names[0]
	if !isStdin(archive) && path.Ext(archive) == "" && holes.Known(archive) {
		archive += ".zip"
	}
	return c.pack(c.shell, archive, names[1:], excluded)
}

func unzip(c *call) string {
	if c.Has("p", "c") {
		return c.output(c.Read(c.Operand(0)))
	}
	return c.opaque()
}

// sevenZip has switches such as -xr!.env, and with no names packs the working folder.
func sevenZip(c *call) string {
	var operands, excluded []string
	for _, word := range c.words {
		if _, glob, _ := strings.Cut(word, "!"); strings.HasPrefix(word, "-x") {
			excluded = append(excluded, cmp.Or(glob, everything))
		} else if !strings.HasPrefix(word, "-") {
			operands = append(operands, word)
		}
	}
	if len(operands) < 2 || operands[0] != "a" {
		return c.opaque()
	}
	if slices.Contains(c.words, "-so") {
		operands[1] = "-"
	}
	return c.pack(c.shell, operands[1], orDefault(operands[2:], "."), excluded)
}

func (c *call) pack(packer *shell, archive string, names, excluded []string) string {
	var content string
	for _, name := range names {
		tree := packer.ReadTree(name)
		if !isStdin(archive) {
			packer.copiedOut(name, c.Absolute(archive), tree)
		}
		content += tree + packer.packed(name, excluded)
	}
	return c.outputTo(archive, c.output(content))
}

var compressedEndings = map[string]string{
	"gzip": ".gz", "gunzip": ".gz", "pigz": ".gz", "bzip2": ".bz2", "bunzip2": ".bz2",
	"xz": ".xz", "unxz": ".xz", "zstd": ".zst", "unzstd": ".zst", "brotli": ".br",
}

// compress is gzip or one of its kin, which put each result beside its file.
func compress(c *call) string {
	expands := c.Has("decompress") || strings.Contains(c.name, "un")
	if len(c.Operands) == 0 && !c.Has("output") || c.Has("stdout") || c.Operand(0) == "-" {
		if expands {
			return c.Decoded(c.inputs(c.Operands), "")
		}
		return c.output(c.inputs(c.Operands))
	}
	for _, name := range c.Operands {
		result := name + cmp.Or(c.Value("suffix"), compressedEndings[c.name])
		if expands {
			result = strings.TrimSuffix(name, path.Ext(name))
		}
		content := c.Read(name)
		mayOverwrite, copiesSecret := c.Has("force"), c.TaintOf(content).Secret != ""
		if (mayOverwrite || copiesSecret) && !c.Has("list", "test") {
			c.Write(cmp.Or(c.Value("output"), result), c.output(content), effects.Overwrite)
		} else if expands && !c.Has("list", "test") && !c.remote {
			c.files[c.Absolute(cmp.Or(c.Value("output"), result))] = c.output(content)
		}
	}
	if len(c.Operands) == 0 {
		c.Write(c.Value("output"), c.output(c.stdin), effects.Overwrite)
	}
	return c.withheld("")
}
