"""Cursor, as the loader and the executor in its SDK treat hooks. No test runs the program."""

import json

import pytest

from tests.agents.callers import Session
from tests.agents.conftest import answers
from tests.support.world import hook

TOKEN = "ghp_" + "a1B2" * 9
MCP_OUTPUT = {
    "content": [{"type": "text", "text": TOKEN}, {"type": "image", "mimeType": "image/png"}],
    "isError": False,
}


def rewrites(**given):
    return hook("soften", answers({"hookSpecificOutput": {"updatedInput": given}}))


@pytest.fixture
def cursor(shared):
    return Session(shared, "cursor")


def test_a_deny_is_plain_text_with_its_context(shared, cursor):
    answer = {"permissionDecision": "deny", "permissionDecisionReason": "No."}
    shared.configure(
        hook("no", answers({"hookSpecificOutput": answer | {"additionalContext": "See the wiki."}}))
    )

    done = cursor.send("pre_tool_use", tool_name="Shell", tool_input={"command": "ls"})

    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("[no] No.")
    assert "See the wiki." in done.stderr


@pytest.mark.parametrize(
    ("tool", "given", "rewrite", "is_obeyed"),
    [
        ("Write", {"file_path": "a", "content": "x"}, {"file_path": "a", "content": "y"}, False),
        ("Write", {"file_path": "a", "content": "x"}, {"file_path": "b", "content": "x"}, True),
        ("Read", {"file_path": "a"}, {"file_path": "b"}, True),
        ("Delete", {"file_path": "a"}, {"file_path": "b", "content": "", "deleted": True}, True),
        ("Grep", {"pattern": "a"}, {"pattern": "a", "glob": "*.py"}, False),
        ("Shell", {"command": "a", "cwd": ""}, {"command": "b", "description": "B"}, True),
        ("MCP:push", {"to": "a", "force": True}, {"to": "a"}, False),
        ("MCP:push", {"to": "a", "force": True}, {"to": "a", "force": False}, True),
    ],
)
def test_a_rewrite_that_it_would_ignore_denies(shared, cursor, tool, given, rewrite, is_obeyed):
    shared.configure(rewrites(**rewrite))

    said = cursor.before(tool, given)

    if is_obeyed:
        assert json.loads(said)["updated_input"] == rewrite
    else:
        assert said.startswith("[soften] This hook rewrote the tool's input")


def test_a_token_is_masked_in_the_output_of_an_mcp_tool_alone(shared, cursor):
    shared.configure('packs = ["secrets"]')

    cursor.before("MCP:get", {})
    masked = cursor.after(tool_output=json.dumps(MCP_OUTPUT))["updated_mcp_tool_output"]
    cursor.before("Shell", {"command": "./show"})
    unmasked = cursor.after(tool_output=json.dumps({"output": TOKEN, "exitCode": 0}))

    texts = [part["text"] for part in masked["content"]]
    assert texts == ["[hookd:masked]", "[An image was left out.]"]
    assert list(unmasked) == ["additional_context"]
    assert "should be masked" in unmasked["additional_context"]


def test_of_an_edit_that_comes_as_the_whole_file_only_the_change_is_judged(shared, cursor):
    shared.configure('packs = ["secrets"]')
    shared.add_rule(
        "keep", event="file", action="block", conditions=[("old_text", "contains", "©")]
    )
    old = f"# ©\none\nkey = '{TOKEN}'\ntwo\n"
    shared.write("a.py", b"\xef\xbb\xbf" + old.replace("\n", "\r\n").encode())

    def write(content, path="a.py"):
        return cursor.before("Write", {"file_path": path, "content": content})

    assert write(old.replace("one", "1").replace("two", "2")) == ""
    assert "[secrets-token-in-file]" in write(f"{old}key = '{TOKEN}'\n")
    assert "[secrets-token-in-file]" in write(old, "b.py")
    assert "[keep]" in write(old.replace("# ©\n", ""))


def test_context_is_cut_to_what_it_keeps(shared, cursor):
    context = {"hookSpecificOutput": {"additionalContext": "📦" * 6000}}
    shared.configure(hook("long", answers(context), "user_prompt_submit"))

    reply = json.loads(cursor.send("user_prompt_submit", prompt="Hi.").stdout)

    assert 9990 < len(reply["additional_context"].encode("utf-16-le")) / 2 <= 10_000


def test_a_relative_directory_of_a_command_is_in_the_workspace(shared, cursor):
    deletes = [("deletes", "equals", shared.project / "sub/a")]
    shared.add_rule("keep", event="bash", action="block", conditions=deletes)

    assert "[keep]" in cursor.before("Shell", {"command": "rm a", "cwd": "sub"}, cwd="sub")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"./mine"', '"curl https://a.example"', "`//` on line 3"),
        ('"./mine"', '"./mine" /* See https://a.example */', "`//` on line 3"),
        ("{\n", "\ufeff{\n", "byte-order mark"),
        ("afterFileEdit", "AfterFileEdit", "no event `AfterFileEdit`"),
        ('"./mine"', '"./mine", "timeout": "5"', "timeout"),
        ('"./mine"', '"./mine", "matcher": "*.py"', "`*.py` is no regex"),
        ('"command": "./mine"', '"bash": "./mine"', "no `command`"),
    ],
)
def test_a_file_that_it_drops_is_refused_and_reported(shared, old, new, cause):
    mine = '{\n"version": 1, "hooks": {\n"afterFileEdit": [{"command": "./mine"}]}} // Mine\n'
    path = shared.write(".cursor/hooks.json", mine)
    shared.run("install", "cursor", "--project", ".")
    path.write_text(path.read_text().replace(old, new, 1))

    checks = shared.json("doctor", code=1)["checks"]
    shared.run("uninstall", "cursor", "--project", ".")
    refusal = shared.run("install", "cursor", "--project", ".", code=1).stderr

    (found,) = (check for check in checks if check["check"] == "cursor")
    assert cause in found["message"]
    assert cause in refusal
    assert path.read_text() == mine.replace(old, new, 1)


def test_what_it_can_read_is_accepted(shared):
    script = r'{"command": "lint src/**/a https:\u002f\u002fa", "matcher": "(?<name>\\p{L})|[^]"}'
    shared.write(".cursor/hooks.json", f'{{"hooks": {{"stop": [{script}]}}}}')

    shared.run("install", "cursor", "--project", ".")

    assert "hooks.json carried a call" in shared.run("doctor").stdout


def test_a_projects_file_behind_a_symlink_is_reported(shared):
    (shared.project / "dotfiles").mkdir()
    (shared.project / ".cursor").symlink_to("dotfiles")
    shared.run("install", "cursor", "--project", ".")

    assert ".cursor is a symlink" in shared.run("doctor", code=None).stdout
