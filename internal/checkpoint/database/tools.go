package database

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"guardrails/internal/process"
	"guardrails/internal/secrets"
)

// dialect is what differs between the kinds of server.
type dialect struct {
	// clients and dumpers are the names that the two tools go by, and install says where to get them.
	clients, dumpers []string
	install          string
	// neutral is the database to connect to for questions about the server.
	neutral string
	// markSQL's answer changes with each write. optionsSQL gives those of CREATE DATABASE, and blockedSQL a row if a dump is in the way.
	markSQL, databasesSQL, optionsSQL, blockedSQL string
	// lacks reads the further lines of optionsSQL's answer, and names a right that a restore may need and the user does not have.
	lacks func(database string, answer []string) string
	// reach returns the arguments and the variables that lead a tool to a database.
	reach      func(to login, isDumper bool) (args, variables []string)
	count      func(dump io.Reader, into *tally) error
	restore    func(context.Context, *restoration) error
	checkTools func(context.Context, *conn) error
	// dump writes what a copy is to hold: some tables, or with none the whole database.
	dump func(ctx context.Context, c *conn, out io.Writer, tables ...string) error
}

func dialectOf(kind Kind) dialect {
	if kind == MySQL {
		return mysqlDialect()
	}
	return postgresDialect()
}

var errLocked = errors.New("another connection holds a lock; end its transaction or stop the application, and try again")

// toolError says that a tool is missing or too old.
type toolError struct{ error }

// conn is all that is needed to run a tool. It holds no connection open.
type conn struct {
	dialect
	login
	path, client, dumper string
	// docker and container are set if the tools are in a container.
	docker, container string
}

func (c Covered) connect(ctx context.Context) (*conn, error) {
	found, err := c.login()
	if err != nil {
		return nil, err
	}
	conn := &conn{dialect: dialectOf(c.Kind), login: found, path: c.Path}
	if c.InContainer {
		if err := conn.findContainer(ctx); err != nil {
			return nil, err
		}
	}
	if conn.client, err = conn.findTool(ctx, conn.clients); err == nil {
		conn.dumper, err = conn.findTool(ctx, conn.dumpers)
	} else if _, noDumper := conn.findTool(ctx, conn.dumpers); noDumper != nil {
		err = noDumper
	}
	return conn, err
}

func (c *conn) lookPath(name string) string {
	for _, dir := range filepath.SplitList(c.path) {
		if found, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return found
		}
	}
	return ""
}

func (c *conn) findTool(ctx context.Context, names []string) (string, error) {
	for _, name := range names {
		if c.container != "" && c.command(ctx, name, []string{"--version"}, nil).Run() == nil {
			return name, nil
		} else if found := c.lookPath(name); c.container == "" && found != "" {
			return found, nil
		}
	}
	return "", toolError{fmt.Errorf("%s is not installed, or not on the PATH; install %s", strings.Join(names, " or "), c.install)}
}

// findContainer finds the one that publishes the database's port, and aims the tools at its own port.
func (c *conn) findContainer(ctx context.Context) error {
	c.docker = c.lookPath("docker")
	// With a context for another machine, the container would not be the one behind our port.
	endpoint, _ := c.command(ctx, c.docker, []string{"context", "inspect", "--format", "{{.Endpoints.docker.Host}}"}, nil).Output()
	if bytes.HasPrefix(endpoint, []byte("ssh:")) || bytes.HasPrefix(endpoint, []byte("tcp:")) {
		return errors.New("docker's context is not this machine")
	}
	listed, _ := c.command(ctx, c.docker, []string{"ps", "--format", "{{.ID}} {{.Ports}}"}, nil).Output()
	match := regexp.MustCompile(`(?m)^(\w\S*)\s.*:` + strconv.Itoa(c.Port) + `->(\d+)/tcp`).FindSubmatch(listed)
	if match == nil || c.isSocket() {
		return fmt.Errorf("no running container publishes port %d", c.Port)
	}
	c.container, c.Host, c.hasNoHost = string(match[1]), "127.0.0.1", false
	c.Port, _ = strconv.Atoi(string(match[2]))
	return nil
}

// command passes on none of our own variables, as some would send a tool to another server.
func (c *conn) command(ctx context.Context, program string, args, variables []string) *exec.Cmd {
	if c.container != "" {
		prefix := []string{"exec", "-i"}
		for _, variable := range variables {
			// With a name alone, docker takes the value from its environment.
			name, _, _ := strings.Cut(variable, "=")
			prefix = append(prefix, "-e", name)
		}
		program, args = c.docker, slices.Concat(prefix, []string{c.container, program}, args)
	}
	// In a group of its own, a Ctrl-C can't stop the last step of a restore halfway.
	cmd := process.InOwnGroup(ctx, program, args...)
	cmd.Env = append([]string{"PATH=" + c.path, "HOME=" + os.Getenv("HOME")}, variables...)
	cmd.Dir = "/"
	return cmd
}

func (c *conn) clientOf(ctx context.Context, database string) *exec.Cmd {
	to := c.login
	to.Name = database
	args, variables := c.reach(to, false)
	return c.command(ctx, c.client, args, variables)
}

type dumpFunc func(context.Context, io.Writer) error

func (c *conn) dumpOf(tables ...string) dumpFunc {
	return func(ctx context.Context, out io.Writer) error { return c.dump(ctx, c, out, tables...) }
}

func runDumper(ctx context.Context, c *conn, out io.Writer, tables ...string) error {
	args, variables := c.reach(c.login, true)
	cmd := c.command(ctx, c.dumper, append(args, tables...), variables)
	// Its last output may be taken long after it has ended.
	cmd.Stdout, cmd.WaitDelay = out, 0
	return c.run(cmd)
}

// run turns a tool's failure into its own words. Only the first line is kept, as the others may quote rows.
func (c *conn) run(cmd *exec.Cmd) error {
	var complaints strings.Builder
	cmd.Stderr = &complaints
	err := cmd.Run()
	if err == nil {
		return nil
	}
	isNoise := regexp.MustCompile(`^$|^(\S+ )?\[?(?i:warning)\b`).MatchString
	lines := slices.DeleteFunc(strings.Split(complaints.String(), "\n"), isNoise)
	if len(lines) > 0 && !slices.ContainsFunc(lines, func(line string) bool { return !isHarmless(line) }) {
		return nil
	}
	lines = append(slices.DeleteFunc(lines, isHarmless), "")
	cause := lines[max(0, slices.IndexFunc(lines, regexp.MustCompile(`ERROR|FATAL|(?i:error:)`).MatchString))]
	if regexp.MustCompile(`: +(55P03|40P01): |XX000: tuple concurrently |^ERROR 1205 `).MatchString(cause) {
		return errLocked
	} else if regexp.MustCompile(`: +42501: |^ERROR (1044|1142|1227|1419) `).MatchString(cause) {
		err = fmt.Errorf("%w; put an administrator in the URL", err)
	}
	return fmt.Errorf("%s (%w)", cmp.Or(secrets.ExcerptWithout([]string{c.password}, cause, 300), filepath.Base(cmd.Path)+" failed"), err)
}

// query returns the lines of an answer.
func (c *conn) query(ctx context.Context, database, sql string) ([]string, error) {
	var out strings.Builder
	cmd := c.clientOf(ctx, database)
	cmd.Stdin, cmd.Stdout = strings.NewReader(sql+";\n"), &out
	err := c.run(cmd)
	return strings.FieldsFunc(out.String(), func(r rune) bool { return r == '\n' }), err
}

func (c *conn) has(ctx context.Context, database string) (bool, error) {
	names, err := c.query(ctx, c.neutral, c.databasesSQL)
	if err != nil {
		// The user may be let into their own database only.
		if own, ownErr := c.query(ctx, c.Name, c.databasesSQL); ownErr == nil {
			names, err = own, nil
		}
	}
	return slices.Contains(names, database), err
}

// pipe connects a writer to a reader. The writer's error comes first, unless the reader only stopped early.
func pipe(ctx context.Context, write dumpFunc, read func(io.Reader) error) error {
	in, out := io.Pipe()
	written := make(chan error, 1)
	go func() {
		err := write(ctx, out)
		written <- err
		_ = out.CloseWithError(err)
	}()
	err := read(in)
	select {
	case writeErr := <-written:
		err = cmp.Or(writeErr, err)
	default:
		_ = in.Close()
		<-written //nolint:errcheck // It only says that the reader has gone.
	}
	return err
}

// session is the input and the output of a running client.
type session struct {
	*bufio.Writer
	answers *bufio.Reader
}

// ask runs statements, and visits the lines that they print.
func (s session) ask(sql string, visit func(line string) error) error {
	_, _ = s.WriteString(sql + "SELECT 'end of the answer';\n")
	_ = s.Flush()
	for {
		line, err := s.answers.ReadString('\n')
		if err != nil {
			return os.ErrClosed
		} else if line == "end of the answer\n" {
			return nil
		} else if err := visit(line[:len(line)-1]); err != nil {
			return err
		}
	}
}

// value runs statements, and returns the last line that they print.
func (s session) value(sql string) (last string, err error) {
	err = s.ask(sql, func(line string) error {
		last = line
		return nil
	})
	return last, err
}

// do runs statements, and waits for their end.
func (s session) do(sql string) error { return s.ask(sql, func(string) error { return nil }) }

// feed runs a script in a client. The script must read all that the client prints.
func (c *conn) feed(client *exec.Cmd, script func(session) error) error {
	in, inErr := client.StdinPipe()
	answers, out, err := os.Pipe()
	if err = cmp.Or(inErr, err); err != nil {
		return err
	}
	client.Stdout = out
	ended := make(chan error, 1)
	go func() {
		defer out.Close()
		ended <- c.run(client)
	}()
	s := session{bufio.NewWriterSize(in, 64<<10), bufio.NewReaderSize(answers, 64<<10)}
	if err = script(s); err == nil {
		err = s.Flush()
	}
	_, _ = in.Close(), answers.Close()
	clientErr := <-ended
	if errors.Is(err, os.ErrClosed) || errors.Is(err, syscall.EPIPE) {
		return cmp.Or(clientErr, err)
	}
	return cmp.Or(err, clientErr)
}

// atExit has a statement run when finish is called, or when this process dies: a client runs an unfinished one at the end of its input.
func (c *conn) atExit(ctx context.Context, sql string) (finish func()) {
	cmd := c.clientOf(context.WithoutCancel(ctx), c.neutral)
	in, err := cmd.StdinPipe()
	if err != nil || cmd.Start() != nil {
		return func() {}
	}
	_, _ = io.WriteString(in, sql+"\n")
	return func() {
		_ = in.Close()
		_ = cmd.Wait()
	}
}

// eachLine visits the lines of a dump, with their ends.
func eachLine(dump io.Reader, visit func(line []byte) error) error {
	lines := bufio.NewReaderSize(dump, 1<<20)
	for {
		if line, err := lines.ReadBytes('\n'); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		} else if err := visit(line); err != nil {
			return err
		}
	}
}

func starts(line []byte, prefix string) bool {
	return len(line) >= len(prefix) && string(line[:len(prefix)]) == prefix
}
