"""A call is judged where it acts: in its shell's directory, in its file's root, on each file."""

import json
import select
import signal

import pytest

from hookd.agents import atomcode_search
from hookd_protocol import HookdError
from tests.agents.callers import Session
from tests.support.world import BIN, hook, wait_for

# The tool and the arguments that keep a shell, in the agents that do not say where it is.
LASTING = {
    "cursor": ("Shell", {"cwd": ""}),
    "vscode": ("run_in_terminal", {"isBackground": False}),
    "devin": ("exec", {"shell_id": "main"}),
}
SKIPPED = "The user chose to skip the tool call, they want to proceed without running it"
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
        (["cd ~/papers" + "; echo a" * 200], True),
        (["cd ~/papers && cat <<EOF\n" + "text\n" * 3000 + "EOF"], True),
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


@pytest.mark.parametrize(
    ("agent", "line", "event", "report"),
    [
        ("cursor", "cd ..", "post_tool_failure", {"failure_type": "permission_denied"}),
        ("vscode", "cd ..", "post_tool_use", {"tool_response": SKIPPED}),
        ("vscode", "cd ..; asked", "post_tool_use", {"tool_response": SKIPPED}),
        ("devin", "cd ..; denied", "post_tool_use", {"tool_response": {"success": False}}),
    ],
)
def test_a_command_that_was_refused_leaves_the_shell_where_it_was(
    shared, papers, agent, line, event, report
):
    (tool, keys), session = LASTING[agent], Session(shared, agent)
    session.before(tool, keys | {"command": "cd ~/papers"})

    session.before(tool, keys | {"command": line})
    session.send(event, **session.call, **report)

    assert "[keep]" in session.before(tool, keys | {"command": "rm notes"})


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


def test_a_call_across_roots_is_judged_by_the_rules_of_each(shared, second):
    shared.add_rule("check", event="file", action="ask", pattern="pdb")

    def edit(path, text):
        files = {f"{shared.project}/db/a": text, f"{second}/{path}": "a"}
        edits = [{"filePath": file, "newString": new} for file, new in files.items()]
        said = Session(shared, "vscode").before(
            "multi_replace_string_in_file", {"replacements": edits}
        )
        return said and json.loads(said)["hookSpecificOutput"]["permissionDecision"]

    assert edit("a", "a") == ""
    assert edit("a", "pdb") == "ask"
    assert edit("db/a", "a") == edit("db/a", "pdb") == "deny"


def test_a_patch_across_named_roots_meets_only_each_files_own_rules(shared, second):
    shared.add_rule("no-pdb", event="file", action="block", pattern="pdb")

    def patch(first, other):
        added = f"*** Add File: {first}\n*** Add File: {second}/{other}"
        cursor = Session(shared, "cursor", shared.project, second)
        return cursor.before("ApplyPatch", {"input": f"*** Begin Patch\n{added}\n*** End Patch"})

    assert patch("db/a\n+a", "a\n+pdb") == ""
    assert "[no-pdb]" in patch("a\n+pdb", "a\n+a")
    assert "[frozen]" in patch("a\n+a", "db/a\n+a")


@pytest.mark.parametrize(
    ("given", "is_denied"),
    [
        ({}, True),
        ({"glob": "*.sql"}, True),
        ({"glob": "**/*.{sql,py}", "path": "src"}, True),
        ({"glob": "src/*[!x].sql"}, True),
        ({"search": r"o.d\s", "regex": True}, True),
        ({"search": r"\x{6f}ld", "regex": True}, True),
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


@pytest.mark.parametrize(
    ("is_repository", "path", "expected"),
    [
        (True, ".", [".github/ci.yml", "src/a.py", "src/kept.log"]),
        (True, "src", ["src/a.py", "src/kept.log"]),
        (False, ".", ["out/a.py", "src/a.log", "src/a.py", "src/kept.log"]),
    ],
)
def test_a_search_leaves_out_what_git_ignores(tmp_path, is_repository, path, expected):
    files = dict.fromkeys([".github/ci.yml", "out/a.py", "src/a.py", "src/a.log"], "old")
    files |= {".gitignore": "/out/\r\n*.log\r\n!.github/\r\n", "src/.gitignore": "!kept.log"}
    files |= {"src/kept.log": "old"} | ({".git/HEAD": "ref: refs/heads/a"} if is_repository else {})
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)

    edits = atomcode_search.each_file({"search": "old", "path": path}, str(tmp_path))

    assert sorted(edit["file_path"] for edit in edits) == [str(tmp_path / one) for one in expected]


def test_a_search_that_takes_too_long_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(atomcode_search, "MAX_SEARCH_S", 0)

    with pytest.raises(HookdError, match="narrower `path`"):
        atomcode_search.each_file({"search": "a"}, str(tmp_path))


def test_a_slow_search_makes_no_other_call_wait(daemon):
    daemon.write("a.txt", "a" * 60 + "!")
    given = {"search": "^(a|aa)+$", "replace": "", "regex": True}
    search = daemon.request(agent="atomcode", tool_name="search_replace", tool_input=given)

    with daemon.connect() as slow:
        slow.sendall(search)

        wait_for(lambda: daemon.client.status().in_flight.requests)
        assert not daemon.bash().is_denied
        assert not select.select([slow], [], [], 0)[0]
    daemon.stop(signal.SIGKILL)
