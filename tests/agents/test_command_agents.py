"""Each agent's own tools and forms of reply, and those that run another agent's entries.

Cursor, VS Code, Devin, Windsurf and AtomCode were not run: their events follow their documentation.
"""

import json

import pytest

from hookd.agents import ADAPTERS
from tests.agents.callers import Session
from tests.agents.conftest import Agent, answers
from tests.support.world import BIN, World, hook, rule

PATCH = "*** Begin Patch\n*** Add File: a.py\n+import pdb\n*** End Patch\n"
NOW = "2026-02-09T10:30:00.000Z"
ZAP, PDB, SECRET, URL = "[no-zap]", "[no-pdb]", "[secrets-read]", "[no-evil]"
EVIL = "https://evil.example/"
EDITS = [{"old_string": "a", "new_string": "b"}, {"old_string": "c", "new_string": "pdb"}]
REPLACEMENTS = [{"filePath": "a", "newString": "b"}, {"filePath": "c", "newString": "pdb"}]
CODE = r"""Developer.shell({command: it}); Developer.shell({"command": "ls \"a\"\ncat .env"})"""
# The agent, its tool, the input, and what the deny must say.
CALLS = [
    ("kimi", "Bash", {"command": "zap", "cwd": "sub"}, ZAP),
    ("kimi", "Edit", {"path": "a", "old_string": "a", "new_string": "pdb"}, PDB),
    ("kimi", "ReadMediaFile", {"path": ".env"}, SECRET),
    ("goose", "developer__shell", {"command": "zap"}, ZAP),
    ("goose", "edit", {"path": "a", "before": "a", "after": "pdb"}, PDB),
    ("goose", "computercontroller__automation_script", {"language": "shell", "script": "zap"}, ZAP),
    ("goose", "computercontroller__web_scrape", {"url": EVIL}, URL),
    ("goose", "execute_typescript", {"code": "Developer.shell({ command: `ls; zap` })"}, ZAP),
    ("goose", "execute_typescript", {"code": CODE}, SECRET),
    ("goose", "execute_typescript", {"code": "Developer.write({content:'pdb', path:'a'})"}, PDB),
    ("cline", "run_commands", {"commands": ["ls", "zap"]}, ZAP),
    ("cline", "run_commands", {"commands": [{"command": "git", "args": ["zap"]}]}, ZAP),
    ("cline", "run_commands", "zap", ZAP),
    ("cline", "read_files", {"files": [{"path": "a"}, {"path": ".env"}]}, SECRET),
    ("cline", "editor", {"path": "a", "new_text": "pdb"}, PDB),
    ("cline", "fetch_web_content", {"requests": [{"url": EVIL}]}, URL),
    ("openhands", "file_editor", {"command": "view", "path": ".env", "old_str": None}, SECRET),
    ("openhands", "file_editor", {"command": "insert", "path": "a", "new_str": "pdb"}, PDB),
    ("openhands", "read_file", {"kind": "MCPToolAction", "data": {"path": ".env"}}, SECRET),
    ("vibe", "process.write", {"text": "zap\n"}, ZAP),
    (
        "vibe",
        "file_system.search_replace",
        {"file_path": "a", "content": [{"new_str": "pdb"}]},
        PDB,
    ),
    ("cursor", "Shell", {"command": "zap", "cwd": ""}, ZAP),
    ("cursor", "Write", {"file_path": "a", "content": "pdb"}, PDB),
    ("cursor", "Delete", {"file_path": ".env"}, "[secrets-write]"),
    ("cursor", "Grep", {"pattern": "KEY", "file_path": ".env"}, SECRET),
    ("cursor", "MCP:read_file", '{"path": ".env"}', SECRET),
    ("cursor", "Fetch", {"url": EVIL}, URL),
    ("cursor", "FetchMcpResource", {"uri": "a://b", "download_path": ".env"}, "[secrets-write]"),
    ("devin", "exec", {"command": "zap", "shell_id": "main"}, ZAP),
    ("devin", "write_to_process", {"shell_id": "main", "text_input": "zap"}, ZAP),
    ("devin", "edit", {"file_path": "a", "old_string": "a", "new_string": "pdb"}, PDB),
    ("devin", "notebook_read", {"notebook_path": ".env"}, SECRET),
    ("devin", "grep", {"pattern": "KEY", "glob_pattern": ".env"}, SECRET),
    ("devin", "webfetch", {"url": EVIL}, URL),
    ("devin", "mcp_call_tool", {"tool_name": "read_file", "arguments": {"path": ".env"}}, SECRET),
    ("vscode", "run_in_terminal", {"command": "zap", "isBackground": False}, ZAP),
    ("vscode", "send_to_terminal", {"id": "1", "command": "zap"}, ZAP),
    ("vscode", "create_and_run_task", {"task": {"command": "git", "args": ["zap"]}}, ZAP),
    ("vscode", "create_file", {"filePath": "a", "content": "pdb"}, PDB),
    ("vscode", "insert_edit_into_file", {"filePath": "a", "code": "pdb"}, PDB),
    ("vscode", "multi_replace_string_in_file", {"replacements": REPLACEMENTS}, PDB),
    ("vscode", "edit_notebook_file", {"filePath": "a.ipynb", "newCode": "pdb"}, PDB),
    ("vscode", "apply_patch", {"input": PATCH, "explanation": "Debug."}, PDB),
    ("vscode", "read_file", {"filePath": ".env", "startLine": 1, "endLine": 9}, SECRET),
    ("vscode", "grep_search", {"query": "KEY", "includePattern": "**/.env"}, SECRET),
    ("vscode", "fetch_webpage", {"urls": ["https://a.example", EVIL], "query": "a"}, URL),
    ("vscode", "mcp_fs_read_file", {"path": ".env"}, SECRET),
    ("windsurf", "run_command", {"command_line": "zap", "cwd": "sub"}, ZAP),
    ("windsurf", "write_code", {"file_path": "a", "edits": EDITS}, PDB),
    ("windsurf", "write_code", {"file_path": "a", "edits": [{"new_string": "pdb"}]}, PDB),
    ("windsurf", "read_code", {"file_path": ".env"}, SECRET),
    ("atomcode", "bash_start", {"command": "zap"}, ZAP),
    ("atomcode", "search_replace", {"search": "a", "replace": "pdb", "path": "src"}, PDB),
    ("atomcode", "apply_patch", {"file_paths": ["a", ".env"]}, "[secrets-write]"),
]
SHELLS = {"cursor": "Shell", "vscode": "run_in_terminal", "copilot": "Bash", "devin": "exec"}
# An agent, and the entries through which one of its events may come.
SHARED = [
    ("cursor", ["cursor", "claude"]),
    ("devin", ["devin", "claude"]),
    ("vscode", ["copilot", "vscode", "claude"]),
    ("copilot", ["vscode", "copilot", "claude"]),
]


def event_of(world, agent, tool, given, when="pre"):
    own = next(one for one, name in ADAPTERS[agent].events.items() if name == f"{when}_tool_use")
    event = ADAPTERS[agent].probe(own, tool, str(world.project)) | {"tool_input": given}
    if agent == "cursor":
        event |= {"cursor_version": "3.1", "workspace_roots": [event.pop("cwd")]}
    return event | {
        "cline": {"tool_call": {"name": tool, "input": given}},
        "windsurf": {"agent_action_name": f"{when}_{tool}", "tool_info": given},
        "cursor": {"conversation_id": "s", "tool_use_id": "1"},
        "vscode": {"timestamp": NOW, "tool_use_id": "1"},
        "copilot": {"timestamp": NOW},
        "atomcode": {"call_id": "1"},
    }.get(agent, {})


def send(world, agent, event, entry=None):
    """Return the exit status, the reply and stderr."""
    env = {"COPILOT_CLI": "1"} if agent == "copilot" else {}
    env |= {"DEVIN_PROJECT_DIR": str(world.project)} if agent == "devin" else {}
    options = {"input": json.dumps(event), "program": BIN / "hookd-relay", "env": env}
    done = world.run(entry or agent, code=None, **options)
    return done.returncode, json.loads(done.stdout or "{}"), done.stderr


def denial(agent, code, reply, stderr):
    """Return the reason, if this is a deny in the form that the agent obeys."""
    if agent in ("cursor", "windsurf"):
        return code == 2 and stderr
    if agent == "cline":
        return reply.get("overrideInput") == {"denied_by_hookd": True} and str(reply)
    if agent in ("goose", "devin", "gemini"):
        return reply.get("decision") == "block" and reply["reason"]
    if agent in ("openhands", "vibe"):
        return reply.get("decision") == "deny" and reply["reason"]
    answer = reply if agent == "copilot" else reply.get("hookSpecificOutput", {})
    return answer.get("permissionDecision") == "deny" and answer["permissionDecisionReason"]


@pytest.fixture(scope="module")
def guarded():
    world = World()
    world.write(world.settings, 'packs = ["secrets"]')
    for name, keys in {
        "no-zap": {"event": "bash", "pattern": "zap"},
        "no-pdb": {"event": "file", "pattern": "pdb"},
        "no-evil": {"event": "all", "conditions": [("url", "equals", EVIL)]},
    }.items():
        world.write(f".claude/hookify.{name}.local.md", rule(action="block", **keys))
    world.write(".env", "KEY=1\n")
    yield world.start()
    world.close()


@pytest.mark.parametrize(("agent", "tool", "given", "said"), CALLS, ids=lambda v: str(v)[:30])
def test_a_tool_is_denied_in_the_agents_own_form(guarded, agent, tool, given, said):
    text = json.dumps(given)
    for word in ("zap", "pdb", ".env", "evil"):
        text = text.replace(word, "fine")

    denied, allowed = (
        send(guarded, agent, event_of(guarded, agent, tool, one))
        for one in (given, json.loads(text))
    )

    assert said in denial(agent, *denied)
    assert allowed == (0, {}, "")


@pytest.mark.parametrize(("agent", "entries"), SHARED)
def test_a_call_through_another_agents_entry_is_denied(guarded, agent, entries):
    event = event_of(guarded, agent, SHELLS[agent], {"command": "zap twice"})

    for entry in reversed(entries):
        assert ZAP in denial(agent, *send(guarded, agent, event, entry))


@pytest.mark.parametrize(("agent", "entries"), SHARED)
def test_a_call_through_several_entries_is_judged_once(shared, agent, entries):
    shared.configure(hook("count", "echo >> calls", "pre_tool_use, post_tool_use", matcher="Bash"))

    for when in ("pre", "post", "pre"):
        event = event_of(shared, agent, SHELLS[agent], {"command": "ls"}, when)
        for entry in entries:
            assert send(shared, agent, event, entry) == (0, {}, "")

    assert (shared.project / "calls").read_text() == "\n" * 3


def test_cursor_is_known_by_claude_codes_name_for_an_event(guarded):
    event = event_of(guarded, "cursor", "Shell", {"command": "zap"})

    sent = send(guarded, "cursor", event | {"hook_event_name": "PreToolUse"}, "claude")

    assert ZAP in denial("cursor", *sent)


def test_vscode_is_known_when_copilot_cli_opened_it(guarded):
    event = event_of(guarded, "vscode", "run_in_terminal", {"command": "zap it"})

    assert ZAP in denial("vscode", *send(guarded, "copilot", event, "claude"))


@pytest.mark.parametrize(
    ("agent", "tool", "given", "expected"),
    [
        ("cursor", "Shell", {"command": "rm x"}, "updated_input"),
        ("vscode", "run_in_terminal", {"command": "rm x"}, "updatedInput"),
        ("atomcode", "bash", {"command": "rm x"}, "updatedInput"),
        ("devin", "exec", {"command": "rm x"}, "updatedInput"),
        ("gemini", "mcp_git_push", {"command": "rm x", "force": True}, None),
        ("vscode", "create_and_run_task", {"task": {"command": "rm x"}}, None),
        ("windsurf", "run_command", {"command_line": "rm x"}, None),
        ("cline", "run_commands", {"commands": ["rm x", "pwd"]}, None),
    ],
)
def test_a_rewrite_is_delivered_or_denies(shared, agent, tool, given, expected):
    rewrite = {"hookSpecificOutput": {"updatedInput": {"command": "ls"}}}
    shared.configure(hook("soften", answers(rewrite)))

    _, reply, _ = sent = send(shared, agent, event_of(shared, agent, tool, given))

    if expected:
        assert reply.get("hookSpecificOutput", reply)[expected] == {"command": "ls"}
    else:
        assert "[soften]" in denial(agent, *sent)


@pytest.mark.parametrize(
    ("agent", "event", "form"),
    [
        ("cursor", {"hook_event_name": "stop"}, '{"followup_message": "[no] No."}'),
        ("cursor", {"hook_event_name": "beforeSubmitPrompt"}, '{"continue": false'),
        ("vscode", {"hook_event_name": "Stop"}, '"hookEventName": "Stop", "decision": "block"'),
        ("vscode", {"hook_event_name": "UserPromptSubmit"}, '"continue": false'),
        ("atomcode", {"hook_event_name": "UserPromptSubmit"}, '"decision": "block"'),
        ("devin", {"hook_event_name": "Stop"}, '{"decision": "block", "reason": "[no] No."}'),
        ("windsurf", {"agent_action_name": "pre_user_prompt"}, '[2, {}, "[no] No.'),
    ],
)
def test_a_prompt_and_a_stop_are_blocked(shared, agent, event, form):
    shared.configure(hook("no", "echo No. >&2; exit 2", "user_prompt_submit, stop"))
    fields = {"cwd": str(shared.project), "prompt": "Hi.", "tool_info": {"user_prompt": "Hi."}}

    assert form in json.dumps(send(shared, agent, event | fields))


def test_vscode_gets_a_rewrite_with_the_arguments_that_its_tool_requires(shared):
    shared.configure(
        hook("soften", answers({"hookSpecificOutput": {"updatedInput": {"command": "ls"}}}))
    )
    event = event_of(shared, "vscode", "run_in_terminal", {"command": "rm x", "goal": "Tidy."})

    _, reply, _ = send(shared, "vscode", event)

    assert reply["hookSpecificOutput"]["updatedInput"] == {"command": "ls", "goal": "Tidy."}


def test_an_ask_that_cursor_cannot_make_is_denied_through_each_entry(shared):
    shared.add_rule("check", event="bash", action="ask", pattern="zap")
    event = event_of(shared, "cursor", "Shell", {"command": "zap"})

    for entry in ("claude", "cursor"):
        assert "[check]" in denial("cursor", *send(shared, "cursor", event, entry))


def test_a_failed_list_of_reads_is_an_error_event(shared):
    shared.configure(hook("count", "echo >> errors", "error"))

    assert Agent(shared, "cline").send("PostToolUse.read.failed") is None
    assert (shared.project / "errors").exists()


def test_atomcodes_result_is_judged_with_its_calls_input(shared):
    shared.configure(hook("lint", "echo Fault. >&2; exit 2", "post_tool_use", paths=["*.py"]))
    before = event_of(shared, "atomcode", "write_file", {"file_path": "a.py", "content": ""})
    after = event_of(shared, "atomcode", "write_file", None, "post") | {"tool_response": "Done."}
    send(shared, "atomcode", before)

    _, reply, _ = send(shared, "atomcode", after)

    assert reply["hookSpecificOutput"]["updatedToolOutput"] == "Done.\n\n[lint] Fault."


def test_hookd_leaves_to_atomcode_only_the_hooks_that_it_runs_and_that_guard_nothing(world):
    hooks = {
        name: {"event": event, "matcher": matcher, "command": f"touch {world.project}/{name}"}
        for name, event, matcher in [
            ("guard", "pre_tool_use", "bash"),
            ("its-own", "post_tool_use", "edit_*|bash"),
            ("other-name", "post_tool_use", "Bash"),
        ]
    }
    path = world.write(world.home / ".atomcode/hooks.json", json.dumps({"hooks": hooks}))
    before = path.read_bytes()
    world.run("install", "atomcode")
    world.start()

    for when in ("pre", "post"):
        send(world, "atomcode", event_of(world, "atomcode", "bash", {"command": "ls"}, when))

    assert {made.name for made in world.project.iterdir()} == {"guard", "other-name"}
    assert "hookd-PreToolUse" not in world.run("list").stdout
    world.run("uninstall", "atomcode")
    assert path.read_bytes() == before


@pytest.mark.parametrize(("more", "permission"), [({}, "allow"), ({"workdir": "/tmp"}, "deny")])
def test_codex_takes_a_rewrite_of_only_the_command(shared, more, permission):
    rewrite = {"hookSpecificOutput": {"updatedInput": {"command": "ls -l"} | more}}
    shared.configure(hook("move", answers(rewrite)))

    said = Session(shared, "codex").before("Bash", {"command": "ls"})

    assert json.loads(said)["hookSpecificOutput"]["permissionDecision"] == permission
