"""The built-in hooks."""

from hookd.hooks.builtins import (
    auto_commit,
    error_report,
    response_validation,
    session_summary,
    tool_audit_log,
    turn_stats,
)
from hookd.hooks.builtins.definition import Definition
from hookd.model.specs import Builtin

BUILTINS: dict[str, Definition] = {
    "tool-audit-log": tool_audit_log.DEFINITION,
    "turn-stats": turn_stats.DEFINITION,
    "session-summary": session_summary.DEFINITION,
    "error-report": error_report.DEFINITION,
    "response-validation": response_validation.DEFINITION,
    "auto-commit": auto_commit.DEFINITION,
}


def default_hook(name: str) -> Builtin:
    definition = BUILTINS[name]
    return Builtin(
        name=name,
        events=frozenset(definition.events),
        source="",
        description=definition.description,
        enabled=definition.is_on,
        background=definition.run is None,
        options=definition.options(),
    )
