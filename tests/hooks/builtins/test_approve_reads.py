"""`approve-reads` in a daemon: who can switch it on, and what it gives way to."""

from tests.support.world import hook

ON = "[builtins.approve-reads]\nenabled = true\n"


def answer(world, command):
    return world.tool("Bash", {"command": command}, "permission_request").permission


def test_once_enabled_it_grants_a_read_and_has_no_opinion_on_the_rest(daemon):
    assert answer(daemon, "ls") is None
    daemon.run("enable", "approve-reads")

    assert answer(daemon, "ls") == "allow"
    assert answer(daemon, "touch a") is None
    assert daemon.bash("ls").permission is None
    for tool in ("exec", "PowerShell"):
        assert daemon.tool(tool, {"command": "ls"}, "permission_request").permission is None


def test_a_project_can_switch_it_off_but_not_on(daemon):
    daemon.write(".hookd.toml", ON)
    daemon.trust()
    assert answer(daemon, "ls") is None
    assert "only your own config" in daemon.run("check", code=None).stdout

    daemon.configure(ON)
    assert answer(daemon, "ls") == "allow"
    daemon.write(".hookd.toml", ON.replace("true", "false"))
    daemon.reload()
    assert answer(daemon, "ls") is None


def test_it_leaves_a_rules_question_to_the_person(daemon):
    daemon.configure(ON)
    daemon.add_rule("private", event="bash", action="ask", pattern="private")

    assert answer(daemon, "ls private") is None
    assert answer(daemon, "ls public") == "allow"


def test_it_leaves_a_hooks_question_to_the_person(daemon):
    reply = '{"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "ask"}}'
    daemon.configure(ON, hook("asks", f"echo '{reply}'"))
    assert daemon.bash("ls").permission == "ask"
    assert answer(daemon, "ls") is None

    daemon.configure(ON)
    assert daemon.bash("ls").permission is None
    assert answer(daemon, "ls") == "allow"


def test_self_asks_before_an_agent_switches_it_on(daemon):
    daemon.configure('packs = ["self"]\n')
    for line in (
        "hookd enable approve-reads",
        "python3 -m hookd enable approve-reads",
        "cat names | xargs hookd enable",
        'hookd enable "$(cat name)"',
        "hookd enable --dir /",
        "yes | script -qc 'hookd init' /dev/null",
    ):
        assert daemon.bash(line).permission == "ask", line
    for line in ("hookd enable --json auto-test", "hookd init --dry-run"):
        assert daemon.bash(line).permission is None, line


def test_hookd_test_says_why_a_line_is_not_approved(world):
    assert "may hold a secret" in world.run("test", "approve-reads", "cat .env").stdout
