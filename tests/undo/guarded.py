"""A repository with the packs and undo on, in which a person and two sessions work."""

from tests.support.acting_agent import Agent
from tests.support.world import table

OTHER = "other-session"


def guards(*more, packs='packs = ["git", "filesystem", "secrets"]\n', **options):
    return packs + table("[builtins.undo]", enabled=True, **options) + "".join(more)


class Guarded(Agent):
    def edit(self, path, content, **fields):
        """Write a file with the agent's tool."""
        given = {"file_path": str(self.inside(path)), "content": content}
        fields |= {"tool_name": "Write", "tool_input": given, "call_id": f"call-{next(self._ids)}"}
        decision = self.fire("pre_tool_use", **fields)
        assert not decision.is_denied, decision.reason
        self.write(path, content)
        self.fire("post_tool_use", **fields)
        # Until its next event, a change to that file would be taken for its formatter's.
        self.begin("ls", session_id=fields.get("session_id", self.session))

    def outcomes(self, decision):
        return {run.name: run.outcome for run in decision.hooks}

    def passes(self, command):
        """Run it, and return its decision id. Some rule must have let it pass."""
        call_id = f"call-{next(self._ids)}"
        decision = self.begin(command, call_id=call_id)
        assert decision.permission is None, decision.reason
        assert "recoverable" in self.outcomes(decision).values()
        self.sh(command, check=False)
        self.end(command, call_id=call_id)
        return decision.decision_id

    def stop(self, command):
        decision = self.begin(command)
        assert decision.is_denied, command
        assert "internal error" not in decision.reason
        return decision.reason
