"""Enters hookd in the settings that an administrator makes for every user."""

import os
import stat
import sys

from msgspec.structs import replace

from hookd.agents import ADAPTERS
from hookd.agents.adapter import Adapter, Site
from hookd.setup import install as agents
from hookd.setup.change import Setup
from hookd.setup.programs import program_path
from hookd.util.paths import ancestry, relative_to
from hookd_protocol import HookdError

_FOR_EVERYONE = (
    "Install hookd for everyone, as with `sudo pipx install --global`, or name a relay with --relay"
)


def site_of(adapter: Adapter, root: str = "/", *, fail_closed: bool = True) -> Site:
    if not adapter.managed:
        others = ", ".join(name for name, one in ADAPTERS.items() if one.managed)
        raise HookdError(
            f"{adapter.title} has no managed settings that can hold hookd, so each person must run"
            f" `hookd install {adapter.name}`. These agents have them: {others}"
        )
    root = os.path.realpath(root)
    site = replace(agents.site_of(adapter, None, fail_closed=fail_closed), root=root)
    for path in (site.path(installer.file) for installer in site.installers):
        # In an image, a link to an absolute path leads to this machine's own file.
        if not relative_to(os.path.realpath(path), root):
            raise HookdError(f"a link leads {path} out of {root}; replace that link")
    return site


def install(site: Site, relay: str | None) -> Setup:
    """`relay` is its path on the machines that get these files."""
    problem = None
    if relay is None:
        relay = program_path("hookd-relay")
        if site.root != "/" and (inside := relative_to(relay, str(site.root))):
            relay = f"/{inside}"
        elif closed := _closed_to_others(relay, program_path("hookd"), sys.executable):
            problem = f"{closed} is closed to other users, so they cannot run the relay"
            if site.root == "/":
                raise HookdError(f"{problem}. {_FOR_EVERYONE}")
    elif not os.path.isabs(relay) or os.path.basename(relay) != "hookd-relay":
        raise HookdError("--relay takes an absolute path that ends in /hookd-relay")
    setup = agents.install(replace(site, program_path=lambda name: relay))
    if problem:
        setup.next_steps.append(f"{problem}. {_FOR_EVERYONE}.")
    for change in setup.changes:
        if closed := _closed_to_others(change.path, below=str(site.root)):
            setup.next_steps.append(f"Other users cannot read {closed}; run `chmod o+rX` on it.")
    where = "" if site.root == "/" else " on each machine that gets these files"
    setup.next_steps.append(f"Every user's {site.adapter.title} calls {relay}{where}.")
    if limit := site.adapter.managed and site.adapter.managed.limit:
        setup.next_steps.append(f"A user can still switch hookd off, with {limit}.")
    return setup


def _closed_to_others(*files: str, below: str = "/") -> str | None:
    """Return the first path on the way to `files` that other users cannot pass or read."""
    for file in files:
        for path in [*ancestry(file), *ancestry(os.path.realpath(file))]:
            if relative_to(path, below) and os.path.exists(path):
                mode = os.stat(path).st_mode
                is_run = stat.S_ISDIR(mode) or mode & stat.S_IXUSR
                if not mode & (stat.S_IXOTH if is_run else stat.S_IROTH):
                    return path
    return None
