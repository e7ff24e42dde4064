"""Where a path leads, once its symbolic links are followed."""

import os

from hookd.analysis.paths.context import PathContext, is_within
from hookd.analysis.paths.globs import PathList
from hookd.analysis.paths.marks import ShellWord
from hookd.util.paths import ancestry


def is_really_in(word: ShellWord, paths: PathList, context: PathContext) -> bool:
    """Whether all that `word` stands for is listed, and no link leads out of what is listed."""
    if not paths.surely_matches(word, context):
        return False
    top = next(path for path in ancestry(word.marked) if paths.surely_matches(path, context))
    return is_within(os.path.realpath(word.marked), os.path.realpath(top))
