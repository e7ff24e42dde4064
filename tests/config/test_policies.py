"""Policies, from a directory and through git."""

import contextlib
import os
import shutil
import signal
import subprocess
import threading

import pytest

from hookd_protocol import Client
from tests.config.remotes import Repository, judged_by, policies
from tests.support.answers import outcomes, told
from tests.support.shared import trust
from tests.support.world import BIN, REPOSITORY, World, hook, rule, table, wait_for, webhook


@contextlib.contextmanager
def calling(world, reasons):
    """Keep calling, and collect the reason of each decision."""
    done = threading.Event()

    def call():
        with Client(world.socket, timeout_s=60) as client:
            while not done.wait(0.03):
                fields = {"tool_name": "Bash", "tool_input": {"command": "zap"}}
                reasons.append(client.fire("pre_tool_use", cwd=str(world.project), **fields).reason)

    thread = threading.Thread(target=call)
    thread.start()
    try:
        yield
        assert thread.is_alive()
    finally:
        done.set()
        thread.join()


def test_three_homes_follow_one_policy_and_no_call_goes_unjudged(need):
    need("ssh-keygen")
    with contextlib.ExitStack() as stack:
        homes = [stack.enter_context(contextlib.closing(World())).start() for _ in range(3)]
        by_hand, by_daemon, by_system = homes
        remote, reasons = Repository(by_hand), [[], [], []]
        remote.commit("one", key=remote.key)
        signed = ("policy", "add", remote.path, "--allowed-signers", remote.signers)
        by_hand.run(*signed)
        by_daemon.run(*signed, "--refresh-minutes", "0.02")
        entry = policies(git=remote.path, allowed_signers=remote.signers, refresh_minutes=0.02)
        by_system.stop()
        by_system.env["XDG_CONFIG_DIRS"] = str(by_system.root)
        by_system.write(by_system.root / "hookd/hookd.toml", entry)
        by_system.start()

        def all_reach(word, problem=""):
            done = by_hand.run("policy", "update", code=1 if problem else 0)
            assert problem in done.stderr
            for home in homes:
                wait_for(lambda home=home: home.bash("zap").reason == judged_by(word))
                wait_for(lambda home=home: problem in str(home.client.status().diagnostics))
                assert problem in told(home.bash(session_id=os.urandom(8).hex()))

        all_reach("one")
        with contextlib.ExitStack() as callers:
            for home, found in zip(homes, reasons, strict=True):
                callers.enter_context(calling(home, found))
            remote.commit("two", key=remote.key)
            all_reach("two")
            remote.commit("broken", key=remote.key, files={"hookd.toml": "[[hooks"})
            all_reach("two", "is broken: hookd.toml:1")
            remote.commit("unsigned")
            all_reach("two", "is not signed")
            last = remote.commit("three", key=remote.new_key("stranger"))
            all_reach("two", f"{last[:12]} is not signed")
            away = remote.path.rename(remote.path.with_name("away"))
            all_reach("two", "cannot reach")
            away.rename(remote.path)
            last = remote.commit("four", key=remote.key)
            for step in ("clone", "read-tree"):
                kill_update_after(by_hand, step)
                assert by_hand.bash("zap").reason == judged_by("two")
            all_reach("four")

        for found in reasons:
            assert found and set(found) <= set(map(judged_by, ("one", "two", "four")))
        assert len(list(by_hand.state.glob("policies/*/*/"))) == 3
        remote.path.rename(away)
        for home in homes:
            home.stop(signal.SIGKILL)
            assert home.start().bash("zap").reason == judged_by("four")
        (status,) = by_hand.json("policy", "status")["policies"]
        assert (status["name"], status["commit"], status["verified"]) == ("team", last, True)


def kill_update_after(world, step):
    """Run an update whose git kills it, once that step is done."""
    git = (
        f'#!/bin/sh\n{shutil.which("git")} "$@"\ncase "$*" in *" {step} "*) kill -9 $PPID;; esac\n'
    )
    folder = world.script(world.root / "bin/git", git).parent
    env = {"PATH": f"{folder}:{world.env['PATH']}"}
    assert world.spawn([BIN / "hookd", "policy", "update"], env=env).wait() == -signal.SIGKILL


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"rules/b.md": rule(pattern="a", must_match="b")}, "must match this"),
        ({"rules/b.md": rule(pattern="(")}, "bad regex"),
        ({"hookd.toml": hook("h", "./gone.sh")}, "gone.sh does not exist"),
        ({"hookd.toml": policies(path="x")}, "cannot name other policies"),
    ],
)
def test_a_revision_with_an_error_is_never_added(shared, remote, files, words):
    remote.commit("one", files=files)

    assert words in shared.run("policy", "add", remote.path, code=1).stderr
    assert not shared.settings.exists()


def test_rev_takes_a_branch_a_tag_or_a_commit_and_a_wrong_one_changes_nothing(shared, remote):
    first = remote.commit("one")
    remote.commit("two")
    remote.git("tag", "-am", "v2", "v2")
    remote.commit("three")

    for rev, word in ((first[:9], "one"), ("v2", "two"), ("main", "three")):
        shared.configure(policies(git=remote.path, rev=rev))
        wait_for(lambda word=word: shared.bash("zap").reason == judged_by(word))
    shared.configure(policies(git=remote.path, rev="nope"))

    wait_for(lambda: 'no branch, tag or commit "nope"' in told(shared.bash()))
    assert shared.bash("zap").reason == judged_by("three")


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"git": "--upload-pack=touch ran"}, "dash"),
        ({"git": "x", "rev": "--output=ran"}, "dash"),
        ({"git": "ext::sh -c touch% ran", "name": "ext"}, "not allowed"),
        ({"git": "x", "name": "../up"}, "may hold letters"),
        ({"git": "x", "path": "y"}, "either"),
        ({"path": "y", "allowed_signers": "z"}, "needs `git`"),
        ({"git": "x", "allowed_signers": "gone"}, "gone: No such file"),
        ({"git": "x", "refresh_minutes": 0}, "refresh_minutes"),
        ({"path": "gone"}, "does not exist"),
    ],
)
def test_a_bad_entry_is_told_and_runs_nothing(shared, keys, words):
    shared.configure(policies(**keys))

    wait_for(lambda: words in told(shared.bash()))
    assert not list(shared.root.rglob("ran"))


def test_git_never_prompts_and_a_password_is_never_shown(shared, receiver):
    receiver.reply = (401, b"")
    askpass = shared.script("ask.sh", f"#!/bin/sh\ntouch {shared.project}/ran\n")
    env = {"GIT_ASKPASS": str(askpass), "SSH_ASKPASS": str(askpass)}

    for login in ("me@", "me:hunter22@"):
        url = receiver.url.replace("//", f"//{login}")
        said = shared.run("policy", "add", url, env=env, code=1).stderr
        assert "cannot reach" in said and "hunter22" not in said

    assert not (shared.project / "ran").exists()


def test_a_projects_policy_waits_for_trust_and_stays_in_the_project(shared, remote, receiver):
    audit = webhook(receiver.url, trigger="session_start", background=True)
    remote.commit("one", files={"hookd.toml": hook("script", "./one.sh") + audit})
    shared.write(".hookd.toml", policies(git=remote.path, name="own"))

    assert 'the policy "own"' in told(shared.bash("zap"))
    assert "trust" in shared.run("policy", "update", code=1).stderr
    assert not list(shared.state.glob("policies/own-*"))

    trust(shared)

    wait_for(lambda: shared.bash("zap").reason == judged_by("one"))
    assert not shared.bash("zap", cwd=str(shared.home)).is_denied
    shared.fire("session_start")
    wait_for(lambda: receiver.requests)


def test_a_directory_is_a_layer_just_before_the_one_that_names_it(shared):
    folder = shared.project / "team"
    shared.write(folder / "rules/soft.md", rule(event="bash", pattern="zap"))
    shared.write(folder / "rules/hard.md", rule(pattern="zap", action="block", locked="true"))
    shared.configure(hook("mine", "true"))
    shared.run("policy", "add", "team")
    assert list(outcomes(shared.bash("zap"))) == ["hard", "soft", "mine"]
    assert not shared.json("policy", "add", "team")["changed"]

    for command in (
        "disable hard",
        "disable soft",
        "rules rm hard",
        "rules edit soft --action ask",
    ):
        assert 'policy "team"' in shared.run(*command.split(), code=1).stderr
    for name in ("soft", "hard"):
        shared.add_rule(name, root=shared.home, enabled="false")
    assert list(outcomes(shared.bash("zap"))) == ["hard", "mine"]

    folder.rename(shared.project / "moved")
    shared.reload()

    decision = shared.bash("zap")
    assert decision.is_denied and "last good version" in told(decision)


def test_strict_checks_a_policy_alone_with_no_secrets_and_fails_on_a_warning(world):
    world.configure("[[broken")
    text = webhook("${URL}", secret="${SECRET}") + hook("h", "./h.sh")
    world.write("hookd.toml", text)
    world.script("h.sh", "#!/bin/sh\n")
    world.write("rules/a.md", rule(pattern="a", must_match="a"))
    assert "2 hooks and 1 rule" in world.run("check", "--strict").stdout

    world.write("rules/a.md", rule(pattern="a", acton="block"))

    assert 'did you mean "action"' in world.run("check", "--strict", code=1).stdout


def test_strict_checks_a_project_as_if_it_were_trusted(world):
    world.write(".hookd.toml", hook("h", "true"))
    world.run("check", "--strict")
    world.write(".hookd.toml", hook("h", "true", timeout=1))
    world.run("check")
    world.run("check", "--strict", code=1)


def test_the_example_policy_passes_strict_and_does_what_it_says(shared):
    example = REPOSITORY / "examples/team-policy"
    shared.run("check", "--strict", example)
    shared.configure(policies(path=example))
    old = shared.write("db/migrations/1.sql", "")
    for args in ("init -q", "add .", "-c user.name=T -c user.email=t@example.com commit -qm x"):
        subprocess.run(["git", *args.split()], cwd=shared.project, env=shared.env, check=True)

    assert shared.bash("npm publish").is_denied and shared.bash("git reset --hard").is_denied
    assert shared.tool("Write", {"file_path": str(old), "content": "x"}).is_denied
    new = old.with_name("2.sql")
    assert not shared.tool("Write", {"file_path": str(new), "content": "x"}).has_decision
    decision = shared.bash("uv add requests")
    assert outcomes(decision) == {"new-dependency": "shadow"} and told(decision) == ""


def test_a_shadow_policy_stops_nothing(shared, remote):
    remote.commit("one")
    shared.run("policy", "add", remote.path, "--shadow")

    decision = shared.bash("zap")

    assert outcomes(decision) == {"script": "shadow", "rule": "shadow"}
    assert not decision.has_decision and told(decision) == ""


def test_why_offers_only_what_would_work_even_after_an_update(shared, remote):
    remote.commit("one")
    shared.run("policy", "add", remote.path)
    decision = shared.bash("zap")
    shared.record_of(decision)
    remote.commit("two")
    shared.run("policy", "update")

    steps = shared.json("why", decision.decision_id)["how_to_change"]

    assert [step.count('the policy "team"') for step in steps] == [1, 1]
    assert "hookd" not in " ".join(steps)


def test_allowances_and_stats_follow_a_rule_through_an_update(shared, remote):
    soft = {"hookd.toml": "", "rules/soft.md": rule(event="bash", pattern="soft", action="block")}
    remote.commit("one", files=soft)
    shared.run("policy", "add", remote.path)
    shared.bash("zap")
    shared.record_of(denial := shared.bash("soft"))
    shared.run("allow", denial.decision_id, "--yes")
    remote.commit("two", files=soft)
    shared.run("policy", "update")

    shared.record_of(retry := shared.bash("soft"))

    assert outcomes(retry) == {"soft": "allowance"}
    report = shared.json("stats", "--project", shared.project)
    assert [(one["name"], one["calls"]) for one in report["hooks"]] == [("soft", 2), ("rule", 1)]
    assert report["never_fired"] == []


def test_a_shadow_policy_reports_what_it_would_stop_once_enforced(shared, receiver):
    own = table("[[exceptions]]", rule="*", runs="* tmp/*", reason="Ours.")
    audit = webhook(receiver.url, format="record", only="shadow")
    folder = shared.write("team/hookd.toml", f'locked_packs = "git"\n{own}{audit}').parent
    shared.configure(policies(path=folder, shadow=True))
    shared.add_rule("mine", event="bash", pattern="zap", action="block")

    assert outcomes(shared.bash("git branch -D tmp/x")) == {"git-delete-branch": "exception"}
    assert shared.bash("zap tmp/x").is_denied
    shared.bash("git branch -D main")

    (record,) = wait_for(receiver.accepted)
    assert (record["permission"], record["hooks"][0]["would"]) == (None, "deny")


def test_an_update_mends_a_checkout_that_was_emptied(shared, remote):
    commit = remote.commit("one")
    shared.configure(policies(git=remote.path))
    shared.run("policy", "update")
    (checkout,) = shared.state.glob(f"policies/*/{commit}")
    subprocess.run(["chmod", "-R", "u+w", checkout], check=True)
    shutil.rmtree(checkout)
    checkout.mkdir()

    shared.run("policy", "update")

    assert shared.bash("zap").reason == judged_by("one")
