package resolve

import (
	"path"
	"slices"
	"strings"

	"guardrails/internal/effects"
	"guardrails/internal/secrets"
	"guardrails/internal/text/textutil"
)

// emitRun records a run, and what it does beyond this machine's files.
func (sh *shell) emitRun(run effects.Run) {
	if known(sh.dir) {
		run.Dir = sh.dir
	}
	sh.emit(run)
	run = launched(run)
	switch {
	case run.IsRehearsal():
	case sh.destroysInfrastructure(run):
		sh.destroyAt(run.Args, effects.Infrastructure, "")
	case sh.appliesUnconfirmed(run):
		sh.destroyAt(run.Args, effects.Infrastructure, "changes live infrastructure with its confirmation switched off, which may replace or delete resources")
	case sh.erasesData(run):
		sh.destroyAt(run.Args, effects.Data, "")
	default:
		sh.publish(run)
		sh.callAPI(run)
	}
}

var (
	// frameworkScripts are the entry points that an interpreter is given.
	frameworkScripts = textutil.Set(`manage.py setup.py artisan console ace ace.js rails rake`)
	// launchers run the rest of their words as a command, after the word given here.
	launchers = map[string]string{"sail": "", "ddev": "", "lando": "", "spring": "", "lvm": "", "heroku": "run", "railway": "run"}
)

// launched returns the run of the tool that another one starts, as in `python -m alembic` or `php artisan`.
func launched(run effects.Run) effects.Run {
	at := -1
	switch verb, isLauncher := launchers[run.Program]; {
	case run.Program == "python" && slices.Contains(run.Args, "-m") && !slices.ContainsFunc(run.Args, isCodeFile):
		at = slices.Index(run.Args, "-m") + 1
	case run.Program == "python" || run.Program == "php" || run.Program == "node" || run.Program == "ruby":
		at = slices.IndexFunc(run.Args, func(arg string) bool { return frameworkScripts[path.Base(arg)] })
	case isLauncher && verb == "":
		at = 0
	case isLauncher && len(run.Args) > 1 && run.Args[0] == verb:
		at = 1
		for at < len(run.Args) && strings.HasPrefix(run.Args[at], "-") {
			if slices.Contains([]string{"-a", "--app", "-r", "--remote", "-s", "--service", "-e", "--environment"}, run.Args[at]) {
				at++
			}
			at++
		}
	}
	if at < 0 || at >= len(run.Args) {
		return run
	}
	run.Program, run.Args = ProgramName(run.Args[at]), run.Args[at+1:]
	return launched(run)
}

// destroy records the loss of something that has no undo. Harm says how, as words that follow the command.
func (sh *shell) destroy(asset effects.Asset, harm string) { sh.destroyAt(nil, asset, harm) }

// destroyAt is destroy, given the arguments that say where.
func (sh *shell) destroyAt(args []string, asset effects.Asset, harm string) {
	sh.emit(effects.Destroy{Asset: asset, Harm: harm, Fixture: sh.origin.Trusted && sh.resetsFixture(args)})
}

var (
	// shippingWords name the scripts that change the real thing, though they may lie among those of CI.
	shippingWords = textutil.Set(`deploy release prod production staging`)
	fixtureWords  = textutil.Set(`test tests testing testdb e2e fixture fixtures`)
	// targetVariables choose a database or an environment.
	targetVariables = strings.Fields(`DATABASE_URL DATABASE_URI DIRECT_URL DB_URL DB_HOST DB_NAME DB_DATABASE POSTGRES_URL POSTGRES_DB PGHOST PGDATABASE
		MYSQL_HOST MONGO_URL MONGODB_URI REDIS_URL ENV ENVIRONMENT STAGE NODE_ENV APP_ENV RAILS_ENV MIX_ENV FLASK_ENV DJANGO_SETTINGS_MODULE
		AWS_PROFILE TF_WORKSPACE COMPOSE_FILE COMPOSE_PROJECT_NAME`)
)

// resetsFixture reports whether a committed step works on test data: it is part of a test or names one, and nothing points at a live system.
func (sh *shell) resetsFixture(args []string) bool {
	targets := slices.Clone(args)
	for _, name := range targetVariables {
		targets = append(targets, sh.setting(name))
	}
	namesTest := func(target string) bool { return hasWord(sh.belowProject(target), fixtureWords) }
	isLive := func(target string) bool {
		return target == "--linked" || hasWord(sh.belowProject(target), liveWords) || isRemoteDatabase(target) && !namesTest(target)
	}
	ships := func(script string) bool { return hasWord(sh.belowProject(script), shippingWords) && !namesTest(script) }
	if slices.ContainsFunc(targets, isLive) || slices.ContainsFunc(sh.calling, ships) {
		return false
	}
	return sh.inTest || slices.ContainsFunc(targets, namesTest)
}

// belowProject drops the project's own path, whose words say nothing of a target.
func (sh *shell) belowProject(text string) string { return strings.ReplaceAll(text, sh.place.Root, "") }

// isRemoteDatabase takes a host with no dot for a container's.
func isRemoteDatabase(address string) bool {
	scheme, _, isURL := strings.Cut(address, "://")
	host := hostOf(address)
	return isURL && textutil.Mentions(scheme, "postgres", "mysql", "mongodb", "redis", "sqlserver") && strings.Contains(host, ".") && !isLocalHost(host)
}

// isLocalHost also takes the names that are kept for development.
func isLocalHost(host string) bool {
	return secrets.IsLoopback(host) || host == "host.docker.internal" || host == "localhost.localstack.cloud" || strings.HasSuffix(host, ".test")
}

// setting returns a variable that the command has set, or "".
func (sh *shell) setting(names ...string) string {
	for _, name := range names {
		if values := sh.vars.get(name).all(); len(values) > 0 {
			return sh.display(values[0])
		}
	}
	return ""
}
