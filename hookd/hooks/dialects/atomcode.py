"""AtomCode's two dialects.

A JSON hook gets the event in variables, beside the Claude dialect's stdin, and answers in that
dialect. A script gets `HookCtx` on stdin, and answers `ok`, `warning:`, `deny:` or `modify:`.
"""

import contextlib
import re

from hookd.hooks import answers, contexts
from hookd.hooks.dialects import claude
from hookd.hooks.process.launch import MAX_VARIABLE_BYTES, Exit, HookInput
from hookd.model.call import Call
from hookd.model.result import NO_OPINION, BadAnswer
from hookd.model.specs import ProcessHook
from hookd.model.tools import atomcode_tool
from hookd.util.regexes import lazy_regex
from hookd_protocol import HookOutput, framing

_DENY = lazy_regex(r"^[ \t]*deny(?::|[ \t\r]*$)(.*)", re.IGNORECASE | re.MULTILINE | re.DOTALL)
_OTHER = lazy_regex(r"^(warn|warning|modify):(.*)", re.IGNORECASE | re.MULTILINE | re.DOTALL)


def json_hook_input(hook: ProcessHook, call: Call) -> HookInput:
    fields = claude.payload(call)
    variables = {"ATOMCODE_HOOK_EVENT": call.name}
    if call.tool:
        fields["tool_name"] = variables["ATOMCODE_TOOL_NAME"] = atomcode_tool(call.tool)
    context = framing.encode(contexts.shell_context(call)).rstrip()
    missing = None
    if len(context) <= MAX_VARIABLE_BYTES:
        variables["ATOMCODE_HOOK_CONTEXT"] = context.decode()
    else:
        missing = (
            f"the event ({len(context)} bytes) is too big for ATOMCODE_HOOK_CONTEXT, "
            "so the hook ran without it; the whole event is on stdin"
        )
    return HookInput(framing.encode(fields), variables, missing)


def script_input(hook: ProcessHook, call: Call) -> HookInput:
    variables = {"ATOMCODE_HOOK_TYPE": call.name, "ATOMCODE_WORKSPACE": call.project}
    if call.tool:
        variables["ATOMCODE_TOOL_NAME"] = atomcode_tool(call.tool)
    added = claude.own_fields(call) if call.decision else {}
    return HookInput(framing.encode(contexts.script_context(call) | added), variables)


def read_script(hook: ProcessHook, call: Call, exit: Exit) -> HookOutput:
    try:
        output = _read_text(hook, call, exit.out)
    except BadAnswer:
        if exit.code == 0:
            raise
        output = NO_OPINION
    if exit.code != 0 and output.permission != "deny":
        raise BadAnswer(exit.describe())
    return output


def _read_text(hook: ProcessHook, call: Call, text: str) -> HookOutput:
    if denial := _DENY.search(text):
        return answers.from_result(hook.name, call, "deny", denial[1].strip())
    prefixed = _OTHER.search(text)
    # What follows `modify:` is a tool's input or output, whatever keys it has.
    is_rewrite = prefixed and prefixed[1].lower() == "modify"
    own = text[: prefixed.start()] if prefixed and is_rewrite else text
    results = [answer for answer in answers.find_objects(own).objects if "result" in answer]
    for answer in results:
        if str(answer["result"]).lower() in ("deny", "block"):
            return answers.from_result_object(hook.name, call, answer)
    if not prefixed and not results:
        return NO_OPINION if text.lower() == "ok" else claude.read_text(call, text)
    with contextlib.suppress(BadAnswer):
        if (output := claude.read_text(call, own)).permission == "deny":
            return output
    if prefixed:
        return answers.from_result(hook.name, call, prefixed[1], prefixed[2].strip())
    return answers.from_result_object(hook.name, call, results[-1])
