"""What `approve-reads` grants. No line here is run."""

import json
from pathlib import Path

import pytest

from tests.analysis.approval.tree import Tree
from tests.support.world import World


def lines_of(name):
    lines = Path(__file__).with_name(name).read_text().splitlines()
    return [line for line in lines if not line.startswith("#")]


@pytest.fixture(scope="module")
def unchanged(need):
    for program in ("rg", "jq"):
        need(program)
    world = World()
    yield Tree(world)
    world.close()


@pytest.fixture
def tree(world):
    return Tree(world)


@pytest.mark.parametrize("line", lines_of("granted.txt"))
def test_the_usual_reads_are_granted(unchanged, line):
    assert unchanged.refusal(line) is None


@pytest.mark.parametrize("line", [*lines_of("refused.txt"), "", "ls\nrm a", "ls \x15rm a"])
def test_anything_else_is_not(unchanged, line):
    assert unchanged.refusal(line)


@pytest.mark.parametrize(
    ("tool", "given", "is_granted"),
    [
        ("Read", {"file_path": "src/a.py", "limit": 5}, True),
        ("Read", {"file_path": "links/env"}, False),
        ("Read", {"file_path": "~/notes.txt"}, False),
        ("Glob", {"pattern": "**/*.py"}, True),
        ("Glob", {"pattern": "../*"}, False),
        ("Grep", {"pattern": "a", "path": "src"}, True),
        ("Grep", {"pattern": "a"}, False),
        ("Write", {"file_path": "a", "content": ""}, False),
        ("mcp__files__read", {"path": "README.md"}, False),
        ("Bash", {"command": "ls", "workdir": "/etc"}, False),
        ("Bash", {"command": "ls", "dangerouslyDisableSandbox": True}, False),
    ],
)
def test_tools_and_their_other_arguments(unchanged, tool, given, is_granted):
    assert (unchanged.refusal(given, tool) is None) == is_granted


def test_home_and_the_root_are_no_project(unchanged):
    for project in (unchanged.world.home, "/"):
        assert "no project" in unchanged.refusal("ls", project=project)


@pytest.mark.parametrize(
    ("line", "env"),
    [
        ("ls", {"BASH_FUNC_ls%%": "() { :; }"}),
        ("ls", {"BASH_ENV": "setup.sh"}),
        ("ls", {"LD_LIBRARY_PATH": "/usr/lib:"}),
        ("cd src", {"CDPATH": "/usr"}),
        ("rg a src", {"RIPGREP_CONFIG_PATH": "rg.conf"}),
        ("git status", {"GIT_TRACE": "/tmp/trace"}),
        ("git diff", {"GIT_EXTERNAL_DIFF": "sh"}),
        ("git log", {"GIT_PAGER": "sh"}),
    ],
)
def test_variables_that_steer_a_reader(unchanged, line, env):
    assert unchanged.refusal(line) is None
    assert unchanged.refusal(line, env=env)


def test_the_program_must_be_the_installed_one(tree):
    tree.world.script("bin/ls", "#!/bin/sh\n")
    (tree.world.home / "bin").symlink_to(tree.root / "bin")
    for entry in (tree.root / "bin", "bin", tree.world.home / "bin"):
        env = {"PATH": f"{entry}:/usr/bin:/bin"}
        assert "not an installed program" in tree.refusal("ls", env=env)
        assert tree.refusal("cat README.md", env=env) is None
    assert tree.refusal("cd bin && ls", env={"PATH": ":/usr/bin:/bin"})


@pytest.mark.parametrize(
    "setting",
    [
        "core.fsmonitor=sh",
        "core.pager=sh",
        "pager.diff=sh",
        "diff.external=sh",
        "diff.a.textconv=sh",
        "diff.a.command=sh",
        "filter.used.clean=sh",
        "log.showSignature=true",
        "format.pretty=%GG",
        "remote.origin.promisor=true",
        "core.worktree=/usr",
        "trace2.eventTarget=/dev/null",
    ],
)
def test_settings_that_make_git_do_more_than_read(tree, setting):
    tree.world.write(".gitattributes", "*.py filter=used\n")
    tree.git("config", "filter.unused.clean", "sh")
    assert tree.refusal("git diff") is None
    tree.git("config", *setting.split("="))
    assert tree.refusal("git diff")


def test_the_hook_that_a_refreshed_index_runs(tree):
    tree.world.script(".git/hooks/post-index-change", "#!/bin/sh\n")
    assert "hook" in tree.refusal("git status")


def test_a_submodules_settings_count_too(tree):
    tree.git("clone", "-q", ".", "inner")
    tree.git("add", "inner")
    assert tree.refusal("git status") is None
    tree.git("-C", "inner", "config", "core.fsmonitor", "sh")
    assert "core.fsmonitor" in tree.refusal("git status")


def test_only_a_real_worktree_may_keep_its_repository_elsewhere(tree):
    worktree, other = tree.world.home / "worktree", tree.world.home / "other"
    tree.git("worktree", "add", "-q", worktree)
    tree.world.write(other / ".git", f"gitdir: {tree.root}/.git\n")
    assert tree.refusal("git log", project=worktree) is None
    assert tree.refusal("git log", project=other)


def test_an_object_without_a_name_is_not_shown(unchanged):
    blob = unchanged.git("rev-parse", "with-key:old/server.key")
    folder = unchanged.git("rev-parse", "with-key:old")
    for line in (f"git show {blob}", f"git show -s {blob}", f"git diff {blob}..{blob[:9]}"):
        assert unchanged.refusal(line)
    assert unchanged.refusal(f"git show -s {blob} -- --no-revs")
    assert unchanged.refusal(f"git grep a {folder}")


def test_a_login_in_a_remotes_address_is_not_shown(tree):
    tree.git("remote", "add", "origin", "ssh://git@example.com/a")
    assert tree.refusal("git remote -v") is None
    tree.git("remote", "set-url", "origin", "https://token@example.com/a")
    assert tree.refusal("git remote -v")
    assert tree.refusal("cat .git/config")


def test_an_ignore_file_can_make_rg_search_a_hidden_secret(tree, need):
    need("rg")
    tree.world.write(".ignore", "!.env\n")
    assert ".env" in tree.refusal("rg a")


@pytest.mark.parametrize(
    ("arguments", "is_granted"),
    [
        ({"cmd": "ls", "workdir": "src", "justification": "To look."}, True),
        ({"cmd": "ls", "workdir": "/etc"}, False),
        ({"cmd": "ls", "shell": "./bash"}, False),
        ({"cmd": "pwd"}, False),
    ],
)
def test_codex_has_a_commands_directory_only_in_its_transcript(unchanged, arguments, is_granted):
    item = {"type": "function_call", "call_id": "a", "arguments": json.dumps(arguments)}
    world = unchanged.world
    transcript = world.write(world.home / "rollout.jsonl", json.dumps({"payload": item}) + "\n")
    refusal = unchanged.refusal("ls", agent="codex", transcript_path=str(transcript))
    assert (refusal is None) == is_granted


def test_your_own_pager_counts_only_where_git_may_have_a_terminal(tree):
    tree.git("config", "--global", "core.pager", "delta")
    assert tree.refusal("git log", agent="claude", env={"PAGER": "bat"}) is None
    assert "pager" in tree.refusal("git log", agent="copilot")
    tree.git("config", "pager.log", "./show")
    assert "pager" in tree.refusal("git log", agent="claude")


def test_settings_for_diffs_and_submodules_count_only_for_those(tree):
    tree.git("config", "submodule.recurse", "true")
    tree.git("config", "diff.external", "difft")
    assert tree.refusal("git status && git log --oneline -3 && git branch") is None
    for line in ("git diff", "git show", "git log -1p", "git log -S b -1", "git blame README.md"):
        assert tree.refusal(line)
    tree.git("clone", "-q", ".", "inner")
    tree.git("add", "inner")
    assert "submodule.recurse" in tree.refusal("git status")


def test_a_secret_in_a_renamed_or_tagged_change_is_not_shown(tree):
    tree.commit({"a.key": "a\n" * 50})
    tree.git("tag", "-am", "A release", "v1")
    tree.git("mv", "a.key", "b.key")
    tree.commit({"b.key": "a\n" * 50 + "b\n"})
    assert "a.key" in tree.refusal("git show v1")
    for line in ("git show --diff-filter=R", "git log -p --diff-filter=R"):
        assert "+b" in tree.git(*line.split()[1:])
        assert "secret" in tree.refusal(line)


def test_a_graph_shows_other_commits_than_a_plain_log(tree):
    tree.git("commit", "-qam", "Clean")
    tree.git("switch", "-qc", "side")
    tree.env["GIT_COMMITTER_DATE"] = "2090-01-01T00:00:00"
    tree.commit({"side.key": "a\n"})
    tree.git("switch", "-q", "main")
    tree.env["GIT_COMMITTER_DATE"] = "2091-01-01T00:00:00"
    tree.commit({"main.txt": "a\n"})
    tree.git("merge", "-qm", "Merge", "side")
    assert tree.refusal("git log -p -2") is None
    assert "side.key" in tree.git("log", "-p", "-2", "--graph")
    assert "side.key" in tree.refusal("git log -p -2 --graph")


@pytest.mark.parametrize("path", [".git/config", ".git/modules/inner/config"])
def test_a_login_among_gits_settings_is_not_shown(tree, path):
    tree.world.write(path, "[core]\n\tbare = false\n")
    assert tree.refusal(f"cat {path}") is None
    tree.world.write(path, "[http]\n\textraheader = AUTHORIZATION: basic bWFkZS11cA==\n")
    assert "login" in tree.refusal(f"cat {path}")
