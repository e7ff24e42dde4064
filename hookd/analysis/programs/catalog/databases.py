"""Database clients and servers' admin tools."""

import re
from collections.abc import Callable
from typing import Any

from hookd.analysis.programs.catalog.shared import HOST_IN_FIRST_OPERAND, URL_OPERAND
from hookd.analysis.programs.effects import Effect
from hookd.analysis.programs.patterns import ALWAYS, ToolCall
from hookd.analysis.programs.printed import SERVICE_TOOL
from hookd.analysis.programs.program import CommandInput, Program, Sql, takes_names
from hookd.analysis.programs.targets import Setting, Target
from hookd.analysis.programs.traits import Trait
from hookd.util.regexes import lazy_regex

_HOST_FLAGS = "-h --host"
_POSTGRES_HOST = Target(
    _HOST_FLAGS,
    "PGHOST",
    Setting(
        "$PGSERVICEFILE ~/.pg_service.conf",
        "ini",
        ("{}", "host"),
        Target("", "PGSERVICE", operands=r"\bservice=([\w.-]+)", like_operands="-d --dbname"),
    ),
    operands=rf"{URL_OPERAND}|(?<![^ ;])host(?:addr)?='?([^ ;']+)",
    like_operands="-d --dbname",
    also=Target(variables="PGHOSTADDR"),  # It is where libpq connects, whatever the host is called.
    stored_beats_variables=True,
)
_CODE_OPTIONS = ("--eval", "--execute", "-e", "-c", "--command", "--javascript.execute-string")
_STRING = lazy_regex(r""""(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'""")
# Stands for output that drops tables, and does so when it is piped into a client.
_DROPS_A_TABLE = "DROP TABLE _;"
_MYSQL_OPTIONS = (
    "-h/--host= -P/--port= -u/--user= -D/--database= -S/--socket= -e/--execute= -p/--password?"
)
_MONGO_HOST = Target(
    f"{_HOST_FLAGS} --uri", operands=rf"{URL_OPERAND}|^([\w.-]+)(?::\d+)?/\w+(?: |$)"
)
DB_SHELL = Sql(in_operands=True, when="db shell|query|cli, query|shell")


def _mysql_host(options: Any) -> list[Any]:
    groups = ("client", "mysql", "client-server", "client-mariadb")
    hosts = [group["host"] for name, group in options.items() if name in groups and "host" in group]
    return hosts[-1:]


def _runs_code(pattern: str) -> Callable[[ToolCall], bool]:
    """For a console whose language is not SQL. What is in a string does not count."""

    def fits(call: ToolCall) -> bool:
        codes = [*call.given(*_CODE_OPTIONS), call.stdin]
        if call.fits("runner|r"):  # `rails runner CODE`
            codes += call.words[1:]
        return any(re.search(pattern, _STRING.sub('""', code)) for code in codes)

    return fits


def _pg_dump_output(command: CommandInput) -> str | None:
    return None if {"-c", "--clean"}.isdisjoint(command.args) else _DROPS_A_TABLE


def _mysqldump_output(command: CommandInput) -> str | None:
    keeps_tables = {"--skip-add-drop-table", "--no-create-info", "-t", "--compact"}
    return _DROPS_A_TABLE if keeps_tables.isdisjoint(command.args) else None


def _query_output(command: CommandInput) -> str | None:
    """A query may write SQL for another client to run."""
    writes_drops = any(re.search(r"(?i)'(?:drop|truncate) ", arg) for arg in command.args)
    return _DROPS_A_TABLE if writes_drops else None


_MYSQL_HOST = Target(
    _HOST_FLAGS,
    "MYSQL_HOST",
    Setting(
        "--defaults-file ~/.my.cnf",
        "ini",
        _mysql_host,
        more_paths=(
            "--defaults-extra-file",
            "/etc/my.cnf",
            "/etc/mysql/my.cnf",
            "/opt/homebrew/etc/my.cnf",  # Homebrew on Apple silicon.
            "/usr/local/etc/my.cnf",  # Homebrew on an Intel Mac.
        ),
    ),
    operands=URL_OPERAND,
    stored_beats_variables=True,
)
CODE_DROPS = _runs_code(
    r"\.(_?drop([A-Z]\w+)?|drop_all|drop_table)\b(?!\.help|\(\d)|\{\s*drop\w*\s*:"
    r"|(\.|::|->)(truncate|dropIfExists|dropAllTables)\(|Schema::drop"
)
CODE_CHANGES_ALL_ROWS = _runs_code(
    r"(?<!explain\(\))\.(deleteMany|remove|updateMany)\(\s*(\{\s*\}\s*[,)]|\))"
    r"|\bdeleteMany\s*:\s*\{\s*filter\s*:\s*\{\s*\}"
    r"|Repo\.delete_all\(?\s*[A-Z][\w.]*\s*(\)|$)"
    r"|\b[A-Z]\w*(\.all|\.unscoped)?\.(delete_all|destroy_all|update_all)\b"
    r"|objects\.all\(\)\.(delete|update)\(|(::query\(\)|::table\(\"\"\))->delete\("
)
CODE_CHANGES_ROWS = _runs_code(
    r"(?:\.|->|::)(?:(?:insert|update|delete|replace)(?:One|Many|_all|_columns?)?|findOneAnd\w+"
    r"|bulkWrite|remove|destroy(?:_all)?|save|create)(?:!|\(|$)"
)

ROWS = (
    Program(
        SERVICE_TOOL,
        options="--sql= --server= --database=",
        files=takes_names,
        sql=Sql("--sql", when="*"),
        destroys={Effect.DROP_DATA: "drop", Effect.DELETE_SERVICE_DATA: "delete"},
        target=Target("--server"),
    ),
    Program(
        "dropdb dropuser", destroys={Effect.DROP_DATA: "!-V|--version|-n"}, target=_POSTGRES_HOST
    ),
    Program("pg_dropcluster pg_resetwal", destroys={Effect.DROP_DATA: "!-V|--version|-n"}),
    Program(
        "mysqladmin mariadb-admin",
        global_options=_MYSQL_OPTIONS,
        destroys={Effect.DROP_DATA: "drop", Effect.STOP_SERVICE: "shutdown"},
        target=_MYSQL_HOST,
    ),
    Program(
        "redis-cli valkey-cli keydb-cli iredis dragonfly-cli",
        global_options="-h= -p= -s= -a= -u= -n= -r= -i= -t= -d= -D= --user= --pass= --sni= "
        "--cacert= --cacertdir= --cert= --key= --pattern= --count=",
        files=takes_names,
        destroys={
            Effect.DROP_DATA: """flushall|flushdb|shutdown|ft.dropindex, <flushall*|flushdb*,
                del|unlink ... $more|$(*, cluster reset, function|script flush,
                ... call * flushall, eval *flushall*|*flushdb*|*'del'*'keys'*|*'keys'*'del'*|
                *"del"*"keys"*|*"keys"*"del"*, swapdb, xtrim * maxlen 0, acl deluser,
                debug segfault|crash*|panic|oom, config set dir|dbfilename,
                replicaof|slaveof [!n]*, --cluster=del-node""",
            Effect.RESTORE_DATABASE: "restore ... replace, debug reload nosave",
        },
        target=Target("-h -u --url", has_leading_flags=True),
    ),
    Program(
        "asadm aql",
        destroys={Effect.DROP_DATA: "-e=*truncate*|-c=*[Tt][Rr][Uu][Nn][Cc][Aa][Tt][Ee]*"},
    ),
    Program("fdbcli", destroys={Effect.DROP_DATA: "--exec=*clearrange*"}),
    Program("patronictl", destroys={Effect.DROP_DATA: "remove|reinit"}),
    Program(
        "neon neonctl",
        prints_secret="connection-string|cs",
        destroys={Effect.DROP_DATA: ("branch|branches reset|restore", "DELETE, not migrate")},
    ),
    Program("memcflush memflush", destroys={Effect.DROP_DATA: ALWAYS}),
    Program(
        "pt-online-schema-change gh-ost",
        destroys={Effect.DROP_DATA: "--alter=*[Dd][Rr][Oo][Pp]?* --execute"},
    ),
    Program("pt-archiver", destroys={Effect.DROP_DATA: "--purge"}),
    Program("db2", sql=Sql(in_operands=True), destroys={Effect.DROP_DATA: "drop"}),
    Program(
        "dolt",
        sql=Sql("-e --execute -q --query", when="sql"),
        destroys={Effect.DROP_DATA: "table rm, reset --hard"},
    ),
    Program("pgloader", destroys={Effect.DROP_DATA: "--with=*include?drop*|--with=*truncate*"}),
    Program("pg_rewind", destroys={Effect.DROP_DATA: "!-n"}),
    Program("tiup", destroys={Effect.DROP_DATA: "cluster destroy|clean|scale-in|prune"}),
    Program(
        "cockroach",
        sql=Sql("-e --execute -q --query", when="sql"),
        destroys={Effect.DROP_DATA: "node decommission"},
        target=Target("--host --url", "COCKROACH_URL COCKROACH_HOST"),
    ),
    Program(
        "mongosh mongo",
        global_options="--host= --port= -u/--username= --eval=",
        destroys={Effect.DROP_DATA: CODE_DROPS, Effect.CHANGE_ALL_ROWS: CODE_CHANGES_ALL_ROWS},
        target=_MONGO_HOST,
    ),
    Program(
        "arangosh",
        destroys={Effect.DROP_DATA: CODE_DROPS, Effect.CHANGE_ALL_ROWS: CODE_CHANGES_ALL_ROWS},
    ),
    Program(
        "nodetool",
        destroys={Effect.DROP_DATA: "truncate*|decommission|removenode|assassinate|clearsnapshot"},
    ),
    Program(
        "atlas",
        destroys={
            Effect.DROP_DATA: "DELETE, not migrate",
            Effect.RESET_DATABASE: "schema clean, schema apply --auto-approve",
            Effect.RESTORE_DATABASE: "backup|backups restore|restores start automated|pointintime",
        },
    ),
    Program(
        "influx",
        prints_secret="auth create|list|ls|find",
        sql=Sql("-execute"),
        destroys={
            Effect.DROP_DATA: "DELETE, not migrate",
            Effect.RESTORE_DATABASE: "restore --full",
        },
        target=Target("--host", "INFLUX_HOST"),
    ),
    Program(
        "influxdb3",
        sql=Sql(in_operands=True, when="sql|query"),
        destroys={Effect.DROP_DATA: "DELETE, not migrate"},
    ),
    Program(
        "neo4j-admin",
        destroys={
            Effect.DROP_DATA: "DELETE, not migrate",
            Effect.RESTORE_DATABASE: "... load|restore --overwrite-destination|--force",
        },
    ),
    Program(
        "pscale",
        prints_secret="password create, role create|reset",
        sql=DB_SHELL,
        destroys={Effect.DROP_DATA: "DELETE, not migrate"},
    ),
    Program(
        "turso",
        prints_secret="auth token, db tokens create",
        sql=DB_SHELL,
        destroys={Effect.DROP_DATA: "DELETE, not migrate"},
    ),
    Program(
        "xata mongocli ccloud ticloud fauna avn couchbase-cli upstash gel edgedb tiger sqlmesh",
        destroys={Effect.DROP_DATA: "DELETE, not migrate"},
    ),
    Program("sqlite-utils", sql=DB_SHELL, destroys={Effect.DROP_DATA: "drop-table|drop-view"}),
    Program(
        "pg_restore",
        prints=_pg_dump_output,
        destroys={Effect.RESTORE_DATABASE: "-c|--clean -d|--dbname"},
        target=_POSTGRES_HOST,
    ),
    Program(
        "mongorestore mongoimport",
        destroys={Effect.RESTORE_DATABASE: "--drop !--dryRun"},
        target=_MONGO_HOST,
    ),
    Program("mysqlimport", destroys={Effect.RESTORE_DATABASE: "-D|--delete"}, target=_MYSQL_HOST),
    Program("repmgr litestream", destroys={Effect.RESTORE_DATABASE: "standby|restore -F|--force"}),
    Program(
        "xtrabackup mariabackup mariadb-backup innobackupex",
        destroys={Effect.RESTORE_DATABASE: "--copy-back|--move-back"},
    ),
    Program("myloader", destroys={Effect.RESTORE_DATABASE: "-o|--overwrite-tables|--drop-table"}),
    Program(
        "impdp",
        destroys={
            Effect.RESTORE_DATABASE: "... table_exists_action=replace|table_exists_action=truncate"
        },
    ),
    Program("cbbackupmgr", destroys={Effect.RESTORE_DATABASE: "restore --force-updates"}),
    Program("rethinkdb", destroys={Effect.RESTORE_DATABASE: "restore|import --force"}),
    Program("arangorestore", destroys={Effect.RESTORE_DATABASE: "!--overwrite=false"}),
    Program("gitlab-backup", destroys={Effect.RESTORE_DATABASE: "restore|gitlab:backup:restore"}),
    Program("pg_ctl pg_ctlcluster", destroys={Effect.STOP_SERVICE: "... stop -m=i*|--mode=i*"}),
    Program(
        "psql pgcli",
        global_options="-h/--host= -p/--port= -U/--username= -d/--dbname= -c/--command= "
        "-f/--file= -v/--set/--variable= -o/--output= -L/--log-file= -F/--field-separator= "
        "-R/--record-separator= -P/--pset= -T/--table-attr=",
        prints=_query_output,
        sql=Sql("-c --command"),
        target=_POSTGRES_HOST,
    ),
    Program(
        "usql",
        sql=Sql("-c --command", file_options="-f --file"),
        target=Target(operands=URL_OPERAND),
    ),
    Program("ysqlsh vsql gsql crash", sql=Sql("-c --command", file_options="-f --file")),
    Program(
        "mycli",
        global_options=_MYSQL_OPTIONS,
        sql=Sql("-e --execute --init-command"),
        target=_MYSQL_HOST,
    ),
    Program(
        "mysql mariadb mysql.server",
        global_options=_MYSQL_OPTIONS,
        prints=_query_output,
        sql=Sql("-e --execute --init-command"),
        destroys={Effect.STOP_SERVICE: "stop $, -s=stop|-s=quit $, -k=stop $"},
        target=_MYSQL_HOST,
    ),
    Program("mysqlsh singlestore", sql=Sql("-e --execute --init-command")),
    Program(
        "sqlite3 duckdb sqlite",
        global_options="-cmd= -c= -s= -init= -separator= -newline= -nullvalue= -vfs= -escape= "
        "-maxsize= -mmap= -nonce=",
        traits=Trait.DATABASE_IN_FILE,
        sql=Sql("-c -s -cmd", in_operands=True, file_options="-init -f"),
    ),
    Program("hbase", sql=Sql(when="shell")),
    Program("cbq", sql=Sql("-s --script")),
    Program("litecli", traits=Trait.DATABASE_IN_FILE, sql=Sql("-e --execute")),
    Program("osql isql tsql mssql-cli Invoke-Sqlcmd", sql=Sql("-Q -q --query -Query")),
    Program(
        "sqlcmd",
        sql=Sql("-Q -q --query -Query", file_options="-i --input-file"),
        target=Target("-S --server", "SQLCMDSERVER"),
    ),
    Program(
        "clickhouse clickhouse-client",
        sql=Sql("-q --query", when="..., not local"),
        target=Target(_HOST_FLAGS, "CLICKHOUSE_HOST", operands=URL_OPERAND),
    ),
    Program("impala-shell", sql=Sql("-q --query", when="..., not local")),
    Program(
        "cqlsh",
        sql=Sql("-e --execute", file_options="-f --file"),
        target=Target(variables="CQLSH_HOST", operands=HOST_IN_FIRST_OPERAND),
    ),
    Program(
        "ycqlsh trino presto hive beeline spark-sql ksql dbsqlcli athenacli",
        sql=Sql("-e --execute", file_options="-f --file"),
    ),
    Program("sqlplus sql sqlcl cypher-shell hdbsql", sql=Sql(in_operands=True)),
    Program("surreal", sql=Sql("-e --execute -q --query", when="sql")),
    Program("steampipe", sql=Sql(in_operands=True, when="sql|query")),
    Program("pg_dump pg_dumpall", prints=_pg_dump_output, target=_POSTGRES_HOST),
    Program("pgbench createdb vacuumdb", target=_POSTGRES_HOST),
    Program("mysqldump mariadb-dump", prints=_mysqldump_output, target=_MYSQL_HOST),
    Program("mongodump mongoexport", target=_MONGO_HOST),
)
