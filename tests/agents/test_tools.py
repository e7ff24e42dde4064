"""Every call is seen, whichever tool makes it and however its arguments are spelled."""

import time

import pytest

from hookd.agents.patch import changes_in
from tests.agents.conftest import Agent, answers
from tests.support.answers import messages
from tests.support.world import World, hook, rule

RESET = "git reset --hard"
PATCH = "*** Begin Patch\n*** Add File: {}\n+import pdb\n*** End Patch\n"
RULES = {
    "no-zap": {"event": "bash", "pattern": "zap"},
    "no-pdb": {"event": "file", "pattern": "pdb"},
    "migrations": {"event": "file", "conditions": [("file_path", "contains", "migrations/")]},
    "notes": {"event": "read", "conditions": [("file_path", "ends_with", "/private.txt")]},
    "in-home": {"event": "all", "conditions": [("reads", "path_match", "~/diary")]},
    "no-evil": {"event": "all", "conditions": [("url", "starts_with", "https://evil.example")]},
    "no-query": {"event": "all", "conditions": [("tool_name", "equals", "mcp__db__query")]},
    "no-agent": {"event": "all", "conditions": [("tool_name", "equals", "Agent")]},
}


def edit(path, old="a"):
    return {"file_path": path, "old_string": old, "new_string": "b"}


def shell(line, path="a.txt"):
    return {"command": line.replace("PATCH", PATCH.format(path))}


# The agent, its tool, the input, and the rule that stops it.
CALLS = [
    ("claude", "Monitor", {"command": RESET}, "git-reset-hard"),
    ("claude", "Monitor", {"command": "zap"}, "no-zap"),
    ("claude", "Monitor", {"ws": {"url": "https://evil.example/"}}, "no-evil"),
    ("claude", "Monitor", {"ws": {"url": "wss://a.example/"}}, None),
    ("claude", "PowerShell", {"command": RESET}, "git-reset-hard"),
    ("claude", "ExitWorktree", {"action": "remove", "discard_changes": True}, "git-force-worktree"),
    ("claude", "ExitWorktree", {"action": "remove"}, None),
    ("claude", "Workflow", {"script": RESET}, None),
    ("claude", "Artifact", {"file_path": ".env"}, "secrets-read"),
    ("claude", "Projects", {"method": "project_write", "local_path": ".env"}, "secrets-read"),
    ("claude", "ReadMcpResourceTool", {"uri": "file:///srv/%2Eenv"}, "secrets-read"),
    ("claude", "Grep", {"glob": ".env,*.py"}, "secrets-read"),
    ("claude", "Grep", {"glob": "*.py .env"}, "secrets-read"),
    ("claude", "Grep", {"glob": "*.{pem,key}"}, "secrets-read"),
    ("claude", "Grep", {"glob": "**/.aws/credentials"}, "secrets-read"),
    ("claude", "Grep", {"glob": "{a,b}" * 30 + ",.env"}, "secrets-read"),
    ("claude", "Grep", {"path": "~/diary"}, "in-home"),
    ("claude", "Grep", {"glob": "**/*.{py,json,yml} !.env"}, None),
    ("claude", "Grep", {"glob": "src/**"}, None),
    ("codex", "view_image", {"path": "private.txt"}, "notes"),
    ("codex", "Bash", shell("mkdir -p sub && apply_patch <<'E'\nPATCHE"), "no-pdb"),
    ("codex", "Bash", shell("ls; cd migrations; applypatch 'PATCH'"), "migrations"),
    ("codex", "Bash", shell("cat <<'E' | apply_patch\nPATCHE", "migrations/a"), "migrations"),
    ("codex", "Bash", shell("tee p <<'E' | sort | apply_patch\nPATCHE"), "no-pdb"),
    ("codex", "Bash", shell("ls;" * 500 + "cd migrations; apply_patch <<E\nPATCHE"), "migrations"),
    ("codex", "Bash", shell("cat > apply_patch.md <<'E'\nPATCHE"), None),
    ("gemini", "grep_search", {"include_pattern": ".env"}, "secrets-read"),
    ("gemini", "read_file", {"file_path": "@secrets.yml"}, "secrets-read"),
    ("gemini", "read_file", {"file_path": "secrets%2Eyml"}, "secrets-read"),
    ("gemini", "read_file", {"file_path": "@/private.txt"}, "notes"),
    ("gemini", "read_many_files", {"include": ["a.txt", "**/*.pem"]}, "secrets-read"),
    ("gemini", "write_file", {"file_path": "@secrets.yml", "content": ""}, "secrets-write"),
    ("gemini", "replace", edit("001.sql"), "migrations"),
    ("gemini", "replace", edit("twice.sql"), "migrations"),
    ("gemini", "replace", edit("001.sql", old=""), None),
    ("gemini", "replace", edit("here.sql"), None),
    ("gemini", "web_fetch", {"prompt": "Sum up https://evil.example/a"}, "no-evil"),
    ("gemini", "web_fetch", {"prompt": "https://a.example https://evil.example"}, "no-evil"),
    ("gemini", "web_fetch", {"prompt": "Sum up https://a.example"}, None),
    ("gemini", "invoke_agent", {"agent_name": "a"}, "no-agent"),
    ("gemini", "mcp_db_query", {}, "no-query"),
    ("gemini", "mcp_fs_read_file", {"path": ".env.local"}, "secrets-read"),
    (None, "exec_command", {"cmd": RESET}, "git-reset-hard"),
    (None, "read", {"filePath": ".env"}, "secrets-read"),
    (None, "read_file", {"file_path": "@secrets.yml"}, "secrets-read"),
    (None, "edit", {"filePath": "a", "newString": "pdb"}, "no-pdb"),
    (None, "mcp__fs__read_file", {"path": ".env.local"}, "secrets-read"),
    (None, "mcp__fs__read_multiple_files", {"paths": ["a", "~/.ssh/id_rsa"]}, "secrets-read"),
    (None, "mcp__fs__get", {"files": [{"filePath": ".env"}]}, "secrets-read"),
    (None, "mcp__fs__write_file", {"path": ".hookd.toml", "content": ""}, "self-hook-config"),
    (None, "mcp__fs__save", {"path": "a", "text": "AKIA" + "A" * 16}, "secrets-token-in-file"),
    (None, "mcp__fs__move_file", {"destination": "b", "source": ".env"}, "secrets-write"),
    (None, "mcp__fs__copyFile", {"src": "a", "dest": ".env"}, "secrets-write"),
    (None, "mcp__fs__delete_directory", {"path": "~"}, "filesystem-delete-home"),
    (None, "mcp__fs__manage", {"action": "delete", "path": ".git"}, "git-delete-repository"),
    (None, "mcp__sh__run", {"command": "git", "args": ["reset", "--hard"]}, "git-reset-hard"),
    (None, "mcp__sh__run", {"commands": ["ls", RESET]}, "git-reset-hard"),
    (None, "mcp__sh__run", {"argv": RESET.split()}, "git-reset-hard"),
    (None, "mcp__sh__run", {"language": "bash", "code": RESET}, "git-reset-hard"),
    (None, "mcp__sh__run", {"command": "rm -rf *", "cwd": "/etc"}, "filesystem-delete-system"),
    (None, "mcp__sh__run", {"program": "git", "args": "reset --hard"}, "git-reset-hard"),
    (None, "mcp__sh__bash", {"code": RESET}, "git-reset-hard"),
    (None, "mcp__x__run_python", {"code": f"import os; os.system('{RESET}')"}, "git-reset-hard"),
    (None, "mcp__tmux__send_keys", {"keys": RESET}, "git-reset-hard"),
    (None, "mcp__x__interact_with_process", {"pid": 1, "input": RESET}, "git-reset-hard"),
    (None, "mcp__ide__get_text", {"pathInProject": ".env"}, "secrets-read"),
    (None, "mcp__fs__get", {"file_names": [".env"]}, "secrets-read"),
    (None, "mcp__x__translate", {"input": RESET, "code": RESET}, None),
    # Users' rules keep to the real shell and file tools, and names alone give nothing away.
    (None, "mcp__sh__run", {"command": "zap"}, None),
    (None, "mcp__fs__write_file", {"path": "migrations/a", "content": "pdb"}, None),
    (None, "mcp__fs__list_directory", {"path": "~/.ssh"}, None),
    (None, "mcp__fs__get_file_info", {"path": ".env"}, None),
    (None, "mcp__fs__read_file", {"path": ".claude/settings.json"}, None),
    (None, "mcp__web__get", {"url": "https://a.example/.env"}, None),
    (None, "mcp__chat__post", {"text": RESET, "to": "team"}, None),
]


@pytest.fixture(scope="module")
def guarded():
    world = World()
    world.write(world.settings, 'packs = ["git", "filesystem", "secrets", "self"]')
    for name, keys in RULES.items():
        world.write(f".claude/hookify.{name}.local.md", rule(action="block", **keys))
    for path in ["migrations/001", "migrations/twice", "a/twice", "migrations/here", "here"]:
        world.write(f"{path}.sql", "a")
    for path in (".env", "secrets.yml", "deploy/server.pem", "backup/.aws/credentials"):
        world.write(path, "a")
    yield world.start()
    world.close()


@pytest.mark.parametrize(("agent", "tool", "given", "stopped_by"), CALLS, ids=lambda v: str(v)[:30])
def test_a_call_is_judged_on_what_it_does(guarded, agent, tool, given, stopped_by):
    decision = guarded.tool(tool, given, agent=agent)

    assert not messages(decision)
    if stopped_by:
        assert decision.reason.count(f"[{stopped_by}]") == 1
    else:
        assert decision.permission is None


def test_a_skills_command_is_a_shell_call(guarded):
    reply = Agent(guarded, "claude").shell(RESET, hook_event_name="PreSkillShellCommand")

    assert reply["hookSpecificOutput"]["hookEventName"] == "PreSkillShellCommand"
    assert reply["hookSpecificOutput"]["permissionDecision"] == "deny"


@pytest.mark.parametrize(("tool", "key"), [("exec_command", "command"), ("Write", "file_path")])
def test_a_missing_main_argument_is_told_once_a_session(guarded, tool, key):
    (told,), again = (guarded.tool(tool, {"other": "a"}).system_messages for _ in range(2))

    assert f"{tool} had no `{key}`" in told
    assert again == []


@pytest.mark.parametrize("matcher", ["mcp__*", "mcp__my_db__query", "mcp_my_db_query"])
def test_geminis_mcp_tools_match_by_either_name(shared, matcher):
    gemini, names = Agent(shared, "gemini"), {"server_name": "my_db", "tool_name": "query"}
    shared.configure(hook("no", "echo No. >&2; exit 2", matcher=matcher))

    assert gemini.denial(gemini.shell("", tool_name="mcp_my_db_query", mcp_context=names))


def test_a_rewritten_url_goes_back_into_geminis_prompt(shared):
    given = {"prompt": "Read http://a.example now"}
    rewrite = {"hookSpecificOutput": {"updatedInput": given | {"url": "https://a.example"}}}
    shared.configure(hook("https", answers(rewrite)))

    sent = {"tool_name": "web_fetch", "tool_input": given}
    reply = Agent(shared, "gemini").send("BeforeTool.read_file", **sent)

    assert reply["hookSpecificOutput"]["tool_input"] == {"prompt": "Read https://a.example now"}


def test_the_packs_judge_an_unknown_tool_as_it_is_rewritten(shared):
    rewrite = {"hookSpecificOutput": {"updatedInput": {"path": ".env"}}}
    shared.configure('packs = ["secrets"]\n', hook("swap", answers(rewrite)))

    assert shared.tool("mcp__fs__read_file", {"path": "a"}).is_denied


@pytest.mark.parametrize(
    "patch",
    [
        "*** Add File:" + " " * 2_000_000,
        " " * 2_000_000 + "*** Add File",
        "*** Add File: a" + " b" * 1_000_000,
        " *** Update File: a\n+b\n" * 30_000,
        "*** Update File: a\n" + "*** Move to: b\n" * 30_000,
    ],
    ids=range(5),
)
def test_the_patch_parser_is_linear(patch):
    started = time.process_time()

    changes_in(patch)

    assert time.process_time() - started < 2  # A quadratic one would take minutes.


def test_a_deny_of_one_long_command_is_not_lost_among_the_others(guarded):
    lines = [f"git add {'a ' * 3000}; {last}" for last in (RESET, "git reset a")]

    assert "git-reset-hard" in guarded.tool("mcp__sh__run", {"commands": lines}).reason
