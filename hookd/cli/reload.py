"""`hookd reload`."""

from hookd.cli.local import ASK_TIMEOUT_S
from hookd.cli.output import AsJson, say, say_diagnostics, say_json
from hookd.util.text import counted
from hookd_protocol import Client


def reload(as_json: AsJson = False) -> None:
    """Reread config and trust now. Edits are also picked up by themselves."""
    with Client(timeout_s=ASK_TIMEOUT_S) as client:
        found = client.reload()
    if as_json:
        say_json(found)
    else:
        say(f"Reloaded the global config and {counted(len(found.projects), 'project')}.")
        say_diagnostics(found.diagnostics)
