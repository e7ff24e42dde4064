"""The traits of each program, and what makes a reader do more than read."""

import re
from collections.abc import Callable

from hookd.analysis.programs.program import Trait

TRAITS = {
    Trait.READER: """cat head tail nl tac rev wc cut tr paste column fold comm cmp diff od hexdump
        strings ls stat du df pwd basename dirname realpath readlink which type whoami id uname date
        echo printf true false test [ [[ : cd pushd popd export set unset read sleep seq grep egrep
        fgrep jq ps pgrep lsof printenv nproc hostname md5sum sha1sum sha256sum sha512sum shasum
        cksum file rg tree sort uniq find fd fdfind sed git""",
    Trait.BUILTIN: """cd pushd popd export declare typeset local readonly unset set read alias eval
        source . trap command builtin exec noglob nocorrect : [[""",
    Trait.SAME_SHELL: "eval source . command builtin time",
    Trait.DECLARES: "export declare typeset local readonly",
    Trait.PRINTS_TEXT: "echo printf cat",
    Trait.ECHOES: "echo printf print",
    Trait.MOVES: "mv gmv",
    Trait.COPIES: "cp gcp mv gmv ln gln install ginstall ditto rsync scp",
    Trait.DELETES_TREES: "find gfind rimraf del-cli rsync",
    Trait.PATCHES: "git patch apply_patch applypatch fallocate",
    Trait.APPENDS_WITH_FLAG: "tee gtee sponge",
    Trait.KEEPS_CONTENT: "touch",
    Trait.SWITCHES_TARGET: "kubectx",
}


def has_option(pattern: str) -> Callable[[list[str]], bool]:
    return lambda args: any(re.match(pattern, arg) for arg in args)


_PRINTS_LINES = r"(?:(?:\d+|\$|/[\w .^()-]+/)(?:,(?:\+?\d+|\$))?p;?)+"


def _sed_acts(args: list[str]) -> bool:
    """A script can write files and run commands, so only one that prints lines is let through."""
    others = [arg for arg in args if not re.fullmatch(r"-[nEr]+", arg)]
    if not others or any(arg.startswith("-") for arg in others):
        return True
    return not re.fullmatch(_PRINTS_LINES, others[0])


def _uniq_acts(args: list[str]) -> bool:
    """Its second operand is a file to write."""
    return sum(arg == "-" or not arg.startswith("-") for arg in args) > 1 or "--" in args


def _date_acts(args: list[str]) -> bool:
    """It sets the clock with `-s`, or when it is given a time in digits."""
    return any(re.match(r"-[uR]*s|--s|[\d.]+$", arg) for arg in args)


def _hostname_acts(args: list[str]) -> bool:
    """It renames the machine when it is given a name, or a file that holds one."""
    return not all(re.fullmatch(r"-[aAdfiIs]+|--(?:fqdn|short|long|domain)", arg) for arg in args)


ACTS = {
    "rg": has_option(r"--pre|--hostname-bin"),
    "tree": has_option(r"-\w*[oR]|--o"),
    "sort": has_option(r"-\w*o|--o|--co"),
    "file": has_option(r"-\w*C|--co"),
    "find": has_option(r"-(?:delete|exec|ok|fprint|fls)"),
    "fd fdfind": has_option(r"-\w*[xX]|--exec"),
    "sed": _sed_acts,
    "uniq": _uniq_acts,
    "date": _date_acts,
    "hostname": _hostname_acts,
}
