"""Keeps a picture of a project's files, and says what has changed since the last look."""

from hookd.undo.tree.picture import kept_oid
from hookd.undo.tree.records import Entry, FoundFile, Look, Read, SeenChange
from hookd.undo.tree.tree import Tree

__all__ = ["Entry", "FoundFile", "Look", "Read", "SeenChange", "Tree", "kept_oid"]
