"""Where a deletion lands when its path goes through a symbolic link."""

import os

from hookd.analysis.paths import marks
from hookd.analysis.paths.context import is_within
from hookd.analysis.programs.sources import Disk, is_plain
from hookd.analysis.walk.command import ExpandedCommand


def may_pass_link(command: ExpandedCommand) -> bool:
    """Whether it deletes a tree by way of a directory. `rm -r link` deletes only the link."""
    if command.name != "rm" or command.context.machine:
        return False
    is_indirect = command.cwd != command.context.project or any("/" in arg for arg in command.args)
    return is_indirect and "--recursive" in command.flags


def add_linked_deletions(command: ExpandedCommand, disk: Disk) -> None:
    """Add the real place of each path that seems to be in the project, and is not."""
    project = command.context.project
    # With a slash after it, a link stands for the directory that it leads to.
    entered = command.paths(
        word for word in command.arguments.operands if word.endswith(("/", "/."))
    )
    for path in command.deletes:
        directory = path if path in entered else os.path.dirname(path)
        while marks.has_glob(directory):
            directory = os.path.dirname(directory)
        if is_plain(directory) and is_within(directory, project):
            real = disk.real_path(directory)
            if not is_within(real, disk.real_path(project)):
                command.deletes += (os.path.normpath(real + path.removeprefix(directory)),)
