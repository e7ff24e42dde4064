"""The Claude Agent SDK: `query(prompt=..., options=guard(ClaudeAgentOptions(...)))`.

The SDK runs Claude Code, so its events go to the daemon as `hookd-relay claude` sends them.
"""

import dataclasses
import os
from typing import Any, get_args

import msgspec
from claude_agent_sdk import ClaudeAgentOptions, HookMatcher
from claude_agent_sdk.types import HookEvent

from hookd_protocol import framing
from hookd_protocol.client import Client
from hookd_protocol.errors import HookdError
from hookd_protocol.integrations.base import ANSWER_S, Guard, Json, Tools, in_thread


class _Reply(msgspec.Struct):
    exit: int = 0
    stdout: bytes = b""
    stderr: bytes = b""


def guard(
    options: ClaudeAgentOptions | None = None,
    *,
    tools: Tools | None = None,
    fail_open: bool = False,
) -> ClaudeAgentOptions:
    """Return `options` with hookd beside their own hooks, on every event."""
    options = options or ClaudeAgentOptions()
    ours = Guard("claude", tools or {}, os.path.abspath(options.cwd or "."), fail_open=fail_open)
    env = {**os.environ, **options.env, "CLAUDE_PROJECT_DIR": os.fspath(ours.cwd)}
    # By default the SDK also loads the settings, whose entry sends each event a second time.
    env["HOOKD_ENTRY"], its_env = "sdk", {**options.env, "HOOKD_ENTRY": "settings"}

    async def hook(event: Any, *_: object) -> Any:
        try:
            return await in_thread(_relay, ours, event, env)
        except Exception as error:  # The SDK would run the tool.
            refusal = ours.failed(error)
        if not refusal or event["hook_event_name"] != "PreToolUse":
            return {}
        denial = {"permissionDecision": "deny", "permissionDecisionReason": refusal}
        return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **denial}}

    hooks = dict(options.hooks or {})
    for name in (name for literal in get_args(HookEvent) for name in get_args(literal)):
        hooks[name] = [*hooks.get(name, []), HookMatcher(hooks=[hook], timeout=ANSWER_S + 5)]
    return dataclasses.replace(options, hooks=hooks, env=its_env)


def _relay(guard: Guard, event: Json, env: dict[str, str]) -> Json:
    name, args = event.get("tool_name", ""), event.get("tool_input", {})
    if name in guard.tools:
        tool, tool_input = guard.to_hookd(name, args)
        event = event | {"tool_name": tool, "tool_input": tool_input}
    params = {
        "agent": guard.agent,
        "stdin": framing.encode(event),
        "cwd": os.fsencode(guard.cwd),
        "env": os.fsencode("".join(f"{key}={value}\0" for key, value in env.items())),
    }
    with Client(timeout_s=ANSWER_S) as client:
        reply = client.call("relay", params, _Reply)
    if reply.exit:
        raise HookdError(reply.stderr.decode(errors="replace"))
    answer = msgspec.json.decode(reply.stdout or b"{}", type=Json)
    specific = answer.get("hookSpecificOutput", {})
    for part in (specific, specific.get("decision", {})):
        if "updatedInput" in part:
            part["updatedInput"] = guard.from_hookd(name, args, part["updatedInput"])
    return answer
