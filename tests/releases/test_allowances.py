"""`allowances-1.json` holds the files that commit 8c5aa0c wrote for two grants, and its key."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path


def test_allowances_of_format_1_still_hold(world):
    text = Path(__file__).with_name("allowances-1.json").read_text()
    stored = json.loads(text.replace("/home/user/.claude", f"{world.home}/.claude"))
    for name, content in stored.items():
        if isinstance(content, str):
            world.write(world.state / name, bytes.fromhex(content))
        else:
            expires = (datetime.now(UTC) + timedelta(hours=1)).isoformat()
            world.write(world.state / name, json.dumps(content | {"expires": expires}))
    world.add_rule("no-zap", root=world.home, event="bash", action="block", pattern="zap")
    world.start()

    assert not world.bash("zap", cwd="/home/user/project").permission
    assert world.bash("zap 2", cwd="/home/user/project").is_denied
    assert not world.bash("zap 2", cwd="/home/user/other").permission
    assert {one["reason"] for one in world.json("allow", "--list")} == {None, "Incident 7"}
