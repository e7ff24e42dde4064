"""The fields of a shell line's commands, as a rule would see them."""

from hookd.rules.command_fields import COMMAND_FIELDS


def texts_of(command, field):
    return tuple(map(str, COMMAND_FIELDS[field](command)))
