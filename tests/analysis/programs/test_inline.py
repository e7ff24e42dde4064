"""Inline Python, JavaScript, Ruby and Perl."""

import random
import shlex
import sys
import time
from pathlib import Path

import pytest

from hookd.analysis.line import Line
from tests.analysis.test_commands import PLACE, texts
from tests.support.analysis import texts_of


def cases():
    for line in Path(__file__).with_name("inline_cases.txt").read_text("utf-8").splitlines():
        if line.startswith("["):
            field, *expected = line.strip("[]").split()
        elif line and not line.startswith("#"):
            yield line.replace("↵", "\n"), field, expected


@pytest.mark.parametrize(("line", "field", "expected"), list(cases()))
def test_what_the_code_does(line, field, expected):
    commands = Line(line, PLACE).read()

    # The interpreter itself is taken to read its operands.
    inner = [one for one in commands if one.wrappers or not one.name]

    assert {text for one in inner for text in texts_of(one, field)} == set(expected)


def test_code_that_does_not_parse_or_is_too_long_is_matched_as_text():
    for code in ("os.system('rm /a') )", "import os\n" + "x = 1\n" * 6000 + "os.system('rm /a')"):
        line = f"python -c {shlex.quote(code)}"

        assert {code, "rm /a"} <= set(texts(line, "runs"))


def test_long_code_is_not_read_on_the_event_loop():
    assert Line("python -c '" + "open(a)\n" * 600 + "'", PLACE).is_quick is False
    assert Line("python -c '" + "print(a)\n" * 600 + "'", PLACE).is_quick


@pytest.mark.parametrize("program", ["python -c", "node -e", "ruby -e", "perl -e"])
def test_any_code_is_read_in_a_bounded_time(program):
    rng = random.Random(program)
    pieces = [piece for line, _, _ in cases() for piece in line.replace("'", " ").split()]
    costly = ["x = = ; ) " * 3000, "(" * 20_000, "a=[1,2];" + "a=[*a,*a];b=b+b;" * 1500]
    for code in [*costly, *(" ".join(rng.choices(pieces, k=8)) for _ in range(300))]:
        started = time.process_time()

        assert texts(f"{program} {shlex.quote('open; fs; ' + code)}; last", "program")[-1] == "last"
        assert time.process_time() - started < 2


def test_a_grammar_is_imported_only_for_code_that_may_matter(world):
    code = """if True:
        import sys
        from hookd.analysis.line import Line, PathContext
        for line in ("python -c 'print(1)'", "python -c 'open(a)'"):
            Line(line, PathContext("/", "/", None))
            print(*{"tree_sitter_python", "tree_sitter_perl"} & set(sys.modules), "-")
    """

    printed = world.run("-c", code, program=sys.executable).stdout

    assert printed.splitlines() == ["-", "tree_sitter_python -"]


def test_code_that_ends_in_an_escape_does_not_hang_the_parser(world):
    code = """if True:
        import sys
        from hookd.analysis.line import Line, PathContext
        print(Line(sys.argv[1], PathContext("/", "/", None)).read()[-1].name)
    """
    line = "perl -e 'open <<E;\n\\'; last"

    # In a process of its own, since a loop in the grammar could not be interrupted here.
    assert world.run("-c", code, line, program=sys.executable).stdout == "last\n"
