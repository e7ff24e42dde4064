"""Warns of the usual ways in which a hand-written format, lint or test hook fails in silence."""

from collections.abc import Iterator

from hookd.config.formats.toml_hooks import COMMAND_TIMEOUT_S
from hookd.config.layer import about
from hookd.config.snapshot import Snapshot
from hookd.hooks.builtins.project_tools import FORMAT, LINT, TEST
from hookd.hooks.builtins.project_tools.table import jobs_in
from hookd.model.events import AFTER_TOOL, STOPS
from hookd.model.specs import ProcessHook
from hookd.util.regexes import lazy_regex
from hookd_protocol import Diagnostic

# The line writes to stderr or answers in JSON, or else its author wants no word of a failure.
_HANDLES_FAILURE = lazy_regex(r">&2|/dev/stderr|\bjq\b|\{\W*(?:decision|hookSpecific)|\|\|\s*true")


def traps(snapshot: Snapshot) -> Iterator[Diagnostic]:
    for hook, state in snapshot.entries():
        if isinstance(hook, ProcessHook) and state.name == "on":
            if hook.dialect == "claude" and hook.scope.is_editable and not hook.via:
                yield from (about(hook, "warning", message) for message in _traps(hook))


def _traps(hook: ProcessHook) -> Iterator[str]:
    jobs = jobs_in(hook.command)
    sees_reads = not hook.matcher or hook.matcher.pattern.match("Read")
    if FORMAT in jobs and hook.events & AFTER_TOOL and sees_reads:
        yield (
            "it also runs after a file was only read, and may then rewrite it; "
            f'add `matcher = "Write|Edit"`, or use `hookd enable {FORMAT}`'
        )
    can_tell = hook.events & (AFTER_TOOL | STOPS) and not (hook.background or hook.fail_closed)
    if jobs & {LINT, TEST} and can_tell and not _HANDLES_FAILURE.search(hook.command):
        yield (
            "only exit status 2 and stderr reach the model, so it will not hear what this finds; "
            "end the command with `>&2 || exit 2`, "
            f"or use `hookd enable {TEST if TEST in jobs else LINT}`"
        )
    if TEST in jobs and hook.events & AFTER_TOOL and hook.timeout_s == COMMAND_TIMEOUT_S:
        yield f"the tests are cut short after {COMMAND_TIMEOUT_S:g} s; raise `timeout_secs`"
