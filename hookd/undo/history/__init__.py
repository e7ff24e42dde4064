"""All that undo knows of git: refs, the stash, indexes, worktrees and committed content.

Looking writes nothing into a repository, and runs none of its programs.
"""

from hookd.undo.history.history import History
from hookd.undo.history.packs import prune
from hookd.undo.history.plan import Plan, RefStep
from hookd.undo.history.records import RefChange

__all__ = ["History", "Plan", "RefChange", "RefStep", "prune"]
