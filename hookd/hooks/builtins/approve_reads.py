"""`approve-reads`: grants a permission request for a call that only reads inside the project."""

import anyio.to_thread

from hookd.analysis import why_not_approved
from hookd.hooks.process.supervisor import Supervisor
from hookd.model.activity import Activity
from hookd.model.call import Call
from hookd.model.settings import BuiltinOptions
from hookd_protocol import HookOutput

NAME = "approve-reads"


async def run(
    options: BuiltinOptions, call: Call, activity: Activity, supervisor: Supervisor
) -> HookOutput:
    """Without a grant it has no opinion, and the agent asks as it would have."""
    why_not = await anyio.to_thread.run_sync(why_not_approved, call, abandon_on_cancel=True)
    if why_not:
        return HookOutput(reason=f"Not approved: {why_not}.")
    return HookOutput(permission="allow", reason="This call only reads inside the project.")
