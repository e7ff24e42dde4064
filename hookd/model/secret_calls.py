"""Tells the tool calls whose output or error may quote a secret file."""

import re

from hookd.model.call import Call
from hookd.util.masking import names_secret_file
from hookd.util.secrets import is_secret_file

_MAX_COMMAND_CHARS = 20_000
_WORD = re.compile(r"""[^\s"'`<>|&;()=]+""")


def concerns_secret_file(call: Call) -> bool:
    command = call.args.get("command")
    words = _WORD.findall(command[:_MAX_COMMAND_CHARS]) if isinstance(command, str) else ()
    return names_secret_file(call.args) or any(map(is_secret_file, words))
