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
    if node.type in ("command", "word", "extglob_pattern"):
        name = node.text or b""
        if not name[1:].isdigit():  # A keyword out of its place.
            raise Unreadable
        return int(name[1:])
    if depth > 2 * MAX_DEPTH:
        raise Unreadable
    if node.type == "if_statement":
        return _conditional(node.children, depth + 1)
    members = _members(node.children, depth + 1)
    match node.type:
        case "subshell":
            return Group("subshell", members)
        case "while_statement":
            return Group("loop", members, (node.children[0].type,))
        case "function_definition":
            return Group("function", members)
        case "case_statement":
            return Group("case", members)
        case "case_item":
            return Group("sequence", members)
    return sequence_of(members)


def _conditional(children: "list[Node]", depth: int) -> Shape:
    """Each `elif` becomes an `if` inside an `else`."""
    clauses = [child for child in children if child.type in ("elif_clause", "else_clause")]
    own = [child for child in children if child.type not in ("elif_clause", "else_clause")]
    shape: Shape = Group("sequence", ())
    for nodes in reversed([own, *(clause.children for clause in clauses)]):
        then = next((at for at, child in enumerate(nodes) if child.type == "then"), None)
        if then is None:
            shape = sequence_of(_members(nodes, depth))
        else:
            condition, body = _members(nodes[:then], depth), _members(nodes[then:], depth)
            shape = Group("if", (sequence_of(condition), sequence_of(body), shape))
    return shape


def _members(children: "list[Node]", depth: int) -> tuple[Shape, ...]:
    members: list[Shape] = []
    pipelines: list[list[Shape]] = []  # Of the chain that is being read.
    operators: list[str] = []
    joiner = ""

    def end_chain() -> None:
        chain = tuple(map(pipeline_of, pipelines))
        members.extend([Group("chain", chain, tuple(operators))] if operators else chain)
        pipelines.clear()
        operators.clear()

    for child in _flattened(children):
        if child.type == "file_redirect" and pipelines:
            stages = pipelines[-1]
            stages[-1] = Group("redirected", (stages[-1], _shape(child, depth)))
        elif child.type == "&" and pipelines:
            end_chain()
            members[-1] = Group("subshell", (members[-1],))
        elif child.is_named and joiner == "|":
            pipelines[-1].append(_shape(child, depth))
        elif child.is_named:
            if joiner in ("&&", "||"):
                operators.append(joiner)
            else:
                end_chain()
            pipelines.append([_shape(child, depth)])
        joiner = child.type
    end_chain()
    return tuple(members)


def sequence_of(members: Sequence[Shape]) -> Shape:
    return members[0] if len(members) == 1 else Group("sequence", tuple(members))


def pipeline_of(stages: Sequence[Shape]) -> Shape:
    return stages[0] if len(stages) == 1 else Group("pipeline", tuple(stages))


def _flattened(children: "list[Node]") -> Iterator["Node"]:
    waiting = children[::-1]
    while waiting:
        child = waiting.pop()
        if child.type in _CHAINS:
            waiting += child.children[::-1]
        else:
            yield child
