"""Turns the flags of `hookd rules` into a rule file, and tries it before it is saved."""

import os
import re
from typing import Any

from hookd.cli import local
from hookd.model.settings import Settings
from hookd.model.specs import Rule
from hookd.util import paths
from hookd.util.text import shorten
from hookd_protocol import Diagnostic, HookdError


def keys(
    pattern: str | None,
    conditions: list[str] | None,
    tools: str | None,
    others: list[str] | None,
    match: list[str] | None,
    no_match: list[str] | None,
) -> dict[str, Any]:
    from hookd.config.rule_writing import example_line

    if pattern and conditions:
        raise HookdError("give --pattern or --condition, not both")
    found: dict[str, Any] = {} if tools is None else {"tool_matcher": tools}
    for assignment in others or ():
        if not (pair := re.fullmatch(r"(\w+)=(.*)", assignment, re.DOTALL)):
            raise HookdError(f'--set needs KEY=VALUE, not "{shorten(assignment)}"')
        found[pair[1].lower()] = pair[2]
    if pattern or conditions:
        found |= {"pattern": pattern or "", "conditions": list(map(_condition, conditions or ()))}
    for key, texts in (("must_match", match), ("must_not_match", no_match)):
        if texts:
            found[key] = list(map(example_line, texts))
    return found


def _condition(text: str) -> dict[str, str]:
    parts = re.fullmatch(r"\s*([\w.]+)[\s:]+(\w+)(?:\s+|:)(.+)", text, re.DOTALL)
    if not parts:
        raise HookdError(
            f"--condition looks like 'file_path ends_with .py', not \"{shorten(text)}\""
        )
    return {"field": parts[1], "operator": parts[2], "pattern": parts[3]}


def file_of(name: str, directory: str | None, file: str | None) -> str:
    """Find a rule's file, even if it does not load."""
    snapshot = local.load(directory)
    try:
        path = local.find(snapshot, name, file, noun="rule").source
    except HookdError:
        loaded = {hook.source for hook, _ in snapshot.entries()}
        for layer in reversed(snapshot.layers):
            path = os.path.join(paths.rules_dir(layer.root), f"hookify.{name}.local.md")
            chosen = not file or os.path.realpath(file) == os.path.realpath(path)
            if chosen and "/" not in name and os.path.isfile(path) and path not in loaded:
                return path
        raise
    if os.path.basename(os.path.dirname(path)) != ".claude":
        raise HookdError(
            f'"{name}" comes with a pack, whose files are part of hookd; '
            f"`hookd rules new {name}` writes a rule that takes its place"
        )
    return path


def changed(path: str, text: str, new_keys: dict[str, Any], message: str | None) -> str:
    from hookd.config import rule_writing
    from hookd.config.formats.parsed import BadFile

    try:
        text = rule_writing.with_keys(text, new_keys)
        return rule_writing.with_body(text, message) if message else text
    except BadFile as error:
        raise HookdError(f"{path}:{error.line}: {error}; mend it by hand first") from None


def validate(path: str, text: str, *, strict: bool) -> tuple[Rule, list[Diagnostic]]:
    """Return the rule and its warnings. `strict` refuses a value that would be ignored."""
    from hookd.config.formats import markdown
    from hookd.config.formats.parsed import BadFile, Origin
    from hookd.config.sources import parse_bytes
    from hookd.rules.samples import failed_examples
    from hookd.rules.search import Search

    try:
        parsed = parse_bytes(text.encode(errors="surrogateescape"), Origin(path), markdown.parse)
    except BadFile as error:
        raise HookdError(f"not saved: {error}") from None
    for found in parsed.diagnostics if strict else ():
        if "which counts as" in found.message:
            raise HookdError(f"not saved: {re.sub(r', which counts as [a-z]+', '', found.message)}")
    rule = parsed.hooks[0]
    assert isinstance(rule, Rule)
    search = Search(Settings().regex_timeout_ms / 1000)
    for example in failed_examples(rule, search) if rule.conditions else ():
        verb = "does not match" if example.must_match else "matches"
        raise HookdError(f"not saved: the rule {verb} this example: {example.text}")
    return rule, parsed.diagnostics
