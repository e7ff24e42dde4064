"""Follows inline code as far as its text says what it runs, deletes, reads and writes.

One evaluator serves every language, since their syntax trees differ in little but names.
"""

import functools
import importlib
import itertools
import math
import re
import time
from collections import ChainMap
from collections.abc import Callable, MutableMapping, Sequence
from typing import TYPE_CHECKING, TypeAlias

import msgspec

from hookd.analysis.paths import marks
from hookd.analysis.paths.marks import UNKNOWN
from hookd.analysis.programs.languages import (
    ENVIRONMENT,
    CommandCollector,
    Language,
    Value,
    text_of,
)
from hookd.analysis.programs.program import Invocation
from hookd.analysis.syntax.words import unescaped

if TYPE_CHECKING:
    import tree_sitter
    from tree_sitter import Node

MAX_CODE_BYTES = 32_000
MAX_ITEMS = 64  # Of a list.
_MAX_DEPTH = 100
_VISITS_PER_PARSE = 20
_CHUNK_BYTES = 128
# The parser's recovery from errors is quadratic. Code without errors takes a tenth of this time.
_PARSE_S_PER_BYTE = 10e-6

_STRING = r"""(?:"((?:[^"\\\n]|\\.)*+)"|'((?:[^'\\\n]|\\.)*+)')"""
_CALL_AS_TEXT = re.compile(rf"(?<![\w.:])([\w.:]++)[ (\[]{{1,4}}+((?:{_STRING}[, \[\]]*+)++)")
_CONDITION = re.compile(r"\b(?:if|unless|select|filter)\b")
_ENVIRONMENTS = frozenset({"os.environ", "process.env", "Bun.env", "ENV", "$ENV"})
_ITERATORS = frozenset({"each", "forEach", "map"})
_QUOTED_KEYS = frozenset({"string", "string_literal", "interpolated_string_literal"})
_NOT_TEXT = frozenset({"string_start", "string_end", "heredoc_end"})


class Name(msgspec.Struct):
    """A module or function, such as `os.path.join`. A method is `.name`, with its receiver."""

    dotted: str
    receiver: Value | None = None


Result: TypeAlias = Value | Name


class LimitReached(Exception):
    pass


def commands_in(code: str, language: Language, args: list[str]) -> list[Invocation]:
    """Return shell commands that do what the code does."""
    collector = CommandCollector(language, code)
    source = as_source(code)
    try:
        root = parsed(source, language.grammar)
        Evaluator(source, collector, args).result(root)
        if not root.has_error:
            return collector.invocations
    except (LimitReached, ModuleNotFoundError):  # An Intel Mac has no grammar for Perl.
        pass
    # The code did not parse, so look for a function's name with string literals after it.
    for call in _CALL_AS_TEXT.finditer(code):
        literals = [unescaped(double or single) for double, single in re.findall(_STRING, call[2])]
        is_list = "[" in code[call.end(1) : call.start(2)]
        collector.call(call[1].replace("::", "."), [literals] if is_list else [*literals], {})
    return [Invocation(code, is_unparsed=True), *collector.invocations]


def as_source(code: str) -> bytes:
    # The Perl grammar never returns if the text ends in the middle of an escape.
    return code.encode(errors="replace") + b"\n"


@functools.cache
def _grammar(name: str) -> "tree_sitter.Language":
    import tree_sitter

    return tree_sitter.Language(importlib.import_module(name).language())


def parsed(source: bytes, grammar: str, max_bytes: int = MAX_CODE_BYTES) -> "Node":
    from tree_sitter import Parser

    if len(source) > max_bytes:
        raise LimitReached
    parser = Parser(_grammar(grammar))
    deadline = time.thread_time() + (len(source) + 1000) * _PARSE_S_PER_BYTE

    # Reading in chunks also lets other threads run.
    def read(at: int, _: object) -> bytes:
        nonlocal source, deadline
        if time.thread_time() >= deadline:  # End the text here, again with a line break.
            source, deadline = source[: at + _CHUNK_BYTES] + b"\n", math.inf
        return source[at : at + _CHUNK_BYTES]

    tree = parser.parse(read)
    if tree is None or deadline == math.inf:
        raise LimitReached
    return tree.root_node


def field(node: "Node", *names: str) -> "Node | None":
    return next(filter(None, map(node.child_by_field_name, names)), None)


class Evaluator:
    def __init__(self, source: bytes, collector: CommandCollector, args: list[str]) -> None:
        self._source = source
        self._collector = collector
        self._visits_left = 2 * len(source) + 500  # Loops visit a node more than once.
        self._depth = 0
        self._functions: dict[str, Node] = {}
        self._variables: MutableMapping[str, Result] = {
            **{name: [UNKNOWN, *args] for name in ("sys.argv", "process.argv")},
            **dict.fromkeys(("ARGV", "$ARGV", "@ARGV"), args),
        }

    def result(self, node: "Node | None") -> Result:
        if node is None:
            return UNKNOWN
        self._visits_left -= 1
        self._depth += 1
        if self._visits_left < 0 or self._depth > _MAX_DEPTH:
            raise LimitReached
        result = self._handle(node)
        self._depth -= 1
        return result

    def _handle(self, node: "Node") -> Result:
        return _BY_TYPE.get(node.type, Evaluator._other)(self, node)

    def _value(self, node: "Node | None") -> Value:
        return self._as_value(self.result(node))

    def _as_value(self, result: Result) -> Value:
        if isinstance(result, Name):
            return ENVIRONMENT if result.dotted in _ENVIRONMENTS else UNKNOWN
        return result

    def _raw(self, node: "Node | None") -> str:
        return (
            self._source[node.start_byte : node.end_byte].decode(errors="replace") if node else ""
        )

    def _joined(self, parts: Sequence[str]) -> str:
        # Code can double a text many times over.
        return "".join(parts) if sum(map(len, parts)) <= len(self._source) + 4096 else UNKNOWN

    def _other(self, node: "Node") -> Result:
        results = [self.result(child) for child in node.named_children]
        return results[0] if len(results) == 1 else UNKNOWN

    def _test(self, node: "Node") -> Result:
        """`not x` and `typeof x` have one operand, but not its value."""
        self._other(node)
        return UNKNOWN

    def _string(self, node: "Node") -> str:
        parts = [child for child in node.named_children if child.type not in _NOT_TEXT]
        return self._joined([text_of(self._value(part)) for part in parts])

    def _content(self, node: "Node") -> str:
        """Literal text, in which some grammars put the escapes and the variables."""
        parts, at = [], node.start_byte
        for child in node.named_children:
            before = self._source[at : child.start_byte].decode(errors="replace")
            parts += [before, text_of(self._value(child))]
            at = child.end_byte
        return self._joined([*parts, self._source[at : node.end_byte].decode(errors="replace")])

    def _escape(self, node: "Node") -> str:
        escape = self._raw(node)
        return unescaped(escape) if escape[1:2].isalnum() else escape[1:]

    def _heredoc(self, node: "Node") -> Result:
        """Ruby's body is a later sibling of the statement that uses it."""
        at: Node | None = node
        while at and not (at.next_named_sibling and at.next_named_sibling.type == "heredoc_body"):
            at = at.parent
        return self._string(at.next_named_sibling) if at and at.next_named_sibling else UNKNOWN

    def _backticks(self, node: "Node") -> str:
        self._collector.run(self._string(node), {})
        return UNKNOWN

    def _list(self, node: "Node") -> Result:
        if self._source.startswith(b"@", node.start_byte):  # In Perl an `array` is a variable.
            return self._variable(node)
        items: list[str] = []
        for value in [self._value(child) for child in node.named_children if not child.is_extra]:
            items += value if isinstance(value, list) else [value]
        return items[:MAX_ITEMS]

    def _variable(self, node: "Node") -> Result:
        name = self._raw(node).replace("::", ".")
        return self._variables.get(name, Name(name))

    def _member(self, node: "Node") -> Result:
        if assigned := self._variables.get(self._raw(node)):
            return assigned
        owner, *rest = node.named_children
        key = rest[-1] if rest else None
        is_computed = key and key.type in _QUOTED_KEYS
        return self._member_of(
            self.result(owner), text_of(self._value(key)) if is_computed else self._raw(key)
        )

    def _member_of(self, owner: Result, key: str) -> Result:
        if isinstance(owner, list) and key.isdecimal() and len(key) < 9:
            item = owner[int(key)] if int(key) < len(owner) else ""
            return item or UNKNOWN
        if not isinstance(owner, Name):
            is_parent = key == "parent" and isinstance(owner, str)
            return f"{owner}/.." if is_parent else Name(f".{key}", owner)
        if owner.dotted == "Dir" and "*" in key:  # Ruby's `Dir["*"]`.
            return [key.translate(marks.AS_GLOB)]
        if owner.dotted in _ENVIRONMENTS and key not in ("get", "fetch", "items", "values"):
            return marks.variable(key) if key.isidentifier() else UNKNOWN
        dotted = f"{owner.dotted}.{key}"[-200:]
        return self._variables.get(dotted, Name(dotted))

    def _binary(self, node: "Node") -> Result:
        left, right = self._value(field(node, "left")), self._value(field(node, "right"))
        operator = self._raw(field(node, "operator")).removesuffix("=")
        if isinstance(left, list):
            return (left + (right if isinstance(right, list) else [right]))[:MAX_ITEMS]
        if operator in ("+", "."):
            return self._joined([left, text_of(right)])
        if name := {"/": ".joinpath", "%": ".format"}.get(operator):
            return self._joined([text_of(self._collector.call(name, [left, right], {}))])
        return left if operator in ("||", "or", "??", "//") else UNKNOWN

    def _call(self, node: "Node") -> Result:
        owner, method = field(node, "receiver", "invocant"), field(node, "method")
        if owner:
            callee = self._member_of(self.result(owner), self._raw(method))
        else:
            callee = self.result(method or field(node, "function", "constructor"))
        given = field(node, "arguments")
        is_list = given and given.type in ("argument_list", "arguments", "list_expression")
        children: list[Node | None] = [*given.named_children] if given and is_list else [given]
        children.append(field(node, "block"))
        arguments = [child for child in children if child and not child.is_extra]
        if isinstance(callee, Name) and callee.dotted[1:] in _ITERATORS and arguments:
            names = field(arguments[-1], "parameters", "parameter")
            return self._each(names, callee.receiver or UNKNOWN, field(arguments[-1], "body"))
        if isinstance(callee, Name):
            return self._called(callee, node, arguments)
        self._arguments(arguments)
        return callee

    def _called(self, callee: Name, node: "Node", arguments: "list[Node]") -> Result:
        values, keywords = self._arguments(arguments)
        if function := self._functions.pop(callee.dotted, None):  # Taken out, to end recursion.
            self._apply(function, values, keywords)
            self._functions[callee.dotted] = function
            return UNKNOWN
        if values and callee.dotted in self._collector.language.evaluators:
            return self._evaluated(text_of(values[0]))
        if callee.dotted.endswith("promisify") and arguments:
            return self.result(arguments[0])
        return self._library_call(callee, values, keywords)

    def _library_call(
        self, callee: Name, values: list[Value], keywords: dict[str, Value]
    ) -> Result:
        if callee.dotted in ("require", "import", "__import__", "importlib.import_module"):
            return self._module(text_of(values[0])) if values else UNKNOWN
        receiver = [] if callee.receiver is None else [callee.receiver]
        value = self._collector.call(callee.dotted, receiver + values, keywords)
        return value[:MAX_ITEMS] if isinstance(value, list) else self._joined([value])

    def _evaluated(self, code: str) -> Result:
        """Follow code that is given as text, which shares the variables and the limits."""
        if code == UNKNOWN:
            return UNKNOWN
        outer, self._source = self._source, as_source(code)
        functions, self._functions = self._functions, {}  # Their nodes point into the outer text.
        self._visits_left -= len(code) // 4 + _VISITS_PER_PARSE
        result = self.result(root := parsed(self._source, self._collector.language.grammar))
        if root.has_error and marks.OPEN not in code:
            raise LimitReached
        self._source, self._functions = outer, functions
        return result

    def _arguments(self, nodes: "list[Node]") -> tuple[list[Value], dict[str, Value]]:
        values, keywords = [], {}
        for node in nodes:
            members = node.named_children if node.type == "object" else [node]
            for member in members:
                if member.type in ("keyword_argument", "pair"):
                    key = self._raw(field(member, "name", "key")).strip("'\":")
                    keywords[key] = self._value(field(member, "value"))
                elif member is node:
                    values.append(self._value(node))
                else:
                    self.result(member)
        return values, keywords

    def _assignment(self, node: "Node") -> Result:
        result = self.result(field(node, "right", "value"))
        target = field(node, "left", "name")
        if target and target.type == "object_pattern":  # `const {rm: remove} = …`
            for child in target.named_children:
                member = self._member_of(result, self._raw(field(child, "key") or child))
                self._variables[self._raw(field(child, "value") or child)] = member
        elif target and target.type in ("pattern_list", "array_pattern", "left_assignment_list"):
            self._bind(target.named_children, result if isinstance(result, list) else [], {})
        elif target:
            self._variables[self._raw(field(target, "variable") or target)] = result
        return result

    def _update(self, node: "Node") -> Result:
        self._variables[self._raw(field(node, "left"))] = result = self._binary(node)
        return result

    def _alias(self, node: "Node") -> Result:
        """`with … as name`."""
        self._variables[self._raw(field(node, "alias"))] = self._value(node.named_child(0))
        return UNKNOWN

    def _function(self, node: "Node") -> Result:
        """It may be called in ways that are not seen, so its body counts in any case."""
        self._apply(node, [], {})
        if name := field(node, "name"):
            self._functions[self._raw(name)] = node
        return UNKNOWN

    def _apply(self, function: "Node", values: list[Value], keywords: dict[str, Value]) -> None:
        outer = self._variables
        self._variables = ChainMap({}, outer)
        if names := field(function, "parameters", "parameter"):
            self._bind(names.named_children or [names], values, keywords)
        self.result(field(function, "body"))
        self._variables = outer

    def _bind(
        self, names: "list[Node]", values: Sequence[Value], keywords: dict[str, Value]
    ) -> None:
        for node, value in zip(
            names, itertools.chain(values, itertools.repeat(UNKNOWN)), strict=False
        ):
            name = self._raw((node.named_children or [node])[0])  # Without its type or default.
            self._variables[name] = keywords.get(name, value)

    def _loop(self, node: "Node") -> Result:
        items = self._value(field(node, "right", "list", "value"))
        names = field(node, "left", "variable", "pattern")
        return self._each(names, items, field(node, "body", "block"))

    def _comprehension(self, node: "Node") -> Result:
        children = [child for child in node.named_children if not child.is_extra]
        if len(children) < 2:
            return self._other(node)
        body, clause = children[:2]
        return self._each(field(clause, "left"), self._value(field(clause, "right")), body)

    def _each(self, names: "Node | None", items: Value, body: "Node | None") -> Result:
        name = self._raw(names).strip("()[]| ").rpartition(",")[2].strip() or "$_"
        if not items or not isinstance(items, list):
            items = [UNKNOWN]
        for item in items:
            # A loop that tests each name in a directory may well act on only a few.
            is_many = item == ENVIRONMENT or item.endswith(marks.STAR)
            if is_many and body and _CONDITION.search(self._raw(body.parent)):
                item = item.removeprefix(ENVIRONMENT).rstrip(marks.STAR) + UNKNOWN
            self._variables[name] = item
            self.result(body)
        return UNKNOWN

    def _import(self, node: "Node") -> Result:
        source = field(node, "module_name", "source")
        module = source and self._module(self._raw(source).strip("'\""))
        waiting = [child for child in node.named_children if child != source]
        while waiting:
            child = waiting.pop()
            name = self._raw(field(child, "name") or child)
            alias = self._raw(field(child, "alias")) or name
            if child.type in ("import_clause", "named_imports", "namespace_import"):
                waiting += child.named_children
            elif child.type == "wildcard_import" and module:
                self._collector.open_modules.append(module.dotted)
            elif module:  # A bare identifier is JavaScript's name for the whole module.
                whole = child.type == "identifier"
                self._variables[alias] = module if whole else self._member_of(module, name)
            else:
                self._variables[alias] = self._module(name)
        return UNKNOWN

    def _module(self, name: str) -> Name:
        return Name(name.removeprefix("node:").replace("/", "."))


_HANDLERS: "dict[Callable[[Evaluator, Node], Result], str]" = {
    Evaluator._string: "string template_string bare_string string_literal concatenated_string "
    "interpolated_string_literal chained_string",
    Evaluator._content: "string_content string_fragment heredoc_content",
    Evaluator._escape: "escape_sequence escaped_delimiter",
    Evaluator._heredoc: "heredoc_beginning",
    Evaluator._backticks: "subshell command_string",
    Evaluator._list: "list tuple array string_array list_expression anonymous_array_expression "
    "expression_list right_assignment_list",
    lambda evaluator, node: evaluator._string(node).split()[:MAX_ITEMS]: "quoted_word_list",
    Evaluator._variable: "identifier constant scalar function bareword import container_variable",
    Evaluator._member: "attribute member_expression scope_resolution subscript element_reference "
    "subscript_expression hash_element_expression array_element_expression",
    Evaluator._binary: "binary binary_operator binary_expression boolean_operator",
    Evaluator._call: "call call_expression new_expression function_call_expression "
    "ambiguous_function_call_expression method_call_expression func1op_call_expression",
    Evaluator._assignment: "assignment assignment_expression variable_declarator",
    Evaluator._update: "augmented_assignment augmented_assignment_expression operator_assignment",
    Evaluator._test: "not_operator unary unary_expression",
    Evaluator._alias: "as_pattern",
    Evaluator._function: "function_definition function_declaration function_expression method "
    "arrow_function lambda",
    Evaluator._loop: "for for_statement for_in_statement",
    Evaluator._comprehension: "list_comprehension generator_expression",
    Evaluator._import: "import_statement import_from_statement",
}
_BY_TYPE = {kind: handler for handler, kinds in _HANDLERS.items() for kind in kinds.split()}
