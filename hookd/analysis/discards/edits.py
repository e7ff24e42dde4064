"""Works out what a file will hold, where a call spells that out."""

import functools
import re

import regex

from hookd.analysis.discards.steps import Edit
from hookd.analysis.paths import marks
from hookd.analysis.programs.printed import printed
from hookd.analysis.programs.traits import Trait
from hookd.analysis.syntax.limits import MAX_STEPS, Meter, OutOfSteps
from hookd.analysis.walk import readers
from hookd.analysis.walk.command import ExpandedCommand
from hookd.model.call import Call
from hookd.model.tools import Args

MAX_SED_S = 0.2
_UNKNOWN_TEXT = "…\n"
_SED_FLAGS = frozenset({"-i", "-I", "--in-place", "-e", "--expression", "-E", "-r"})
_BACKUP_SUFFIX = re.compile(r"[\w.~-]*")
# The part of sed's patterns that means the same in both of its dialects, and in Python.
_PATTERN = r"(?:[\w =:,@%&#\"'.*^$-]|\\[./*$]|\[\^?[\w =.#\"'-]+\]|(?!(?P=mark))/)+?"
_SUBSTITUTION = re.compile(
    rf"\s*s(?P<mark>[/|#,@:])(?P<old>{_PATTERN})(?P=mark)"
    r"(?P<new>(?:(?!(?P=mark))[^\\&\n]|\\/)*)(?P=mark)(?P<all>g?)\s*(?:;|$)"
)
_DELETION = re.compile(rf"\s*(?P<mark>/)(?P<old>{_PATTERN})/d\s*(?:;|$)")


def edit_by_tool(call: Call) -> Edit | None:
    if not call.file or call.args.get("deleted") or call.tool == "NotebookEdit":
        return None
    path, content = call.file, call.args.get("content")
    if call.tool == "Write":
        return Edit(path, lambda _: content) if isinstance(content, str) else None
    edits = call.args.get("edits", [call.args])
    if not (isinstance(edits, list) and all(isinstance(edit, dict) for edit in edits)):
        return None
    # To some agents, an edit with no old text replaces the whole file.
    is_patch = "*** Update File:" in str(call.event.tool_input)
    if not (is_patch or all(edit.get("old_string") for edit in edits)):
        return None
    return Edit(path, functools.partial(_replaced, edits))


def _replaced(edits: list[Args], text: str) -> str | None:
    for edit in edits:
        old, new = edit.get("old_string"), edit.get("new_string")
        if not (isinstance(old, str) and isinstance(new, str)):
            return None
        if not old:  # A patch that only adds lines.
            text = f"{text}\n{new}"
        elif old in text:
            # Agents differ in which occurrence they take, so all of them count.
            text = text.replace(old, new)
        elif (lines := text.split("\n")) and set(removed := old.split("\n")).issubset(lines):
            # A patch's lines need not be neighbours.
            text = "\n".join([line for line in lines if line not in removed] + [new])
        else:
            return None
    return text


def edits_by_command(command: ExpandedCommand) -> list[Edit] | None:
    """Return None unless all that it writes is an append or a plain `sed -i`."""
    written = readers.written_files(command)
    if not written or command.deletes or any(marks.shown(path) != path for path in written):
        return None
    if set(written) <= set(command.appends):
        added = "" if Trait.KEEPS_CONTENT in command.program.traits else _appended(command)
        return [Edit(path, lambda text: text + added, is_append=True) for path in written]
    if command.program.name == "sed" and written == command.own_writes:
        if (script := _sed_script(command)) is not None:
            edits = [Edit(path, functools.partial(_after_sed, script)) for path in written]
            # With `-i.bak`, the copy replaces whatever has that name.
            suffixes = filter(None, command.arguments.given("-i"))
            return edits + [
                Edit(path + end, lambda _: None) for end in suffixes for path in written
            ]
    return None


def _appended(command: ExpandedCommand) -> str:
    if command.own_writes:  # As `tee -a` does.
        return command.stdin or _UNKNOWN_TEXT
    try:
        text = printed(command.program, command.args, command.stdin, command.cwd, Meter(MAX_STEPS))
    except OutOfSteps:
        return _UNKNOWN_TEXT
    return "\n" if text == "" else text or _UNKNOWN_TEXT


def _sed_script(command: ExpandedCommand) -> list[re.Match[str]] | None:
    given = command.arguments
    if not _SED_FLAGS.issuperset(flag for flag in given.flags if "=" not in flag):
        return None
    if not all(map(_BACKUP_SUFFIX.fullmatch, given.given("-i"))):
        return None
    # BSD's `-i ''` comes before the script.
    scripts = given.given("-e") or [word for word in given.operands if word][:1]
    found = []
    for script in map(marks.shown, scripts):
        start = 0
        while start < len(script):
            if not (part := _SUBSTITUTION.match(script, start) or _DELETION.match(script, start)):
                return None
            found.append(part)
            start = part.end()
    return None if any(marks.OPEN in script for script in scripts) else found


def _after_sed(script: list[re.Match[str]], text: str) -> str | None:
    lines, limit_s = text.split("\n"), MAX_SED_S / (text.count("\n") + 1)
    try:
        for part in script:
            old = regex.compile(part["old"])
            if part.re is _DELETION:
                lines = [line for line in lines if not old.search(line, timeout=limit_s)]
            else:
                new, count = part["new"].replace("\\/", "/"), 0 if part["all"] else 1
                lines = [old.sub(new, line, count, timeout=limit_s) for line in lines]
    except (regex.error, TimeoutError):
        return None
    return "\n".join(lines)
