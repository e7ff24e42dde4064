"""Where hookd's own files are."""

import os

from hookd.util.regexes import lazy_regex

# The keys of a tool's input that name a file.
PATH_KEYS = ("file_path", "notebook_path", "path", "absolute_path")
_IN_A_CHECKOUT = lazy_regex(r"(/policies/[\w.-]+-[0-9a-f]{16})/[0-9a-f]{40,64}/.*(\.\w+)$")
_MAC_PREFIX = lazy_regex(
    r"(?i)(?:/System/Volumes/Data(?=/|$)|/Volumes/Macintosh HD(?=/|$))?"
    r"(?:/private(?=/(?:tmp|var|etc)(?:/|$)))?"
)


def _xdg(variable: str, default: str) -> str:
    value = os.environ.get(variable, "")
    # The XDG specification says to ignore a relative path.
    return os.path.join(value if os.path.isabs(value) else os.path.expanduser(default), "hookd")


def config_dir() -> str:
    return _xdg("XDG_CONFIG_HOME", "~/.config")


def settings_file() -> str:
    return os.path.join(config_dir(), "hookd.toml")


def system_config_dirs() -> list[str]:
    """Return them in the order in which they count: the XDG list puts its weightiest first."""
    listed = (os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":")
    bases = ["/etc", *reversed(list(filter(os.path.isabs, listed)))]
    found = dict.fromkeys(os.path.normpath(os.path.join(base, "hookd")) for base in bases)
    return [directory for directory in found if directory != os.path.normpath(config_dir())]


def state_dir() -> str:
    return _xdg("XDG_STATE_HOME", "~/.local/state")


def make_state_dir() -> str:
    os.makedirs(state_dir(), mode=0o700, exist_ok=True)
    return state_dir()


def log_file() -> str:
    return os.path.join(state_dir(), "hookd.log")


def env_file() -> str:
    return os.path.join(config_dir(), "env")


def outbox_file() -> str:
    return os.path.join(state_dir(), "outbox.db")


def undo_dir() -> str:
    return os.path.join(state_dir(), "undo")


def inventory_file() -> str:
    return os.path.join(state_dir(), "reported.json")


def trust_file() -> str:
    # In a directory of its own, so that watching it does not mean watching the log.
    return os.path.join(state_dir(), "trust", "trusted.json")


def lasting_source(source: str) -> str:
    """Return what stays the same of an entry's file. A git policy's move with each commit."""
    return _IN_A_CHECKOUT.sub(r"\1/*\2", source)


def atomcode_dir() -> str:
    return os.path.abspath(os.environ.get("ATOMCODE_HOME") or os.path.expanduser("~/.atomcode"))


def claude_dir() -> str:
    return os.path.abspath(os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude"))


def rules_dir(root: str | None) -> str:
    return os.path.expanduser("~/.claude") if root is None else os.path.join(root, ".claude")


def ancestry(directory: str) -> list[str]:
    """Return every directory from the filesystem root down to `directory`."""
    chain = [directory]
    while (parent := os.path.dirname(chain[-1])) != chain[-1]:
        chain.append(parent)
    return chain[::-1]


def nearest_existing(directory: str) -> str:
    """Return `directory`, or its closest parent that a process can work in."""
    while not os.access(directory + "/", os.X_OK) and directory != os.path.dirname(directory):
        directory = os.path.dirname(directory)
    return directory


def without_mac_prefix(path: str) -> str:
    """Return `/tmp/a` for `/private/tmp/a`, and `/Users` for `/System/Volumes/Data/Users`.

    On a Mac, each pair is one directory. They are told by name, so on every system.
    """
    prefix = _MAC_PREFIX.match(path)
    return path[prefix.end() :] or "/" if prefix and prefix[0] else path


def relative_to(path: str, directory: str) -> str | None:
    """Return the part of `path` below `directory`, if it is below it."""
    prefix = directory.rstrip("/") + "/"
    return path[len(prefix) :] if path.startswith(prefix) else None
