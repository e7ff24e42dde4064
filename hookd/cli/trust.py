"""`hookd trust` and `hookd untrust`."""

import os
import shlex

from hookd.cli import local
from hookd.cli.output import AsJson, say, say_json, say_result, say_table
from hookd.model.specs import Rule


def trust(directory: local.Directory = None, as_json: AsJson = False) -> None:
    """Let a directory's config run code and override other layers."""
    from hookd.config.trust import set_trust

    root = local.existing_directory(directory)
    changed = set_trust(root, trusted=True)
    local.tell_daemon()
    entries = list(local.load(root).entries())
    own = [
        (hook, state)
        for hook, state in entries
        if hook.root == root and state.name == "on" and not isinstance(hook, Rule)
    ]
    if as_json:
        hooks = [local.describe(hook, state) for hook, state in own]
        say_json({"directory": root, "trusted": True, "changed": changed, "hooks": hooks})
        return
    lead = "Trusted" if changed else "Already trusted:"
    say(f"{lead} {root}. {'It may run:' if own else 'It has no hooks yet.'}")
    say_table([(hook.name, local.what_it_does(hook)) for hook, _ in own], indent=2)
    say("Trust goes by path, so it also covers later edits and pulls.")
    for other in sorted({hook.root or "" for hook, state in entries if state.name == "untrusted"}):
        say(f"{other} has hooks too, and is not trusted: `hookd trust {shlex.quote(other)}`.")


def untrust(directory: local.Directory = None, as_json: AsJson = False) -> None:
    """Take back a directory's trust. Its rules still apply."""
    from hookd.config.trust import set_trust

    root = os.path.realpath(directory or ".")
    changed = set_trust(root, trusted=False)
    local.tell_daemon()
    text = f"{root} is no longer trusted." if changed else f"{root} was not trusted."
    say_result({"directory": root, "trusted": False, "changed": changed}, text, as_json)
