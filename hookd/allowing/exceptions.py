"""`hookd allow --always`: the narrowest exceptions that excuse a stopped call."""

import contextlib
import glob
from collections.abc import Iterator
from datetime import date

import msgspec
import tomlkit

from hookd.allowing.stops import Stop
from hookd.analysis import analyze
from hookd.config.formats import toml
from hookd.config.formats.parsed import BadFile, Origin
from hookd.config.snapshot import Snapshot
from hookd.config.switches import saved_like
from hookd.journal.records import logged_call
from hookd.model.attribution import user_and_host
from hookd.model.call import Call
from hookd.model.specs import Rule, RuleException
from hookd.rules import judge
from hookd.rules.fields import category_of
from hookd.rules.search import Search
from hookd.util import paths
from hookd.util.files import replace_file
from hookd.util.repository import in_main_checkout
from hookd_protocol import HookdError

MAX_PARTS = 50  # Each is tried against the others.
REGEX_LIMIT_S = 1


class Table(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One `[[exceptions]]` table."""

    rule: str
    runs: str | None = None
    paths: tuple[str, ...] = ()
    project: str
    reason: str


Excused = tuple[str | None, tuple[str, ...]]  # The `runs` and `paths` for one part of a call.


def as_toml(tables: list[Table]) -> str:
    return "\n".join(f"[[exceptions]]\n{tomlkit.dumps(msgspec.to_builtins(one))}" for one in tables)


def exceptions_for(stop: Stop, reason: str, snapshot: Snapshot) -> list[Table]:
    """Return what `write` would add. Each table is needed, and together they let the call pass."""
    for (name, _), lock in stop.locks(snapshot.ownerships()).items():
        raise HookdError(f"--always lifts no locked guard, such as {name}. {lock.advice}")
    call = logged_call(stop.record)
    if call is None or not call.tool:
        raise _cannot("exceptions are for commands and paths")
    if stop.record.get("cut") or stop.record.get("masked"):
        raise _cannot("the log does not have the whole call, since it was long or held a secret")
    calls = [seen for part in call.parts() for seen in judge.judged_calls(part)]
    parts = list(dict.fromkeys(part for seen in calls for part in _parts_of(seen)))
    if len(parts) > MAX_PARTS:
        raise _cannot(f"it has more than {MAX_PARTS} commands or files")
    project = in_main_checkout(call.project)
    reason = reason.strip() or f"{user_and_host()[0]} allowed {stop.id} on {date.today()}."
    needed: list[Table] = []
    for rule in _rules_of(stop, snapshot):
        tables = [
            Table(rule=glob.escape(rule.name), runs=runs, paths=on, project=project, reason=reason)
            for runs, on in parts
        ]
        needed += _fewest(tables, rule, calls, snapshot)
    if not needed:
        raise HookdError(f"no exception is needed: as things stand, no rule stops {stop.id}")
    return needed


def write(tables: list[Table]) -> str:
    """Add them to the user's own config, which needs no trust and which no commit shares."""
    path, before = paths.settings_file(), ""
    try:
        with contextlib.suppress(FileNotFoundError), open(path, "rb") as file:
            before = file.read().decode()
        after = before + saved_like(before, "\n" + as_toml(tables)).removeprefix("\ufeff")
        if len(_read(after)) != len(_read(before)) + len(tables):
            raise BadFile("its exceptions cannot be added to")
    except (BadFile, UnicodeError) as error:
        raise HookdError(f"cannot change {path}: {error}; add this:\n{as_toml(tables)}") from None
    replace_file(path, after.encode())
    return path


def _cannot(cause: str) -> HookdError:
    return HookdError(f"no exception can be written for this call: {cause}; --for needs none")


def _read(text: str) -> list[RuleException]:
    return toml.parse(text.removeprefix("\ufeff"), Origin(paths.settings_file())).exceptions


def _rules_of(stop: Stop, snapshot: Snapshot) -> Iterator[Rule]:
    in_force = [hook for hook, state in snapshot.entries() if state.name == "on"]
    for name, source in stop.guards:
        for hook in in_force:
            if (hook.name, paths.lasting_source(hook.source)) == (
                name,
                paths.lasting_source(source),
            ):
                if not isinstance(hook, Rule):
                    raise _cannot(f"exceptions are for rules, and {name} is a {hook.noun}")
                yield hook


def _parts_of(call: Call) -> Iterator[Excused]:
    """A part that a glob cannot name exactly is left out: `rm *` would excuse every `rm`."""
    if call.tool != "Bash":
        if isinstance(path := call.file or call.args.get("path"), str):
            yield None, (_as_glob(call.absolute(path), call.project),)
        return
    # `_fewest` drops from the start, so a script's own command outlasts the one that runs it.
    for command in analyze(call).commands:
        touched = dict.fromkeys((*command.files.reads, *command.files.changes))
        is_exact = all(path.is_known for path in touched)
        if is_exact and command.has_known_arguments and not {"*", "?"} & set(command.text or ""):
            globs = tuple(_as_glob(str(path), call.project) for path in touched)
            if command.name and not (globs and command.only_passes_text):
                yield command.text, globs
            elif globs:
                yield None, globs


def _as_glob(path: str, project: str) -> str:
    below = paths.relative_to(path, project)
    return glob.escape(f"./{below}" if below else path).replace(",", "?")


def _fewest(tables: list[Table], rule: Rule, calls: list[Call], snapshot: Snapshot) -> list[Table]:
    existing = [one for layer in snapshot.locks.exceptions(rule) for one in layer]
    read = {table: _read(as_toml([table])) for table in tables}

    def passes_with(chosen: list[Table]) -> bool:
        exceptions = [*existing, *(one for table in chosen for one in read[table])]
        search = Search(REGEX_LIMIT_S)
        results = (
            judge.judge(rule, call, category_of(call) or "", search, lambda _: [exceptions])
            for call in calls
            if category_of(call) in rule.categories
        )
        return all(result is None or result.waiver for result in results)

    if not passes_with(tables):
        raise _cannot(
            f"what {rule.name} stops has a wildcard or an unknown value, or is no command or path"
        )
    for table in list(tables):
        if passes_with(others := [other for other in tables if other is not table]):
            tables = others
    return tables
