"""Expands a word exactly as the shell will, against the disk."""

import fnmatch
import glob
import math
import os
import re
from collections.abc import Mapping

from hookd.analysis.approval.project import NotApproved, Project
from hookd.analysis.paths import marks
from hookd.analysis.syntax.limits import QUICK_STEPS, Meter
from hookd.analysis.syntax.nodes import Variable, Word
from hookd.analysis.walk.expansion import brace_expansion
from hookd.util.regexes import lazy_regex

MAX_MATCHES = 2000

_BRACES = lazy_regex(f"{marks.LEFT}(.*?){marks.RIGHT}")


def expand(
    word: Word, variables: Mapping[str, str], directory: str, project: Project
) -> list[list[str]]:
    """Return one list for each word that its braces make: that word, or its glob's matches."""
    if word == marks.BRACKET:
        return [["["]]
    parts = [word] if isinstance(word, str) else word
    text = "".join(part if isinstance(part, str) else _value(part, variables) for part in parts)
    words, expanded = brace_expansion(text, Meter(QUICK_STEPS)), []
    # It drops repeats, which count here: `uniq {a,a}` writes to `a`.
    if len(words) != math.prod(inside.count(marks.COMMA) + 1 for inside in _BRACES.findall(text)):
        raise NotApproved("its braces repeat a word")
    for each in words:
        # Shells differ on an empty choice, and on a tilde that braces bring to the front.
        if not each or (each != text and each.startswith("~")):
            raise NotApproved("shells differ on what its braces stand for")
        each = _with_home(each.translate(marks.NO_BRACES).replace(marks.KEEP, ""), project)
        matches = _matches(each, directory, project) if marks.has_glob(each) else []
        expanded.append(matches or [marks.shown(each)])
    return expanded


def _value(part: object, variables: Mapping[str, str]) -> str:
    if not isinstance(part, Variable) or part.name not in variables:
        raise NotApproved("the line does not spell out one of its words")
    value = variables[part.name]
    if not part.quoted and not re.fullmatch(r"[\w@%+=:,./-]+", value):
        raise NotApproved(f"the shell may split or expand ${part.name}")
    return value or marks.KEEP


def _with_home(word: str, project: Project) -> str:
    if word.startswith(f"{marks.TILDE}/"):
        word = project.home + word[1:]
    # The parser marks only the usual ones. zsh has more, such as `~[name]` and `~+1`.
    if marks.TILDE in word or word.startswith("~"):
        raise NotApproved("a word has a `~` that may not be the home directory")
    return word


def _matches(word: str, directory: str, project: Project) -> list[str]:
    if marks.STAR * 2 in word:
        raise NotApproved("shells differ on `**`")
    found = [""]
    for name in re.split(r"(?<=/)", word):
        if not marks.has_glob(name):
            found = [start + name for start in found]
            continue
        pattern, slash = marks.shown(glob.escape(name.rstrip("/"))), "/" * name.endswith("/")
        if name.startswith(".") and fnmatch.filter([".", ".."], pattern):
            raise NotApproved("in some shells, a wildcard after a dot stands for `..` too")
        parents, found = found, []
        for start in parents:
            parent = project.check_path(os.path.join(directory, start))
            found += (start + match + slash for match in glob.glob(pattern, root_dir=parent))
            if len(found) > MAX_MATCHES:
                raise NotApproved(f"a wildcard stands for over {MAX_MATCHES} files")
    found = sorted(path for path in found if os.path.lexists(os.path.join(directory, path)))
    if any(path.startswith(("-", "+")) or not path.isprintable() for path in found):
        raise NotApproved("a wildcard stands for a name that is unprintable, or like an option")
    return found
