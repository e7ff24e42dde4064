"""A daemon reads one home's config, so it must not judge a caller whose config is elsewhere."""

import os
import pwd
from collections.abc import Mapping

from hookd.util.paths import system_config_dirs
from hookd.util.text import shorten
from hookd_protocol import HookdError
from hookd_protocol.errors import OTHER_HOME

# For each directory of config: the variable that moves it, its place in the home otherwise,
# and hookd's part of it.
_PLACES = (
    ("XDG_CONFIG_HOME", ".config", "hookd"),
    ("XDG_STATE_HOME", ".local/state", "hookd/trust"),
    ("ATOMCODE_HOME", ".atomcode", ""),
    ("", ".claude", ""),
)
_VARIABLES = ("HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "ATOMCODE_HOME", "XDG_CONFIG_DIRS")


class DaemonHome:
    def __init__(self) -> None:
        self._home = os.path.expanduser("~")
        self._places = _places(self._home, os.environ)
        self._system = system_config_dirs()
        self._values = list(map(os.environ.get, _VARIABLES))

    def mismatch(self, env: Mapping[str, str] | None, *, is_agent: bool) -> HookdError | None:
        """Return why a caller with this environment cannot be judged here, if it cannot.

        A program chooses its daemon, so it is refused only if it has config of its own.
        """
        if not env or list(map(env.get, _VARIABLES)) == self._values:
            return None
        if not (home := env.get("HOME", "")).startswith("/"):
            return None
        is_elsewhere = not _is_same(home, self._home)
        for (name, _, _), own, theirs in zip(
            _PLACES, self._places, _places(home, env), strict=True
        ):
            # An agent started from a desktop lacks the shell's variables, and means no other place.
            is_meant = is_agent and (is_elsewhere or env.get(name))
            if (is_meant or os.path.lexists(theirs)) and not _is_same(own, theirs):
                return _refusal(own, theirs, name if env.get(name) or not is_elsewhere else "HOME")
        for base in (env.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":"):
            if base.startswith("/") and os.path.lexists(theirs := os.path.join(base, "hookd")):
                if not any(_is_same(own, theirs) for own in [*self._system, self._places[0]]):
                    return _refusal(self._system[-1], theirs, "XDG_CONFIG_DIRS")
        return None

    def yields_to(self, env: Mapping[str, str]) -> bool:
        """Whether a daemon that some stray call started should make way for this caller."""
        if not os.path.isdir(self._home):
            return True
        try:
            account = pwd.getpwuid(os.geteuid()).pw_dir
        except KeyError:
            return False
        return _is_same(env.get("HOME", ""), account) and not _is_same(self._home, account)


def _places(home: str, env: Mapping[str, str]) -> list[str]:
    bases = [
        value if (value := env.get(name, "")).startswith("/") else os.path.join(home, usual)
        for name, usual, _ in _PLACES
    ]
    return [os.path.normpath(f"{base}/{own[2]}") for base, own in zip(bases, _PLACES, strict=True)]


def _is_same(one: str, other: str) -> bool:
    if one == other or "\0" in one + other:
        return one == other
    return os.path.realpath(one) == os.path.realpath(other)


def _refusal(own: str, theirs: str, variable: str) -> HookdError:
    # Two daemons cannot share a state directory, so only another home can have its own.
    both = "give each its own HOOKD_SOCKET" if variable == "HOME" else f"set {variable} alike"
    return HookdError(
        f"the daemon on this socket reads {own}, not {shorten(theirs, 200)}, since it was started "
        f"with another {variable}. Run `hookd stop`, and the next call starts the right one; "
        f"to use both callers at once, {both}",
        OTHER_HOME,
    )
