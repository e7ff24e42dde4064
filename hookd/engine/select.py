"""Which hooks a call is for."""

import os

from hookd.model.call import Call
from hookd.model.events import AFTER_TOOL
from hookd.model.places import relative_to
from hookd.model.specs import Hook, Paths


def why_not(hook: Hook, call: Call) -> str | None:
    """Return why `hook` passes over this call, or None if it runs."""
    if hook.matcher and call.tool and not any(map(hook.matcher.pattern.match, call.tool_names)):
        return f'its matcher "{hook.matcher.text}" does not match {call.tool}'
    if hook.paths and not _in_paths(hook.paths, hook.root, call):
        return f"the file is not in its paths ({', '.join(hook.paths.globs)})"
    return None


def _in_paths(paths: Paths, root: str | None, call: Call) -> bool:
    file = call.file
    if file is None or (call.name in AFTER_TOOL and call.args.get("deleted")):
        return False
    base = root or os.path.normpath(call.project)
    # A layer's root is a real path, while the caller may have come through a symlink.
    relative = relative_to(file, base) or relative_to(os.path.realpath(file), base)
    return paths.spec.match_file(relative or file)
