"""Kilo, which is built on OpenCode and loads the same plugin."""

from msgspec.structs import replace

from hookd.agents import opencode
from hookd.agents.plugin_style import typed_into

HARMLESS = " board_post board_read cancel_wakeup kilo_local_recall schedule_wakeup suggest"

ADAPTER = replace(
    opencode.adapter("kilo", "Kilo"),
    tools=opencode.TOOLS | {"background_process": typed_into("background_process", "command")},
    harmless=opencode.HARMLESS + HARMLESS,
)
