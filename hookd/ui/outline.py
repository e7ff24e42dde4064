"""The tree on the left: sessions, their turns, and the files of each turn that is opened."""

from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.widgets import Tree
from textual.widgets.tree import TreeNode

from hookd.review.details import ChangedFile
from hookd.review.overview import Session, Turn
from hookd.ui.items import Place, files_of, label

OPEN_SESSIONS = 10  # Older ones start folded.


class Outline(Tree[Place]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "select_cursor", "Open"),
        Binding("j", "cursor_down", show=False),
        Binding("k", "cursor_up", show=False),
    ]

    def __init__(self) -> None:
        super().__init__("", id="outline")
        self.show_root = self.show_guides = False
        self.guide_depth = 2
        self._is_open: dict[object, bool] = {}  # What the person has opened or folded.
        self._files: dict[object, tuple[Turn, list[ChangedFile]]] = {}  # Until the turn changes.

    @property
    def place(self) -> Place | None:
        return self.cursor_node.data if self.cursor_node else None

    def show(self, sessions: list[Session]) -> None:
        """The cursor stays on what it was on. Failing that, it goes to the latest turn."""
        chosen, scrolled = self.place, self.scroll_y
        self.clear()
        for number, session in enumerate(sessions):
            self._add(self.root, Place(session), is_open=number < OPEN_SESSIONS)
        if not (nodes := _below(self.root)):
            self.cursor_line = -1
            return
        same = [node for node in nodes if chosen and node.data and node.data.key == chosen.key]
        node = same[0] if same else (nodes[0].children or nodes)[0]
        if chosen is None and node.data:
            self._is_open[node.data.key] = True
            self._open(node)
        self.move_cursor_to_line(0)  # This numbers the lines.
        self.scroll_to(y=scrolled, animate=False, immediate=True)
        self.move_cursor(node)

    def _add(self, parent: TreeNode[Place], place: Place, *, is_open: bool = False) -> None:
        turn = place.turn
        can_open = not place.file and (not turn or bool(turn.saved or turn.edited or turn.patches))
        text = label(place)
        if not can_open:
            text.pad_left(len(self.ICON_NODE))
        node = parent.add(text, place, allow_expand=can_open)
        if self._is_open.get(place.key, is_open):
            self._open(node)

    def _open(self, node: TreeNode[Place]) -> None:
        if node.allow_expand:
            self._fill(node)
            with self.prevent(Tree.NodeExpanded):
                node.expand()

    def _fill(self, node: TreeNode[Place]) -> None:
        if node.children or not (place := node.data):
            return
        if place.turn:
            if place.key not in self._files or self._files[place.key][0] != place.turn:
                self._files[place.key] = place.turn, files_of(place)
            files = self._files[place.key][1]
            children = [Place(place.session, place.turn, file) for file in files]
        else:
            children = [Place(place.session, turn) for turn in reversed(place.session.turns)]
        for child in children:
            self._add(node, child)

    def on_tree_node_expanded(self, event: Tree.NodeExpanded[Place]) -> None:
        if event.node.data:
            self._is_open[event.node.data.key] = True
            self._fill(event.node)

    def on_tree_node_collapsed(self, event: Tree.NodeCollapsed[Place]) -> None:
        if event.node.data:
            self._is_open[event.node.data.key] = False


def _below(node: TreeNode[Place]) -> list[TreeNode[Place]]:
    return [found for child in node.children for found in (child, *_below(child))]
