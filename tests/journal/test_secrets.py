"""No secret reaches the log or the outbox, by any of the ways there."""

import json
import re

from tests.support.world import BIN, hook, wait_for, webhook

TRIGGERS = "pre_tool_use, post_tool_use, post_tool_failure"
WRITING_LINES = [
    'cat > "/my project/.env" <<E\nDB=hunter2\nE',
    "cat >.env<<E\nDB=hunter2\nE",
    'echo DB=hunter2 >> "$PWD"/.env',
    "echo hunter2 > .e'n'v",
    'echo hunter2 > "$ENV_FILE"',
    "echo hunter2 | tee .{env,other}",
    'echo hunter2 > "my site.pem"',
    "cd ~/.ssh && printf hunter2 > deploy",
    "echo hunter2 | dd of=prod.env",
    "sh -c 'echo hunter2 > id_rsa_work'",
    "git apply <<E\n--- a/.env\n+++ b/.env\n@@ -0,0 +1 @@\n+DB=hunter2\nE",
    ["bash", "-lc", "echo hunter2 > .env"],
    ["psql", "--password", "hunter2"],
    ["psql", "--password", "hunter2", *["padding"] * 2000],
]


def leaks(world, receiver):
    world.bash("the last")
    wait_for(lambda: any(b"the last" in request.raw for request in receiver.requests))
    world.stop()
    kept = [world.state / "hookd.log", world.root / "stderr", world.state / "outbox.db"]
    texts = [*(path.read_bytes() for path in kept), *(one.raw for one in receiver.requests)]
    return re.findall(rb".{0,200}hunter2", b"".join(texts))


def test_what_a_call_writes_to_a_secret_file_is_not_kept(daemon, receiver):
    daemon.configure(webhook(receiver.url, trigger=TRIGGERS, background=True))
    patch = "*** Update File: a.txt\n*** Move to: .env\n@@\n-one\n+DB=hunter2"

    for line in WRITING_LINES:
        record = daemon.record_of(daemon.bash(line, env={"ENV_FILE": ".env", "HOME": "/home/me"}))
        assert "hunter2" not in json.dumps(record), line
    daemon.tool("apply_patch", {"command": patch})
    daemon.tool("write", {"filePath": ".env", "content": "hunter2"})
    daemon.tool("mcp__shell__run", {"command": "echo hunter2 > .env"})
    daemon.tool("mcp__shell__run", {"cmd": "echo hunter2 > .env"}, "post_tool_use")
    daemon.tool("mcp__shell__run", {"commands": ["echo hunter2 > .env", *["ls"] * 9000]})
    daemon.tool("mcp__shell__run", {"script": "cat .env"}, "post_tool_use", tool_output="hunter2")
    daemon.tool("mcp__fs__write", {"uri": "file:///a/.env", "text": "hunter2"})
    daemon.tool("Write", {"file_path": "credentials", "content": "hunter2"}, cwd="/home/me/.aws")
    daemon.bash("cat .env*", event="post_tool_use", tool_output="DB=hunter2")
    daemon.tool("Grep", {"pattern": "DB", "glob": ".env"}, "post_tool_use", tool_output="hunter2")

    assert not leaks(daemon, receiver)


def test_what_a_call_writes_through_a_link_is_not_kept(daemon, receiver):
    daemon.configure(webhook(receiver.url, trigger=TRIGGERS, background=True))
    (daemon.project / "link").symlink_to(".env")  # The first write will make the file.

    daemon.tool("Write", {"file_path": "link", "content": "DB=hunter2"})
    daemon.tool("Edit", {"file_path": "link", "old_string": "A", "new_string": "DB=hunter2"})
    daemon.bash("cat > link <<E\nDB=hunter2\nE")
    daemon.bash("cat > link <<E\nDB=hunter2\n" + "A=1\n" * 20_000 + "E")
    daemon.bash("cat link", event="post_tool_use", tool_output="DB=hunter2")

    assert not leaks(daemon, receiver)


def test_a_hook_that_quotes_the_call_does_not_bring_its_secret_back(daemon, receiver):
    daemon.configure(
        hook("denies", "{ echo Not into .env:; cat; } >&2; exit 2", TRIGGERS),
        hook("fails", "cat >&2; exit 1", TRIGGERS),
        hook("late", "cat >&2; exit 1", TRIGGERS, background=True),
        webhook(receiver.url, trigger=TRIGGERS, background=True),
    )

    denied = daemon.tool("Write", {"file_path": ".env", "content": "A=1\nhunter2\nDB=hunter2!"})
    daemon.tool("Read", {"file_path": ".env"}, "post_tool_use", tool_output="DB=hunter2")
    wait_for(lambda: len(daemon.records("background hook")) == 2)
    daemon.fire("session_start")  # It carries what the background hook said.

    assert "hunter2" in denied.reason
    assert "Not into .env" in daemon.record_of(denied)["reason"]
    assert not leaks(daemon, receiver)


def test_a_failed_tools_output_is_not_logged(daemon):
    event = {
        "hook_event_name": "PostToolUseFailure",
        "cwd": str(daemon.project),
        "error": "hunter2",
    }
    event |= {"session_id": "s1", "tool_name": "Bash", "tool_input": {"command": "make"}}

    daemon.run("claude", program=BIN / "hookd-relay", input=json.dumps(event))

    (report,) = wait_for(lambda: daemon.records("error-report"))
    assert (report["error_type"], report["phase"]) == ("tool_failure", "Bash")
    assert "hunter2" not in json.dumps(daemon.records())
