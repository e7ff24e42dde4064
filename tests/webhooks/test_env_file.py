import pytest

from hookd.config.formats import webhooks
from hookd.config.formats.parsed import Origin


@pytest.mark.parametrize(
    ("text", "value", "level"),
    [
        ("# Mine.\rA=x\rB=y\r", "x", None),
        ("A= # Fill this in.", "", None),
        ("A=#x#y # why", "#x#y", None),
        ('export A = "x # y"# why', "x # y", None),
        (r'A="x\"y"', 'x"y', None),
        ("A='$(x)'", "$(x)", None),
        ("A=$(pass show x)", "$(pass show x)", "warning"),
        ('A="x', None, "error"),
        ("A=\u201cx\u201d", None, "error"),
    ],
)
def test_a_line_means_what_was_meant_or_gets_a_diagnostic(text, value, level):
    parsed = webhooks.parse_env(text, Origin("/env"))

    assert parsed.variables.get("A") == value
    assert [found.level for found in parsed.diagnostics] == [level] * bool(level)
