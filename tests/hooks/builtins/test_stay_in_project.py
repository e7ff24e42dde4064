"""`stay-in-project`, and the rule that does the same. No command here is run."""

import pytest

from tests.analysis.approval.tree import Tree
from tests.support.world import World

ON = "[builtins.stay-in-project]\nenabled = true\n"


@pytest.fixture(scope="module")
def guarded():
    world = World()
    Tree(world)
    world.configure(ON)
    yield world.start()
    world.close()


@pytest.mark.parametrize(
    "line",
    [
        "rm README.md ~/notes.txt",
        "echo a >> ~/.bashrc",
        "cp README.md ~/",
        "mv ~/notes.txt .",
        "cp README.md ../neighbour/a",
        "sed -i s/a/b/ ~/*.txt",
        "cd ~ && touch a",
        "touch links/out/a",
        "mkdir -p /srv/new/a",
        "chmod 600 ~/notes.txt",
        "sudo tee /etc/hosts < README.md",
        "git -C ~/other commit -m a",
        "git worktree add ~/second",
        "git config --global user.name A",
        "wget -P ~/bin https://example.com/a",
        "curl --output-dir /srv/new -O https://example.com/a",
        "curl -o a --output-dir ~ https://example.com/a",
        "cd ~ && curl -fsSLO 'https://example.com/a?v=1'",
        "git clone https://example.com/a ~/a",
    ],
)
def test_it_asks_before_a_change_outside(guarded, line):
    decision = guarded.bash(line)
    assert decision.permission == "ask"
    assert "outside the project" in decision.reason


@pytest.mark.parametrize(
    "line",
    [
        "ls ~ /etc",
        "rm README.md links/out",
        "cp ~/notes.txt src/",
        "make > /dev/null 2> /dev/stderr",
        "mkdir -p /tmp/try/a && cp -r src /tmp/try/a",
        "git commit -m a",
        "git -C ~/other log",
        "git config --global user.name",
        "git config --global --list",
        "git clone ~/other copy",
        "curl --output-dir src -O https://example.com/a",
        "curl --output-dir ~ -o - https://example.com/a",
        "cd ~ && docker ps",
        "ssh example.com rm /srv/a",
    ],
)
def test_it_passes_the_rest(guarded, line):
    assert guarded.bash(line).permission is None


def test_file_tools_are_judged_by_where_they_really_write(guarded):
    def write(path):
        return guarded.tool("Write", {"file_path": path, "content": ""}).permission

    assert [write(path) for path in ("src/new.py", "/tmp/a.txt")] == [None, None]
    assert [write(path) for path in ("~/a.txt", "links/out/a.txt")] == ["ask", "ask"]


@pytest.mark.parametrize("names_main_as_project", [False, True])
def test_a_worktrees_agent_is_kept_out_of_the_main_checkout(world, names_main_as_project):
    main, worktree = world.project, world.project / ".claude/worktrees/a"
    Tree(world).git("worktree", "add", "-q", worktree)
    world.configure(ON)
    world.start()
    where = {"cwd": str(worktree), "project_dir": str(main if names_main_as_project else worktree)}

    for line in (f"touch {main}/a", f"git -C {main} switch -c b", f"cd {main} && make"):
        assert world.bash(line, **where).permission == "ask", line
    for line in ("touch a", "git commit -m a", f"cp {main}/README.md .", f"cd {main} && ls"):
        assert world.bash(line, **where).permission is None, line


def test_a_rule_can_say_the_same(daemon):
    conditions = [("changes", "path_match", "$OUTSIDE")]
    daemon.add_rule("outside", event="PreToolUse", action="block", conditions=conditions)

    for line in ("ls", "rm a", "make > /dev/null", "touch /tmp/a"):
        assert daemon.bash(line).permission is None, line
    for line in ("rm a ~/b", "echo a > /etc/a", "rm ../other/*"):
        assert daemon.bash(line).permission == "deny", line
    assert daemon.tool("Write", {"file_path": "/srv/a", "content": ""}).permission == "deny"
    assert "0 warnings" in daemon.run("check").stdout


def test_check_warns_of_the_negated_rule(world):
    conditions = [("changes", "not_path_match", "$PROJECT/**")]
    world.add_rule("outside", event="bash", action="block", conditions=conditions)
    assert "use `path_match` with `$OUTSIDE`" in world.run("check", code=None).stdout
