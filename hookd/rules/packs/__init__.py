"""The packs: directories of ordinary rule files that ship with hookd."""

import functools
import glob
import os

# What each stops.
PACKS = {
    "git": "Discarding uncommitted work, commits, branches or history",
    "filesystem": "Deleting or overwriting outside the project; erasing disks",
    "secrets": "Showing, overwriting or leaking keys and tokens",
    "self": "Changes to hookd's guards and to the agents' settings",
    "database": "Dropping, truncating, resetting; changing every row",
    "cloud": "Deleting cloud resources and stored objects",
    "kubernetes": "Deleting workloads, volumes and clusters; draining",
    "containers": "Removing volumes; pruning; giving a container the host",
    "infrastructure": "Destroying stacks; applying unreviewed; editing state",
    "publishing": "Publishing, unpublishing and yanking packages",
    "hosting": "Deleting or exposing repositories, apps and releases",
    "services": "Deleting from queues, secret stores, backups and APIs",
    "system": "Shutdowns, stopped services, broad kills, `curl | sh`",
}
ALL = "all"  # Stands for every pack, those of later releases included.
LEAVE_OUT = "!"  # Before a name, it takes that pack out of the same list's `all`.
DIRECTORY = os.path.dirname(os.path.abspath(__file__))


def pack_files(name: str) -> list[str]:
    return sorted(glob.glob(os.path.join(glob.escape(DIRECTORY), name, "hookify.*.local.md")))


@functools.cache
def rule_names() -> frozenset[str]:
    files = (os.path.basename(path) for pack in PACKS for path in pack_files(pack))
    return frozenset(file.split(".")[1] for file in files)


def pack_of(source: str) -> str | None:
    """Return the name of the pack that a rule file belongs to."""
    folder, name = os.path.split(os.path.dirname(source))
    return name if folder == DIRECTORY else None
