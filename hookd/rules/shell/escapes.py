"""Backslash escapes, as in `$'…'`, `printf` and `echo -e`."""

import re

_ESCAPE = re.compile(r"\\(?:([0-7]{1,3})|x([\da-fA-F]{1,2})|(?:u|U0000)([\da-fA-F]{1,4})|(.))")
_LETTERS = dict(zip("abeEfnrtv\\'\"?", "\a\b\x1b\x1b\f\n\r\t\v\\'\"?", strict=True))


def unescaped(text: str) -> str:
    return _ESCAPE.sub(_meaning, text)


def _meaning(escape: re.Match[str]) -> str:
    octal, byte, wide, letter = escape.groups()
    if letter:
        return _LETTERS.get(letter, escape[0])
    code = int(octal, 8) if octal else int(byte or wide, 16)
    return "\ufffd" if 0xD800 <= code <= 0xDFFF else chr(code)
