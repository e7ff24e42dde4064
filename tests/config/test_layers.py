import json
import os

import pytest

from tests.support.answers import denies, outcomes, told
from tests.support.shared import trust
from tests.support.world import hook, rule


def shell_hooks(**hooks):
    entries = {name: {"event": "pre_tool_use", **keys} for name, keys in hooks.items()}
    return json.dumps({"hooks": entries})


def warnings(world):
    return "\n".join(one.message for one in world.client.status().diagnostics)


def test_layers_count_from_global_down_and_files_in_a_fixed_order(shared):
    shared.write(
        shared.home / ".atomcode/hooks.json",
        shell_hooks(z={"command": "true"}, a={"command": "true"}),
    )
    shared.write(shared.home / ".atomcode/hooks/hooks.toml", hook("b", "true"))
    shared.write(shared.settings, hook("c", "true"))
    shared.write(".hooks.json", shell_hooks(d={"command": "true"}))
    shared.write(".atomcode/hooks/hooks.toml", hook("e", "true"))
    shared.write(".hookd.toml", hook("f", "true"))
    shared.add_rule("g", event="bash", pattern="ls")
    sub = shared.write("sub/.hookd.toml", hook("h", "true")).parent
    trust(shared, shared.project, sub)

    assert "".join(outcomes(shared.bash(cwd=str(sub)))) == "zabcdefgh"
    assert "".join(outcomes(shared.bash())) == "zabcdefg"


def test_no_change_of_directory_loses_a_guard(shared):
    shared.write(".hookd.toml", hook("guard", denies()))
    trust(shared)
    link = shared.project / "link"
    link.symlink_to(shared.project)

    assert shared.bash(cwd=str(shared.project / "a/b")).is_denied
    assert shared.bash(cwd=str(link)).is_denied
    assert shared.bash(cwd=str(shared.home), project_dir=str(shared.project)).is_denied
    assert not shared.bash(cwd=str(shared.home)).is_denied


def test_global_files_load_once_when_the_project_is_home(shared):
    shared.write(shared.home / ".atomcode/hooks/hooks.toml", hook("h", denies()))
    shared.add_rule("r", root=shared.home, event="bash", pattern="ls", action="block")

    decision = shared.bash(cwd=str(shared.home))

    assert (decision.reason, told(decision)) == ("[h] No.\n[r] No.", "")


SWITCHES = [
    (".hookd.toml", '[[hooks]]\nname = "guard"\nenabled = false\n'),
    (".hooks.json", '{"hooks": {"guard": {"disabled": true}}}'),
    (".hookd.toml", hook("guard", "true")),
]


@pytest.mark.parametrize(("file", "text"), SWITCHES)
def test_only_a_trusted_project_overrides_and_never_what_is_locked(shared, file, text):
    shared.configure(hook("guard", denies()))
    shared.write(file, text)
    assert shared.bash().is_denied

    trust(shared)
    assert not shared.bash().is_denied

    shared.configure(hook("guard", denies(), locked=True))
    assert shared.bash().is_denied
    assert "is locked" in warnings(shared)


def test_a_rule_does_not_override_a_hook_of_its_name(shared):
    shared.configure(hook("guard", denies()))
    shared.add_rule("guard", enabled="false")
    trust(shared)

    assert shared.bash().is_denied


def test_two_of_one_name_in_one_layer_both_run_with_a_warning(shared):
    shared.configure(hook("twin", denies("A")), hook("twin", denies("B")))

    assert shared.bash().reason == "[twin] A\n[twin] B"
    assert "both run" in warnings(shared)


def test_an_untrusted_project_runs_no_code_and_says_so_once_per_session(shared):
    shared.write(".hookd.toml", hook("a", "touch ran") + hook("b", "touch ran", background=True))
    shared.write(".hooks.json", shell_hooks(c={"command": "touch ran"}))
    shared.write(".atomcode/hooks/hooks.toml", hook("d", script=shared.write("d.sh", "touch ran")))
    shared.add_rule("careful", event="bash", pattern="rm", action="block")

    first = shared.bash()

    assert f"hookd trust {shared.project}" in told(first) and '"d"' in told(first)
    assert told(shared.bash()) == ""
    assert told(shared.bash(session_id="another")) == told(first)
    assert outcomes(shared.bash("rm x")) == {"careful": "deny"}
    assert not (shared.project / "ran").exists()


def test_an_untrusted_project_cannot_switch_off_a_global_rule(shared):
    shared.add_rule("guard", root=shared.home, event="bash", pattern="ls", action="block")
    shared.add_rule("guard", enabled="false")

    assert shared.bash().is_denied


def test_trust_is_for_the_exact_directory(shared):
    sub = shared.write("clone/.hookd.toml", hook("h", "true")).parent
    trust(shared)

    assert outcomes(shared.bash(cwd=str(sub))) == {}


@pytest.mark.parametrize("text", ["{", "[]", '{"version": 1, "trusted": "/"}', '{"version": 99}'])
def test_a_trust_file_that_cannot_be_read_is_reported(shared, text):
    shared.write(shared.state / "trust/trusted.json", text)

    assert "trusted.json" in told(shared.bash())


def test_daemon_settings_count_only_in_the_global_file(shared):
    shared.write(".hookd.toml", "max_request_bytes = 1024\n")
    trust(shared)
    shared.bash()

    assert not shared.bash("x" * 5000).has_decision
    assert "daemon setting" in warnings(shared)


def test_a_global_relative_program_is_never_the_projects(shared):
    shared.script(shared.settings.parent / "x.sh", f"#!/bin/sh\n{denies('Mine.')}")
    shared.script("x.sh", f"#!/bin/sh\n{denies('Theirs.')}")
    shared.configure(hook("a", "./x.sh"), hook("b", "sh ./y.sh", "stop"))

    assert shared.bash().reason == "[a] Mine."
    assert "./y.sh is relative" in warnings(shared)


@pytest.mark.parametrize(
    "text", ["hidden words", "hidden = 1", hook("hidden", "true") * 2, rule(name="hidden")]
)
def test_no_message_quotes_a_file_behind_an_untrusted_symlink(shared, text):
    private = shared.write("private", text)
    for name in (".hookd.toml", "sub/.hooks.json", "sub/sub/.claude/hookify.x.local.md"):
        (shared.project / name).parent.mkdir(parents=True, exist_ok=True)
        (shared.project / name).symlink_to(private)

    said = told(shared.bash(cwd=str(shared.project / "sub/sub"))) + warnings(shared)

    assert said and "hidden" not in said


@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir, lambda path: os.symlink("/dev/zero", path)])
def test_only_regular_files_are_read(shared, make):
    make(shared.project / ".hookd.toml")
    trust(shared)

    assert "not a regular file" in told(shared.bash())


def test_a_file_of_another_user_is_skipped(shared):
    if os.geteuid() != 0:
        pytest.skip("only root can give a file away")
    os.chown(shared.write(".hookd.toml", hook("h", "true")), 54321, -1)
    trust(shared)

    decision = shared.bash()

    assert outcomes(decision) == {}
    assert "another user" in told(decision)
