from tests.support.answers import messages
from tests.support.world import hook


def test_a_hook_and_a_rule_decide_together(daemon):
    daemon.configure(hook("no-rm", "grep -q 'rm -rf' && { echo Use trash. >&2; exit 2; }; true"))
    daemon.add_rule("careful", "Careful.", event="bash", pattern=r"\brm\b")

    denied = daemon.bash("rm -rf build")

    assert (denied.permission, denied.reason) == ("deny", "[no-rm] Use trash.")
    assert messages(denied) == ["[careful] Careful."]
    assert not daemon.bash("ls").has_decision
