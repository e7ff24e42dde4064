"""Writes and changes rule files. A change leaves every other byte as it was."""

import json
import re
from collections.abc import Mapping, Sequence

from hookd.config.formats import front_matter
from hookd.config.formats.front_matter import quoted
from hookd_protocol import HookdError

# A plain value, or a list whose items are plain values or mappings.
Setting = str | Sequence[str | Mapping[str, str]]


def render(keys: Mapping[str, Setting], body: str) -> str:
    lines = [line for key, value in keys.items() if value for line in _lines(key, value)]
    return "\n".join(["---", *lines, "---", body.strip(), ""])


def example_line(text: str) -> str:
    """An example of several lines is written as a tool input, which JSON keeps on one."""
    return json.dumps({"command": text, "content": text}) if re.search(r"[\r\n]", text) else text


def with_keys(text: str, keys: Mapping[str, Setting]) -> str:
    """Set each key, or remove it if its value is empty. Raises `BadFile`."""
    mark = "\ufeff" if text.startswith("\ufeff") else ""
    lines = text.removeprefix(mark).split("\n")
    for key, value in keys.items():
        document = front_matter.read("\n".join(lines))
        old = document.keys.get(key)
        first, last = (old.line, old.last_line) if old else (document.closing_line, 0)
        sample = lines[min(one.line for one in document.keys.values()) - 1] if document.keys else ""
        margin = sample[: len(sample) - len(sample.lstrip())]
        end = "\r" if lines[document.closing_line - 1].endswith("\r") else ""
        new = [margin + line + end for line in (_lines(key, value) if value else [])]
        if old and old.text and isinstance(value, str) and value and first == last:
            new = [_with_value(lines[first - 1], old.text, quoted(value), key)]
        lines[first - 1 : max(last, first - 1)] = new
    return mark + "\n".join(lines)


def with_body(text: str, body: str) -> str:
    closing = front_matter.read(text.removeprefix("\ufeff")).closing_line
    head = text.split("\n")[:closing]
    end = "\r" if head[0].endswith("\r") else ""
    head[-1] = head[-1].removesuffix(end) + end  # The file may have ended on that line.
    return "\n".join([*head, *(line + end for line in re.split(r"\r?\n", body.strip())), ""])


def _with_value(line: str, old: str, new: str, key: str) -> str:
    _check_one_line(key, new)
    if key != "pattern":  # The comment stays.
        found = front_matter.QUOTED.fullmatch(old)
        old = (
            old.removesuffix(found["comment"] or "") if found else re.split(r"\s#", old)[0].rstrip()
        )
    name, colon, rest = line.partition(":")
    return name + colon + rest.replace(old, new, 1)


def _lines(key: str, value: Setting) -> list[str]:
    if isinstance(value, str):
        lines = [f"{key}: {quoted(value)}"]
    else:
        lines = [f"{key}:"]
        for item in value:
            if isinstance(item, str):
                lines.append(f"  - {quoted(item)}")
            else:
                first, *rest = (f"{name}: {quoted(text)}" for name, text in item.items())
                lines += [f"  - {first}", *(f"    {line}" for line in rest)]
    _check_one_line(key, "".join(lines))
    return lines


def _check_one_line(key: str, text: str) -> None:
    if re.search(r"[\r\n]", text):
        raise HookdError(f"`{key}` must be on one line; in a regex, write a line break as \\n")
