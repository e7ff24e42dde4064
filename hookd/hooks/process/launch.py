"""What a process hook is started with, and how it ended."""

import functools
import os
import signal
import zlib
from collections.abc import Mapping
from urllib.parse import quote

import msgspec

from hookd.hooks.process import executables
from hookd.model.call import Call
from hookd.model.specs import Hook, ProcessHook
from hookd.secrets import masking
from hookd.util.paths import nearest_existing

# Linux refuses to start a process if one variable, with its name, reaches 128 KiB.
MAX_VARIABLE_BYTES = 127 * 1024
MAX_QUOTED_CHARS = 500

# These describe the daemon, or an outer hook's event.
_NOT_INHERITED = frozenset(
    {
        *(
            "HOOKD_FILE",
            *executables.PLUGIN_ROOTS,
            *executables.PLUGIN_DATA,
            "ATOMCODE_HOOK_CONTEXT",
            "ATOMCODE_HOOK_EVENT",
        ),
        *("ATOMCODE_TOOL_NAME", "NOTIFY_SOCKET", "WATCHDOG_USEC", "WATCHDOG_PID"),
        *("LISTEN_FDS", "LISTEN_PID", "LISTEN_FDNAMES"),
    }
)


class HookInput(msgspec.Struct, frozen=True):
    """The event, as a dialect gives it to a hook."""

    stdin: bytes
    variables: dict[str, str] = {}
    missing: str | None = None  # Says what was too big to pass, if anything was.


class Launch(msgspec.Struct, frozen=True):
    argv: list[str]
    cwd: str
    env: dict[str, str]
    stdin: bytes
    umask: int = -1  # The daemon's own.


class Exit(msgspec.Struct, frozen=True):
    code: int
    out: str
    err: str
    timed_out: bool = False
    overflowed: bool = False

    def describe(self) -> str:
        how = f"exit status {self.code}"
        if self.code < 0:
            how = f"ended by signal {-self.code} ({signal.strsignal(-self.code)})"
        # The end of a traceback says the most.
        said = masking.mask(self.err or self.out)[-MAX_QUOTED_CHARS:]
        return f"{how}: {said}" if said else how


def chain_name(hook: Hook) -> str:
    """Return the hook's name as it is spelled in `HOOKD_HOOK`."""
    return quote(hook.name, safe=":/ ", errors="replace")


def chain_id(hook: Hook) -> str:
    """Return what tells this hook from others of its name, in `HOOKD_HOOK_IDS`."""
    identity = ascii((hook.source, hook.root, hook.name, sorted(hook.events)))
    return f"{zlib.crc32(identity.encode()):08x}"


def prepare(hook: ProcessHook, call: Call, given: HookInput) -> Launch:
    directory = hook.root or call.event.cwd
    if hook.cwd:
        directory = os.path.normpath(os.path.join(hook.root or call.project, hook.cwd))
    cwd = nearest_existing(directory)
    added = given.variables | {
        "CLAUDE_PROJECT_DIR": hook.root or call.project,
        "HOOKD_HOOK": ",".join([*call.hook_chain, chain_name(hook)]),
        "HOOKD_HOOK_IDS": ",".join([*call.hook_ids, chain_id(hook)]),
        "PWD": cwd,
    }
    if hook.main:
        added[executables.MAIN_CHECKOUT] = hook.main
    if file := call.file:
        added["HOOKD_FILE"] = file
    env = inherited_env(call) | _usable(added)
    return Launch(executables.argv(hook, env), cwd, env, given.stdin, call.umask)


def inherited_env(call: Call) -> dict[str, str]:
    return _own_env() if call.env is None else _inherited(call.env)


@functools.cache
def _own_env() -> dict[str, str]:
    return _inherited(os.environ)


def _inherited(env: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in _usable(env).items() if name not in _NOT_INHERITED}


def _usable(env: Mapping[str, str]) -> dict[str, str]:
    """Leave out what no process can be given, so that it cannot keep a guard from starting."""
    return {
        name: value
        for name, value in env.items()
        if name
        and "=" not in name
        and "\0" not in name + value
        and (
            len(name) + len(value) < MAX_VARIABLE_BYTES // 4
            or len(os.fsencode(name + value)) <= MAX_VARIABLE_BYTES + 100
        )
    }
