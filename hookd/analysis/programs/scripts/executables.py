"""A script that is run by its path, and the interpreter that its first line names."""

import os

from hookd.analysis.programs.program import Invocation
from hookd.analysis.programs.sources import Launch

# The system's programs and a project's dependencies are known by their rows, or not at all.
_SYSTEM = ("/bin/", "/sbin/", "/usr/", "/opt/homebrew/", "/nix/store/", "/snap/")
_INSTALLED = ("node_modules/.bin/", "venv/bin/", "vendor/bin/")


def runs_by_path(launch: Launch) -> list[Invocation]:
    word = launch.word
    if "/" not in word or any(folder in word for folder in _INSTALLED):
        return []
    if word.startswith(_SYSTEM) and not word.startswith(f"{launch.context.project}/"):
        return []
    if not (file := launch.read(word)):
        return []
    if interpreter := interpreter_in(file.text):
        return [Invocation([*interpreter, word, *launch.args], origin=file.origin(0))]
    # Without a first line that says otherwise, the shell itself runs it.
    is_shell = os.path.splitext(word)[1] in ("", ".sh", ".bash", ".zsh")
    return [Invocation(word, launch.args, file=file)] if is_shell else []


def interpreter_in(text: str) -> list[str]:
    words = text.partition("\n")[0][2:].split() if text.startswith("#!") else []
    if words and os.path.basename(words[0]) == "env":
        words = words[2:] if words[1:2] == ["-S"] else words[1:]
    return [os.path.basename(words[0]), *words[1:]] if words else []
