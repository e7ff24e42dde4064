"""Fuzzes one of hookd's own parsers: `python -m tests.faults.fuzz shell -max_total_time=120`.

It needs `pip install atheris`. Later arguments are libFuzzer's. One input in 128 is also
tried with its end repeated, to find work that grows faster than the text.
"""

import contextlib
import itertools
import shlex
import sys
import tempfile
import time
import warnings
import zlib
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["hookd"]):
    from hookd.agents.patch import changes_in
    from hookd.analysis.line import Line
    from hookd.analysis.paths.context import PathContext
    from hookd.analysis.paths.globs import PathList
    from hookd.analysis.programs import sql as sql_reader
    from hookd.config.formats import front_matter, markdown
    from hookd.config.formats.parsed import BadFile, Origin
    from hookd.rules.command_fields import COMMAND_FIELDS
    from hookd.secrets import masking
    from tests.support.analysis import texts_of

ROOT = Path(__file__).parents[2]
PLACE = PathContext("/home/you/app", "/home/you/app", {"HOME": "/home/you"})
LONG_CHARS = 8000
MAX_CPU_S = 3
INTERPRETERS = ("python3 -c", "node -e", "ruby -e", "perl -e", "php -r")


def patch(text):
    for _, args in changes_in(text):
        assert args["file_path"]


def rule_file(text):
    with contextlib.suppress(BadFile):
        markdown.parse(text, Origin("/hookify.r.local.md"))
    value = text.rpartition("\n")[2]
    assert front_matter.scalar(front_matter.quoted(value)) == value


def shell(text):
    for command, field in itertools.product(Line(text, PLACE).read(), COMMAND_FIELDS):
        assert all(isinstance(one, str) for one in texts_of(command, field))


def inline(text):
    shell(f"{INTERPRETERS[ord(text[:1] or '0') % len(INTERPRETERS)]} {shlex.quote(text[1:])}")


def sql(text):
    list(sql_reader.effects(tuple(sql_reader.statements(text))))


def globs(text):
    pattern, _, word = text.partition("\n")
    paths = PathList(pattern)
    for command in Line(f"ls {word}", PLACE).read():
        for path in command.paths:
            paths.matches(path, PLACE)
            paths.is_covered_by(path, PLACE)


def mask(text):
    if not masking.may_hold_secret(text.encode()):
        assert not masking._secrets().search(text.encode()), "the quick look missed a secret"
    masking.mask_value([text, *text.split()[:50]])


def commands():
    files = sorted(ROOT.glob("tests/rules/packs/*/*.txt"))
    return [line for file in files for line in file.read_text().splitlines()]


def programs():
    for line, (number, start) in itertools.product(commands(), enumerate(INTERPRETERS)):
        with contextlib.suppress(ValueError, IndexError):
            if line.startswith(start[:4]):
                yield chr(50 + number) + shlex.split(line)[2]


# Each parser, and the inputs that its search starts from.
SEEDS = {
    patch: lambda: [
        "*** Add File: a\n+x\n*** Update File: b\n*** Move to: c\n-y\n *** Delete File: d"
    ],
    rule_file: lambda: [file.read_text() for file in ROOT.glob("hookd/rules/packs/*/*.md")],
    shell: lambda: commands()[::8],
    inline: programs,
    sql: lambda: [line.partition(" -c ")[2][1:-1] for line in commands() if "psql" in line],
    globs: lambda: ["**/.env*, !*.example, ~/.ssh/**, $PROJECT/[a-c]?\n~/.s*/{a,b} .[e]nv ../*"],
    mask: lambda: [
        'x --token abcd -u a:b https://u:p@h PASSWORD="abcd" Authorization: Bearer abcdef'
    ],
}


def run(parser, data):
    text = data.decode(errors="replace")
    parser(text)
    if text and (chance := zlib.crc32(data)) % 128 == 0:
        end = text[-(chance // 128 % 12 + 1) :]
        started = time.process_time()
        parser(text + end * (LONG_CHARS // len(end)))
        assert time.process_time() - started < MAX_CPU_S, f"slow when {end!r} repeats"


if __name__ == "__main__":
    warnings.simplefilter("ignore", FutureWarning)
    parser = {one.__name__: one for one in SEEDS}[sys.argv[1]]
    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate(SEEDS[parser]()):
            Path(corpus, str(number)).write_text(seed)
        options = ["-max_len=2000", "-timeout=30", *sys.argv[2:]]
        atheris.Setup([sys.argv[0], corpus, *options], lambda data: run(parser, data))
        atheris.Fuzz()
