"""Follows a Python or JavaScript file from its top, as far as its text says what would run.

Unlike inline code, a file is full of functions that are not called and branches that are not
taken, and it reads and captures much that it never shows.
"""

import functools
import os
import re
from collections import ChainMap
from collections.abc import Callable
from typing import TYPE_CHECKING

from hookd.analysis.paths import marks
from hookd.analysis.paths.marks import UNKNOWN
from hookd.analysis.programs.inline import (
    MAX_ITEMS,
    Evaluator,
    LimitReached,
    Name,
    Result,
    as_source,
    field,
    parsed,
)
from hookd.analysis.programs.languages import (
    JAVASCRIPT,
    PYTHON,
    Language,
    Value,
    text_of,
)
from hookd.analysis.programs.program import Invocation
from hookd.analysis.programs.scripts.code_calls import FileCollector
from hookd.analysis.programs.scripts.code_conditions import (
    FALSE,
    OPTIONS,
    TRUE,
    Conditions,
    of_truth,
)
from hookd.analysis.programs.sources import Launch, NotFollowed, SourceFile
from hookd.analysis.syntax.nodes import Origin
from hookd.util.regexes import lazy_regex

if TYPE_CHECKING:
    from tree_sitter import Node

MAX_BYTES = 100_000
MAX_MODULES = 16

_FUNCTIONS = (
    "function_definition function_declaration function_expression arrow_function lambda "
    "method_definition generator_function_declaration"
)
# These call the function that they are given. A route or a listener may never be called.
_CALLS_BACK = lazy_regex(
    r".*\b(?:then|finally|Promise|setTimeout|setImmediate|nextTick|serialize|\$?transaction"
    r"|connect|run|atexit\.register)"
)
_ENDS_PROGRAM = frozenset({"sys.exit", "exit", "quit", "os._exit", "process.exit", "Deno.exit"})
_FUNCTION = "…function "  # Followed by its number.


def commands_in_file(
    launch: Launch, file: SourceFile, language: Language, args: list[str]
) -> list[Invocation]:
    program = _Program(launch, language, file, args)
    try:
        _Module(program, file, is_main=True).run()
    except LimitReached:
        raise NotFollowed(file.path, "is too long or too deeply nested") from None
    return program.invocations


class _Program(FileCollector):
    """What the modules of one run share."""

    def __init__(
        self, launch: Launch, language: Language, file: SourceFile, args: list[str]
    ) -> None:
        super().__init__(launch, language, file)
        self.args = args
        self.top = os.path.dirname(launch.disk.real_path(file.path))
        self.modules: dict[str, _Module] = {}
        self.functions: list[tuple[_Module, Node, ChainMap[str, Result]]] = []
        self.members: dict[str, Result] = {}  # Of classes and modules, by their dotted names.
        self.has_ended = False


def _python_tree(file: SourceFile) -> "Node | None":
    return _tree(file, PYTHON)


def _javascript_tree(file: SourceFile) -> "Node | None":
    return _tree(file, JAVASCRIPT)


def _tree(file: SourceFile, language: Language) -> "Node | None":
    root = parsed(as_source(file.text), language.grammar, MAX_BYTES)
    return None if root.has_error else root


class _Module(Evaluator):
    def __init__(self, program: _Program, file: SourceFile, *, is_main: bool) -> None:
        super().__init__(as_source(file.text), program, [])
        self._program = program
        self._file = file
        self._conditions = Conditions(program.launch, program.args, file.text)
        self._is_python = program.language is PYTHON
        self._is_leaving = False  # After `return`, `raise`, `break` or `continue`.
        self._returned: list[Result] = []
        self._running: set[int] = set()
        real_path = program.launch.disk.real_path(file.path)
        self._globals: dict[str, Result] = {
            "sys.argv": [file.path, *program.args],
            "process.argv": ["node", file.path, *program.args],
            "__name__": "__main__" if is_main else "imported",
            "require.main": "main",
            "module": "main" if is_main else "imported",
            "__file__": file.path,
            **dict.fromkeys(("__filename", "import.meta.url"), real_path),
            **dict.fromkeys(("__dirname", "import.meta.dirname"), os.path.dirname(real_path)),
            "import.meta.main": TRUE if is_main else FALSE,
        }
        self._scope = ChainMap(self._globals, program.members)
        self._variables = self._scope
        program.modules[file.path] = self

    def run(self) -> None:
        if not (root := self._file.parsed(_python_tree if self._is_python else _javascript_tree)):
            raise NotFollowed(self._file.path, "does not parse")
        self._block(root)

    def result(self, node: "Node | None") -> Result:
        if self._is_leaving or self._program.has_ended:
            return UNKNOWN
        self._program.launch.meter.spend(1)
        return super().result(node)

    def _handle(self, node: "Node") -> Result:
        own = _BY_TYPE.get(node.type)
        return own(self, node) if own else super()._handle(node)

    # Statements

    def _block(self, node: "Node") -> Result:
        for child in node.named_children:  # JavaScript may call a function above its definition.
            declared = field(child, "declaration") or child
            if declared.type == "function_declaration":
                self._define(declared)
        self._other(node)
        return UNKNOWN

    def _leave(self, node: "Node") -> Result:
        result = self._other(node)
        if node.type == "return_statement":
            self._returned.append(result)
        self._is_leaving = True
        return UNKNOWN

    def _if(self, node: "Node") -> Result:
        others = node.children_by_field_name("alternative")
        return self._choose([node, *others])

    def _choose(self, clauses: "list[Node]") -> Result:
        if not clauses:
            return UNKNOWN
        first, *rest = clauses
        if first.type not in ("if_statement", "elif_clause", "ternary_expression"):
            return self.result(first)
        holds = self._conditions.truth(self.result(field(first, "condition")))
        return self._either(
            holds, lambda: self.result(field(first, "consequence")), lambda: self._choose(rest)
        )

    def _conditional(self, node: "Node") -> Result:
        """Python's `a if b else c`."""
        then, condition, otherwise, *_ = [*node.named_children, None, None]
        holds = self._conditions.truth(self.result(condition))
        return self._either(holds, lambda: self.result(then), lambda: self.result(otherwise))

    def _either(
        self, holds: bool | None, then: Callable[[], Result], otherwise: Callable[[], Result]
    ) -> Result:
        """If either branch may run, a variable on which they differ is not known after them."""
        if holds is not None:
            return then() if holds else otherwise()
        program, variables = self._program, self._scope.maps[0]
        before, results, endings = dict(variables), [], []
        program.launch.meter.spend(len(before) // 32)
        for branch in (then, otherwise):
            results.append(branch())
            if not (self._is_leaving or program.has_ended):
                endings.append(dict(variables))
            self._is_leaving = program.has_ended = False
            variables.clear()
            variables.update(before)
        self._is_leaving = not endings
        for name in {name for ending in endings for name in ending}:
            values = [ending.get(name) for ending in endings]
            variables[name] = values[0] if values[0] == values[-1] and values[0] else UNKNOWN
        return results[0] if results[0] == results[1] else UNKNOWN

    def _switch(self, node: "Node") -> Result:
        subject = self._value(field(node, "value", "subject"))
        cases = [each for each in (field(node, "body") or node).named_children if not each.is_extra]
        labels = [self._raw(next(iter(case.named_children), None)) for case in cases]
        has_match = any(label.strip("'\"") == subject for label in labels)
        is_entered = False
        for case, label in zip(cases, labels, strict=True):
            if marks.OPEN in text_of(subject):
                self._maybe(case)
                continue
            is_default = case.type == "switch_default" or label == "_"
            is_match = label.strip("'\"") == subject or (is_default and not has_match)
            is_entered = is_match or (is_entered and not self._is_python)
            if is_entered:
                self._other(case)
        self._is_leaving = False
        return UNKNOWN

    def _maybe(self, node: "Node") -> Result:
        self._either(None, lambda: self._other(node), lambda: UNKNOWN)
        return UNKNOWN

    def _try(self, node: "Node") -> Result:
        """A handler runs only if something fails, which cannot be known."""
        for child in node.named_children:
            if child.type not in ("except_clause", "catch_clause"):
                was_leaving, self._is_leaving = self._is_leaving, False
                self.result(child)
                self._is_leaving |= was_leaving
        return UNKNOWN

    def _each(self, names: "Node | None", items: Value, body: "Node | None") -> Result:
        for item in list(items) if isinstance(items, list) and items else [UNKNOWN]:
            one_round = functools.partial(super()._each, names, [item], body)
            self._either(None, one_round, lambda: UNKNOWN)
        return UNKNOWN

    # Conditions

    def _not(self, node: "Node") -> Result:
        holds = self._conditions.truth(self._other(node))
        return of_truth(None if holds is None or self._raw(node)[0] not in "n!" else not holds)

    def _operation(self, node: "Node") -> Result:
        operators = node.children_by_field_name("operators") or node.children_by_field_name(
            "operator"
        )
        operator = " ".join(map(self._raw, operators))
        left, right = node.named_children[0], node.named_children[-1]
        if operator in ("and", "&&", "or", "||", "??"):
            first = self.result(left)
            holds = self._conditions.truth(first)
            if holds is not None:
                return self.result(right) if holds == (operator in ("and", "&&")) else first
            is_and = operator in ("and", "&&")
            both = self._either(None, lambda: self.result(right), lambda: FALSE)
            return both if is_and else first
        if operator in ("+", "/", "%"):
            return self._binary(node)
        return of_truth(self._conditions.compare(self.result(left), operator, self.result(right)))

    # Functions and modules

    def _reassignment(self, node: "Node") -> Result:
        """In JavaScript, a function can change a variable that is outside it."""
        result, name = self._assignment(node), self._raw(field(node, "left"))
        for scope in self._scope.maps[1:]:
            if name in scope:
                scope[name] = UNKNOWN
        return result

    def _global(self, node: "Node") -> Result:
        for name in map(self._raw, node.named_children):
            self._scope[name] = self._scope.get(name, UNKNOWN)
            self._globals[name] = UNKNOWN
        return UNKNOWN

    def _define(self, node: "Node") -> Result:
        self._program.functions.append((self, node, self._scope))
        function = Name(f"{_FUNCTION}{len(self._program.functions) - 1}")
        if name := field(node, "name"):
            self._variables[self._raw(name)] = function
        return function

    def _class(self, node: "Node") -> Result:
        """An instance is taken for its class, whose methods are found under its name."""
        outer, instance = self._scope, Name(f"…class {node.id}")
        outer[self._raw(field(node, "name"))] = instance
        self._variables = self._scope = outer.new_child()
        self._other(field(node, "body") or node)
        own, members = self._scope.maps[0], self._program.members
        members.update({f"{instance.dotted}.{key}": member for key, member in own.items()})
        members[f"{instance.dotted}.…new"] = own.get("__init__", own.get("constructor", UNKNOWN))
        own.clear()  # Its methods reach these only through the instance.
        own.update(self=instance, this=instance)
        self._variables = self._scope = outer
        return UNKNOWN

    def _decorated(self, node: "Node") -> Result:
        return self.result(field(node, "definition"))

    def _called(self, callee: Name, node: "Node", arguments: "list[Node]") -> Result:
        program, name = self._program, callee.dotted
        results, keywords = self._results_of(arguments)
        if self._is_leaving or program.has_ended:
            return UNKNOWN
        if constructor := self._variables.get(f"{name}.…new"):
            self._enter(constructor, results, keywords)
            return callee
        if name.startswith(_FUNCTION):
            return self._enter(callee, results, keywords)
        if _CALLS_BACK.fullmatch(name):
            for result in results:
                self._enter(result, [], {})
        values = list(map(self._as_value, results))
        first = text_of(values[0]) if values else UNKNOWN
        if name in _ENDS_PROGRAM:
            program.has_ended = True
        elif name.endswith(".parse_args"):
            return Name(OPTIONS)
        elif name == ".includes" and callee.receiver is not None:
            return of_truth(self._conditions.compare(first, "in", callee.receiver))
        elif name == ".slice" and isinstance(callee.receiver, list) and len(arguments) == 1:
            start = self._raw(arguments[0])
            return callee.receiver[int(start[:4]) :] if start.isdecimal() else UNKNOWN
        elif name.endswith("fileURLToPath"):
            return first
        elif name in (".append", ".extend", ".push") and isinstance(callee.receiver, list):
            for value in values if len(callee.receiver) < MAX_ITEMS else ():
                callee.receiver += value if isinstance(value, list) else [value]
        elif name.endswith("promisify") and results:
            return results[0]
        program.origin = Origin(self._file.path, node.start_point[0] + 1)
        return self._library_call(callee, values, keywords)

    def _results_of(self, arguments: "list[Node]") -> tuple[list[Result], dict[str, Value]]:
        named = [node for node in arguments if node.type in ("keyword_argument", "object")]
        results = [self.result(node) for node in arguments if node not in named]
        return results, self._arguments(named)[1]

    def _enter(self, function: Result, results: list[Result], keywords: dict[str, Value]) -> Result:
        number = function.dotted.removeprefix(_FUNCTION) if isinstance(function, Name) else ""
        if not number.isdecimal():
            return UNKNOWN
        module, node, scope = self._program.functions[int(number)]
        return module._run_function(node, scope, results, keywords)

    def _run_function(
        self,
        node: "Node",
        scope: ChainMap[str, Result],
        results: list[Result],
        keywords: dict[str, Value],
    ) -> Result:
        if node.id in self._running:
            return UNKNOWN
        self._running.add(node.id)
        outer, outer_returned = self._scope, self._returned
        self._variables = self._scope = scope.new_child()
        self._returned = []
        names = field(node, "parameters", "parameter")
        parameters = names.named_children if names and names.type != "identifier" else [names]
        given = iter(results)
        for parameter in filter(None, parameters):
            name = self._raw((parameter.named_children or [parameter])[0])
            if name not in ("self", "cls"):
                default = self.result(field(parameter, "value", "right"))
                self._scope[name] = keywords[name] if name in keywords else next(given, default)
        result = self.result(field(node, "body"))
        returned = self._returned or [result]
        self._variables = self._scope = outer
        self._returned, self._is_leaving = outer_returned, False
        self._running.remove(node.id)
        return returned[0] if all(each == returned[0] for each in returned) else UNKNOWN

    def _module(self, name: str) -> Name:
        return self._local_module(name) or super()._module(name)

    def _local_module(self, name: str) -> Name | None:
        """Run a module that is beside the script, and make its names known under its path."""
        program, here = self._program, os.path.dirname(self._file.path)
        if self._is_python:
            stem = name.lstrip(".").replace(".", "/")
            directory = here if name.startswith(".") else program.top
            file = program.launch.read_first(directory, f"{stem}.py") if stem else None
        elif name.startswith("."):
            file = program.launch.read_first(here, name, f"{name}.js", f"{name}.cjs")
        else:
            return None
        if not file or file.path.endswith(".json"):
            return None
        if file.path not in program.modules:
            is_relevant = re.search(program.language.worth_parsing, file.text)
            if len(program.modules) >= MAX_MODULES or not is_relevant or len(file.text) > MAX_BYTES:
                return None
            try:
                _Module(program, file, is_main=False).run()
            except NotFollowed:
                return None
        prefix = f"…module {list(program.modules).index(file.path)}"
        for key, value in program.modules[file.path]._globals.items():
            short = key.removeprefix("module.").removeprefix("exports.")
            program.members[f"{prefix}.{short}"] = value
        whole = self._scope.get(f"{prefix}.exports")
        return whole if isinstance(whole, Name) else Name(prefix)

    def _index(self, node: "Node") -> Result:
        """An argument that is not given is empty. `sys.argv[1:]` is the rest of them."""
        if up := re.search(r"\.parents\[(\d)\]$", self._raw(node)):
            path = self._value(field(node.named_children[0], "object"))
            return text_of(path) + "/.." * (int(up[1]) + 1)
        found = re.fullmatch(r"([\w.]+)\[(\d{1,4})(:?)\]", self._raw(node))
        items = self._variables.get(found[1]) if found else None
        if not (found and isinstance(items, list)):
            return self._member(node)
        rest = items[int(found[2]) :]
        if found[3]:
            return rest
        return rest[0] if rest else FALSE


_HANDLERS: "dict[Callable[[_Module, Node], Result], str]" = {
    _Module._block: "block statement_block",
    _Module._leave: "return_statement raise_statement throw_statement break_statement "
    "continue_statement",
    _Module._if: "if_statement ternary_expression",
    _Module._conditional: "conditional_expression",
    _Module._switch: "switch_statement match_statement",
    _Module._maybe: "while_statement do_statement",
    _Module._try: "try_statement",
    _Module._not: "not_operator unary_expression",
    _Module._operation: "comparison_operator boolean_operator binary_expression",
    _Module._define: _FUNCTIONS,
    _Module._class: "class_definition class_declaration",
    _Module._decorated: "decorated_definition",
    _Module._index: "subscript subscript_expression",
    _Module._reassignment: "assignment_expression",
    _Module._global: "global_statement",
    _Module._variable: "this",
    lambda module, node: TRUE: "true",
    lambda module, node: FALSE: "false none null undefined",
}
_BY_TYPE = {kind: handler for handler, kinds in _HANDLERS.items() for kind in kinds.split()}
