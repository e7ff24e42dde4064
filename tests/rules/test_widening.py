"""The RE2 pass may let too much through, but never rules out a match."""

import contextlib
import random

import pytest
import regex

from hookd.model.specs import Condition
from hookd.rules.index.pieces import set_of
from hookd.rules.index.starts import starts_in
from hookd.rules.index.widen import regex_pieces

# Among them, the letters whose case is odd, and the spaces and digits outside ASCII.
CHARS = [
    *"aabikKsSI_1 -/.\n\t",
    *"\u0130\u0131\u017f\u212a\u03c3\u03c2\u03a3\xa0\x1c\x85\u0663\u0301éÉßẞ中😀µǅ:—ⓐ",
]
ATOMS_TEXT = r"""
    . \w \W \s \S \d \D \b \B ^ $ \A \Z [a-c] [^a] [^\w] [^\s] [^\W\d] [^\S\n] [h-t] [A-Z] [^A-Z]
    [^i] [^ks] [\w-] [\d\s] [é-ü] [^é] [\u0130] [^\u0131] [\u017f-\u0200] [Z-a] \x41 \101 \1 \n
    \N{BULLET} [[:alpha:]] a{e<=1} \p{L} \h \m { } {} a{,} []a] [a\]] [a&&b] [\b] (?#c)
    [:a] [a:] [:=] [:a:] [[:a] [中😀] [😀-😎] [\u2010-\u2015] [\u2120-\u2130] [\u24b0-\u24cf]
"""
ATOMS = ATOMS_TEXT.split()
REPEATS = ("*", "+", "?", "{2}", "{,2}", "{1,3}", "{2,}", "{0}", "{9}", "*?", "+?", "++", "?+")
GROUPS = (
    *("({})", "(?:{})", "(?={})", "(?!{})", "(?<={})", "(?<!{})", "(?>{})", "(?P<n>{})"),
    *("(?-i:{})", "(?s:{})", "(?m:{})", "(?x:{})", "(?a:{})", "(?(1){})"),
)


def pattern_of(rng, depth=2):
    parts = []
    for _ in range(rng.randint(1, 4)):
        if depth and rng.random() < 0.25:
            options = [pattern_of(rng, depth - 1) for _ in range(rng.choice([1, 1, 2, 3]))]
            atom = rng.choice(GROUPS[:2] * 6 + GROUPS).format("|".join(options))
        else:
            atom = rng.choice(ATOMS) if rng.random() < 0.4 else regex.escape(rng.choice(CHARS))
        parts.append(atom + (rng.choice(REPEATS) if rng.random() < 0.25 else ""))
    return "".join(parts)


def texts_for(rng, pattern):
    own = [char for char in pattern if char in CHARS]
    for _ in range(60):
        kept = [rng.choice([c, c, c.upper(), c * 2, "", rng.choice(CHARS)]) for c in own]
        for _ in range(rng.randrange(3)):
            kept.insert(rng.randint(0, len(kept)), rng.choice(CHARS))
        yield "".join(kept)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("seed", range(3))
def test_what_regex_matches_is_never_ruled_out(seed):
    rng, confirmed, ruled_out = random.Random(seed), 0, 0
    for _ in range(1500):
        pattern = rng.choice(["", "", "", "(?m)", "(?s)", "(?i)"]) + pattern_of(rng)
        if regex_pieces(pattern) is None:
            continue
        # Whatever can be widened is not compiled until it may match, so this must not raise.
        plain = regex.compile(pattern, regex.IGNORECASE | regex.V0)
        pieces = set_of(Condition("command", "regex_match", pattern))
        for text in texts_for(rng, pattern):
            with contextlib.suppress(TimeoutError):
                if not pieces.may_all_occur(text):
                    assert not plain.search(text, timeout=0.1), (pattern, text)
                    ruled_out += 1
                elif plain.search(text, timeout=0.1):
                    confirmed += 1

    assert min(confirmed, ruled_out) > 5000


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("seed", range(3))
def test_a_search_from_the_first_start_finds_the_same_match(seed):
    rng, skipped = random.Random(seed), 0
    for _ in range(4000):
        pattern = rng.choice(["", "", "(?m)"]) + pattern_of(rng) + pattern_of(rng)
        if not starts_in("", pattern):
            continue
        plain = regex.compile(pattern, regex.IGNORECASE | regex.V0)
        for text in texts_for(rng, pattern):
            text = "".join(rng.choices(CHARS, k=rng.randrange(4))) + text
            start = starts_in(text, pattern).first_from(0)
            with contextlib.suppress(TimeoutError):
                whole, rest = (plain.search(text, at, timeout=0.1) for at in (0, start))
                assert (whole and whole.span()) == (rest and rest.span()), (pattern, text)
                skipped += bool(whole and start)

    assert skipped > 500


@pytest.mark.parametrize("pattern", [r"(?<=a)key", r"(?<!a)key", r"\bkey", r"\Bkey", "^key"])
@pytest.mark.parametrize("before", ["a", "é", "é "])
def test_a_search_from_the_first_start_sees_what_is_before_it(pattern, before):
    text, plain = before + "KEY", regex.compile(pattern, regex.IGNORECASE | regex.V0)

    found = plain.search(text, starts_in(text, pattern).first_from(0))

    assert bool(found) == bool(plain.search(text))


@pytest.mark.parametrize("operator", ["contains", "starts_with"])
def test_a_literal_is_never_ruled_out(operator):
    rng = random.Random(0)
    for _ in range(500):
        literal = "".join(rng.choices(CHARS, k=rng.randint(1, 50)))

        assert set_of(Condition("command", operator, literal)).may_all_occur(literal + "é")
