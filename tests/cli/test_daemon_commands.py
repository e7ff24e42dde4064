import pytest

from hookd import __version__
from tests.support.answers import ASKS, denies, denies_if
from tests.support.world import hook

BASH = ("fire", "pre_tool_use", "--tool", "Bash", "--input")
LS = '{"command":"ls"}'


def test_help_names_every_command_and_version_is_shown(world):
    listed = {line.split()[0] for line in world.run("--help").stdout.splitlines() if line.strip()}

    wanted = (
        "serve stop status reload fire test check list paths trust untrust enable disable rules"
    )
    assert listed >= set(wanted.split())
    assert world.run("--version").stdout == f"hookd {__version__}\n"


@pytest.mark.parametrize(
    ("command", "code", "first_line"),
    [("true", 0, "no opinion"), (denies(), 2, "deny [h] No."), (ASKS, 3, "ask [h] Sure?")],
)
def test_the_exit_status_of_fire_tells_the_decision(shared, command, code, first_line):
    shared.configure(hook("h", command))

    assert shared.run(*BASH, LS, code=code).stdout.splitlines()[0] == first_line


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (("fire", "pre_tol_use"), 'did you mean "pre_tool_use"'),
        (("fire", "--nonsense"), "--nonsense"),
        ((*BASH, "ls"), "--input is not JSON"),
        ((*BASH, "@gone.json"), "gone.json"),
        (("fire", "stop", "--set", "respons=x"), 'did you mean "response"'),
        (("fire", "stop", "--set", "edited_files=a.py"), "--set edited_files is not JSON"),
    ],
)
def test_an_error_exits_1_and_names_the_cause(shared, args, cause):
    assert cause in shared.run(*args, code=1).stderr


def test_fire_reads_stdin_passes_its_environment_and_explains_in_json(shared):
    shared.configure(hook("h", 'echo "$MINE" >&2; exit 2'), hook("other", "true", matcher="Write"))

    result = shared.json(*BASH, "-", "--explain", input=LS, env={"MINE": "mine"}, code=2)

    assert (result["permission"], result["reason"]) == ("deny", "[h] mine")
    assert "does not match Bash" in {one["name"]: one["why"] for one in result["not_run"]}["other"]


def test_a_hooks_text_cannot_drive_the_terminal(shared):
    shared.configure(hook("h", r"printf '\033[2Jx' >&2; exit 2"))

    assert r"\x1b[2Jx" in shared.run(*BASH, LS, code=2).stdout


def test_status_and_reload_show_projects_and_problems(shared):
    shared.bash()
    shared.write(shared.settings, hook("bad"))

    reloaded, status = shared.json("reload"), shared.json("status")

    assert (status["pid"], status["version"]) == (shared.daemon.pid, __version__)
    assert str(shared.project) in status["projects"]
    assert reloaded["diagnostics"] == status["diagnostics"] != []
    for command in ("status", "reload"):
        assert 'hook "bad"' in shared.run(command).stdout


def test_stop_returns_once_the_daemon_has_ended(daemon):
    assert daemon.json("stop") == {"stopped": True, "pid": daemon.daemon.pid}
    assert daemon.daemon.poll() == 0
    assert daemon.run("stop").stdout == "hookd is not running.\n"
    assert "hookd serve" in daemon.run("status", code=1).stderr


def test_trust_lists_what_may_run_and_both_ways_are_in_force_on_return(shared):
    shared.write(".hookd.toml", hook("guard", denies_if("ls")))
    assert not shared.bash().is_denied

    said = shared.run("trust").stdout

    assert shared.bash().is_denied
    assert "guard" in said and "pulls" in said
    again = shared.json("trust", shared.project)
    assert (again["changed"], [one["name"] for one in again["hooks"]]) == (False, ["guard"])
    assert shared.json("untrust")["changed"]
    assert not shared.bash().is_denied
