"""Output whose text is not known, but whose kind is: a download, a dump or a list of everything."""

import re

from hookd.agents import ADAPTERS
from hookd.analysis.paths import marks
from hookd.analysis.programs.options import parse
from hookd.util.regexes import lazy_regex

# Rules see these as `$…download` and `$…all`.
DOWNLOAD = marks.variable("…download")
EVERYTHING = marks.variable("…all")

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
_PKILL = "-u/--euid/--user= -U/--uid= -g= -G= -P/--parent= -s= -t= -F/--pidfile= --signal="
# A dump may drop each table before it makes it, and a query may write SQL for another client.
_DROPS = "DROP TABLE _;"
_KEEP_TABLES = frozenset({"--skip-add-drop-table", "--no-create-info", "-t", "--compact"})
_WRITES_DROPS = lazy_regex(r"(?i)'(?:drop|truncate) ")
_LISTS_ALL = lazy_regex(r"(?:ps|images|(?:container|image|volume|network) (?:ls|list|ps))(?: |$)")


def names_many_processes(args: list[str]) -> bool:
    """Whether `pkill`, `pgrep` or their kin would select processes that have little in common."""
    given = parse([arg for arg in args if not re.fullmatch(r"-(?:[A-Z]{3,}\d?|\d+)", arg)], _PKILL)
    if given.has("-P", "-F"):
        return False
    if not given.operands:
        return given.has("-u", "-U")
    choices = (one for name in given.operands for one in marks.shown(name[:200]).split("|"))
    return any(map(_COMMON_PROCESS.fullmatch, choices))


def downloaded_files(program: str, args: list[str]) -> list[str]:
    """Return the files that `curl` or `wget` saves, as a later command may name them."""
    output = "-o/--output=" if program == "curl" else "-O/--output-document="
    given = parse(args, output)
    names = given.given(output[:2])
    if not names and (program == "wget" or given.has("-O", "--remote-name")):
        names = [url.rpartition("/")[2] for url in given.operands if "://" in url]
    return [spelling for name in names if name != "-" for spelling in (name, f"./{name}")]


def listing(program: str, args: list[str], stdin: str | None) -> str | None:
    match program:
        case "curl" | "wget" | "fetch" | "http" | "https" | "xh" | "iwr" | "irm":
            return DOWNLOAD
        case "yes":
            return " ".join(args or ["y"]) + "\n"
        case "pg_dump" | "pg_dumpall" | "pg_restore":
            return _DROPS if {"-c", "--clean"} & set(args) else None
        case "mysqldump" | "mariadb-dump":
            return _DROPS if _KEEP_TABLES.isdisjoint(args) else None
        case "psql" | "mysql" | "mariadb" if any(map(_WRITES_DROPS.search, args)):
            return _DROPS
        case "pgrep" | "pidof":
            return EVERYTHING if names_many_processes(args) else None
        case "ps":
            return EVERYTHING if re.match(r"-?[a-z]{0,4}[axeA]", "".join(args[:1])) else None
        case "docker" | "podman" | "nerdctl":
            given = parse(args, "-f/--filter= --format=")
            is_all = _LISTS_ALL.fullmatch(" ".join(given.operands)) and not given.has("-f")
            return EVERYTHING if is_all else None
        case "grep" | "egrep" if stdin == EVERYTHING:
            return stdin if "-v" in args or names_many_processes(args) else None
        case "awk" if stdin == EVERYTHING:
            return stdin if re.match(r"\s*(?:NR ?> ?1)?\s*\{\s*print", "".join(args[-1:])) else None
        case "cut" | "tr" if stdin == EVERYTHING:
            return stdin
        case "gunzip" | "zcat" | "base64" | "sed" | "tr" if stdin == DOWNLOAD:
            return stdin
    return None
