"""Commands that give each kind of answer, and ways to look at what came of them."""

import json
import re
import shlex

from tests.support.world import wait_for

WAY_FORWARD = re.compile(r"\n?hookd: (to let this call through|\S+ is locked, so `hookd allow`).*")
BUILT_INS = {
    *("tool-audit-log", "turn-stats", "session-summary"),
    *("error-report", "response-validation", "auto-commit"),
}


def prints(answer):
    text = answer if isinstance(answer, str) else json.dumps(answer)
    return f"printf '%s\\n' {shlex.quote(text)}"


def specific(**fields):
    return prints({"hookSpecificOutput": fields})


def denies(reason="No."):
    return f"echo {shlex.quote(reason)} >&2; exit 2"


def denies_if(text):
    return f"if grep -qF -- {shlex.quote(text)}; then {denies()}; fi"


def rewrites(command):
    return specific(updatedInput={"command": command})


def waits_for(path):
    return f"until [ -e {path} ]; do sleep 0.01; done"


ALLOWS = specific(permissionDecision="allow")
ASKS = specific(permissionDecision="ask", permissionDecisionReason="Sure?")


def outcomes(decision):
    return {run.name: run.outcome for run in decision.hooks if run.name not in BUILT_INS}


def messages(decision):
    """All but the one on `hookd allow`, which every denial has."""
    return [text for text in decision.system_messages if not WAY_FORWARD.fullmatch(text)]


def told(decision):
    return "\n".join(messages(decision))


def pid_in(path):
    return int(wait_for(lambda: path.exists() and path.read_text().strip()))


def replies(connection):
    """Yield each message that arrives, until the daemon closes the connection."""
    with connection.makefile("rb") as lines:
        yield from map(json.loads, lines)
