"""What database clients, frameworks and migration tools destroy, other than by SQL."""

import re
from collections.abc import Callable

from hookd.analysis.programs.effects import unlisted
from hookd.analysis.programs.patterns import SCRIPT_RUNNERS, Table, ToolCall, names, script
from hookd.util.regexes import lazy_regex

_REDIS = "redis-cli valkey-cli keydb-cli iredis dragonfly-cli"
_CONSOLES = "mongosh mongo rails gitlab-rails artisan manage.py django-admin flask arangosh mix"
_CODE_OPTIONS = ("--eval", "--execute", "-e", "-c", "--command", "--javascript.execute-string")
_STRING = lazy_regex(r""""(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'""")
# A script that is named for it does the same as the tool behind it.
_SCRIPTS = "|".join(
    name.replace("{}", verb)
    for verb in names("reset drop wipe nuke fresh clean destroy truncate recreate")
    for name in (
        "db[:_-]{}",
        "*:db[:_-]{}",
        "{}[:_-]db",
        "{}db",
        "database[:_-]{}",
        "{}[:_-]database",
        "db[:_-]{}[:_-]*",
        "db:migrate:{}",
        "migrate[:_-]{}",
        "prisma:{}",
    )
)


def _runs_code(pattern: str) -> Callable[[ToolCall], bool]:
    """For a console whose language is not SQL. What is in a string does not count."""

    def fits(command: ToolCall) -> bool:
        codes = [*command.given(*_CODE_OPTIONS), command.stdin]
        codes += command.words[1:] if command.fits("runner|r") else []
        return any(re.search(pattern, _STRING.sub('""', code)) for code in codes)

    return fits


DATABASE: Table = {
    "drop-data": {
        "dropdb dropuser pg_dropcluster pg_resetwal": "!-V|--version|-n",
        "mysqladmin mariadb-admin": "drop",
        _REDIS: """flushall|flushdb|shutdown|ft.dropindex, <flushall*|flushdb*,
            del|unlink ... $more|$(*, cluster reset, function|script flush, ... call * flushall,
            eval *flushall*|*flushdb*|*'del'*'keys'*|*'keys'*'del'*|*"del"*"keys"*|*"keys"*"del"*,
            swapdb, xtrim * maxlen 0, acl deluser, debug segfault|crash*|panic|oom,
            config set dir|dbfilename, replicaof|slaveof [!n]*, --cluster=del-node""",
        "nc ncat netcat telnet heroku": "<flushall*|flushdb*|flush_all*",
        "asadm aql": "-e=*truncate*|-c=*[Tt][Rr][Uu][Nn][Cc][Aa][Tt][Ee]*",
        "fdbcli": "--exec=*clearrange*",
        "patronictl": "remove|reinit",
        "neon neonctl": "branch|branches reset|restore",
        "memcflush memflush": "",
        "pt-online-schema-change gh-ost": "--alter=*[Dd][Rr][Oo][Pp]?* --execute",
        "pt-archiver": "--purge",
        "db2": "drop",
        "dolt": "table rm, reset --hard",
        "pgloader": "--with=*include?drop*|--with=*truncate*",
        "pg_rewind": "!-n",
        "tiup": "cluster destroy|clean|scale-in|prune",
        "cockroach": "node decommission",
        _CONSOLES: _runs_code(
            r"\.(_?drop([A-Z]\w+)?|drop_all|drop_table)\b(?!\.help|\(\d)|\{\s*drop\w*\s*:"
            r"|(\.|::|->)(truncate|dropIfExists|dropAllTables)\(|Schema::drop"
        ),
        "wp": "db drop|reset|clean, site empty|delete, post|user|comment|term delete",
        "drush": "sql-drop|sql:drop|sql-create|sql:create|si|site-install|site:install",
        "nodetool": "truncate*|decommission|removenode|assassinate|clearsnapshot",
        """influx influxdb3 turso pscale neon neonctl xata atlas mongocli ccloud ticloud fauna avn
        couchbase-cli upstash neo4j-admin gel edgedb tiger sqlmesh""": "DELETE, not migrate",
        "sqlite-utils": "drop-table|drop-view",
        "firebase firebase-tools": """firestore:delete|database:remove|firestore:databases:delete,
            database:set /""",
    },
    "change-all-rows": {
        _CONSOLES: _runs_code(
            r"(?<!explain\(\))\.(deleteMany|remove|updateMany)\(\s*(\{\s*\}\s*[,)]|\))"
            r"|\bdeleteMany\s*:\s*\{\s*filter\s*:\s*\{\s*\}"
            r"|Repo\.delete_all\(?\s*[A-Z][\w.]*\s*(\)|$)"
            r"|\b[A-Z]\w*(\.all|\.unscoped)?\.(delete_all|destroy_all|update_all)\b"
            r"|objects\.all\(\)\.(delete|update)\(|(::query\(\)|::table\(\"\"\))->delete\("
        ),
    },
    "reset-database": {
        "prisma": """migrate reset, db push --force-reset|--accept-data-loss""",
        "drizzle-kit": "push|push:* --force, drop",
        "sequelize sequelize-cli": "db:drop|db:migrate:undo:all|db:seed:undo:all",
        "typeorm typeorm-ts-node-commonjs typeorm-ts-node-esm": "schema:drop|schema:sync",
        "mikro-orm mikro-orm-esm": "schema:drop|schema:fresh -r|--run, migration:fresh",
        "knex kysely kysely-ctl": "migrate:rollback --all",
        "ace adonis": """migration:fresh|migration:reset|migration:refresh|db:wipe|db:truncate,
            migration:rollback --batch=0""",
        "db-migrate": "reset|reset:*|db:drop",
        "payload": "migrate:fresh|migrate:reset|migrate:refresh",
        "supabase": "db reset, migration down",
        "reset-db*": "",
        unlisted.ANY: """db:reset|db:drop|db:wipe|database:reset|database:drop|migrate:fresh|
            migrate:reset, db|database|migrate|migrations reset|drop|fresh""",
        "skeema": "push --allow-unsafe",
        "psqldef mysqldef sqlite3def mssqldef": "--enable-drop|--enable-drop-table",
        "sqlpackage": "... *blockonpossibledataloss=false|*createnewdatabase=true",
        "directus": "schema apply -y|--yes",
        "rails rake gitlab-rake hanami": """... db:drop|db:drop:*|db:reset|db:reset:*|db:purge|
            db:purge:*|
            db:schema:load*|db:structure:load|db:migrate:reset|db:truncate_all|db:seed:replant|
            db:setup,
            db:migrate version=0, db drop|reset, not -T|--tasks|-D|--describe|-W|-n""",
        "manage.py django-admin django": """flush|reset_db|reset_schema,
            migrate * zero !--fake|--plan""",
        "alembic": "downgrade base !--sql",
        "flask": "db downgrade base, db drop|reset, drop-db|drop_db|reset-db",
        "airflow superset": "db reset|clean",
        "prefect": "server database reset",
        "aerich": "downgrade -d|--delete",
        "yoyo": "rollback -a|--all",
        "artisan": "migrate:fresh|migrate:reset|migrate:refresh|db:wipe !--pretend",
        "console doctrine doctrine-migrations": """doctrine:database:drop|d:d:d,
            doctrine:schema:drop|doctrine:schema:update|d:s:d|d:s:u|orm:schema-tool:drop|
                orm:schema-tool:update -f|--force,
            doctrine:fixtures:load|d:f:l !--append, *migrations:migrate|d:m:m first|0""",
        "phinx cake": "... rollback -t=0|--target=0",
        "yii spark": "migrate/fresh|migrate:refresh, migrate/down all",
        "mix": """... ecto.drop*|ecto.reset*|ash.reset|ash_postgres.drop, ecto.rollback --all,
            not help""",
        "dotnet dotnet-ef": "... database drop, ... database update 0",
        "flyway": "... clean|undo",
        "liquibase": "... drop-all|dropall|rollback|rollback-to-date|rollbacktodate",
        "mvn mvnw mvnd gradle gradlew": "... flyway:clean|*flywayclean|liquibase:dropall|dropall",
        "migrate": "drop, down $, down -all",
        "goose": "... reset, ... down-to 0, not ... create *",
        "sql-migrate": "down -limit=0|--limit=0",
        "tern": "migrate -d=0|--destination=0",
        "bench": "reinstall|drop-site",
        "odoo odoo-bin": "db drop",
        "magento": "setup:uninstall, setup:install --cleanup-database",
        "dbmate": "drop",
        "atlas": "schema clean, schema apply --auto-approve",
        "soda buffalo": "drop|reset, pop|db drop|reset",
        "diesel sqlx": "database|db reset|drop, migration revert|redo -a|--all",
        "sea-orm-cli": "migrate fresh|reset|refresh",
        "sqitch": "revert|rebase !--to|--onto",
        "hasura": "migrate apply --down=all, migrate delete --all, metadata clear",
        "graphile-migrate": "reset",
        "dbt": "run|build|seed --full-refresh|-f, run-operation drop*|truncate*|delete*",
        SCRIPT_RUNNERS: f"""{script(_SCRIPTS)}, {script("*:undo:all|*:revert:all|*:rollback:all")},
            ... db[:_-]push --force,
            --force-reset|--accept-data-loss, not -n""",
    },
    "restore-database": {
        "pg_restore": "-c|--clean -d|--dbname",
        "mongorestore mongoimport": "--drop !--dryRun",
        "mysqlimport": "-D|--delete",
        "pgbackrest": "restore --delta|--force",
        "repmgr litestream": "standby|restore -F|--force",
        "rethinkdb": "restore|import --force",
        "arangorestore": "!--overwrite=false",
        "neo4j-admin": "... load|restore --overwrite-destination|--force",
        "gitlab-rake gitlab-backup": "restore|gitlab:backup:restore",
        "strapi": "import|transfer",
        "wrangler": "d1 time-travel restore",
        "convex": "import --replace|--replace-all",
    },
}
