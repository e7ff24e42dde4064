"""Where hookd's installed programs are."""

import os
import sys
import sysconfig

from hookd_protocol import HookdError


def program_path(name: str) -> str:
    """Return an absolute path that stays the same across upgrades.

    Symlinks are kept, since it is their targets that package managers move.
    """
    started_as = os.path.abspath(sys.argv[0])
    folders = [os.path.dirname(started_as), os.path.dirname(os.path.realpath(started_as))]
    for folder in [*folders, sysconfig.get_path("scripts")]:
        path = os.path.join(folder, name)
        if os.path.isfile(path) and os.access(path, os.X_OK):
            return path
    raise HookdError(f"cannot find the program {name}; install hookd again")


def start_daemon() -> None:
    """Start the daemon as an agent's first call would."""
    import subprocess

    done = subprocess.run([program_path("hookd-relay"), "--start"], capture_output=True)
    if done.returncode:
        said = done.stderr.decode(errors="replace").removeprefix("hookd-relay: ").splitlines()
        raise HookdError("\n".join([*filter(None, said[:-1]), "Try `hookd serve`."]))
