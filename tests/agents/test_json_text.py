"""The one reader and editor of JSON, with and without comments."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hookd.util.json_text import JsonText

SCALARS = st.none() | st.booleans() | st.integers() | st.text("a/*\"\\'\n,é\ufeff", max_size=6)
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner) | st.dictionaries(st.text("a/*"), inner), max_leaves=8
)


@given(VALUES, st.sampled_from([{}, {"allow_comments": True}, {"allow_json5": True}]))
def test_plain_json_reads_the_same_in_every_syntax_and_an_edit_can_be_taken_back(value, syntax):
    text = json.dumps({"a": value}, indent=1, ensure_ascii=False)
    document = JsonText(text, **syntax)

    document.add([], value, "b")
    assert document.value() == {"a": value, "b": value}
    document.remove(["b"])
    assert document.text == text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{\n// A\n"a": 1}', "line 2 has a comment"),
        ('{"a": [1,\n]}', "line 1 has a trailing comma"),
        ("{a: 1}", "unexpected 'a' on line 1"),
        ('{"a": 0x1}', "unexpected '0x1'"),
        ("{1: 1}", "unexpected '1'"),
        ('{"a": 1', "unexpected end"),
        ("[" * 9999, "nested too deeply"),
    ],
    ids=lambda value: value[:20],
)
def test_a_fault_is_named(text, cause):
    with pytest.raises(ValueError, match=cause):
        JsonText(text).value()


def test_removing_the_only_member_keeps_the_comments_and_takes_its_comma():
    document = JsonText("{ // One\n  a: 'b' /* Two */,\n}", allow_json5=True)

    document.remove(["a"])

    assert document.text == "{ // One\n/* Two */\n}"
