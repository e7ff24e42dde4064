"""The field `production`: a command's database, if it is elsewhere and named as production."""

import contextlib
import functools
import os
import re
from collections.abc import Iterator, Mapping

import msgspec

from hookd.analysis.disk import secret_files
from hookd.analysis.disk.stored import UnreadableFact
from hookd.analysis.disk.target import hosts_in, target_of
from hookd.analysis.paths import marks
from hookd.analysis.paths.context import is_within
from hookd.analysis.programs import database_use
from hookd.analysis.programs.destruction import row_of
from hookd.analysis.programs.effects import Effect
from hookd.analysis.programs.patterns import ALWAYS, ToolCall
from hookd.analysis.programs.senders import LOOPBACK
from hookd.analysis.walk.command import ExpandedCommand, Texts
from hookd.secrets import dotenv
from hookd.util.files import file_stamp
from hookd.util.paths import ancestry
from hookd.util.regexes import lazy_regex

_PRODUCTION = lazy_regex(
    r"(?i)(?<![a-z])(?:db|pg|rds)?(?:prod|production|prd|live)(?:db)?(?![a-z])"
)
_NOT_LIVE = lazy_regex(
    r"(?i)(?<![a-z])(?:(?:non|pre|not)[_-]?prod|test|stag(?:e|ing)|dev|copy|clone|sandbox|preview)"
    r"(?:ing|uction)?(?![a-z]|$(?<=\.dev)|$(?<=\.test))"
)
_ON_THIS_MACHINE = lazy_regex(rf"(?i){LOOPBACK}|::1|[/.].*|%2f.*|\(local\w*\).*")
_DATABASE_URL = lazy_regex(
    r"(?:jdbc:)?(?:postgres|mysql|maria|mongo|sqlserver|mssql|cockroach|libsql|oracle|clickhouse"
    r"|ecto|prisma|redshift)[\w+]*://"
)
_NAME_IN_URL = lazy_regex(
    r"://(?:.*@)?[^/?]*/([\w.-]+)|(?i:\b(?:dbname|database(?:name)?)=([\w.-]+))"
)
_VARIABLE = lazy_regex(r"\$\{?(\w+)\}?")

# Where apps look for their database. An address that is there for tests comes first for those.
_ADDRESS_VARIABLES = [
    "DATABASE_URL",
    "DATABASE_URI",
    "DB_URL",
    "DB_URI",
    "POSTGRES_URL",
    "POSTGRES_PRISMA_URL",
    "MYSQL_URL",
    "MONGODB_URI",
    "MONGODB_URL",
    "MONGO_URI",
    "MONGO_URL",
    "SQLALCHEMY_DATABASE_URI",
    "FLYWAY_URL",
    "SPRING_DATASOURCE_URL",
    "TURSO_DATABASE_URL",
    "GOOSE_DBSTRING",
    "DB_HOST",
    "DATABASE_HOST",
    "POSTGRES_HOST",
    "MYSQL_HOST",
    "PGHOST",
]
_TEST_VARIABLES = ["TEST_DATABASE_URL", "DATABASE_URL_TEST", "DATABASE_TEST_URL", "TEST_DB_URL"]
_NAME_VARIABLES = [
    "DB_NAME",
    "DB_DATABASE",
    "DATABASE_NAME",
    "POSTGRES_DB",
    "MYSQL_DATABASE",
    "PGDATABASE",
]
_MODE_VARIABLES = ["RAILS_ENV", "APP_ENV", "MIX_ENV", "NODE_ENV"]
_NAME_FLAGS = (
    "-d",
    "-D",
    "--dbname",
    "--database",
    "--db",
    "-a",
    "--app",
    "--env",
    "--environment",
)


class _Database(msgspec.Struct):
    hosts: Texts = ()
    names: list[str] = []  # Of the database, and of the variable or file that gives its address.
    is_hosted: bool = False  # It is on another machine, though no host is named.


def production_database(command: ExpandedCommand, call: ToolCall, *, is_test: bool) -> Texts:
    """Return the names that say so, which never hold a password."""
    settings = _Settings(command, call, is_test=is_test)
    if database_use.is_client(row_of(call.name)):
        database = _of_client(command, call, settings)
    else:
        database = _of_app(call, settings, is_test=is_test)
    hosts = [host for host in database.hosts if not _ON_THIS_MACHINE.fullmatch(host)]
    # A host of one word is mostly a container of this machine's, such as `db`.
    is_elsewhere = any("." in host or _is_production(host) for host in hosts)
    machines = list(_machines(command))
    if not (is_elsewhere or machines or (database.is_hosted and len(hosts) == len(database.hosts))):
        return ()
    if any(map(_NOT_LIVE.search, database.names)):  # Such as `shop_test`, on whichever server.
        return ()
    if any(map(_NOT_LIVE.search, hosts)):
        return ()
    return tuple(dict.fromkeys(filter(_is_production, [*hosts, *database.names, *machines])))


def _is_production(name: str) -> bool:
    return bool(_PRODUCTION.search(name)) and not _NOT_LIVE.search(name)


def _targets(command: ExpandedCommand) -> Texts:
    with contextlib.suppress(UnreadableFact):
        return target_of(command, lambda: None)
    return ()


def _machines(command: ExpandedCommand) -> Iterator[str]:
    """Yield the names of the other machine that it is sent to. A local container is none."""
    if (sender := command.sender) and (machine := command.context.machine):
        outer = [*_machines(sender), *_targets(sender)]
        is_container = Effect.DELETE_VOLUMES in sender.program.destroys
        if not is_container or any("." in name or _is_production(name) for name in outer):
            yield from (*outer, marks.shown(machine.name), *sender.arguments.given("--namespace"))


def _of_client(command: ExpandedCommand, call: ToolCall, settings: "_Settings") -> _Database:
    client = row_of(call.name).sql
    if call.fits("--local, d1 !--remote"):
        return _Database()
    words = [*call.given(*_NAME_FLAGS), *call.given("--server", "--db-url"), *call.words]
    database = _Database(is_hosted=bool(client and client.when != ALWAYS))
    for word in words:
        database.names += _names_in(word, settings)
    machines = set(_machines(command)) | {command.context.machine and command.context.machine.name}
    for target in _targets(command):
        if target not in machines:
            variables = _VARIABLE.findall(target)
            database.names += filter(None, map(settings.source_of, variables))
            database.hosts += hosts_in([settings.filled(target)])
    database.names += filter(None, [command.variable("PGDATABASE")])
    return database


def _names_in(word: str, settings: "_Settings") -> list[str]:
    """Return the database that a word names, by itself or in an address."""
    names = _VARIABLE.findall(word) if re.fullmatch(_VARIABLE.pattern, word) else []
    word = settings.filled(word)
    if found := _NAME_IN_URL.search(word):
        return [*names, found[1] or found[2]]
    return [*names, word] if re.fullmatch(r"[\w.:-]+", word) and ".sql" not in word else names


def _of_app(call: ToolCall, settings: "_Settings", *, is_test: bool) -> _Database:
    for word in (*call.words, *(value for values in call.values.values() for value in values)):
        address = re.sub(r"^\w+=", "", word)  # As in `make migrate DATABASE_URL=…`.
        if _DATABASE_URL.match(settings.filled(address)):
            return _Database(hosts_in([settings.filled(address)]), _names_in(address, settings))
    for name in (_TEST_VARIABLES if is_test else []) + _ADDRESS_VARIABLES:
        if address := settings.get(name):
            names = [settings.source_of(name), *_names_in(address, settings)]
            if "://" not in address:
                names = [*names[:2], *map(settings.get, _NAME_VARIABLES)]
            if not is_test:
                names.append(settings.mode if _is_production(settings.mode) else "")
            address = settings.filled(address)
            is_file = address.startswith(("file:", "sqlite"))
            return _Database(() if is_file else hosts_in([address]), list(filter(None, names)))
    return _Database()


class _Settings:
    """The variables that a program has, or would load from the project's `.env` files."""

    def __init__(self, command: ExpandedCommand, call: ToolCall, *, is_test: bool) -> None:
        self._command = command
        modes = [*call.given("--env", "--environment"), *map(command.variable, _MODE_VARIABLES)]
        self.mode = next(filter(None, modes), "test" if is_test else "")
        usual = [f".env.{self.mode}.local", f".env.{self.mode}"]
        usual += [".env.testing", ".env"] if is_test else [".env.local", ".env"]
        paths = list(map(command.absolute, command.notes.named_env_files))
        for directory in reversed(ancestry(command.directory) if "/" in command.directory else []):
            if directory == command.directory or is_within(directory, command.context.project):
                paths += (f"{directory}/{name}" for name in usual)
        stamps = {} if command.context.machine else {path: file_stamp(path) for path in paths}
        self._files = {path: _assignments(path, stamp) for path, stamp in stamps.items() if stamp}

    def _file_with(self, name: str) -> str | None:
        is_set_by_line = name in self._command.variables
        # `source .env` replaces what the caller has set. A library that loads the file does not.
        if is_set_by_line or (self._command.variable(name) and not self._is_sourced):
            return None
        return next((path for path, values in self._files.items() if name in values), None)

    @property
    def _is_sourced(self) -> bool:
        return self._command.notes.sources_env_file

    def get(self, name: str) -> str:
        if path := self._file_with(name):
            return self._files[path][name]
        return self._command.variable(name) or ""

    def source_of(self, name: str) -> str:
        """Return the name of the file that sets it, if that name says production."""
        file = os.path.basename(self._file_with(name) or "")
        return file if _is_production(file) else ""

    def filled(self, text: str) -> str:
        return _VARIABLE.sub(lambda found: self.get(found[1]) or found[0], text)


@functools.lru_cache(maxsize=128)
def _assignments(path: str, _stamp: object) -> Mapping[str, str]:
    entries = dotenv.entries(secret_files.text_of(path) or "")
    return {entry.name: entry.value for entry in entries if entry.name and not entry.is_comment}
