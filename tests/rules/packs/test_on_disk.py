"""The rules whose answer depends on what is on the disk, and advice that must work there."""

import json
import re
import subprocess

import pytest


@pytest.fixture
def guarded(here):
    here.configure('packs = ["all"]\n')
    return here


def git(world, *args, cwd=None):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    command = ["git", *identity, *args]
    return subprocess.run(command, cwd=cwd or world.project, env=world.env, capture_output=True)


def stopped_by(world, command):
    return [hook.name for hook in world.bash(command).hooks]


@pytest.mark.parametrize(
    ("command", "path", "rule"),
    [
        ("cp .env.example .env", ".env", "secrets-write"),
        ("openssl genrsa -out server.key", "server.key", "secrets-write"),
        ("echo a > ~/.bashrc", "../home/.bashrc", "filesystem-overwrite-login"),
        ("rm -rf vendor", "vendor/a/b/.git/HEAD", "filesystem-delete-repository"),
        ("rm -rf mirror.git", "mirror.git/objects/a", "filesystem-delete-repository"),
    ],
)
def test_it_is_stopped_only_once_there_is_something_to_lose(guarded, command, path, rule):
    assert stopped_by(guarded, command) == []

    guarded.write(path, "a")

    assert stopped_by(guarded, command) == [rule]


SETTINGS = """\ufeffPORT=3000\r
export NODE_ENV="development"\r
API_URL=http://localhost:8000\r
DB_PASSWORD=short\r
MAIL=smtp://me:made-up@mail.example.invalid\r
SALT=Made0Up0Value0\r
# OLD_SALT=Made0Up0Value1\r
"""


@pytest.mark.parametrize(
    ("search", "is_shown"),
    [
        ("grep -E '^(PORT|API_URL)=' .env", False),
        ("cat .env | grep -i node_env", False),
        ("rg PORT .env", False),
        ("./fetch-secrets && grep STRIPE .env", True),
        ("grep '^\\[' ~/.aws/credentials", False),
        ("grep DB_ .env", True),
        ("grep MAIL .env", True),
        ("grep OLD .env", True),
        ("grep -A5 PORT .env", True),
        ("grep -v PORT .env", True),
        ("grep PORT .env .env.absent", False),
        ("grep PORT .env.absent", True),
        ("ssh host grep PORT $PWD/.env", True),
        ("grep db secrets.yml", True),
        ("grep aws ~/.aws/credentials", True),
    ],
)
def test_a_search_is_stopped_only_if_it_may_show_a_secret(guarded, search, is_shown):
    guarded.write(".env", SETTINGS)
    guarded.write("secrets.yml", "db: hunter2\n")
    guarded.write("../home/.aws/credentials", "[default]\naws_secret_access_key = short\n")

    assert stopped_by(guarded, search) == ["secrets-read"] * is_shown


def test_a_search_tool_is_judged_like_a_search_in_a_shell(guarded):
    guarded.write(".env", SETTINGS)
    searches = [{"pattern": "PORT"}, {"pattern": "salt"}, {"pattern": "PORT", "-A": 5}]

    decisions = [guarded.tool("Grep", {"path": ".env"} | search) for search in searches]

    assert [decision.permission for decision in decisions] == [None, "deny", "deny"]


@pytest.mark.parametrize("glob", [".github/**/*.yml", "**/secrets.*", "secrets.yml", "secrets.y*"])
def test_a_glob_is_stopped_only_if_it_selects_a_secret_file(guarded, glob):
    search = {"pattern": "a", "glob": glob}
    guarded.write("app/secrets.py", "a = b")
    guarded.write(".github/workflows/ci.yml", "a: b")
    assert guarded.tool("Grep", search).hooks == []

    guarded.write(".github/deploy/secrets.yml", "a: b")

    assert guarded.tool("Grep", search).is_denied


@pytest.mark.parametrize(
    ("line", "asks"),
    [
        ("echo 'exit 0' > scripts/guard.py", True),
        ("sed -i s/2/0/ bin/check", True),
        ("rm -r scripts", True),
        ("echo > ~/bin/audit.sh", True),
        ("echo > src/app.py", False),
        ("echo > scripts/server.py", False),
        ("cat scripts/guard.py", False),
    ],
)
def test_changing_a_script_that_a_hook_runs_asks(guarded, line, asks):
    commands = ['uv run -q "$CLAUDE_PROJECT_DIR"/scripts/guard.py', "ruff src/app.py && bin/check"]
    hooks = {"Stop": [{"hooks": [{"type": "command", "command": line} for line in commands]}]}
    servers = {"a": {"command": "scripts/server.py"}}
    guarded.write(".claude/settings.json", json.dumps({"hooks": hooks, "mcpServers": servers}))
    audit = {"hooks": {"stop": [{"command": "~/bin/audit.sh"}]}}
    guarded.write("../home/.cursor/hooks.json", json.dumps(audit))
    for path in [
        "scripts/guard.py",
        "scripts/server.py",
        "bin/check",
        "src/app.py",
        "../home/bin/audit.sh",
    ]:
        guarded.write(path, "a")

    assert stopped_by(guarded, line) == ["self-hook-scripts"] * asks


def test_a_copy_into_a_directory_keeps_its_guarded_name(guarded):
    assert stopped_by(guarded, "cp .env api") == ["secrets-read"]

    guarded.write("api/a", "a")
    assert stopped_by(guarded, "cp .env api") == []

    guarded.write("api/.env", "a")
    assert stopped_by(guarded, "cp .env api") == ["secrets-read"]
    assert stopped_by(guarded, "cp .env api/") == ["secrets-write"]


def test_wildcards_find_a_repository_and_end_at_any_depth(guarded):
    guarded.write("vendor/a/.git/HEAD", "a")
    for name in "bcd":
        (guarded.project / "vendor" / name).symlink_to(".")

    assert stopped_by(guarded, "rm -rf v*/a") == ["filesystem-delete-repository"]
    assert stopped_by(guarded, f"rm -rf vendor{'/*' * 1500}/absent") == []


def test_a_link_to_a_repository_is_not_one(guarded):
    guarded.write("real/.git/HEAD", "a")
    (guarded.project / "links").mkdir()
    (guarded.project / "links/one").symlink_to("../real")

    assert stopped_by(guarded, "rm -rf links") == []


def test_a_worktree_of_the_project_is_no_throwaway_repository(guarded):
    clone, worktree = guarded.root / "clone", guarded.root / "worktree"
    git(guarded, "init")
    git(guarded, "commit", "--allow-empty", "-m", "a")
    git(guarded, "clone", ".", clone)
    git(guarded, "worktree", "add", worktree)

    assert stopped_by(guarded, f"cd {clone} && git stash clear") == []
    assert stopped_by(guarded, f"cd {clone} && git push -f") == ["git-force-push"]
    assert stopped_by(guarded, f"cd {worktree}/src && git stash clear") == ["git-drop-stash"]


def test_the_advice_on_deleting_a_branch_works_after_a_squash_merge(guarded):
    guarded.write("a", "a")
    for line in [
        "init -b main",
        "commit --allow-empty -m a",
        "switch -c topic",
        "add a",
        "commit -m b",
        "switch main",
        "merge --squash topic",
        "commit -m c",
    ]:
        assert git(guarded, *line.split()).returncode == 0

    reason = guarded.bash("git branch -D topic").reason
    advised = [line.replace("<name>", "topic") for line in re.findall(r"`(git .*?)`", reason)]

    assert [stopped_by(guarded, line) for line in advised] == [[], []]
    assert [git(guarded, *line.split()[1:]).returncode for line in advised] == [1, 0]
