package resolve

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/fs/folders"
	"guardrails/internal/resolve/holes"
	"guardrails/internal/resolve/programs"
)

func ssh(c *call) string {
	// Options may follow the host too.
	rest := programs.Parse(c.options, c.From(1), true)
	command := strings.Join(rest.Operands, " ")
	c.transmit(c.Operand(0), command+c.stdin, effects.Transmit{OverSSH: true})
	if c.TaintOf(c.stdin).Form != holes.OneSecret {
		c.leakOverSSH(c.Operand(0), c.stdin)
	}
	remote := c.elsewhere(remoteHome)
	out := remote.Script(cmp.Or(command, c.stdin), c.stdin)
	taint := holes.Taint{Source: holes.Network, Sender: c.addressOf(c.Operand(0))}
	return out + c.NewHole(holes.Hole{Label: "the output of ssh", Taint: taint})
}

// remoteLogin is a tool's own "ssh" command, which takes the remote command as an option or after --.
func remoteLogin(c *call) string {
	if !c.entry.LogsIn.Has(c.words) {
		return c.opaque()
	}
	c.Arguments = programs.Parse("c,C,scripts,exec-command,ssh-command,command= a,app= container= ssh-key-file= ssh-flag=", c.words, false)
	command := c.Value("command")
	if command == "" && c.Dashes >= 0 {
		command = strings.Join(c.From(c.Dashes), " ")
	}
	return c.elsewhere(remoteHome).Script(command, c.stdin) + c.download(c.name)
}

// runInGuest runs the last operands on another machine or in a container, as in `lxc exec NAME COMMAND`.
func runInGuest(c *call) string {
	guest := c.entry.Guest
	if !guest.When.Has(c.words) {
		return c.opaque()
	}
	a := programs.Parse(c.entry.Options, c.words, true)
	for range guest.From - 1 {
		a = programs.Parse(c.entry.Options, a.From(1), true)
	}
	command := strings.Join(a.Operands, " ")
	if guest.OverSSH {
		return c.elsewhere(remoteHome).Script(cmp.Or(command, c.stdin), c.stdin) + c.download(c.name)
	}
	child := c.elsewhere(effects.Elsewhere)
	child.inContainer = guest.IsContainer
	return child.execOrScript(a.Operands, c.stdin)
}

// ansible runs an ad hoc command on every host of a group.
func ansible(c *call) string {
	module := strings.TrimPrefix(c.Value("module-name"), "ansible.builtin.")
	if settings := strings.Fields(c.Value("args")); module == "file" && slices.Contains(settings, "state=absent") && !c.Has("check") {
		for _, setting := range settings {
			if key, name, _ := strings.Cut(setting, "="); key == "path" || key == "dest" {
				c.elsewhere(remoteHome).EmitOn(name, wholeTree, effects.Delete{})
			}
		}
	}
	if c.Has("check") || !slices.Contains([]string{"", "command", "shell", "raw"}, module) {
		return c.opaque()
	}
	return c.elsewhere(remoteHome).Script(c.Value("args"), "")
}

// container runs the command of `docker exec`, `docker compose exec` and `kubectl exec`.
func container(c *call) string {
	a := c.Arguments
	isCompose := c.Operand(0) == "compose" || strings.HasSuffix(c.name, "-compose")
	for a.Operand(0) == "compose" || a.Operand(0) == "container" {
		a = programs.Parse(c.options, a.From(1), true)
	}
	switch a.Operand(0) {
	case "exec", "rsh":
		a = programs.Parse(c.options, a.From(1), true)
		words := a.From(1)
		if at := slices.Index(words, "--"); at >= 0 && (c.name == "kubectl" || c.name == "oc" || at == 0) {
			words = words[at+1:]
		}
		guest := c.elsewhere(cmp.Or(a.Value("workdir"), effects.Elsewhere))
		guest.inContainer = true
		return guest.Exec(words, c.stdin)
	case "run":
		c.runInMounts(a.From(1), isCompose)
		if (effects.Run{Args: c.words}).Fits("-d|--detach") {
			return c.newContainerID()
		}
	case "create":
		if c.name != "kubectl" && c.name != "oc" {
			return c.newContainerID()
		}
	case "ps", "ls", "list":
		if !isCompose && !(effects.Run{Args: c.words}).Fits("-f|--filter|-l|--latest|-n|--last") {
			return c.processList(&effects.Kill{})
		}
	case "rm", "remove":
		if listed := c.TaintOf(a.Operands...).Processes; listed != nil && len(listed.Patterns) == 0 {
			c.Destroy(effects.Infrastructure, "removes every container, also those of other projects, with the data in them")
		}
	}
	return c.opaque()
}

func (c *call) newContainerID() string {
	return c.NewHole(holes.Hole{Label: "the output of " + c.name, Harmless: true})
}

const dockerRunOptions = `v,volume= e,env= env-file= u,user= w,workdir= p,publish= name= network= entrypoint= platform= mount=
	m,memory= l,label= volumes-from=`

// runInMounts follows `docker run`. A new container has nothing to lose but the folders mounted into it,
// which are not all named if it gets those of a Compose service or of another container.
func (c *call) runInMounts(words []string, isService bool) {
	a := programs.Parse(dockerRunOptions, words, true)
	command := a.From(1)
	// An image that is named after a tool has that tool as its entry point.
	image, _, _ := strings.Cut(path.Base(a.Operand(0)), ":")
	if program := cmp.Or(a.Value("entrypoint"), packagePrograms[image]); program != "" {
		command = slices.Concat([]string{program}, command)
	}
	guest := c.elsewhere(cmp.Or(a.Value("workdir"), "/"))
	guest.isDisposable = !isService && !a.Has("volumes-from")
	for _, e := range c.aside(func() { guest.Exec(command, c.stdin) }) {
		switch e.What.(type) {
		case effects.Run, effects.Destroy, effects.Publish, effects.Transmit, effects.Unchecked:
			c.found = append(c.found, e)
		}
		for _, mount := range mountsOf(&a) {
			host, rest, _ := strings.Cut(mount, ":")
			guest, mode, _ := strings.Cut(rest, ":")
			below, ok := strings.CutPrefix(e.Path+"/", guest+"/")
			switch {
			case !ok || !effects.Is[effects.Delete](&e) || mode == "ro":
			case strings.ContainsAny(host, "/."):
				c.EmitOn(host+"/"+below, effects.Target{Recursive: e.Recursive, Filter: e.Filter}, effects.Delete{})
			default:
				e.Path = path.Join("/volumes", host, below)
				c.elsewhere("/").deleteRemoteData(&e)
			}
		}
	}
}

// mountsOf gives each --volume and --mount in the form SOURCE:TARGET.
func mountsOf(a *programs.Arguments) []string {
	mounts := a.Values("volume")
	for _, mount := range a.Values("mount") {
		options := strings.Fields(strings.ReplaceAll(","+mount, ",", " --"))
		fields := programs.Parse("src,source= dst,destination,target= ro,readonly", options, false)
		if fields.Has("source") && !fields.Has("readonly") {
			mounts = append(mounts, fields.Value("source")+":"+fields.Value("target"))
		}
	}
	return mounts
}

// removesOwnResources reports whether a run removes only containers or volumes that the command itself has made.
func (sh *shell) removesOwnResources(run effects.Run, words []string) bool {
	if !run.Fits("rm *", "container|volume rm *") {
		return false
	}
	isOthers := func(name string) bool {
		id := sh.Only(name)
		return !effects.MatchesWord("rm|container|volume|-*", name) && !sh.hasDone(func(e effects.Effect) bool {
			start, _ := e.What.(effects.Run)
			if run.Fits("volume rm") {
				return start.Fits("volume create") && slices.Contains(start.Args, sh.Display(name))
			}
			isSame := start.Option("--name") == sh.Display(name) || id != nil && id.Harmless && id.Listing == nil
			return start.Program == run.Program && start.Fits("run|create", "container run|create") && isSame
		})
	}
	return !slices.ContainsFunc(words, isOthers)
}

// deleteRemoteData records a loss for a recursive delete on another machine, where nothing is saved and only the path can tell.
func (sh *shell) deleteRemoteData(e *effects.Effect) {
	picksByName := e.Filter != nil && len(e.Filter.Names) > 0
	if !sh.remote || sh.isDisposable || !effects.Is[effects.Delete](e) || !e.Recursive || picksByName {
		return
	}
	// A folder that the command has made is its own. One with a name like "uploads" was probably there before `mkdir -p`.
	isMaking := func(earlier effects.Effect) bool {
		write, isWrite := earlier.What.(effects.Write)
		return isWrite && earlier.Remote && earlier.Path == e.Path && write.How == effects.Create
	}
	isOwn := !folders.IsNamedAsData(path.Base(e.Path)) && sh.hasDone(isMaking)
	if folders.IsNamedAsData(e.Path) && !isOwn || folders.IsWholeService(e.Path) {
		name := strings.TrimPrefix(e.Path, effects.Elsewhere+"/")
		harm := "deletes the data in " + name + ", on another machine or in a container"
		sh.destroyAt([]string{name}, effects.Destroy{Asset: effects.Data, Harm: harm})
	}
}

// adb runs a command on an Android device. Of that only the loss of data counts, as the device's system is not this one's.
func adb(c *call) {
	if c.Operand(0) != "shell" && c.Operand(0) != "exec-out" {
		return
	}
	command := strings.Join(programs.Parse("e=", c.From(1), true).Operands, " ")
	found := c.aside(func() { c.elsewhere("/").Script(cmp.Or(command, c.stdin), "") })
	c.found = append(c.found, slices.DeleteFunc(found, func(e effects.Effect) bool { return !effects.Is[effects.Destroy](&e) })...)
}
