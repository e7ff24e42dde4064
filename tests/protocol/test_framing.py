import itertools
import json

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hookd_protocol import HookdError, framing, schema
from tests.support.world import REPOSITORY

ANY = msgspec.json.Decoder()
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**60), 2**60) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)


def lines_of(data, cuts, max_bytes=None):
    framer = framing.LineFramer()
    for start, end in itertools.pairwise([0, *sorted(cuts), len(data) + 1000]):
        framer.feed(data[start:end])
        while (line := framer.next_line(max_bytes)) is not None:
            yield line


@given(st.lists(VALUES, max_size=5), st.lists(st.integers(0, 200)))
def test_any_split_of_the_bytes_gives_the_same_messages(messages, cuts):
    data = b"".join(map(framing.encode, messages))

    assert [framing.decode(line, ANY) for line in lines_of(data, cuts)] == messages


@given(st.lists(st.integers(0, 40)))
def test_the_size_limit_falls_on_the_same_line_however_it_is_split(cuts):
    lines = lines_of(b"a" * 10 + b"\n" + b"b" * 11 + b"\n", cuts, max_bytes=10)

    assert next(lines) == b"a" * 10
    with pytest.raises(framing.LineTooLong):
        next(lines)


@given(st.lists(st.sampled_from(["\ud83d", "\ude00", "\\", "ud83d", "é", '"'])).map("".join))
def test_only_half_surrogate_pairs_are_replaced(text):
    wanted = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")

    assert framing.decode(json.dumps(text).encode(), ANY) == wanted
    assert json.loads(framing.encode(text)) == wanted


def test_the_published_schema_is_current():
    published = (REPOSITORY / "protocol" / "schema.json").read_text()

    assert published == schema.render(), "run `python -m hookd_protocol.schema`"


@pytest.mark.parametrize("item", [b"[]", b"1", b'"a"', b'"\\\\"', b'{"a":1}'])
def test_too_many_values_are_refused_before_they_are_decoded(item):
    with pytest.raises(HookdError, match="too many values"):
        framing.check_value_count(b"[%s]" % b",".join([item] * (framing.MAX_VALUES + 1)))


def test_what_looks_like_values_inside_a_string_does_not_count():
    assert framing.check_value_count(framing.encode(['{"a": [1, 2]}\\' * 200_000])) is None
