"""The ways in which a program sends data to another machine, for a row's `sends`."""

import re
from collections.abc import Callable
from typing import TypeAlias

import msgspec

from hookd.analysis.paths.marks import shown
from hookd.analysis.programs.patterns import Pattern, ToolCall
from hookd.analysis.programs.verbs import word_set
from hookd.util.regexes import lazy_regex

LOOPBACK = (
    r"(?:[\w.-]+\.)?localhost|127(?:\.\d+){3}|0\.0\.0\.0|\[::1\]|localhost\.localstack\.cloud"
    r"|host\.docker\.internal"
)
_MAX_ARGUMENT_CHARS = 100_000

# The values of these options prove who is calling, or say what to do with the answer.
_NOT_DATA = word_set(
    """-H --header -u --user -a --auth --oauth2-bearer -b --cookie -x --proxy -U --proxy-user
    --password --http-password -K --config -E --cert --key --netrc-file -o --output -O -w"""
)
_HEADER = lazy_regex(r"[\w-]+:(?!//|=|\d)")  # As HTTPie takes one.
_HOST = lazy_regex(r"(?:\w+://|(?i:tcp|udp|openssl)\w*:)?(?:[^/@\s]*@)?(\[::1\]|[\w.$(…){}-]*)")
_LOGIN_IN_URL = lazy_regex(r"(?<=://)[^/@\s]*@")
_REMOTE_PATH = lazy_regex(r"[^/]+:")


class Sending(msgspec.Struct):
    address: str  # Without any login. It holds a `$` if the line does not say.
    data: list[str]  # The arguments that are sent, other than to log in.
    takes_input: bool = True

    @property
    def host(self) -> str:
        found = _HOST.match(self.address)
        return found[1].lower() if found else ""

    @property
    def is_local(self) -> bool:
        return not self.host or bool(re.fullmatch(LOOPBACK, self.host))


Sender: TypeAlias = Callable[[ToolCall], Sending | None]


def like_curl(call: ToolCall) -> Sending:
    """It sends its input only if an argument says so."""
    data = _request_data(call)
    takes_input = any(re.search(r"[@<](?:-|/dev/stdin)|^-$", arg) for arg in data)
    return Sending(_url_among(data), [*data, call.stdin] if takes_input else data, takes_input)


def like_httpie(call: ToolCall) -> Sending:
    """It always sends its input."""
    data = _request_data(call)
    return Sending(_url_among(data), [*data, call.stdin])


def to_last_operand(call: ToolCall) -> Sending | None:
    """For `nc`, and for `dig`, where the name that is looked up is itself the data."""
    hosts = [word for word in call.words if not word.isdigit() and word != "-"]
    return Sending(hosts[-1], [*call.words, call.stdin]) if hosts else None


def to_first_operand(call: ToolCall) -> Sending | None:
    return Sending(call.words[0], []) if call.words else None


def to_remote_path(call: ToolCall) -> Sending | None:
    """For a copy whose last operand is like `host:path`."""
    is_remote = call.words and _REMOTE_PATH.match(call.words[-1])
    return Sending(call.words[-1], []) if is_remote else None


def uploads(pattern: Pattern) -> Sender:
    """For the client of a service, which sends all that it is given when `pattern` fits."""

    def sends(call: ToolCall) -> Sending | None:
        data = [*map(shown, call.args), call.stdin]
        return Sending("elsewhere", data) if call.fits(pattern) else None

    return sends


def _request_data(call: ToolCall) -> list[str]:
    """Return the arguments of an HTTP client, without its headers and its logins."""
    args = [shown(arg) for arg in call.args]
    return [
        _LOGIN_IN_URL.sub("", arg[:_MAX_ARGUMENT_CHARS], count=1)
        for previous, arg in zip(["", *args], args, strict=False)
        if not _takes_no_data(previous) and not _takes_no_data(arg.partition("=")[0])
        if not arg.startswith(("-H", "-u")) and not _HEADER.match(arg)
    ]


def _takes_no_data(flag: str) -> bool:
    """The flag may be the last of several letters, as in `-sH`."""
    return flag in _NOT_DATA or bool(re.fullmatch(r"-[a-zA-Z]+[Hu]", flag))


def _url_among(data: list[str]) -> str:
    """Prefer a whole URL, then a host with a port or a path, and then a bare host."""
    for shape in (r"\w+://", r"localhost|:\d*/|[\w-]+(?:\.[\w-]+)+[:/]", r"[\w-]+(?:\.[\w-]+)+\Z"):
        for arg in data:
            if not arg.startswith("-") and re.match(shape, arg):
                return arg
    return "$"
