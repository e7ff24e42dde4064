"""What a call would do. Other packages import only from here, and `analyze` is the way in."""

from hookd.analysis.analysis import Analysis, analyze
from hookd.analysis.approval.call import why_not_approved
from hookd.analysis.calls import ToolUse
from hookd.analysis.command import Command, FileEffects
from hookd.analysis.discards import steps
from hookd.analysis.discards.line import discards_of
from hookd.analysis.discards.steps import CannotTell, Part
from hookd.analysis.disk.branch import branch_in
from hookd.analysis.disk.changes import Changes, Clean, DiskSearch
from hookd.analysis.disk.links import is_really_in
from hookd.analysis.disk.stored import UnreadableFact
from hookd.analysis.outside import changed_outside
from hookd.analysis.paths.context import PathContext
from hookd.analysis.paths.globs import PLACES, entries, path_list, union
from hookd.analysis.paths.marks import ShellWord
from hookd.analysis.programs import is_wrapper
from hookd.analysis.syntax.limits import TooComplex

__all__ = [
    "PLACES",
    "Analysis",
    "CannotTell",
    "Changes",
    "Clean",
    "Command",
    "DiskSearch",
    "FileEffects",
    "Part",
    "PathContext",
    "ShellWord",
    "TooComplex",
    "ToolUse",
    "UnreadableFact",
    "analyze",
    "branch_in",
    "changed_outside",
    "discards_of",
    "entries",
    "is_really_in",
    "is_wrapper",
    "path_list",
    "steps",
    "union",
    "why_not_approved",
]
