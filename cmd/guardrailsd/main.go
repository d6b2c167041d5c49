// Command guardrailsd is the Guardrails daemon. It runs in the foreground until SIGTERM.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"guardrails/daemon"
	"guardrails/daemon/service"
	"guardrails/daemon/version"
	"guardrails/internal/socket"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "guardrailsd:", err)
		os.Exit(1)
	}
}

func run() error {
	dirs := socket.DefaultDirs()
	flag.StringVar(&dirs.State, socket.StateFlag[2:], dirs.State, "the state `folder`")
	flag.StringVar(&dirs.Config, socket.ConfigFlag[2:], dirs.Config, "the config `folder`")
	once := flag.Bool("once", false, "judge the one request on standard input by the local rules, as the shim's fallback")
	onDemand := flag.Bool("on-demand", false, "replace an outdated daemon, and start through the service if it is installed")
	asService := flag.Bool("service", false, "take over from a daemon that is running")
	showVersion := flag.Bool("version", false, "print the version")
	flag.Parse()

	switch {
	case flag.NArg() > 0:
		return fmt.Errorf("%q is no flag; the commands are guardrailsctl's", flag.Arg(0))
	case *showVersion:
		_, err := fmt.Println(version.Name)
		return err
	case *once:
		return daemon.JudgeOnce(context.Background(), dirs, os.Stdin, os.Stdout)
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	defer stop()
	if *onDemand {
		return serveOnDemand(ctx, dirs)
	}
	return serve(ctx, dirs, *asService)
}

// serveOnDemand ends an outdated daemon, and leaves the start to the service manager if there is one.
func serveOnDemand(ctx context.Context, dirs socket.Dirs) error {
	outdated := dirs.Outdated()
	if outdated {
		if _, err := dirs.Stop(); err != nil {
			return err
		}
	}
	if installed := service.Installed(dirs); installed != nil {
		start := installed.Start
		if outdated {
			start = installed.Restart
		}
		err := start(ctx)
		if err == nil {
			return nil
		}
		slog.Warn("serving without the service manager", "cause", err)
	}
	return serve(ctx, dirs, outdated)
}

func serve(ctx context.Context, dirs socket.Dirs, takeOver bool) error {
	// A shim may start another between the stop and our lock.
	for tries := 0; ; tries++ {
		if takeOver {
			if _, err := dirs.Stop(); err != nil {
				return err
			}
		}
		if err := daemon.Serve(ctx, dirs); !takeOver || !errors.Is(err, daemon.ErrRunning) || tries == 3 {
			return err
		}
	}
}
