"""`hookd paths`."""

import glob
import os

from hookd.cli import local
from hookd.cli.output import AsJson, say_json, say_table
from hookd.util import paths
from hookd_protocol import socket_path


def show_paths(directory: local.Directory = None, as_json: AsJson = False) -> None:
    """Show where hookd keeps its files and looks for config."""
    here = local.existing_directory(directory)
    own = {
        "socket": socket_path(),
        "settings": paths.settings_file(),
        "state": paths.state_dir(),
        "log": paths.log_file(),
        "trust": paths.trust_file(),
    }
    config = [
        {"layer": root or "global", "path": path, "exists": exists}
        for root in (None, *paths.ancestry(here))
        for path, exists in _config_of(root)
        if exists or root in (None, here)
    ]
    if as_json:
        say_json(own | {"config": config})
        return
    rows = [(name, path, "") for name, path in own.items()]
    for one in config:
        layer = "global config" if one["layer"] == "global" else "project config"
        rows.append((layer, str(one["path"]), "found" if one["exists"] else ""))
    say_table(rows)


def _config_of(root: str | None) -> list[tuple[str, bool]]:
    from hookd.config.layer import config_files

    rules, name = paths.rules_dir(root), "hookify.*.local.md"
    files = [(path, os.path.exists(path)) for path, _ in config_files(root)]
    return [*files, (os.path.join(rules, name), bool(glob.glob(name, root_dir=rules)))]
