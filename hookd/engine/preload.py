"""Does, while the daemon waits, what would slow the first call of each kind."""

import importlib
from collections.abc import Callable

from hookd.analysis import analyze
from hookd.config.snapshot import Snapshot
from hookd.model.specs import PACK, Rule
from hookd.rules.command_fields import COMMAND_FIELDS
from hookd.rules.fields import category_of
from hookd.rules.patterns import compiled
from hookd.rules.samples import sample_call
from hookd.util.regexes import compile_all

# For the parsers that the examples of a pack may not need.
_LINES = (
    "psql -c 'select 1'",
    """python3 -c 'open("a").read()'""",
    """node -e 'require("fs").readFileSync("a")'""",
    "grep -r a --include='*.json' . > ~/a; rm -r ~/b /tmp/*",
)


def preload(snapshot: Snapshot, is_stopping: Callable[[], bool]) -> None:
    """Try the packs' own examples, which imports parsers and compiles tables."""
    importlib.import_module("regex")
    compile_all()
    packs = (layer for layer in snapshot.layers if layer.key.scope is PACK)
    rules = [hook for layer in packs for hook in layer.hooks if isinstance(hook, Rule)]
    samples = [(rule, example.text) for rule in rules for example in rule.examples[:2]]
    on_lines = [rule for rule in rules if rule.event == "bash"][:1]
    for rule, text in [(rule, line) for rule in on_lines for line in _LINES] + samples:
        if is_stopping():
            return
        call = sample_call(rule, text)
        for command in analyze(call).commands:
            COMMAND_FIELDS["sql"](command)
        snapshot.candidate_rules(call, category_of(call) or "")
        for condition in rule.conditions:
            if condition.operator == "regex_match":
                compiled(condition.pattern)
