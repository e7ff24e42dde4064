from pathlib import Path

import pytest

from hookd.config import rule_writing
from tests.support.terminal import converse
from tests.support.world import rule

FILE = ".claude/hookify.r.local.md"
NEW = ("rules", "new", "r", "--message", "Use trash.")
ODD = (
    "\ufeff---\r\n# Mine\r\nevent:   bash\r\naction: warn  # for now\r\npattern: rm\r\n"
    "---\r\n\r\nNö.\r\n"
)


def test_a_new_rule_is_in_force_on_return_and_a_removed_one_is_not(shared):
    flags = ("--event", "bash", "--action", "block", "--pattern", r"rm\s+-rf #'")

    result = shared.json(*NEW, *flags, "--match", "rm  -rf #'", "--no-match", "ls\nrm")

    assert result["source"] == str(shared.project / FILE)
    assert shared.bash("rm -rf #'").reason == "[r] Use trash."
    assert "rules edit r" in shared.run(*NEW, *flags, code=1).stderr
    assert shared.json("rules", "rm", "r")["deleted"]
    assert not shared.bash("rm -rf #'").is_denied


def test_a_global_rule_can_be_made_of_conditions(shared):
    conditions = ("--condition", "file_path ends_with .py", "--condition", "new_text contains a b")

    shared.run(*NEW, "--global", "--event", "file", "--action", "ask", *conditions)

    assert (shared.home / FILE).exists()
    assert shared.tool("Write", {"file_path": "x.py", "content": "a b"}).permission == "ask"
    assert shared.tool("Write", {"file_path": "x.md", "content": "a b"}).permission is None


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--pattern", "rm", "--match", "ls"), "does not match this example"),
        (("--pattern", "rm", "--no-match", "rm x"), "matches this example"),
        (("--pattern", "("), "bad regex"),
        (("--pattern", "a\nb"), "one line"),
        (("--pattern", "rm", "--action", "blok"), "blok"),
        ((), "--pattern"),
    ],
)
def test_a_rule_that_would_not_work_is_not_saved(world, flags, cause):
    assert cause in world.run(*NEW, "--event", "bash", *flags, code=1).stderr
    assert not (world.project / FILE).exists()


def test_at_a_terminal_new_asks_for_what_is_missing(shared):
    answers = [
        ("Name", "r"),
        ("Pattern", "rm"),
        ("Event", ""),
        ("Action", "block"),
        ("Message", "No."),
    ]

    code, screen = converse(shared, ["rules", "new"], *answers)

    assert code == 0, screen
    assert shared.bash("rm x").reason == "[r] No."


def test_edit_changes_only_the_keys_that_are_named(world):
    path = world.write(FILE, ODD, mode=0o640)

    world.json("rules", "edit", "r", "--action", "block", "--set", "warn_once=true")

    wanted = ODD.replace("warn ", "block ").replace("rm\r\n", "rm\r\nwarn_once: true\r\n")
    assert path.read_bytes() == wanted.encode()
    assert path.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('description: "Fix #1"  # why', "description: new  # why"),
        ("description: old # why", "description: new # why"),
        ("description:", "description: new"),
    ],
)
def test_a_value_is_replaced_whole_and_its_comment_stays(before, after):
    changed = rule_writing.with_keys(f"---\n{before}\n---\n", {"description": "new"})

    assert changed == f"---\n{after}\n---\n"


def test_a_new_message_takes_the_files_line_ends():
    changed = rule_writing.with_body("---\r\npattern: a\r\n---", "One.\nTwo.")

    assert changed == "---\r\npattern: a\r\n---\r\nOne.\r\nTwo.\r\n"


def test_with_no_flag_edit_opens_the_editor_and_a_broken_edit_is_kept_aside(world):
    path = world.write(FILE, ODD)
    env = {"TMPDIR": str(world.root)}

    world.run("rules", "edit", "r", env=env | {"EDITOR": "sed -i s/rm/dd/"})
    refused = world.run("rules", "edit", "r", env=env | {"EDITOR": "sed -i 's/dd/(/'"}, code=1)

    assert path.read_bytes() == ODD.replace("rm", "dd").encode()
    assert "pattern: (" in Path(refused.stderr.split()[-1]).read_text()


def test_a_rule_that_does_not_load_can_still_be_mended(world):
    path = world.write(FILE, rule(event="bash", pattern="("))

    world.run("rules", "edit", "r", "--pattern", "rm")

    assert path.read_text() == rule(event="bash", pattern="rm")


def test_rm_does_not_guess_between_two_rules_of_one_name(world):
    one, other = (
        world.write(file, rule(name="r", pattern="x"))
        for file in (FILE, FILE.replace(".r.", ".copy."))
    )

    assert "--file" in world.run("rules", "rm", "r", code=1).stderr
    world.run("rules", "rm", "r", "--file", other)

    assert (one.exists(), other.exists()) == (True, False)


def test_the_files_of_a_pack_are_never_changed(world):
    world.configure('packs = ["git"]\n')
    packed = next(one for one in world.json("list")["hooks"] if one["kind"] == "rule")

    # Not `rm`, which finds its file in the same way: a fault would cost the checkout a file.
    refused = world.run("rules", "edit", packed["name"], env={"EDITOR": "true"}, code=1)

    assert "comes with a pack" in refused.stderr
