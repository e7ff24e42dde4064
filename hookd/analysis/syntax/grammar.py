"""Parses a script's outline with tree-sitter-bash."""

import functools
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from hookd.analysis.syntax.limits import MAX_DEPTH, MAX_PIPES, Unreadable
from hookd.analysis.syntax.nodes import Group, Shape

if TYPE_CHECKING:
    from tree_sitter import Language, Node

_MAX_CACHED_CHARS = 200
# The grammar does not always nest these as bash does, so they are flattened and joined anew.
_CHAINS = frozenset({"list", "pipeline", "redirected_statement"})


def shape_of(outline: str) -> Shape:
    if outline == "c0":
        return 0
    return (_remembered if len(outline) <= _MAX_CACHED_CHARS else _parse)(outline)


@functools.cache
def _bash() -> "Language":
    import tree_sitter_bash
    from tree_sitter import Language

    return Language(tree_sitter_bash.language())


def _parse(outline: str) -> Shape:
    from tree_sitter import Parser

    if outline.count(" | ") > MAX_PIPES:
        raise Unreadable
    root = Parser(_bash()).parse(outline.encode()).root_node
    if root.has_error:
        raise Unreadable
    return _shape(root, 0)


# Lines differ, but their outlines repeat.
_remembered = functools.lru_cache(maxsize=512)(_parse)


def _shape(node: "Node", depth: int) -> Shape:
    if node.type in ("command", "word"):
        name = node.text or b""
        if not name[1:].isdigit():  # A keyword out of its place.
            raise Unreadable
        return int(name[1:])
    if depth > 2 * MAX_DEPTH:
        raise Unreadable
    members = _members(node, depth + 1)
    match node.type:
        case "subshell":
            return Group("subshell", members)
        case "while_statement":
            return Group("loop", members)
        case "function_definition":
            return Group("function", members)
    return members[0] if len(members) == 1 else Group("sequence", members)


def _members(node: "Node", depth: int) -> tuple[Shape, ...]:
    pipelines: list[list[Shape]] = []
    joiner = ""
    list_start = 0  # Of the pipelines that `&&` and `||` join. `&` takes them all to a subshell.
    for child in _flattened(node):
        if child.type == "file_redirect" and pipelines:
            stages = pipelines[-1]
            stages[-1] = Group("redirected", (stages[-1], _shape(child, depth)))
        elif child.type == "&" and pipelines:
            in_background = tuple(map(pipeline_of, pipelines[list_start:]))
            pipelines[list_start:] = [[Group("subshell", in_background)]]
        elif child.is_named and joiner == "|":
            pipelines[-1].append(_shape(child, depth))
        elif child.is_named:
            if joiner not in ("&&", "||"):
                list_start = len(pipelines)
            pipelines.append([_shape(child, depth)])
        joiner = child.type
    return tuple(map(pipeline_of, pipelines))


def pipeline_of(stages: Sequence[Shape]) -> Shape:
    return stages[0] if len(stages) == 1 else Group("pipeline", tuple(stages))


def _flattened(node: "Node") -> Iterator["Node"]:
    waiting = node.children[::-1]
    while waiting:
        child = waiting.pop()
        if child.type in _CHAINS:
            waiting += child.children[::-1]
        else:
            yield child
