"""The carrier for Hermes. It runs in Hermes' own Python, and calls hookd through the relay."""

import contextlib
import functools
import importlib
import json
import logging
import os
import subprocess
import threading
from typing import Any

Json = dict[str, Any]

SETTINGS: Json = {}
ANSWER_S = 600

_parents: dict[str, str] = {}  # By a subagent's session.
_refused: dict[str, str] = {}  # By session: why its prompt was blocked, which Hermes ignores.
_waiting: dict[str, str] = {}  # By session: what the model has yet to be told.
_verified: set[str] = set()  # The sessions whose stop has been judged already.
_last = threading.local()  # `post_tool_call` cannot change a result; the hook after it can.


def _directory(event: Json) -> str | None:
    """The shell keeps its `cd` between calls, and only Hermes' own modules know where it is."""
    task = event.get("task_id") or "default"
    with contextlib.suppress(ImportError, AttributeError):
        if event.get("tool_name") != "terminal":
            return str(importlib.import_module("tools.file_tools")._resolve_base_dir(task))
        key = importlib.import_module("tools.approval").get_current_session_key(default="")
        return importlib.import_module("tools.terminal_tool").get_session_cwd(key or task) or None
    return None


def _call(hook: str, event: Json) -> Json:
    """Never raises, since Hermes would run the tool."""
    try:
        event = {k: v for k, v in event.items() if k not in ("conversation_history", "request")}
        parent = _parents.get(event.get("session_id", ""))
        event |= {"hook": hook, "cwd": _directory(event), "parent": parent}
        project = os.path.expanduser(os.environ.get("TERMINAL_CWD", ""))
        done = subprocess.run(
            [SETTINGS["relay"], SETTINGS["agent"]],
            input=json.dumps(event, default=repr).encode(),
            cwd=project if os.path.isdir(project) else None,
            capture_output=True,
            timeout=ANSWER_S,
        )
        if done.returncode:
            raise OSError(done.stderr.decode(errors="replace").rstrip().rsplit("\n", 1)[0])
        reply = dict(json.loads(done.stdout or "{}"))
    except Exception as error:
        blocks = SETTINGS["failClosed"] and hook == SETTINGS["beforeTool"]
        effect = "This is denied, since no guard could judge it." if blocks else "No guard ran."
        reply = {"block" if blocks else "message": f"{error}\n{effect} Run `hookd doctor`."}
    if "message" in reply:
        logging.getLogger("hookd").warning("%s", reply["message"])
    return reply


def _joined(*texts: str | None) -> str:
    return "\n\n".join(filter(None, texts))


def _handle(hook: str, **event: Any) -> Json | None:
    session = event.get("session_id", "")
    if hook == "pre_tool_call" and session in _refused:
        return {"action": "block", "message": _refused[session]}
    if hook == "post_llm_call" and session in _verified:
        return None
    if hook == "subagent_start":
        _parents[event["child_session_id"]] = event["parent_session_id"]
    reply = _call(hook, event)
    block = reply.get("block")
    if hook == "pre_tool_call":
        if "input" in reply:
            event["args"].clear()
            event["args"].update(reply["input"])
        return {"action": "block", "message": block} if block else None
    if hook == "pre_llm_call":
        _verified.discard(session)
        _refused.pop(session, None)
        if block:
            _refused[session] = block = f"This prompt is blocked, so no tool will run: {block}"
        return {"context": _joined(_waiting.pop(session, None), block, reply.get("context"))}
    if hook == "pre_verify":
        _verified.add(session)
        return {"action": "continue", "message": block} if block else None
    if hook == "post_tool_call":
        _last.output = (event.get("tool_call_id"), reply.get("output"))
    if told := _joined(_waiting.get(session), block, reply.get("context")):
        _waiting[session] = told
    return None


def _transform(result: str, tool_call_id: str = "", session_id: str = "", **_: Any) -> str | None:
    call_id, output = vars(_last).pop("output", (None, None))
    output, told = output if call_id == tool_call_id else None, _waiting.pop(session_id, None)
    if told and not output:
        # Hermes reads a result as JSON, to learn whether the tool worked.
        with contextlib.suppress(ValueError, TypeError):
            return json.dumps(json.loads(result) | {"hookd": told}, ensure_ascii=False)
    return _joined(output or result, told) if output or told else None


def register(ctx: Any) -> None:
    for hook in SETTINGS["events"]:
        ctx.register_hook(hook, functools.partial(_handle, hook))
    ctx.register_hook("transform_tool_result", _transform)
