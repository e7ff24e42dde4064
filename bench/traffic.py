"""Seeded shell commands with the shape of agents' real ones. They are only ever data.

`SHAPE` was measured on 10,219 commands from public transcripts of agents at work.
"""

import ast
import functools
import itertools
import random
import re
import sysconfig
from pathlib import Path

SHAPE = {
    "lengths": {0.5: 87, 0.9: 336, 0.99: 1407, 0.999: 4526},
    "longest": 12_914,
    # The share of lines in which each of these is found.
    "shares": {
        r"(?<![|\\])\|(?!\|)": 0.38,  # A pipe.
        r"(?<![-=<])[<>](?![<=])": 0.32,  # A redirection.
        r"&&|;": 0.31,
        r"\bgit ": 0.25,
        r"\n": 0.10,
        r"\$\(": 0.06,
        r"\b(?:for|while|until) .*\bdo\b": 0.06,
        r"<<": 0.05,
        r"\b(?:python3? -c|node -e) ": 0.02,
    },
}
PROJECT = "/home/dev/work/storefront"

_MODULES = "argparse dataclasses difflib logging/handlers pathlib shutil subprocess tarfile zipfile"
_WORDS = """account adapter admin api app audit auth batch billing browser buffer build cache cart
    channel chart check client config context core customer dashboard data db deploy device editor
    email engine error event export feed field filter form gateway graph handler header history
    image import index invoice item job key layout link list loader lock login manager message
    metric migration model module order page parser payment plan plugin policy product profile
    provider query queue record render report request result review route runner schema search
    server service session settings state status storage store stream sync table task template test
    theme token tool type update upload user util view worker"""
_SLOT = re.compile(r"@(\w+)@")


@functools.cache
def _grammar():
    sections = {}
    for line in Path(__file__).with_name("commands.txt").read_text().splitlines():
        if heading := re.fullmatch(r"\[(\w+)\]", line):
            choices = sections[heading[1]] = []
        elif line and not line.startswith("#"):
            weight, text = re.fullmatch(r"(?:(\d+)\* )?(.*)", line).groups("1")
            choices += [text] * int(weight)
    return sections | {"word": _WORDS.split(), "nl": ["\n"]}


@functools.cache
def _library():
    """Return the functions of some standard modules, and their documentation's paragraphs."""
    functions, paragraphs = [], []
    for name in _MODULES.split():
        path = Path(sysconfig.get_path("stdlib"), name)
        source = (path / "__init__.py" if path.is_dir() else path.with_suffix(".py")).read_text()
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.FunctionDef):
                functions.append(ast.unparse(node))
                paragraphs += filter(None, (ast.get_docstring(node) or "").split("\n\n"))
    return functions, paragraphs


def _text(rng, pieces, size):
    """Return whole pieces, of about `size` characters in all."""
    chosen = []
    while size > 0:
        chosen.append(rng.choice(pieces))
        size -= len(chosen[-1])
    return "\n\n".join(chosen)


def commands(seed=0, project=PROJECT):
    """Yield lines without end, and none twice. A pack stops about one in a hundred."""
    rng, grammar, (functions, paragraphs) = random.Random(seed), _grammar(), _library()
    made = {
        "project": lambda: str(project),
        "number": lambda: str(rng.randint(1, 400)),
        "count": lambda: str(rng.choice((3, 5, 10, 15, 20, 30, 40, 50, 60, 80))),
        "port": lambda: str(rng.randint(3000, 9999)),
        "hash": lambda: f"{rng.getrandbits(28):07x}",
        "NAME": lambda: f"{filled('@name@')}_{rng.choice(('dir', 'file', 'count'))}".upper(),
        "prose": lambda: _text(rng, paragraphs, rng.lognormvariate(5.8, 0.8)),
        "code": lambda: _text(rng, functions, rng.lognormvariate(6.4, 1.1)),
    }

    def slot(found):
        name = found[1]
        return made[name]() if name in made else filled(rng.choice(grammar[name]))

    def filled(template):
        return _SLOT.sub(slot, template)

    seen = set()
    while True:
        # Another try at the same kind of line, so that the short kinds do not die out.
        kind = rng.choice(grammar["line"])
        lines = (filled(kind) for _ in itertools.count())
        line = next(one for one in lines if hash(one) not in seen and len(one) <= SHAPE["longest"])
        seen.add(hash(line))
        yield line


def sample(count, seed=0, project=PROJECT):
    return list(itertools.islice(commands(seed, project), count))


@functools.cache
def _risky():
    return re.compile("|".join(_SLOT.sub(r"\\S+", re.escape(one)) for one in _grammar()["risky"]))


def is_risky(line):
    """Whether the line was made for a pack to stop."""
    return bool(_risky().fullmatch(line))
