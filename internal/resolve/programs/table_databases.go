package programs

var databaseTools = []Program{
	// The servers' own tools, and other clients.
	{Names: "psql pgcli usql", Database: &Database{
		Options: "c,command,sql= f,file,script= d,dbname= h,host= p,port= U,username= v,set,variable= o,output= L,log-file= P= F= R= T=",
	}},
	{Names: "dropdb pg_dropcluster", Erases: "!-V|--version"},
	{Names: "pg_restore", Erases: "-c|--clean -d|-d*|--dbname"},
	{Names: "pg_isready", Polls: always},
	{Names: "mysql mariadb mycli mysqlsh", Database: &Database{
		Options: "e,execute,init-command,sql= file,script= u,user= h,host= P,port= D,database= S,socket= p?", Language: MySQL,
	}},
	{Names: "mysqladmin mariadb-admin", Erases: "... drop"},
	{Names: "sqlite3 sqlite duckdb litecli", Database: &Database{
		Options: "cmd,c,s,e,sql= init,f,script= separator= newline= nullvalue= vfs=", SQLFrom: 2, Embedded: true,
	}},
	{Names: "sqlite-utils", Database: &Database{Use: "query", SQLFrom: 3}},
	{Names: "sqlcmd", Database: &Database{Options: "Q,q,query,sql= i,input-file,script= S= U= P= d= o= v=", Language: TransactSQL}},
	{Names: "clickhouse-client clickhouse", Database: &Database{
		Options: "q,query,sql= queries-file,script= h,host= u,user= d,database=", Language: MySQL,
	}},
	{Names: "cockroach cqlsh trino presto beeline spark-sql", Database: &Database{Options: "e,execute,sql= f,file,script= u= p="}},
	{Names: "snowsql snow", Database: &Database{Options: "q,query,sql= f,filename,script="}},
	{Names: "sqlplus", Database: &Database{}},
	{Names: "mongo mongosh", Database: &Database{Options: "eval,sql= f,file,script= u= p= host= port=", Language: MongoScript}},
	{Names: "mongorestore mongoimport", Erases: "--drop !--dryRun"},
	{
		Names: "redis-cli valkey-cli keydb-cli", Database: &Database{Language: RedisCommands},
		Erases: "[Ff][Ll][Uu][Ss][Hh][Aa][Ll][Ll]|[Ff][Ll][Uu][Ss][Hh][Dd][Bb]; eval|EVAL *call(?flush*|*call(?FLUSH*",
	},
	{Names: "etcdctl", Erases: "del --prefix|--from-key"},
	{Names: "influx", Erases: "bucket delete"},
	{Names: "kafka-topics kafka-topics.sh", Erases: "--delete"},

	// Migration tools for JavaScript.
	{
		Names: "prisma", Erases: "migrate reset; db push --force-reset|--accept-data-loss",
		Database: &Database{Use: "db execute", Options: "file,script="},
		Confirms: "migrate dev !--create-only; db push",
	},
	{Names: "drizzle-kit", Erases: "push|push:* --force", Confirms: "push|push:* !--explain"},
	{Names: "knex", Erases: "migrate:rollback --all"},
	{Names: "sequelize sequelize-cli", Erases: "db:drop|db:migrate:undo:all|db:seed:undo:all"},
	{
		Names: "typeorm typeorm-ts-node-commonjs typeorm-ts-node-esm", Erases: "schema:drop|schema:sync",
		Database: &Database{Use: "query", Options: "d,dataSource=", SQLFrom: 2},
	},
	{Names: "mikro-orm mikro-orm-esm", Erases: "schema:drop|schema:fresh -r|--run; migration:fresh"},
	{
		Names: "ace ace.js", Erases: "migration:fresh|migration:reset|migration:refresh|db:wipe|db:truncate",
		Confirms: "migration:run|migration:rollback",
	},
	{Names: "db-migrate", Erases: "reset|db:drop"},
	{Names: "graphile-migrate", Erases: "reset"},
	{Names: "payload", Erases: "migrate:fresh|migrate:reset|migrate:refresh", Confirms: "migrate|migrate:down"},
	{
		Names: "supabase", Erases: "db reset; projects delete; stop --no-backup",
		Database:  &Database{Use: "db query", Options: "f,file,script= db-url=", SQLFrom: 3},
		Selectors: linkedBy("supabase/.temp/project-ref"),
		Confirms:  "db push; migration down", Deploys: "functions deploy",
	},

	// For Python.
	{
		Names: "manage.py django-admin", Erases: djangoResets, Database: &Database{Use: "dbshell"},
		Confirms: "migrate|remove_stale_contenttypes !--plan|--check|--fake", Console: djangoShell,
	},
	{Names: "django", Erases: djangoResets, Console: djangoShell},
	{Names: "alembic", Erases: "downgrade base|*@base !--sql"},
	{Names: "flask", Erases: "db downgrade base !--sql", Console: &Database{Use: "shell", Language: ORMCode}},
	{Names: "aerich", Confirms: "downgrade"},
	{Names: "yoyo", Erases: "rollback -a|--all", Confirms: "rollback"},
	{Names: "airflow", Erases: "db reset"},

	// For Ruby outside Rails' own console.
	{Names: "ruby", Console: &Database{Use: "-e", Options: "e,sql= r= I=", Language: ORMCode}},

	// For PHP.
	{
		Names: "artisan art", Erases: "migrate:fresh|migrate:reset|migrate:refresh|db:wipe !--pretend",
		Confirms: "migrate|migrate:rollback !--pretend|--env=testing",
		Console:  &Database{Use: "tinker", Options: "execute,sql= env,environment=", Language: ORMCode},
	},
	{
		Names: "console symfony",
		Erases: `... doctrine:database:drop|doctrine:schema:drop|doctrine:schema:update|d:d:d|d:s:d|d:s:u -f|--force;
			... doctrine:fixtures:load|d:f:l !--append`,
		Confirms: "... doctrine:migrations:migrate|doctrine:migrations:execute|d:m:m|d:m:e !--write-sql",
	},
	{Names: "phinx", Erases: "rollback -t|--target ... 0; rollback --target=0"},
	{Names: "yii", Erases: "migrate/fresh; migrate/down|migrate/redo all", Confirms: "migrate/down"},
	{Names: "drush", Erases: "sql-drop|sql:drop|sql-create|sql:create|site-install|site:install|si"},
	{Names: "wp", Erases: "db reset|drop|clean; site empty", Database: &Database{Use: "db query", SQLFrom: 3, Language: MySQL}},

	// For the JVM, .NET, Go and Rust.
	{Names: "flyway liquibase", Erases: "clean|drop-all|dropAll"},
	{Names: "dotnet-ef", Erases: "database drop; database update 0"},
	{Names: "sqitch", Confirms: "revert|rebase"},
	{Names: "dbmate", Erases: "drop"},
	{Names: "goose", Erases: "reset; postgres|mysql|sqlite3|mssql|clickhouse * reset; ... down-to 0"},
	{Names: "migrate", Erases: "drop; down -all|--all", Confirms: "down"},
	{Names: "atlas", Erases: "schema clean; schema apply --auto-approve", Confirms: "schema apply"},
	{Names: "diesel", Erases: "database reset|drop; migration revert|redo -a|--all"},
	{Names: "sqlx", Erases: "database|db reset|drop"},
	{Names: "sea-orm-cli", Erases: "migrate fresh|refresh|reset"},
}

const djangoResets = "flush|reset_db|reset_schema; migrate * zero !--fake|--plan"

var djangoShell = &Database{Use: "shell|shell_plus", Options: "c,command,sql= i,interface= settings,environment=", Language: ORMCode}

// ORMWipes are regular expressions for the code by which an ORM deletes or overwrites every row.
var ORMWipes = []string{
	// Rails.
	railsModel + `\.(?:delete_all|destroy_all|update_all)\b`,
	railsModel + `\.(?:find_each|each|map)\s*(?:\(&:(?:destroy|delete)|(?:\{|do)\s*\|\w+\|\s*\w+\.(?:destroy|delete)!?\s*(?:\}|end))`,
	`\.each\(&:(?:delete_all|destroy_all)\)|\.(?:truncate_tables|truncate_all|drop_table)\b|connection\.truncate\b`,
	`(?:\]|\.descendants)\.each\s*(?:\{|do)\s*\|\w+\|\s*\w+\.(?:delete_all|destroy_all)\b`,
	// Django and SQLAlchemy.
	`\.(?:objects|all_objects|_base_manager|_default_manager)(?:\.(?:all|filter)\(\)|\.using\([^()]*\))*\.(?:delete|update|_raw_delete)\(`,
	`\.query(?:\(\w+\))?\.delete\(|\.drop_all\(|call_command\(.flush`,
	`= *\w+\.objects\.all\(\)[;\s]+(?:print\([^;\n]*[;\s]+)?\w+\.delete\(\)`,
	`\.delete\(\) for \w+ in \w+\.objects\.all\(\)\s*[\])]|for \w+ in \w+\.objects\.all\(\):\s*\w+\.delete\(\)`,
	// Laravel.
	`(?:::|->)truncate\(\)|Schema::drop\w*\(`,
	`(?:::(?:query|withTrashed|all)\(\)|::table\([^()]*\)|::whereNotNull\(.id.\))(?:->each)?->(?:delete|forceDelete|update)\(`,
	`::all\(\)->each\((?:fn|function) ?\(\$\w+\)\s*(?:=>|\{)\s*\$\w+->(?:delete|forceDelete)\(`,
	wipeInString,
}

// EctoWipes are the same for Elixir, where the table is an argument of Repo.
var EctoWipes = []string{
	`Repo\.(?:delete_all\(` + ectoTable + `\)|update_all\(` + ectoTable + `, *set:)`,
	`(?:^|[\s;])` + ectoTable + `\s*\|>\s*[\w.]*Repo\.(?:delete|update)_all\b`,
	wipeInString,
}

const (
	ectoTable    = `(?:[A-Z][\w.]*|"\w+"|from \w+ in [\w.]+|from\(\w+ in [\w.]+\))`
	wipeInString = `(?:execute|exec_query|statement|unprepared|query!?|delete)[( ]\s*["'](?i:truncate\s|drop\s+(?:table|database|schema)|` +
		`delete\s+from\s+[\w.]+\s*;?["'])`
)

const railsModel = `\b[A-Z]\w*(?:\.(?:all|unscoped|with_deleted|in_batches)(?:\([^()]*\))?|` +
	`\.where\((?:\{\}|nil|true|["']1 ?= ?1["'])?\)|\.where\.not\(id: nil\))*`
