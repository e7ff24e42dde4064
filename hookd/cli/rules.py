"""`hookd rules new`, `edit` and `rm`. A rule is loaded and tried before it is saved."""

import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Annotated, Any

import typer

from hookd.cli import local
from hookd.cli.output import AsJson, complain, say, say_json, say_result, short_path
from hookd.model.settings import Settings
from hookd.model.specs import Rule
from hookd.util import paths
from hookd.util.files import replace_file
from hookd.util.text import shorten
from hookd_protocol import Diagnostic, HookdError

app = typer.Typer(help="Write, change and delete Markdown rules.", no_args_is_help=True)

Text = str | None
Texts = list[str] | None
Name = Annotated[str, typer.Argument(help="The rule's name.", autocompletion=local.names_here)]
EventFlag = Annotated[
    Text,
    typer.Option("--event", help="bash, file, read, prompt, stop, PreToolUse, PostToolUse or all."),
]
Action = Annotated[Text, typer.Option("--action", help="warn, ask, block, mask or log.")]
Pattern = Annotated[Text, typer.Option("--pattern", help="A regex on the event's main text.")]
Conditions = Annotated[
    Texts, typer.Option("--condition", metavar="'FIELD OPERATOR PATTERN'", help="All must hold.")
]
Message = Annotated[Text, typer.Option("--message", "--body", help="What the agent is told.")]
Tools = Annotated[Text, typer.Option("--tool-matcher", help="Only these tools, as A|B.")]
Others = Annotated[Texts, typer.Option("--set", metavar="KEY=VALUE", help="Any other key.")]
Match = Annotated[Texts, typer.Option("--match", metavar="TEXT", help="It must match this.")]
NoMatch = Annotated[
    Texts, typer.Option("--no-match", metavar="TEXT", help="It must not match this.")
]


@app.command()
def new(
    name: Annotated[Text, typer.Argument(help="Letters, digits and hyphens.")] = None,
    name_flag: Annotated[Text, typer.Option("--name", hidden=True)] = None,
    event: EventFlag = None,
    action: Action = None,
    pattern: Pattern = None,
    conditions: Conditions = None,
    message: Message = None,
    tools: Tools = None,
    others: Others = None,
    match: Match = None,
    no_match: NoMatch = None,
    everywhere: Annotated[bool, typer.Option("--global", help="For every project.")] = False,
    directory: local.InDirectory = None,
    as_json: AsJson = False,
) -> None:
    """Write a rule from flags, or from answers at a terminal."""
    from hookd.config import rule_writing
    from hookd.config.policies.working_copy import working_copy

    name = name or name_flag or _ask("Name", "a name")
    if not re.fullmatch(r"\w[\w.-]{0,99}", name):
        raise HookdError("a rule's name is made of letters, digits, dots and hyphens")
    root = None if everywhere else local.existing_directory(directory)
    path = os.path.join(paths.rules_dir(root), f"hookify.{name}.local.md")
    if policy := root and working_copy(root):
        path = os.path.join(policy, "rules", f"{name}.md")
        if name.lower() == "readme":
            raise HookdError(f"a policy does not load {path}; choose another name")
    if os.path.lexists(path):
        raise HookdError(f"{path} exists; change it with `hookd rules edit {name}`")
    if not pattern and not conditions:
        pattern = _ask("Pattern (a regex)", "--pattern or --condition")
        event = event or _ask("Event (bash, file, read, prompt, stop, all)", "--event", "bash")
        action = action or _ask("Action (warn, ask, block)", "--action", "warn")
    message = message or _ask("Message for the agent", "--message")
    keys = {"name": name, "enabled": "true", "event": event or "all", "action": action or "warn"}
    given = _keys_from_flags(pattern, conditions, tools, others, match, no_match)
    _save(path, rule_writing.render(keys | given, message), as_json)


@app.command()
def edit(
    name: Name,
    event: EventFlag = None,
    action: Action = None,
    pattern: Pattern = None,
    conditions: Conditions = None,
    message: Message = None,
    tools: Tools = None,
    others: Others = None,
    match: Match = None,
    no_match: NoMatch = None,
    directory: local.InDirectory = None,
    file: local.File = None,
    as_json: AsJson = False,
) -> None:
    """Change a rule's keys by flag. With no flag, open it in $EDITOR."""
    path = _rule_file(name, directory, file)
    with open(path, encoding="utf-8", errors="surrogateescape", newline="") as source:
        text = source.read()
    keys: dict[str, Any] = {k: v for k, v in (("event", event), ("action", action)) if v}
    keys |= _keys_from_flags(pattern, conditions, tools, others, match, no_match)
    if keys or message:
        _save(path, _edited(path, text, keys, message), as_json)
    else:
        _edit_by_hand(path, text, as_json)


@app.command()
def rm(
    name: Name,
    directory: local.InDirectory = None,
    file: local.File = None,
    as_json: AsJson = False,
) -> None:
    """Delete a rule's file."""
    path = _rule_file(name, directory, file)
    os.unlink(path)
    local.tell_daemon()
    fields = {"name": name, "source": path, "deleted": True}
    say_result(fields, f"Deleted {short_path(path)}.", as_json)


def _ask(question: str, flag: str, default: str | None = None) -> str:
    if not sys.stdin.isatty():
        raise HookdError(f"a new rule needs {flag}; see `hookd rules new --help`")
    return str(typer.prompt(question, default=default))


def _save(path: str, text: str, as_json: bool, *, by_hand: bool = False) -> None:
    rule, warnings = _validate(path, text, strict=not by_hand)
    replace_file(path, text.encode())
    local.tell_daemon()
    if as_json:
        say_json({"name": rule.name, "source": path, "diagnostics": warnings})
        return
    for warning in warnings:
        complain(f"warning: {warning.message}")
    tried = f" Its {len(rule.examples)} examples pass." if len(rule.examples) > 1 else ""
    effect = " It is in force now." if rule.enabled else ""
    if _is_in_policy(path):
        effect = " Commit and push it for those who follow this policy."
    say(f"Saved {short_path(path)}.{tried}{effect}")


def _is_in_policy(path: str) -> bool:
    return os.path.basename(os.path.dirname(path)) == "rules"


def _edit_by_hand(path: str, text: str, as_json: bool) -> None:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR")
    if not editor and not sys.stdin.isatty():
        raise HookdError("give a flag that says what to change, or set EDITOR")
    # A copy, so that the daemon never sees the rule half written.
    draft = os.path.join(tempfile.mkdtemp(prefix="hookd-"), os.path.basename(path))
    replace_file(draft, text.encode(errors="surrogateescape"))
    try:
        if subprocess.run(f"{editor or 'vi'} {shlex.quote(draft)}", shell=True).returncode:
            raise HookdError("the editor failed, so nothing was saved")
        with open(draft, encoding="utf-8", newline="") as file:
            _save(path, file.read(), as_json, by_hand=True)
    except (HookdError, UnicodeDecodeError) as error:
        raise HookdError(f"{error}\nYour edit is kept in {draft}") from None
    os.unlink(draft)
    os.rmdir(os.path.dirname(draft))


def _keys_from_flags(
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


def _rule_file(name: str, directory: str | None, file: str | None) -> str:
    """Find a rule's file, even if it does not load."""
    from hookd.config.policies.soundness import read_policy
    from hookd.config.policies.working_copy import working_copy

    if (policy := working_copy(local.existing_directory(directory))) and not file:
        for source in read_policy(policy).sources:
            names = [hook.name for hook in source.parsed.hooks] or [Path(source.path).stem]
            if name in names and _is_in_policy(source.path):
                return source.path
    snapshot = local.load(directory)
    try:
        rule = local.find(snapshot, name, file, noun="rule")
    except HookdError:
        loaded = {hook.source for hook, _ in snapshot.entries()}
        for layer in reversed(snapshot.layers):
            path = os.path.join(paths.rules_dir(layer.key.root), f"hookify.{name}.local.md")
            chosen = not file or os.path.realpath(file) == os.path.realpath(path)
            if chosen and "/" not in name and os.path.isfile(path) and path not in loaded:
                return path
        raise
    local.refuse_if_managed(rule)
    if not rule.scope.is_editable:
        way = f"`hookd rules new {name}` writes a rule that takes its place"
        if rule.locked:
            way = "the pack is in `locked_packs`, so no rule can take its place"
        raise HookdError(f'"{name}" comes with a pack, whose files are part of hookd; {way}')
    return rule.source


def _edited(path: str, text: str, new_keys: dict[str, Any], message: str | None) -> str:
    from hookd.config import rule_writing
    from hookd.config.formats.parsed import BadFile

    try:
        text = rule_writing.with_keys(text, new_keys)
        return rule_writing.with_body(text, message) if message else text
    except BadFile as error:
        raise HookdError(f"{path}:{error.line}: {error}; mend it by hand first") from None


def _validate(path: str, text: str, *, strict: bool) -> tuple[Rule, list[Diagnostic]]:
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
