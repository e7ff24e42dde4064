"""git's ignore rules, applied in this process."""

import contextlib
import io
import re


class IgnoreFile:
    """The rules of one file, for the paths below `directory`."""

    def __init__(self, directory: bytes, content: bytes) -> None:
        from dulwich.ignore import read_ignore_patterns, translate

        self._start = len(directory) + 1
        for_files: list[bytes] = []
        for_directories: list[bytes] = []
        patterns = read_ignore_patterns(io.BytesIO(content.removeprefix(b"\xef\xbb\xbf")))
        for number, pattern in enumerate(patterns):
            group = b"%s%d" % (b"keep" if pattern.startswith(b"!") else b"ignore", number)
            # git passes over a malformed pattern too.
            with contextlib.suppress(Exception):
                regex = translate(pattern.removeprefix(b"!").removesuffix(b"/"))
                choice = b"(?P<%s>%s)" % (group, regex.removeprefix(b"(?ms)"))
                for_directories.append(choice)
                if not pattern.endswith(b"/"):
                    for_files.append(choice)
        self._for_files, self._for_directories = (
            _last_first(for_files),
            _last_first(for_directories),
        )

    def verdict(self, path: bytes, is_directory: bool) -> bool | None:
        regex = self._for_directories if is_directory else self._for_files
        found = regex.match(path[self._start :])
        return str(found.lastgroup).startswith("ignore") if found else None


def _last_first(choices: list[bytes]) -> re.Pattern[bytes]:
    return re.compile(b"|".join(reversed(choices)) or b"(?!)", re.DOTALL)


def is_ignored(files: list[IgnoreFile], path: bytes, *, is_directory: bool) -> bool:
    """`files` has the innermost last. The caller knows that no directory above is ignored."""
    for file in reversed(files):
        if (verdict := file.verdict(path, is_directory)) is not None:
            return verdict
    return False
