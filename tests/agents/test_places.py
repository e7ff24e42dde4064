"""A call is judged where it acts: in its shell's directory, in its file's root, on each file."""

import json

import pytest

from hookd.agents import atomcode_search
from hookd_protocol import HookdError
from tests.agents.callers import Session
from tests.support.world import BIN, hook

# The tool and the arguments that keep a shell, in the agents that do not say where it is.
LASTING = {
    "cursor": ("Shell", {"cwd": ""}),
    "vscode": ("run_in_terminal", {"isBackground": False}),
    "devin": ("exec", {"shell_id": "main"}),
}
WRITES = {"cursor": ("Write", "file_path"), "vscode": ("create_file", "filePath")}


@pytest.fixture
def papers(shared):
    """A folder outside the project, in which a rule guards `notes`."""
    shared.write(shared.home / "papers/notes", "")
    deletes = [("deletes", "equals", shared.home / "papers/notes")]
    shared.add_rule("keep", event="bash", action="block", conditions=deletes)
    shared.add_rule("no", event="bash", action="block", pattern="denied")
    shared.add_rule("check", event="bash", action="ask", pattern="asked")


@pytest.mark.parametrize("agent", LASTING)
@pytest.mark.parametrize(
    ("lines", "is_there"),
    [
        (["cd ~/papers"], True),
        (["cd", "ls", "cd papers && ls"], True),
        (["cd ~/papers", "cd missing", 'cd "$UNKNOWN"'], True),
        (["cd ~/papers", "cd ..", "cd -"], True),
        (["pushd ~/papers", "popd"], False),
        (["(cd ~/papers; ls)", "bash -c 'cd ~/papers'"], False),
        (["cd ~/papers; denied", "cd ~/papers; asked"], False),
    ],
)
def test_a_command_is_judged_where_the_last_one_left_the_shell(
    shared, papers, agent, lines, is_there
):
    (tool, keys), session = LASTING[agent], Session(shared, agent)
    for line in lines:
        if not session.before(tool, keys | {"command": line}):
            session.after()

    assert ("[keep]" in session.before(tool, keys | {"command": "rm notes"})) == is_there


def test_a_shell_moves_once_and_needs_no_result(shared, papers):
    (shared.home / "papers/a/b").mkdir(parents=True)
    cursor = Session(shared, "cursor")

    cursor.before("Shell", {"command": "cd ~/papers/a/b"})
    cursor.before("Shell", {"command": "cd .."})
    cursor.send("pre_tool_use", entry="claude", **cursor.call)
    cursor.after()

    assert "[keep]" in cursor.before("Shell", {"command": "rm ../notes"})
    assert Session(shared, "cursor").before("Shell", {"command": "rm ../notes"}) == ""
    assert cursor.before("Shell", {"command": "rm ../notes", "cwd": str(shared.project)}) == ""


def test_a_resumed_session_has_a_new_shell(shared, papers):
    cursor = Session(shared, "cursor")
    cursor.before("Shell", {"command": "cd ~/papers"})

    cursor.send("session_end")

    assert cursor.before("Shell", {"command": "rm notes"}) == ""


def test_a_shell_moves_once_an_asked_command_has_run(shared, papers):
    vscode = Session(shared, "vscode")

    assert "[check]" in vscode.before("run_in_terminal", {"command": "cd ~/papers; asked"})
    vscode.after()

    assert "[keep]" in vscode.before("run_in_terminal", {"command": "rm notes"})


@pytest.mark.parametrize(("agent", "keys"), [("vscode", {"isBackground": True}), ("devin", {})])
def test_a_shell_of_its_own_leaves_no_directory_behind(shared, papers, agent, keys):
    tool, session = LASTING[agent][0], Session(shared, agent)

    session.before(tool, keys | {"command": "cd ~/papers"})

    assert session.before(tool, keys | {"command": "rm notes"}) == ""


@pytest.fixture
def second(shared, tmp_path):
    frozen = [("file_path", "starts_with", "db/")]
    shared.add_rule("frozen", root=tmp_path, event="file", action="block", conditions=frozen)
    return tmp_path


@pytest.mark.parametrize("agent", WRITES)
def test_a_file_is_judged_by_the_rules_of_its_root(shared, second, agent):
    (tool, key), session = WRITES[agent], Session(shared, agent, shared.project, second)

    def write(path):
        return session.before(tool, {key: str(path), "content": ""})

    assert "[frozen]" in write(second / "db/a.sql")
    assert "[frozen]" in write(f"../../..{second}/db/a.sql")
    assert write(second / "a.sql") == write(shared.project / "db/a.sql") == ""


def test_clines_root_is_picked_by_the_file(shared, second):
    call = {"name": "editor", "input": {"path": f"{second}/db/a.sql", "new_text": ""}}
    roots = [str(shared.project), str(second)]
    event = json.dumps({"hookName": "tool_call", "workspaceRoots": roots, "tool_call": call})

    assert "[frozen]" in shared.run("cline", program=BIN / "hookd-relay", input=event).stdout


def test_a_root_that_is_only_guessed_does_not_lift_the_first_ones_rules(shared, second):
    shared.add_rule("no-pdb", event="file", action="block", pattern="pdb")
    given = {"filePath": f"{second}/a.py", "content": "pdb"}

    assert "[no-pdb]" in Session(shared, "vscode").before("create_file", given)


def test_a_call_across_roots_is_judged_by_the_one_with_rules_or_refused(shared, second):
    edits = [{"filePath": f"{root}/db/a", "newString": "a"} for root in (shared.project, second)]

    def edit():
        session = Session(shared, "vscode")
        return session.before("multi_replace_string_in_file", {"replacements": edits})

    assert "[frozen]" in edit()
    shared.add_rule("no-pdb", event="file", action="block", pattern="pdb")
    assert "make one call for each" in edit()


@pytest.mark.parametrize(
    ("given", "is_denied"),
    [
        ({}, True),
        ({"glob": "*.sql"}, True),
        ({"glob": "**/*.{sql,py}", "path": "src"}, True),
        ({"glob": "src/*[!x].sql"}, True),
        ({"search": r"o.d\s", "regex": True}, True),
        ({"search": "old\nline"}, True),
        ({"changed_files": []}, True),
        ({"glob": "*.py"}, False),
        ({"search": "other"}, False),
        ({"search": "o.d"}, False),
    ],
)
def test_each_file_that_atomcode_replaces_in_is_judged(shared, given, is_denied):
    frozen = [("file_path", "contains", "migrations/")]
    shared.add_rule("frozen", event="file", action="block", conditions=frozen)
    shared.write("src/migrations/1.sql", "old\r\nline")
    for path in ("src/a.py", "node_modules/migrations/1.py", ".hidden/migrations/1.py"):
        shared.write(path, "old other")
    replacement = {"search": "old", "replace": "new"} | given

    said = Session(shared, "atomcode").before("search_replace", replacement)

    assert ("[frozen]" in said) == is_denied


def test_afterwards_the_files_are_those_that_atomcode_reports(shared):
    shared.configure(hook("lint", "echo Fault. >&2; exit 2", "post_tool_use", paths=["*.py"]))
    atomcode = Session(shared, "atomcode")
    atomcode.before("search_replace", {"search": "old", "replace": "new"})

    reply = atomcode.after(tool_response=f"Replaced.\n  {shared.project}/a.py (2 replacements)")

    assert "[lint] Fault." in reply["hookSpecificOutput"]["updatedToolOutput"]


@pytest.mark.parametrize("limit", ["MAX_ENTRIES", "MAX_BYTES"])
def test_a_search_past_a_limit_is_refused(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(atomcode_search, limit, 1)
    for name in "ab":
        (tmp_path / name).write_text("a")

    with pytest.raises(HookdError, match="narrower `path`"):
        atomcode_search.each_file({"search": "a"}, str(tmp_path))
