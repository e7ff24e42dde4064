"""Rules with `unless_recoverable` stop what would really be lost, and name it."""

import contextlib
import re
from pathlib import Path

import pytest

from hookd.rules.packs import pack_files
from tests.support.world import World, table
from tests.undo.guarded import OTHER, Guarded, guards

FILES = {"app.py": "one\ntwo\nthree\n", "src/lib.py": "lib\n", ".gitignore": "*.local\n.env\n"}
ENV = "PORT=3000\nDEBUG=true\nDB_PW=hunter2\nREGION=north\n"
CANNOT_TELL = "hookd cannot tell what this would destroy"


@pytest.fixture(scope="module")
def guarded_world():
    with contextlib.closing(World()) as world:
        world.configure(guards())
        yield world.start()


def repository(world):
    made = Guarded(world)
    made.commit(FILES)
    return made


@pytest.fixture
def repo(guarded_world):
    return repository(guarded_world)


@pytest.fixture
def configurable(guarded_world):
    yield guarded_world
    guarded_world.configure(guards())


def commit_on_branch(repo, name="feat"):
    repo.sh(f"git switch -qc {name}; echo {name} >> app.py; git commit -qam 'Add {name}'")
    repo.sh("git switch -q main")


DISCARDS = [
    "git checkout -- app.py",
    "git checkout app.py",
    "git checkout HEAD app.py",
    "git checkout .",
    "git checkout -- *.py",
    "git restore app.py",
    "git restore -SW :/",
    "cd src && git restore :/app.py",
    "git -C src reset --hard",
    "git reset --hard && git clean -fd",
    "git reset -q HEAD app.py && git checkout app.py",
    "git checkout -f main && git clean -fd",
    "git switch --discard-changes main",
    "git checkout-index -af",
    "git read-tree --reset -u HEAD",
    "git rm -f app.py",
    "git checkout --theirs app.py",
    "git -C src restore --ours @/app.py",
    "git show HEAD:app.py > app.py",
    "git diff app.py | git apply -R",
    "git diff --name-only | xargs git checkout --",
    "uname; git checkout app.py && ./test.sh",
    "./test.sh; git checkout HEAD -- app.py",
    "git fetch; git restore -s main app.py",
]


@pytest.mark.parametrize("command", DISCARDS)
def test_the_sessions_own_edit_may_go_and_the_persons_may_not(repo, command):
    repo.edit("app.py", "mine\n")
    undo_id = repo.passes(command)
    repo.undo(undo_id, "--yes")
    assert repo.read("app.py") == "mine\n"

    repo.write("app.py", "one\ntwo\nthree\nfour\nfive\n")
    assert "At stake: app.py (2 lines changed, the person's)." in repo.stop(command)


def test_with_nothing_to_lose_it_passes_and_the_log_says_why(repo):
    repo.write("notes.md", "untracked, and out of a reset's reach\n")
    decision = repo.begin("git reset --hard")
    (run,) = repo.world.record_of(decision)["hooks"]
    assert (run["name"], run["outcome"], run["would"]) == ("git-reset-hard", "recoverable", "deny")
    assert decision.decision_id in repo.world.run("log", "--outcome", "recoverable").stdout


def test_a_stop_says_whose_each_file_is(repo):
    repo.write("app.py", "the person's\n")
    repo.edit("app.py", "the person's\nand mine\n")
    repo.edit("theirs.md", "a\nb\n", session_id=OTHER)
    repo.script("echo made > by-script.txt")
    repo.edit("mine.md", "mine\n")
    repo.write("café\udcff\n.bin", b"\0\1\2")
    reason = repo.stop("git reset --hard; git clean -fd")
    assert "app.py (3 lines changed, partly the person's)" in reason
    assert "theirs.md (2 lines, another session's)" in reason
    assert "by-script.txt (1 line, probably this session's)" in reason
    assert ".bin (3 bytes, the person's)" in reason
    assert "mine.md" not in reason and "for good" not in reason


def test_own_work_of_an_earlier_turn_passes_with_the_usual_notice(repo):
    repo.edit("app.py", "mine\n")
    repo.fire("user_prompt_submit", prompt="Start again.")
    undo_id = repo.passes("git restore app.py")
    assert f"hookd undo {undo_id}" in repo.told[-1]


def test_line_ends_that_git_converts_are_no_work(repo):
    repo.sh("git config core.autocrlf true; rm app.py; git checkout -q app.py")
    repo.edit("app.py", "mine\r\n")
    repo.passes("git restore app.py")
    repo.passes("git restore app.py")


def test_without_a_session_id_nothing_is_surely_its_own(repo):
    repo.session = None
    repo.edit("app.py", "mine\n")
    repo.stop("git checkout app.py")


def test_content_that_the_session_only_moved_is_not_its_own(repo):
    repo.write("notes.md", "the person's\n")
    repo.call("mv notes.md draft.md")
    assert "draft.md" in repo.stop("git clean -f")


def test_its_own_edit_stays_its_own_through_the_stash(repo):
    repo.edit("app.py", "mine\n")
    repo.call("git stash")
    repo.call("git stash pop")
    repo.passes("git checkout app.py")


def test_an_own_edit_on_top_of_a_commit_that_has_since_been_undone(repo):
    repo.sh("echo precious >> app.py; git commit -qam precious")
    repo.edit("app.py", repo.read("app.py") + "mine\n")
    repo.call("git reset HEAD~1")
    assert "partly the person's" in repo.stop("git checkout app.py")


@pytest.mark.parametrize(
    "hide",
    [
        "git update-index --assume-unchanged app.py",
        "git update-index --skip-worktree app.py",
        "git config core.ignoreStat true; git add app.py",
        "git config core.fsmonitor 'echo ran >> @/ran; printf \"t\\\\0\"; true'",
    ],
)
def test_gits_settings_hide_no_edit(repo, hide):
    repo.sh(hide)
    repo.write("app.py", "one\ntwo\nthrEE\n")
    assert "app.py (1 line changed" in repo.stop("git reset --hard")
    assert not repo.inside("ran").exists()


def test_a_stash_does_not_keep_an_edit_that_git_is_told_to_overlook(repo):
    repo.sh("git update-index --assume-unchanged app.py; echo precious >> app.py")
    assert "no stash or commit would keep them" in repo.stop("git clean -f && git stash")


def test_clean_takes_what_git_would(repo):
    repo.sh("git config status.showUntrackedFiles no")
    repo.write("node_modules/left-pad/index.js", "skipped\n")
    repo.write("settings.local", "ignored\n")
    repo.edit("scratch/try.py", "mine\n")
    assert "settings.local (1 line" in repo.stop("git clean -fdx")
    repo.passes("git clean -fdx -e settings.local")
    repo.write("notes.md", "untracked\n")
    assert "notes.md" in repo.stop("git clean -f")
    repo.passes("git clean -f src")


def test_a_file_that_the_line_stops_ignoring_is_at_stake(repo):
    repo.edit(".gitignore", "*.local\n*.mine\n")
    repo.write("data.mine", "the person's\n")
    assert "data.mine" in repo.stop("git checkout . && git clean -fd")


def test_a_file_that_another_branch_does_not_ignore_is_at_stake(repo):
    repo.sh("git switch -qc bare; git rm -q .gitignore; git commit -qm bare; git switch -q main")
    repo.write("settings.local", "the person's\n")
    assert "settings.local" in repo.stop("git checkout bare && git clean -f")


def test_an_untracked_file_in_the_way_of_another_commit_is_at_stake(repo):
    repo.sh("git switch -qc next; mkdir docs; echo a > docs/a; git add .; git commit -qm docs")
    repo.sh("git switch -q main; echo 'the person' > docs")
    assert "docs (1 line" in repo.stop("git reset --hard next")


def test_the_index_holds_a_version_unless_the_call_takes_it_too(repo):
    repo.sh("echo staged >> app.py; git add app.py")
    repo.edit("app.py", repo.read("app.py") + "mine\n")
    assert "partly the person's" in repo.stop("git reset --hard")
    repo.passes("git checkout app.py")
    repo.sh("git show HEAD:app.py > app.py")
    assert "the staged version of app.py (1 line changed" in repo.stop("git reset --hard")


def test_a_branch_may_go_once_its_commits_are_elsewhere(repo):
    commit_on_branch(repo)
    reason = repo.stop("git branch -D feat")
    assert re.search(r"""At stake: commit \w{7} "Add feat" \(the person's\)\.""", reason)
    repo.sh("git branch twin feat")
    assert "Add feat" in repo.stop("git branch -D feat twin")
    assert "Add feat" in repo.stop("git branch -D feat; git update-ref -d refs/heads/twin")
    repo.passes("git checkout main && git branch -D feat")
    for command in ("git branch -f twin main", "git checkout -B twin", "git branch -M main twin"):
        assert "Add feat" in repo.stop(command)


@pytest.mark.parametrize(
    "merge", ["git merge -q --squash feat; git commit -qm squash", "git cherry-pick feat ^main"]
)
def test_a_squashed_or_rebased_branch_counts_as_merged(repo, merge):
    commit_on_branch(repo)
    repo.sh("git switch -q feat; echo b > b.py; echo more >> app.py; git add .; git commit -qm b")
    repo.sh(f"git switch -q main; sed -i 1s/one/ONE/ app.py; git commit -qam before; {merge}")
    repo.sh("echo after >> app.py; git commit -qam after; git branch later feat")
    repo.passes("git branch -D feat")
    repo.sh(
        "git switch -q later; echo c > c.py; git add .; git commit -qm late; git switch -q main"
    )
    assert '"late"' in repo.stop("git branch -D later")
    repo.sh("git branch -f later later~1")
    repo.passes("git branch -D later")


def test_a_remotes_branch_holds_commits_unless_the_call_changes_it(repo):
    commit_on_branch(repo)
    repo.sh("git update-ref refs/remotes/origin/feat feat")
    repo.stop("git branch -D feat && git fetch --prune")
    repo.stop("git branch -D feat && git branch -rD origin/feat")
    repo.stop("git branch -D feat && git push --force-with-lease")
    repo.passes("git branch -D feat")


def test_its_own_commit_may_go_unless_it_holds_the_persons_work(repo):
    repo.edit("app.py", "mine\n")
    repo.call("git commit -qam mine")
    undo_id = repo.passes("git reset --hard HEAD~1")
    repo.undo(undo_id, "--yes")
    assert repo.sh("git log -1 --format=%s") == "mine\n"
    repo.write("src/lib.py", "the person's\n")
    repo.call("git commit -qam 'All of it'")
    assert '"All of it" (the person\'s)' in repo.stop("git reset --hard HEAD~1")


def test_the_commits_of_a_detached_head_are_at_stake(repo):
    repo.sh("git switch -q --detach; git commit -q --allow-empty -m adrift")
    assert '"adrift"' in repo.stop("git checkout -f main")


def test_a_stash_may_go_if_it_is_its_own_or_is_applied(repo):
    repo.sh("echo new > new.txt; git stash -qum theirs")
    repo.edit("app.py", "mine\n")
    repo.call("git stash")
    for command in ("git stash clear", "git stash drop 1", "git stash drop; git stash drop"):
        assert '"On main: theirs", with new.txt (1 line, the person\'s)' in repo.stop(command)
    repo.stop("while git stash drop; do :; done")
    repo.passes("git stash drop")
    repo.call("git stash apply")
    repo.stop("git stash drop && git clean -f")
    repo.passes("git stash drop")


def test_a_worktree_may_go_if_nothing_in_it_would_be_lost(repo):
    repo.sh("git worktree add -q @/trees/fix; echo mine > @/trees/fix/a.local")
    assert "trees/fix/a.local" in repo.stop("git worktree remove --force fix")
    repo.sh("rm @/trees/fix/a.local")
    repo.edit("trees/fix/app.py", "mine\n")
    repo.passes("git worktree remove --force trees/fix")


def test_a_submodules_edits_count_where_git_goes_into_it(repo):
    repo.sh("git clone -q @/ @/origin.local")
    repo.sh("git -c protocol.file.allow=always submodule -q add @/origin.local sub")
    repo.sh("git commit -qm sub")
    repo.passes("git submodule update --force")
    repo.write("sub/app.py", "the person's\n")
    repo.passes("git reset --hard")
    for command in (
        "git submodule update --force",
        "git submodule deinit -f sub",
        "git reset --hard --recurse-submodules",
        "git rm -f sub",
        "git -C sub checkout .",
    ):
        assert "sub/app.py" in repo.stop(command)
    repo.sh("git config submodule.recurse true")
    assert "sub/app.py" in repo.stop("git reset --hard")


def test_a_line_that_changes_what_it_then_discards_is_stopped(repo):
    commit_on_branch(repo)
    repo.sh("git branch merged; git clone -q @/ @/inner")
    repo.write("notes.md", "the person's\n")
    for command in (
        "git stash -u && git stash drop",
        "git add -A && git reset --hard",
        "git add -N . && git checkout .",
        "git checkout feat && git reset --hard main",
        "git stash pop && git checkout app.py",
        "git fetch && git reset --hard main",
        "git fetch && git checkout origin/new notes.md",
        "git fetch && git checkout main -- src",
        "git branch -m feat x && git branch -D x",
        "git reset --hard && git gc --prune=now",
        "git reset --hard && git commit --amend -m x",
        "./prepare.sh && git reset --hard",
        "git --work-tree=inner reset --hard",
        "GIT_DIR=inner/.git git reset --hard",
        "git reset --hard $TARGET",
        "git branch -D $(git branch)",
        "cd missing; git reset --hard",
        "ssh host git reset --hard",
        "git clean -ffd inner",
    ):
        assert CANNOT_TELL in repo.stop(command), command
    for command in (
        "mv notes.md app.py; git checkout app.py",
        "git checkout . && rm notes.md",
        "git fetch && git checkout origin/new -- notes.md",
    ):
        assert "notes.md" in repo.stop(command)


def test_pushes_the_reflog_and_whole_trees_never_relax(repo):
    for command in (
        "git push --force",
        "git reflog expire --expire=now --all",
        "git gc --prune=now",
        "rm -rf .git",
        "rm -rf ~",
        "rm -rf @/",
    ):
        assert "recoverable" not in repo.outcomes(decision := repo.begin(command)).values()
        assert decision.is_denied


def test_in_the_middle_of_a_merge_it_is_stopped(repo):
    commit_on_branch(repo)
    repo.sh("echo main >> app.py; git commit -qam main; git merge feat || true")
    assert "`--abort`" in repo.stop("git reset --hard")
    assert repo.begin("git merge --abort").permission is None


def test_a_side_may_be_taken_of_a_file_that_has_a_conflict(repo):
    commit_on_branch(repo)
    repo.sh("echo main >> app.py; git commit -qam main")
    assert repo.begin("git merge feat; git checkout --theirs app.py").hooks == []
    repo.sh("git merge feat || true; echo precious >> src/lib.py")
    assert repo.begin("git checkout --theirs app.py").hooks == []
    repo.stop("git checkout --theirs app.py src/lib.py")
    repo.stop("git checkout --theirs app.py src")
    repo.sh("git checkout src/lib.py; touch -d 2001-01-01 src/lib.py")
    assert repo.begin("git checkout --theirs app.py src/lib.py").hooks == []


def test_the_advice_of_the_git_pack_is_not_stopped(repo):
    repo.write("app.py", "the person's\n")
    repo.write("notes.md", "the person's\n")
    advised = set()
    for path in pack_files("git"):
        body = Path(path).read_text().rpartition("---\n")[2]
        assert "for good" not in body
        advised.update(re.findall(r"`(git (?!rm`)[^`]+)`", body))
    assert len(advised) > 15
    for command in advised:
        line = re.sub(r"<\w+>", "main", command.replace("<paths>", "app.py"))
        assert repo.begin(line).permission is None, line


# Settings, locks and other rules


def test_it_is_stopped_as_ever_without_undo_or_when_told_not_to_relax(configurable):
    repo = repository(configurable)
    for config in ('packs = ["git"]\n', guards(relax_guards=False)):
        configurable.configure(config)
        assert "stake" not in repo.stop("git reset --hard")


def test_a_check_that_runs_out_of_time_stops_the_call(configurable):
    repo = repository(configurable)
    configurable.configure(guards(timeout_secs=0.001))
    assert "the time to check it ran out" in repo.stop("git reset --hard")


def test_its_own_work_is_at_stake_if_it_cannot_be_saved(configurable):
    repo = repository(configurable)
    configurable.configure(guards(max_file_bytes=1024))
    repo.edit("big.txt", "line\n" * 500)
    assert "this session's call, not saved, since it is too large" in repo.stop("git clean -f")


def test_a_locked_rule_relaxes_only_if_its_layer_locks_undo_on(configurable):
    repo = repository(configurable)
    lock = 'locked_packs = ["git"]\n'
    configurable.configure(guards(packs=lock))
    repo.stop("git reset --hard")
    configurable.configure(guards(packs=lock, locked=True))
    repo.passes("git reset --hard")
    repo.write(".hookd.toml", lock)
    configurable.trust(repo.project)
    configurable.reload()
    repo.stop("git reset --hard")


def test_any_rule_can_have_the_key_but_only_what_is_listed_passes(repo):
    keys = {"event": "bash", "action": "block", "unless_recoverable": "true"}
    repo.world.add_rule("risky", root=repo.project, pattern=r"\b(rm|deploy|push)\b", **keys)
    repo.edit("mine.txt", "mine\n")
    repo.write("notes.md", "the person's\n")
    assert "notes.md (1 line" in repo.stop("rm *.md")
    for command in ("deploy", "rm mine.txt; deploy", "git push", 'rm "$FILE"', "rm -r .git"):
        repo.stop(command)
    repo.passes("rm mine.txt app.py && ./test.sh")


def test_a_call_that_loses_nothing_is_no_finding_in_shadow(configurable):
    repo = repository(configurable)
    configurable.configure(guards(table("[pack_actions]", git="log")))
    repo.passes("git reset --hard")
    repo.write("app.py", "the person's\n")
    assert repo.outcomes(repo.begin("git reset --hard")) == {"git-reset-hard": "shadow"}


# Secret files


@pytest.fixture
def with_env(repo):
    repo.commit({".env.example": "REGION=north\nDB_PW=\n"})
    repo.write(".env", ENV)
    return repo


@pytest.mark.parametrize(
    "command",
    [
        "echo LOG=1 >> .env",
        "printf 'A=1\\n' | tee -a .env > /dev/null",
        "cat >> .env <<EOF\nA=1\nEOF",
        "sed -i 's/^PORT=.*/PORT=4000/' .env",
        "sed -i.bak 's/3000/4000/' .env",
        "sed -i -e 's|north|south|' -e '/^DEBUG/d' .env",
    ],
)
def test_a_command_that_keeps_every_secret_of_a_dotenv_passes_and_can_be_undone(with_env, command):
    undo_id = with_env.passes(command)
    assert "DB_PW=hunter2\n" in with_env.read(".env") != ENV
    with_env.undo(undo_id, "--yes")
    assert with_env.read(".env") == ENV


def test_a_command_that_may_lose_a_secret_is_stopped(with_env):
    with_env.write("id_rsa", "key\n")
    with_env.write(".env.old", "DB_PW=earlier\n")
    for command in (
        "echo LOG=1 > .env",
        "rm .env",
        "mv .env old",
        "sed -i 's/=.*/=/' .env",
        "sed -i '/PW/d' .env",
        "sed -i '3d' .env",
        "sed -i.old 's/3000/4000/' .env",
        "sed -i 's/\\(PW\\)=.*/\\1=x/' .env",
        "echo A=1 >> .env; : > .env",
        "echo more >> id_rsa",
    ):
        assert "hunter2" not in with_env.stop(command)
    with_env.write(".env", "DB_PW=hunter2")
    assert "no line end" in with_env.stop("echo A=1 >> .env")
    with_env.passes("printf '\\nA=1\\n' >> .env")


def test_a_file_tool_may_change_all_but_the_secret_values(with_env):
    def reason(tool, **given):
        given["file_path"] = str(with_env.inside(".env"))
        return with_env.fire("pre_tool_use", tool_name=tool, tool_input=given).reason

    with_env.write(".env", "\ufeff" + ENV.replace("\n", "\r\n"))
    assert reason("Edit", old_string="PORT=3000", new_string="PORT=4000\nNEW=1") is None
    assert reason("Write", content="DB_PW='hunter2'\nPORT=1\n") is None
    assert "it would lose DB_PW" in reason("Edit", old_string="DB_PW=", new_string="DB_PW=x")
    assert "it would lose DB_PW" in reason("Write", content="PORT=3000\n")
    assert reason("Edit", old_string="not there", new_string="x")
    assert reason("Edit", old_string="", new_string="A=1")


def test_a_patch_may_add_to_a_dotenv_but_not_take_a_secret_out(with_env):
    def reason(hunk):
        given = {"command": f"*** Begin Patch\n*** Update File: .env\n@@\n{hunk}\n*** End Patch"}
        fields = {"agent": "codex", "tool_name": "apply_patch", "tool_input": given}
        return with_env.fire("pre_tool_use", **fields).reason

    assert reason("+A=1") is None
    assert reason("-PORT=3000\n+PORT=1\n DEBUG=true\n-REGION=north") is None
    assert "it would lose DB_PW" in reason("-DB_PW=hunter2")


def test_a_secret_that_the_session_added_is_its_own_to_change(with_env):
    with_env.passes("echo API_KEY=placeholder >> .env")
    with_env.passes("sed -i 's/placeholder/other/' .env")


@pytest.mark.parametrize("name", ["notes", "docs"])
def test_a_checkout_of_a_name_is_one_of_a_path_unless_there_is_such_a_branch(guarded_world, name):
    repo, file = Guarded(guarded_world), {"notes": "notes", "docs": "docs/plan.md"}[name]
    repo.commit({file: "one\n"})
    repo.edit(file, "mine\n")
    repo.passes(f"git checkout {name}")
    repo.write(file, "the person's\n")

    stopped = repo.begin(f"git checkout {name}")
    repo.sh(f"git branch {name}")

    assert stopped.is_denied and f"At stake: {file}" in stopped.reason
    assert not repo.begin(f"git checkout {name}").is_denied
