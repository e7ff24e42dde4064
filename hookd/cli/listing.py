"""`hookd list`."""

from hookd.cli import local
from hookd.cli.output import AsJson, say, say_json, say_table, short_path
from hookd.model.specs import Hook, Rule
from hookd.rules.packs import pack_of
from hookd.util.text import counted, shorten


def list_entries(directory: local.Directory = None, as_json: AsJson = False) -> None:
    """List the hooks and rules that apply in a directory."""
    snapshot = local.load(directory)
    entries = list(snapshot.entries())
    if as_json:
        hooks = [local.describe(hook, state) for hook, state in entries]
        say_json({"hooks": hooks, "diagnostics": snapshot.diagnostics})
        return
    say_table(
        [(hook.name, state.name, *_columns(hook)) for hook, state in entries],
        heading=("NAME", "STATE", "KIND", "EVENT", "ACTION", "PATTERN OR COMMAND", "FILE"),
    )
    if snapshot.diagnostics:
        say(f"{counted(len(snapshot.diagnostics), 'problem')}; `hookd check` has the details.")


def _columns(hook: Hook) -> tuple[str, ...]:
    event = hook.event if isinstance(hook, Rule) else ",".join(sorted(hook.events))
    if hook.matcher:
        event += f"({hook.matcher.text})"
    action = hook.action if isinstance(hook, Rule) else "send" if hook.kind == "webhook" else "run"
    does = shorten(local.what_it_does(hook), 48)
    pack = pack_of(hook.source)
    file = f"the {pack} pack" if pack else short_path(hook.place)
    return hook.kind + " (locked)" * hook.locked, shorten(event, 40), action, does, file
