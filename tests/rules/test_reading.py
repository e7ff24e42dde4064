"""Rule files: whatever they hold is a rule or a diagnostic, and `hookd check` says what to mend."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hookd.config.formats import front_matter, markdown
from hookd.config.formats.parsed import BadFile, Origin
from hookd.rules.index.index import RuleIndex
from tests.support.world import World, rule

STARTS = [
    *(f"{key}: " for key in markdown.KEYS),
    *(f"    operator: {name}" for name in markdown.OPERATORS),
    *("conditions:", "  - field: ", "  - field: runs", "    pattern: ", "- ", "  ", "#", "---", ""),
    "conditions:\n  - field: reads\n    operator: path_match\n    pattern: ",
    "conditions:\n- field: flag, operator: one_of, pattern: ",
]
VALUES = st.text("ab1 :#-|>'\"\\{}[]()*+?,!$~/\r\té\0", max_size=12) | st.text(max_size=5)


@settings(max_examples=600)
@given(st.lists(st.tuples(st.sampled_from(STARTS), VALUES), max_size=8))
def test_any_front_matter_gives_a_rule_or_a_diagnostic(lines):
    text = "\n".join(["---", *map("".join, lines), "---", "Body"])
    try:
        parsed = markdown.parse(text, Origin("/p/hookify.r.local.md"))
    except BadFile as error:
        assert 1 <= error.line <= text.count("\n") + 1
    else:
        (loaded,) = parsed.hooks
        assert loaded.conditions or not loaded.enabled
        assert RuleIndex([loaded]).prefilters


@given(VALUES.filter(lambda text: not set(text) & set("\r\n")))
def test_a_quoted_value_reads_back_unchanged(text):
    document = front_matter.read(f"---\npattern: {front_matter.quoted(text)}\n---")

    assert front_matter.scalar(document.keys["pattern"].text, keeps_comment=True) == text


def when(field, operator, pattern, event="bash"):
    return rule(event=event, conditions=[(field, operator, pattern)])


ERRORS = {
    "no-front-matter": ("Just text.", 1, "must begin with a line `---`"),
    "carriage-returns": ("---\rpattern: x\r---\r", 1, "end in CR alone"),
    "unclosed": ("---\npattern: x\n", 1, "no closing line"),
    "no-pattern": (rule(patern="x"), 2, 'there is "patern"'),
    "bad-regex": (rule(pattern="*.env"), 2, "any text is `.*`"),
    "costly": (rule(pattern="(?:a{1000}){1000}"), 2, "too costly to compile"),
    "costly-verbose": (rule(pattern="(?x)(?:a{1000} ){1000}"), 2, "too costly to compile"),
    "long": (rule(pattern="a" * 10_001), 2, "longer than 10000"),
    "event": (rule(event="bahs", pattern="x"), 2, 'did you mean "bash"'),
    "operator": (when("command", "contain", "x"), 5, 'did you mean "contains"'),
    "block-scalar": ("---\npattern: |\n  x\n---\n", 2, "block scalar"),
    "map": ("---\nconditions:\n  field: command\n---\n", 2, "must be a list"),
    "empty-list": (when("deletes", "covers", "!/tmp"), 6, "lists nothing"),
    "list-on-transcript": (when("transcript", "one_of", "a", "stop"), 6, "use `contains`"),
    "example": ("---\npattern: x\nmust_match:\n  - y\n---\n", 4, "must match this"),
    "counter-example": (rule(pattern="x", must_not_match="x"), 3, "must not match this"),
}
WARNINGS = {
    "key": (rule(pattern="x", acton="block"), 3, 'did you mean "action"'),
    "action": (rule(pattern="x", action="deny"), 3, "counts as warn"),
    "field": (when("comand", "contains", "x"), 6, 'did you mean "command"'),
    "field-of-another-event": (when("runs", "contains", "x", "file"), 6, "use `event: bash`"),
    "regex-as-literal": (when("command", "contains", r"rm\s+-rf"), 6, "use `regex_match`"),
    "bar": (when("command", "not_contains", "a|b"), 6, "use `not_regex_match`"),
    "path-as-pattern": (rule(event="file", pattern=r"\.env$"), 3, "`file_path`"),
    "doubled": (rule(pattern=r"rm\\s+x"), 2, "doubled backslash"),
    "matcher-on-stop": (rule(event="stop", pattern="x", tool_matcher="Bash"), 4, "never fires"),
    "bar-in-list": (when("flag", "one_of", "-f|--force"), 6, "with commas"),
    "regex-as-glob": (when("reads", "path_match", r"\.env$"), 6, "takes globs"),
    "place": (when("deletes", "covers", "$ROOT/db"), 6, 'unknown place "$ROOT"'),
    "flag": (when("flag", "equals", "force"), 6, "has its dashes"),
    "program": (when("program", "equals", "git push"), 6, "see `subcommand`"),
    "wrapper": (when("runs", "regex_match", r"^sudo\s"), 6, "the field `wrapper`"),
    "relative": (when("writes", "equals", "a.py"), 6, "use `path_match`"),
}


@pytest.fixture(scope="module")
def diagnostics():
    world = World()
    for name, (text, _, _) in (ERRORS | WARNINGS).items():
        world.write(f".claude/hookify.{name}.local.md", text)
    yield world.json("check", code=1)["diagnostics"]
    world.close()


@pytest.mark.parametrize("name", ERRORS | WARNINGS)
def test_check_names_the_line_and_the_fix(diagnostics, name):
    _, line, advice = (ERRORS | WARNINGS)[name]

    (found,) = [one for one in diagnostics if one["file"].endswith(f"hookify.{name}.local.md")]

    assert (found["level"], found["line"]) == ("error" if name in ERRORS else "warning", line)
    assert advice in found["message"]
