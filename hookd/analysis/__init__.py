"""What a call would do. Other packages import only from here, and `analyze` is the way in.

The classes are the records that it gives. `globs` matches their paths against a rule's lists.
"""

from hookd.analysis.analysis import Analysis, analyze
from hookd.analysis.approval.call import why_not_approved
from hookd.analysis.calls import ToolUse
from hookd.analysis.command import Command
from hookd.analysis.discards import steps
from hookd.analysis.discards.line import discards_of
from hookd.analysis.discards.steps import CannotTell, Part
from hookd.analysis.disk.branch import branch_in
from hookd.analysis.disk.changes import Changes, Clean, DiskSearch
from hookd.analysis.disk.links import is_really_in
from hookd.analysis.disk.project_secrets import ProjectSecrets, project_secrets, secrets_of_file
from hookd.analysis.disk.stored import UnreadableFact
from hookd.analysis.outside import changed_outside
from hookd.analysis.paths import globs
from hookd.analysis.paths.context import PathContext
from hookd.analysis.paths.marks import ShellWord
from hookd.analysis.programs import is_wrapper
from hookd.analysis.syntax.limits import TooComplex

__all__ = [
    "Analysis",
    "CannotTell",
    "Changes",
    "Clean",
    "Command",
    "DiskSearch",
    "Part",
    "PathContext",
    "ProjectSecrets",
    "ShellWord",
    "TooComplex",
    "ToolUse",
    "UnreadableFact",
    "analyze",
    "branch_in",
    "changed_outside",
    "discards_of",
    "globs",
    "is_really_in",
    "is_wrapper",
    "project_secrets",
    "secrets_of_file",
    "steps",
    "why_not_approved",
]
