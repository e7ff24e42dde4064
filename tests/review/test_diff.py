"""`hookd diff`."""

import os
import random
import shutil
import subprocess

from tests.review.person import HOSTILE, is_inert
from tests.support.acting_agent import tree
from tests.support.terminal import converse

CHANGES = {
    "plain": (b"1\n2\n3\n", b"1\ntwo\n3\n"),
    "no newline": (b"a\nb", b"a\nc"),
    "gains newline": (b"a", b"a\n"),
    "crlf": (b"\xef\xbb\xbfa\r\nb\r\n", b"\xef\xbb\xbfa\r\nc\r\n"),
    "latin": (b"caf\xe9\n", b"th\xe9\n"),
    "returns": (b"a\rb\x0c\n", b"a\rc\x0c\n"),
    "escapes": (b"a\n", HOSTILE.encode()),
    "new escapes": (None, HOSTILE.encode() * 30 + b"\n"),
    "old escapes": (HOSTILE.encode(), None),
    "like a patch": (b"-- a\n", b"++ b\ndiff --git a/x b/x\n"),
    'd\u00e9j\u00e0 "vu"\t\x1b[2J\n\udcff': (b"0\n", b"1\n"),
    "d\u00e9j\u00e0/new": (None, b"new\n"),
    "empty": (None, b""),
    "emptied": (b"0\n", b""),
    "was empty": (b"", None),
    "gone": (b"0\n", None),
}


def apply(patch, directory):
    env = {"PATH": os.environ["PATH"], "GIT_CEILING_DIRECTORIES": str(directory.parent)}
    done = subprocess.run(
        ["git", "apply"], input=patch, cwd=directory, env=env, capture_output=True
    )
    assert done.returncode == 0, (done.stderr, patch)


def test_git_apply_makes_the_same_files(agent):
    rng = random.Random(1)
    lines = [[b"%d\n" % rng.randrange(8) for _ in range(rng.randrange(60))] for _ in range(30)]
    changes = CHANGES | {
        f"random {n}": (b"".join(old), b"".join(x * rng.choice([1] * 8 + [0, 2]) for x in old))
        for n, old in enumerate(lines)
    }
    before = {name: old for name, (old, _) in changes.items() if old is not None}
    agent.commit(before | {"mode": "0\n", "to link": "0\n", "to dir": "0\n", "dir/a": "0\n"})
    copy = shutil.copytree(agent.project, agent.area / "copy", ignore=lambda *_: [".git"])
    agent.begin("./tidy.sh")
    for name, (_, new) in changes.items():
        agent.inside(name).unlink() if new is None else agent.write(name, new)
    agent.sh("chmod +x mode; ln -sf plain 'to link'; rm -r 'to dir' dir; mkdir 'to dir'")
    agent.sh("echo 1 > 'to dir/a'; echo 1 > dir")
    agent.end("./tidy.sh")
    agent.call("git add -A; git commit -qm work")

    patch, _ = agent.hookd("diff")

    assert is_inert(patch.decode(errors="replace"))
    apply(patch, copy)
    assert tree(copy) == agent.tree()


def test_an_id_names_a_call_a_turn_or_a_session(agent):
    agent.commit(dict.fromkeys("abcd", "0\n"))
    turn = agent.prompt()
    call = agent.edit("a", "1\n")
    agent.edit("b", "1\n2\n")
    agent.prompt()
    agent.edit("c", "1\n")
    agent.prompt()
    agent.write("b", "the person's\n")

    def names(*args):
        return "".join(
            line[2:].split()[0] for line in agent.text("diff", "--stat", *args).splitlines()[:-1]
        )

    assert (names(), names("--turn"), names(call)) == ("abc", "c", "a")
    assert names(turn) == names("--turn", call) == "ab"
    assert agent.text("diff", "--stat").endswith("3 files, +4 -3\n")
    agent.edit("d", "1\n", session_id="later")
    assert (names(), names(agent.session[:-1])) == ("d", "abc")
    assert "no saved call" in agent.hookd("diff", "nothing", code=1)[1]


def test_work_on_a_branch_counts_once_and_other_peoples_commits_not_at_all(agent):
    agent.commit({"a": "0\n"})
    agent.sh(
        "git checkout -qb theirs; echo 1 > b; git add b; git commit -qm b; git checkout -q main"
    )
    agent.call("git checkout -qb side")
    agent.edit("a", "1\n")
    for command in ("commit -qam a", "checkout -q main", "merge -q side", "merge -qm both theirs"):
        agent.call(f"git {command}")

    shown, said = agent.hookd("diff", "--stat")

    assert shown == b"M  a  +1 -1\n1 file, +1 -1\n" and "left out: 1 file" in said


def test_secret_binary_large_and_outside_files_are_comments(agent):
    agent.commit({"a": "0\n"})
    agent.write(".env", "DB=hunter2\n")
    agent.write("id_rsa", "hunter3\n")
    copy = shutil.copytree(agent.project, agent.area / "copy", ignore=lambda *_: [".git"])
    agent.script(
        "echo 1 > a; echo X=1 >> .env; mv id_rsa kept; printf 'a\\0' > binary; seq 400000 > large"
    )
    agent.edit(agent.area / "outside", "far\n", tool="Write")

    patch, said = agent.hookd("diff")

    lines = patch.decode().splitlines()
    assert lines[0] == f"# {agent.area}/outside: created, outside the working tree"
    assert [line for line in lines if line.startswith("# ")][5:] == [
        "# +far",
        "# .env: changed; secret file",
        "# binary: created; binary",
        "# id_rsa: deleted; secret file",
        "# kept: created; secret file",
        "# large: created; very large",
    ]
    assert b"hunter" not in patch and "lacks 6 files" in said
    apply(patch, copy)
    assert (copy / "a").read_text() == "1\n"


def test_a_file_that_holds_the_projects_secrets_is_named_without_its_text(agent):
    agent.commit({"a": "0\n", ".env.example": "DB_PW=change-me\n"})
    agent.write(".env", "APP=storefront\nDB_PW=hunter2\n")
    agent.write(".env.old", "API_TOKEN=hunter3\n")
    agent.write(".pgpass", "db:5432:shop:me:hunter4\n")
    copy = shutil.copytree(agent.project, agent.area / "copy", ignore=lambda *_: [".git"])
    agent.script(
        "echo storefront DB_PW=change-me > a; cp .env copied; tail -1 .env | cut -c7- > part;"
        "mv .env.old moved; echo X=1 >> moved; cp .pgpass whole"
    )

    patch, _ = agent.hookd("diff")
    agent.call("rm copied part whole")
    undone, _ = agent.hookd("undo", "--diff")

    for name in (b"copied", b"part", b"moved", b"whole"):
        assert b"# %s: created; holds a secret" % name in patch
    assert undone.count(b"created; holds a secret") == 3
    assert b"hunter" not in patch + undone
    apply(patch, copy)
    assert (copy / "a").read_text() == "storefront DB_PW=change-me\n"


def test_a_secret_in_lines_that_are_not_shown_hides_no_change(agent):
    agent.commit({"compose.yml": "DB_PW: hunter2\n" + "a: 1\n" * 10})
    agent.write(".env", "DB_PW=hunter2\n")
    agent.write("credentials.json", "{}\n")
    agent.script("echo '# more' >> compose.yml; echo {} > tsconfig.json")

    patch, _ = agent.hookd("diff")

    assert b"\n+# more\n" in patch and b"\n+{}\n" in patch and b"hunter" not in patch


def test_it_is_coloured_at_a_terminal_where_a_files_own_escapes_do_nothing(agent):
    agent.commit({"a": "old\n"})
    agent.edit("a", "new \x1b[2J\n")

    status, screen = converse(agent.world, ["diff", "--dir", agent.project])

    assert status == 0
    assert "\x1b[31m-old" in screen and "\x1b[32m+new \\x1b[2J" in screen


def test_it_applies_though_the_person_edited_in_between(agent):
    agent.commit(dict.fromkeys(("near", "same", "mode", "again"), "1\n2\n3\n4\n"))
    copy = shutil.copytree(agent.project, agent.area / "copy", ignore=lambda *_: [".git"])
    agent.script("sed -i s/1/one/ near same; chmod +x mode; rm again; echo 1 > scratch")
    agent.sh("sed -i 's/3/mine\\nmore/' near same mode; echo mine | tee again scratch")
    agent.script("sed -i s/4/four/ near mode; sed -i s/mine/ours/ same; echo 5 >> again")
    agent.script("rm scratch")
    agent.edit(".git/info/exclude", "x\n", tool="Write")

    patch, said = agent.hookd("diff")

    apply(patch, copy)
    assert {path.name: path.read_text().split() for path in copy.iterdir()} == {
        "near": ["one", "2", "3", "four"],
        "mode": ["1", "2", "3", "four"],
        "same": ["one", "2", "ours", "more", "4"],
        "again": ["mine", "5"],
    }
    assert os.access(copy / "mode", os.X_OK) and b"# .git/info/exclude: " in patch
    assert "same also has" in said and "near" not in said and "lacks 1 file" in said


def test_it_says_when_the_last_saved_work_may_not_be_the_last(agent):
    agent.commit({"a": "0\n"})
    agent.edit("a", "1\n")
    assert agent.hookd("diff")[1] == ""

    agent.world.configure()

    assert "undo is off" in agent.hookd("diff")[1]
    assert "undo is off" in agent.undo("--turn", "--dry-run")
