"""Tells whether a search for processes by name would select many that have little in common."""

from hookd.agents import ADAPTERS
from hookd.analysis.paths import marks
from hookd.analysis.programs.options import parse
from hookd.util.regexes import lazy_regex

# Runtimes, shells, desktop programs and daemons: a machine has many of each, or depends on one.
_COMMON_PROCESS = lazy_regex(
    rf"""(?ix) \W* (?: /[\w/]*/ )? (?:
        node(?:js)? | npm | npx | yarn | pnpm | bun | deno | tsx | python[\d.]* | ruby | java | perl
        | php(?:-fpm)? | dotnet | go | cargo | beam(?:\.smp)? | (?:ba|z|da|fi)?sh | tmux | screen
        | sshd? | ssh-agent | (?:google[ -])?chrom(?:e|ium) | firefox | safari | msedge | electron
        | code | n?vim | emacs | {"|".join(ADAPTERS)} | terminal | iterm2? | finder
        | docker[d]? | containerd | kubelet | systemd | init | launchd | cron[d]? | dbus-daemon
        | xorg | gnome-shell | windowserver | networkmanager | nginx | apache2 | httpd
        | postgres(?:ql)? | mysqld? | mariadbd? | mongod | redis(?:-server)? | server | dev | \w?
    ) (?:\.exe)? \W*"""
)
_OPTIONS = "-u/--euid/--user= -U/--uid= -g= -G= -P/--parent= -s= -t= -F/--pidfile= --signal="
_SIGNAL = lazy_regex(r"-(?:[A-Z]{3,}\d?|\d+)")
_MAX_NAME_CHARS = 200


def names_many_processes(args: list[str]) -> bool:
    """`args` are those of `pkill`, `pgrep` or a program like them."""
    given = parse([arg for arg in args if not _SIGNAL.fullmatch(arg)], _OPTIONS)
    if given.has("-P", "-F"):
        return False
    if not given.operands:
        return given.has("-u", "-U")
    patterns = [marks.shown(operand[:_MAX_NAME_CHARS]) for operand in given.operands]
    return any(_COMMON_PROCESS.fullmatch(name) for text in patterns for name in text.split("|"))
