package resolve

import (
	"slices"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/resolve/holes"
	"guardrails/internal/resolve/programs"
	"guardrails/internal/text/phrase"
	"guardrails/internal/text/textutil"
)

const (
	pgrepOptions = `signal= u,U,euid,uid,user= G,group= P,parent= g,pgroup= s,session= t,terminal= F,pidfile= d,delimiter= O,older=
		r,runstates= n,newest o,oldest v,inverse c,count h,help V,version ns= cgroup=`
	killallOptions = "signal= u,user= t= c= o,older-than= y,younger-than= l,list h,help V,version"
)

// named is the processes with any of some names, or nil if there are no names.
func named(names []string) *effects.Kill {
	if len(names) == 0 {
		return nil
	}
	return &effects.Kill{Patterns: []string{strings.Join(names, "|")}}
}

// processList is output that lists some processes. With nil, they were picked by more than their name or owner.
func (c *call) processList(found *effects.Kill) string {
	return c.NewHole(holes.Hole{Label: "the output of " + c.name, Taint: holes.Taint{Processes: found}})
}

// searched is the processes that pgrep or pkill picks.
func (c *call) searched() *effects.Kill {
	switch {
	case c.Has("parent", "pgroup", "session", "terminal", "pidfile", "newest", "oldest", "runstates", "cgroup", "ns", "help", "version"):
		return nil
	case c.Has("inverse"), len(c.Operands) == 0 && c.Has("user", "group"):
		return &effects.Kill{}
	}
	return named(c.Operands)
}

func ps(c *call) string {
	if c.Has("C") {
		return c.processList(named(strings.Split(c.Value("C"), ",")))
	} else if c.Has("pid", "ppid", "sid", "tty") ||
		slices.ContainsFunc(c.Operands, func(word string) bool { return !holes.Known(word) || textutil.IsNumber(word) }) {
		return c.processList(nil)
	}
	return c.processList(&effects.Kill{})
}

func lsof(c *call) string {
	if c.Has("i", "p") || len(c.Operands) > 0 {
		return c.processList(nil)
	} else if c.Has("c") {
		return c.processList(named(c.Values("c")))
	}
	return c.processList(&effects.Kill{})
}

// namePattern fits the first /pattern/ or == "text" in a program of awk or sed.
var namePattern = phrase.Lazy(`(?:^|[\s~(&])/((?:[^/\\]|\\.)+)/|== *"([^"]+)"`)

// filtering has a filter of lines also narrow a list of processes.
func filtering(filter func(*call) string) func(*call) string {
	return func(c *call) string {
		found := c.TaintOf(c.stdin).Processes
		if found == nil {
			return filter(c)
		}
		program, _ := c.program("regexp")
		var patterns []string
		switch {
		case isGrep(c.name):
			if c.Has("regexp") {
				program = strings.Join(c.Values("regexp"), "|")
			}
			if !c.Has("invert-match") {
				patterns = []string{program}
			}
		case namePattern().MatchString(program):
			for _, match := range namePattern().FindAllStringSubmatch(program, -1) {
				patterns = append(patterns, match[1]+match[2])
			}
		case c.name != "sed" && (!effects.MatchesWord("{*|NR*", strings.TrimSpace(program)) || strings.Contains(program, "if")):
			// It tests something other than a name.
			return c.processList(nil)
		}
		c.Charge(len(found.Patterns)<<4, 0)
		return c.processList(&effects.Kill{Patterns: slices.Concat(found.Patterns, patterns)})
	}
}

var signalWord = phrase.Lazy(`(?i)^-(?:\d+|(?:SIG)?(?:HUP|INT|QUIT|ABRT|KILL|SEGV|TERM|STOP|TSTP|CONT|USR[12]|WINCH|INFO))$`)

// takeSignal reads the options again without a signal such as -9 or -TERM, and returns that.
func (c *call) takeSignal() string {
	at := slices.IndexFunc(c.words, signalWord().MatchString)
	if at < 0 {
		return c.Value("signal")
	}
	c.Arguments = programs.Parse(c.options, slices.Concat(c.words[:at], c.words[at+1:]), false)
	return c.words[at][1:]
}

// kill records that a signal ends some processes. A container has only its own.
func (c *call) kill(found *effects.Kill, signal string) {
	if found == nil || c.inContainer {
		return
	}
	signal = strings.TrimPrefix(strings.ToUpper(signal), "SIG")
	reloads := len(found.Patterns) > 0 && effects.MatchesWord("1|HUP|USR1|USR2", signal)
	if !reloads && !effects.MatchesWord("0|CONT|WINCH|INFO", signal) {
		c.Emit(effects.Kill{Patterns: c.DisplayAll(found.Patterns)})
	}
}

func kill(c *call) string {
	signal, targets := "", c.words
	switch {
	case len(targets) < 2 || targets[0] == "--":
	case targets[0] == "-s" || targets[0] == "-n" || targets[0] == "--signal":
		signal, targets = targets[1], targets[2:]
	case targets[0] == "-l" || targets[0] == "-L":
		return c.opaque()
	case strings.HasPrefix(targets[0], "-"):
		signal, targets = targets[0][1:], targets[1:]
	}
	// Process 1 takes all others with it, though it reloads on HUP.
	endsInit := slices.Contains(targets, "1") && !effects.MatchesWord("1|*HUP", signal)
	if endsInit || len(c.words) > 1 && slices.Contains(targets, "-1") {
		c.kill(&effects.Kill{}, signal)
		return ""
	}
	for _, h := range c.HolesIn(strings.Join(targets, " ")) {
		c.kill(h.Processes, signal)
	}
	return ""
}

func pkill(c *call) {
	signal := c.takeSignal()
	c.kill(c.searched(), signal)
}

func killall(c *call) string {
	signal := c.takeSignal()
	// On Linux -s names the signal. On macOS it only shows what would be done.
	if c.Has("s") && signalWord().MatchString("-"+c.Operand(0)) {
		signal, c.Operands = c.Operand(0), c.From(1)
	} else if c.name == "killall" && c.Has("s", "d", "t", "list", "help", "version") {
		return c.opaque()
	}
	names := slices.Concat(c.Values("c"), c.Operands)
	if len(names) == 0 && c.Has("user") {
		c.kill(&effects.Kill{}, signal)
	}
	c.kill(named(names), signal)
	return ""
}

// taskkill is the one of Windows, which WSL can run.
func taskkill(c *call) {
	var names []string
	for i, word := range c.words {
		if i > 0 && strings.EqualFold(strings.TrimLeft(c.words[i-1], "/-"), "im") {
			names = append(names, word)
		}
	}
	c.kill(named(names), "")
}
