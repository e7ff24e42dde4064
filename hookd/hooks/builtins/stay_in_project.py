"""`stay-in-project`: asks before a change outside the project and the temporary directories."""

import time

import anyio.to_thread

from hookd.analysis import DiskSearch, TooComplex, analyze, changed_outside
from hookd.hooks.process.supervisor import Supervisor
from hookd.model.activity import Activity
from hookd.model.call import Call
from hookd.model.result import NO_OPINION
from hookd.model.settings import BuiltinOptions
from hookd.util.text import counted, one_line, shorten
from hookd_protocol import HookOutput

TIME_LIMIT_S = 3.0
MAX_NAMED = 3


async def run(
    options: BuiltinOptions, call: Call, activity: Activity, supervisor: Supervisor
) -> HookOutput:
    if analyze(call).only_reads:
        return NO_OPINION
    deadline = time.monotonic() + TIME_LIMIT_S

    def check_time() -> bool:
        if time.monotonic() > deadline:
            raise TooComplex
        return True

    search = DiskSearch(check_time, skips=lambda path: False)
    try:
        paths = await anyio.to_thread.run_sync(
            changed_outside, call, search, abandon_on_cancel=True
        )
    except TooComplex:
        reason = "This call is too large to tell whether it stays in the project. Split it up."
        return HookOutput(permission="ask", reason=reason)
    if not paths:
        return NO_OPINION
    named = ", ".join(shorten(one_line(path), 200) for path in paths[:MAX_NAMED])
    if len(paths) > MAX_NAMED:
        named += f" and {counted(len(paths) - MAX_NAMED, 'other')}"
    reason = (
        f"This changes something outside the project or its worktree: {named}. "
        "Work inside it or in a temporary directory, or tell the person why you cannot."
    )
    return HookOutput(permission="ask", reason=reason)
