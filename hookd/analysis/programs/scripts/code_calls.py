"""The library calls of a Python or JavaScript file, which shows only what it prints."""

import os

from hookd.analysis.paths import marks
from hookd.analysis.programs.languages import CommandCollector, Language, Value, text_of
from hookd.analysis.programs.program import Invocation
from hookd.analysis.programs.sources import Launch, SourceFile, is_plain
from hookd.util.regexes import lazy_regex

_SHOWS_OUTPUT = lazy_regex(r"os\.(?:system|exec\w+)|subprocess\.(?:run|call|check_call|Popen)")
_REAL_PATH = frozenset({".resolve", "os.path.realpath", "fs.realpathSync"})
# Stands for the text of a file that the code has read.
_CONTENT = lazy_regex(rf"{marks.OPEN}…file (\d+){marks.CLOSE}")


class FileCollector(CommandCollector):
    def __init__(self, launch: Launch, language: Language, file: SourceFile) -> None:
        super().__init__(language, file.text)
        self.launch = launch
        self.origin = file.origin(0)  # Of the call that is being made.
        self._read: list[str] = []

    def call(self, name: str, values: list[Value], keywords: dict[str, Value]) -> Value:
        first = len(self.invocations)
        if name in _REAL_PATH and values and is_plain(path := text_of(values[0])):
            return self.launch.disk.real_path(path)
        if name in ("os.getenv", "os.environ.get") and len(values) == 2:
            if self.launch.variable(text_of(values[0])) is None:
                return values[1]
        value = super().call(name, values, keywords)
        is_shown = "stdio" in keywords or bool(_SHOWS_OUTPUT.fullmatch(name))
        is_shown &= keywords.keys().isdisjoint(("capture_output", "stdout"))
        for invocation in self.invocations[first:]:
            invocation.origin = self.origin
            if isinstance(invocation.runs, list):
                invocation.runs = [
                    os.path.normpath(word) if "/.." in word and is_plain(word) else word
                    for word in invocation.runs
                ]
            is_printed = (
                invocation.runs[:1] in (["printenv"], ["cat"]) and not invocation.directories
            )
            invocation.is_captured = not (is_shown or is_printed)
            if invocation.redirects and invocation.redirects[0][0] == "<":
                self._read.append(invocation.redirects[0][1])
                value = marks.variable(f"…file {len(self._read) - 1}")
        is_whole = name == ".read" and values and _CONTENT.fullmatch(text_of(values[0]))
        return values[0] if is_whole else value

    def _query(self, statement: str) -> None:
        if marks.OPEN not in self._client[-1]:
            super()._query(statement)

    def print(self, words: list[str]) -> None:
        super().print(words)
        for number in _CONTENT.findall(" ".join(words)):
            self.invocations.append(Invocation(["cat", "--", self._read[int(number)]]))
