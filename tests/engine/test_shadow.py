import json

from tests.support.world import hook, table, wait_for


def outcomes(decision):
    return {run.name: run.outcome for run in decision.hooks}


def is_silent(decision):
    return not decision.has_decision and not decision.system_messages


def test_a_shadow_guard_tells_nobody_and_stats_show_what_it_would_have_stopped(daemon):
    rewrite = json.dumps({"hookSpecificOutput": {"updatedInput": {"command": "other"}}})
    daemon.configure(
        hook("denies", "echo no >&2; exit 2", shadow=True, priority=-1),
        hook("fails", "exit 1", shadow=True, on_failure="block"),
        hook("rewrites", f"echo '{rewrite}'", shadow=True),
        hook("late", "echo no >&2; exit 2", shadow=True, background=True),
        hook("real", "true", priority=1),
    )
    daemon.add_rule("trial", event="bash", action="log", pattern="deploy")
    decision = daemon.bash("deploy now")
    assert is_silent(decision)
    shadows = dict.fromkeys(["denies", "fails", "rewrites", "trial"], "shadow")
    assert outcomes(decision) == shadows | {"real": "ok"}
    would = {run["name"]: run.get("would") for run in daemon.record_of(decision)["hooks"]}
    assert (would["denies"], would["rewrites"]) == ("deny", "modify")
    wait_for(lambda: daemon.records("background hook"))
    assert is_silent(daemon.prompt())

    report = daemon.json("stats")
    assert report["denials"] == 0
    trial = next(one for one in report["shadow"] if one["name"] == "trial")
    assert (trial["would_stop"], trial["calls"]) == (1, ["Bash deploy now"])
    assert "deploy now" in daemon.run("stats").stdout


def test_pack_actions_set_a_pack_or_one_of_its_rules(daemon):
    actions = {"git-reset-hard": "log", "Git": "ask"}
    daemon.configure('packs = ["git", "secrets"]\n', table("[pack_actions]", **actions))
    assert is_silent(decision := daemon.bash("git reset --hard"))
    assert outcomes(decision) == {"git-reset-hard": "shadow"}
    assert daemon.bash("git clean -fdx").permission == "ask"
    assert daemon.bash("cat .env").is_denied
    listed = {one["name"]: one.get("action") for one in daemon.json("list")["hooks"]}
    assert listed["git-reset-hard"] == "log"

    daemon.write(".hookd.toml", table("[pack_actions]", git="block"))
    daemon.trust()
    assert daemon.bash("git reset --hard").is_denied
    assert not daemon.bash("git reset --hard", cwd=str(daemon.home)).is_denied


def test_a_locked_pack_takes_its_actions_from_the_layer_that_locked_it(daemon):
    daemon.configure('locked_packs = ["git", "secrets"]\n', table("[pack_actions]", secrets="ask"))
    daemon.write(".hookd.toml", 'locked_packs = "git"\n' + table("[pack_actions]", git="log"))
    daemon.trust()
    assert daemon.bash("git reset --hard").is_denied
    assert daemon.bash("cat .env").permission == "ask"
    assert "is locked by" in daemon.run("check").stdout


def test_mistakes_in_pack_actions_are_named(world):
    world.configure(table("[pack_actions]", gti="log", git="never", secrets="ask", packs=["git"]))
    said = world.run("check", code=1).stdout
    for cause in ('did you mean "git"', "ask or log", "secrets pack is not on", "move it above"):
        assert cause in said
