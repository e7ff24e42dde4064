"""`hookd check`."""

from typing import TYPE_CHECKING

from hookd.cli import local
from hookd.cli.output import AsJson, Finish, say, say_diagnostics, say_json
from hookd.model.specs import Rule
from hookd.util.text import counted, shorten
from hookd_protocol import Diagnostic

if TYPE_CHECKING:
    from hookd.config.snapshot import Snapshot
    from hookd.model.settings import Settings


def check(directory: local.Directory = None, as_json: AsJson = False) -> None:
    """Check the config that applies in a directory, with no daemon. Exits 1 on an error."""
    snapshot, settings = local.load_with_settings(directory)
    diagnostics = [*snapshot.diagnostics, *_wrong_examples(snapshot, settings)]
    entries = [local.describe(hook, state) for hook, state in snapshot.entries() if hook.source]
    errors = sum(found.level == "error" for found in diagnostics)
    if as_json:
        say_json({"hooks": entries, "diagnostics": diagnostics})
    else:
        say_diagnostics(diagnostics)
        on = [entry["kind"] == "rule" for entry in entries if entry["enabled"]]
        files = sum(len(layer.sources) for layer in snapshot.layers)
        say(
            f"{counted(len(on) - sum(on), 'hook')} and {counted(sum(on), 'rule')} in force, "
            f"from {counted(files, 'file')}: {counted(errors, 'error')}, "
            f"{counted(len(diagnostics) - errors, 'warning')}."
        )
        if not files:
            say("`hookd paths` shows where config is looked for.")
    if errors:
        raise Finish(1)


def _wrong_examples(snapshot: "Snapshot", settings: "Settings") -> list[Diagnostic]:
    from hookd.rules.samples import failed_examples
    from hookd.rules.search import Search

    search = Search(settings.regex_timeout_ms / 1000)
    return [
        Diagnostic(
            file=rule.source,
            line=example.line,
            level="error",
            message=f'rule "{rule.name}" {verb}: {shorten(example.text, 200)}',
        )
        for rule, state in snapshot.entries()
        if isinstance(rule, Rule) and state.name == "on"
        for example in failed_examples(rule, search)
        for verb in [
            "must match this, but does not"
            if example.must_match
            else "must not match this, but does"
        ]
    ]
