import json

import pytest

from tests.support.answers import denies, outcomes, told
from tests.support.shared import trust
from tests.support.world import hook, wait_for

GOOD = hook("good", denies("Nö."))  # Four lines and a blank one.
GOOD_JSON = '"good": {"event": "pre_tool_use", "command": "exit 2"}'


def test_packs_under_a_misspelled_key_are_told_of(shared):
    shared.configure('lockedpack = ["git"]\n')

    assert 'did you mean "locked_packs"' in told(shared.bash())


def problems(world):
    return [(one.level, one.line, one.message) for one in world.client.status().diagnostics]


@pytest.mark.parametrize(
    ("text", "level", "line", "words"),
    [
        (hook("bad", "true", matcher=7), "error", 10, "`matcher`: expected text"),
        (hook("bad", "true", "pre_tol_use"), "error", 8, 'did you mean "pre_tool_use"'),
        (hook("bad"), "error", 6, "either `command` or `script`"),
        (hook("bad", " "), "error", 9, "empty"),
        (hook("bad", "a\0b"), "error", 9, "NUL"),
        (hook("bad", "true", timeout_secs=0), "error", 10, "timeout_secs"),
        (hook("bad", "true", on_failure="deny"), "error", 10, "use warn or block"),
        (hook("bad", "true", "stop", paths=["a"]), "error", 10, "needs a tool event"),
        (hook("bad", script="gone.sh"), "error", 6, "does not exist"),
        ('[[hooks]]\ntrigger = "stop"\n', "error", 6, "`name` is missing"),
        ('[[hook]]\nname = "x"\n', "error", 6, 'did you mean "hooks"'),
        (hook("odd", "true", timeout=5), "warning", 10, 'did you mean "timeout_secs"'),
        (hook("odd", "true", matcher="Bash.*"), "warning", 10, "not a regex"),
        (hook("odd", "true", matcher="Write|Edit."), "warning", 10, "`matcher`"),
        (hook("odd", "true", matcher="Write Edit"), "warning", 10, "`matcher`"),
        (hook("odd", "true", matcher="Wirte"), "warning", 10, 'did you mean "Write"'),
    ],
)
def test_a_bad_toml_entry_is_named_with_its_line_and_its_neighbour_runs(
    shared, text, level, line, words
):
    shared.configure(GOOD, text)

    decision = shared.bash()

    ((*place, message),) = problems(shared)
    assert place == [level, line]
    assert words in message
    assert decision.reason == "[good] Nö."
    assert (f"{shared.settings}:{line}" in told(decision)) == (level == "error")


@pytest.mark.parametrize(
    ("entry", "level", "line", "words"),
    [
        ('"bad": {"event": "stop", "command": "x",\n"matcher": 7}', "error", 4, "`matcher`"),
        ('"bad": {"event": "stop"}', "error", 3, "`command` is missing"),
        ('"command": {"event": "stop"}', "error", 3, "`command` is missing"),
        ('"bad": 7', "error", 3, "expected a table"),
        ('"Stop": [{"hooks": []}]', "error", 3, "Claude Code's format"),
        ('"odd": {"event": "stop", "command": "x", "command": "y"}', "warning", 3, "twice"),
        (
            '"odd": {"event": "stop", "command": "x", "timeout_ms": null, "z": 1}',
            "warning",
            3,
            '"z"',
        ),
    ],
)
def test_a_bad_json_entry_is_named_with_its_line_and_its_neighbour_runs(
    shared, entry, level, line, words
):
    shared.write(".hooks.json", f'{{"hooks": {{\n{GOOD_JSON},\n{entry}\n}}}}')
    trust(shared)

    assert outcomes(shared.bash()) == {"good": "deny"}
    ((*place, message),) = problems(shared)
    assert place == [level, line]
    assert words in message


@pytest.mark.parametrize(
    ("file", "content", "line", "words"),
    [
        (".hookd.toml", "\n[[hooks]\n", 2, "not valid TOML"),
        (".hookd.toml", "[hooks]\nname = 'x'", 1, "[[hooks]]"),
        (".hookd.toml", GOOD.encode("utf-16"), 1, "not UTF-8"),
        (".hookd.toml", "\nname =\u00a0'x'", 2, "no-break space"),
        (".hookd.toml", "name = \u201cx\u201d", 1, "curly quotes"),
        (".hookd.toml", "a = 1\rb = 2", 1, "carriage return"),
        (".hooks.json", "```json\n{}\n```", 1, "code fence"),
        (".hookd.toml", "#" * 1_100_000, None, "max_config_bytes"),
        (".hooks.json", '{"hooks": {\n// no\n}}', 2, "no comments"),
        (".hooks.json", '{"hooks": {},}', 1, "trailing comma"),
        (".hooks.json", "[" * 100_000, None, "nested too deeply"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_file_that_never_loaded_is_told_of_at_every_prompt(shared, file, content, line, words):
    path = shared.write(file, content)

    assert words in told(shared.bash())
    assert told(shared.bash()) == ""
    assert words in told(shared.prompt()) and words in told(shared.prompt())
    record = wait_for(
        lambda: [r for r in shared.records("config problem") if r["file"] == str(path)]
    )
    assert record[0].get("line") == line


def test_many_problems_are_summed_up(shared):
    shared.configure(*(hook(f"h{n}") for n in range(20)))

    messages = shared.bash().system_messages

    assert len(messages) == 9
    assert "12 more problems" in messages[-1]


def test_a_bom_crlf_and_non_ascii_text_load_in_the_c_locale(world):
    def as_windows(text):
        return ("\ufeff" + text).replace("\n", "\r\n")

    entry = {"event": "pre_tool_use", "command": denies("Ça.")}
    world.write(world.settings, as_windows(GOOD))
    text = json.dumps({"hooks": {"é": entry}}, indent=2, ensure_ascii=False)
    world.write(world.home / ".atomcode/hooks.json", as_windows(text))
    world.start(env={"LC_ALL": "C", "LANG": "C"})

    assert world.bash().reason == "[é] Ça.\n[good] Nö."
    assert problems(world) == []
