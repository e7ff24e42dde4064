"""AtomCode's JSON hooks: the event in variables, beside the Claude dialect's stdin."""

from hookd.hooks import contexts
from hookd.hooks.dialects import claude
from hookd.hooks.process.launch import MAX_VARIABLE_BYTES, Briefing, Exit
from hookd.model.call import Call
from hookd.model.specs import ProcessHook
from hookd.model.tools import atomcode_tool
from hookd_protocol import HookOutput, framing


def brief(hook: ProcessHook, call: Call) -> Briefing:
    fields = claude.payload(call)
    variables = {"ATOMCODE_HOOK_EVENT": call.name}
    if call.tool:
        fields["tool_name"] = variables["ATOMCODE_TOOL_NAME"] = atomcode_tool(call.tool)
    context = framing.encode(contexts.shell_context(call)).rstrip()
    gap = None
    if len(context) <= MAX_VARIABLE_BYTES:
        variables["ATOMCODE_HOOK_CONTEXT"] = context.decode()
    else:
        gap = (
            f"the event ({len(context)} bytes) is too big for ATOMCODE_HOOK_CONTEXT, "
            "so the hook ran without it; the whole event is on stdin"
        )
    return Briefing(framing.encode(fields), variables, gap)


def read(hook: ProcessHook, call: Call, exit: Exit) -> HookOutput:
    return claude.read(hook, call, exit)
