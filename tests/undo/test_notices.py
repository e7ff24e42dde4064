"""A notice means a real loss, and both the person and the model hear it."""

import pytest

LONG = "".join(f"Thought {number} is worth {number * 7919}.\n" for number in range(40))
CONFLICT = (
    "git stash -qu; git switch -qc side; seq 9 | sed s/1/x/ > both; echo side > a.py;"
    "git commit -qam side; git switch -q main; seq 9 | sed s/9/y/ > both; echo main > a.py;"
    "git commit -qam main"
)
OTHER = (
    "git stash -q; git switch -qc other; echo 2 > a.py; echo theirs > extra; git add a.py extra;"
    "git commit -qm 2; git switch -q main; git stash pop -q"
)
CRLF = "git config core.autocrlf true; rm src/b.py; git checkout -q src/b.py"


@pytest.fixture
def work(agent):
    files = {".gitignore": "data/\n*.log\n*.pyc\ndist\nout\nobj\n", "a.py": "a\n"}
    agent.commit(
        files | {"src/b.py": "b\n", "tpl": "template\n", "both": "1\n2\n3\n4\n5\n6\n7\n8\n9\n"}
    )
    for path in ("notes/plan.md", "data/app.db", "dist/app.js", "out/a", "obj/b", "src/b.pyc"):
        agent.write(path, f"{path}\n")
    agent.write("a.py", "edited\n")
    agent.write("long.md", LONG)
    return agent


@pytest.mark.parametrize(
    ("setup", "command"),
    [
        ("", "rm @/src/b.pyc @/src/b.py"),
        ("", "rm -r @/dist @/out @/obj"),
        ("", "sed -i s/edited/more/ @/a.py"),
        ("", "sed -i s/is/was/ @/long.md"),
        ("", "echo new > @/a.py"),
        ("", "echo more >> @/a.py; git commit -qam more"),
        ("", "sed -i s/edited/more/ @/a.py; git commit -qam more"),
        ("", "sed 3d long.md > tmp && mv tmp long.md"),
        ("", "mv @/notes @/docs"),
        ("", "mv long.md longer.md && echo more >> longer.md"),
        ("", "gzip long.md"),
        ("gzip long.md", "gunzip long.md.gz"),
        ("git clone -q . inner; git -C inner commit -qm own --allow-empty", "mv inner moved"),
        ("", "git stash -qu"),
        ("", "git stash -q --all"),
        ("", "git switch -qc side; git add -A; git commit -qm side; git switch -q main"),
        ("cp long.md copy.md", "rm long.md"),
        ("cp tpl copy", "rm copy"),
        ("git config core.autocrlf true; printf 'a\\r\\nb\\r\\n' > dos", "git stash -qu"),
        ("git worktree add -q inner", "git worktree remove inner"),
        ("git worktree add -q $OUTSIDE", "git worktree remove $OUTSIDE"),
        ("git clone -q . inner", "rm -rf inner"),
        ("git clone -q . $OUTSIDE", "rm -rf $OUTSIDE"),
        (f"{CONFLICT}; ! git merge -q side", "git merge --abort"),
        (f"{CONFLICT}; ! git rebase -q side", "git rebase --abort"),
        (f"{CONFLICT}; ! git cherry-pick side", "git cherry-pick --abort"),
        ("seq -f 'x=f(%g,y)' 40 > f.py", "sed -i 's/[=,]/ & /g' f.py"),
        ("", "cat long.md >> a.py && rm long.md"),
        ("", "head -9 long.md > one; tail -n +10 long.md > two; rm long.md"),
        ("", "tar czf notes.tgz notes && rm -r notes"),
        ("", "python3 -m zipfile -c notes.zip notes && rm -r notes"),
        ("", "git diff > edits.patch && git checkout -q a.py"),
        ("", "echo more >> a.py; git commit -qam more; git switch -qc other HEAD~"),
        ("", "echo more >> a.py; git stash -q"),
        ("git add a.py; echo newer > a.py", "git commit -qam newer"),
        ("git add a.py; echo more >> a.py", "git restore --staged a.py"),
        ("git stash -q; git stash apply -q; echo more >> a.py", "git stash drop -q"),
        ("echo 1 > .DS_Store; echo 2 > m.o; cp /bin/true m", "rm .DS_Store m.o m"),
        ("mkdir env; echo 1 > env/pyvenv.cfg; echo 2 > env/activate", "rm -r env"),
        (f"{OTHER}; git show other:extra > extra", "rm extra"),
        (f"{OTHER}; git checkout -q other -- extra", "git rm -qf extra"),
    ],
)
def test_nothing_is_said_when_nothing_is_lost(work, setup, command):
    outside = str(work.inside("../outside"))
    work.sh(setup.replace("$OUTSIDE", outside))
    work.call(command.replace("$OUTSIDE", outside))
    assert work.told == []


@pytest.mark.parametrize(
    ("setup", "command", "lost"),
    [
        ("", "rm @/notes/plan.md", "notes/plan.md"),
        ("", "rm -r @/data", "data"),
        ("", "git checkout -q a.py", "a.py"),
        ("", ": > @/a.py", "a.py"),
        ("", "mv @/notes/plan.md @/a.py", "a.py"),
        ("", "cp tpl notes/plan.md && python3 -V", "notes/plan.md"),
        ("", "echo short > long.md", "long.md"),
        ("", "git add a.py; git reset -q --hard", "a.py"),
        (OTHER, "git reset -q --hard other && sh -n a.py", "a.py"),
        (
            f"{CONFLICT}; ! git merge -q side; sleep 0.02; echo hand > a.py",
            "git merge --abort",
            "a.py",
        ),
        ("", "git restore a.py; git commit -qm other --allow-empty", "a.py"),
        ("", "tar czf notes.tgz notes && rm long.md", "long.md"),
        (
            "printf 'A=1\\nB=2\\nKEY=\\n' > .env.example; sed s/Y=/Y=own/ .env.example > .env",
            "cp .env.example .env",
            ".env",
        ),
        ("git stash -qm draft", "git stash drop -q", "the stash `On main: draft`"),
    ],
)
@pytest.mark.parametrize("is_script", [False, True])
def test_a_real_loss_is_told(work, setup, command, lost, is_script):
    work.sh(setup)
    call = work.script(command) if is_script else work.call(command)
    (notice,) = work.told
    assert f": {lost}. To bring it back, run `hookd undo {call}`." in notice


def test_a_clone_with_a_commit_that_was_never_pushed(work):
    work.sh("git clone -q . inner; cd inner; echo work > tpl; git commit -qam work")
    work.call("rm -rf inner")
    assert ": the commits in inner/.git. To bring" in work.told[0]

    work.undo("--yes")
    work.sh("git -C inner push -q origin HEAD:side")
    work.call("rm -rf inner")
    assert len(work.told) == 1


def test_edits_that_a_script_discards_under_autocrlf(work):
    work.sh(f"{CRLF}; printf 'work\\r\\n' >> src/b.py")
    work.script("git checkout -q src/b.py")
    assert "src/b.py" in work.told[0]


def test_a_write_over_the_person_s_long_file(work):
    work.edit("long.md", LONG.replace("Thought 3", "Idea 3"), tool="Write")
    work.edit("own.md", LONG.upper(), tool="Write")
    work.fire("user_prompt_submit", prompt="Again.")
    work.edit("own.md", "short", tool="Write")
    assert work.told == []

    work.edit("long.md", "short", tool="Write")
    assert "long.md" in work.told[0]


def test_a_rename_with_an_edit_over_two_calls(work):
    work.edit("renamed.md", LONG + "More.\n", tool="Write")
    work.call("rm long.md")
    assert work.told == []


def test_the_backup_of_an_edited_file_is_no_loss(work):
    work.call("sed -i.bak 1d long.md")
    work.call("rm long.md.bak")
    assert work.told == []


def test_a_stash_that_did_not_apply_is_no_loss(work):
    work.sh("git stash -q; echo other > a.py; git commit -qam other")
    work.call("git stash pop", check=False)
    work.call("git reset -q --hard")
    assert work.told == []


@pytest.mark.parametrize("is_the_script_s", [True, False])
def test_what_a_script_of_this_turn_wrote_outside_the_project(work, is_the_script_s):
    scratch = work.inside("../scratch")
    write = f"sleep 0.02; mkdir {scratch}; echo output > {scratch}/result; sleep 0.02"
    work.script(write if is_the_script_s else "true")
    work.sh("true" if is_the_script_s else write)
    work.call(f"rm -r {scratch}")
    assert len(work.told) == (0 if is_the_script_s else 1)


def test_only_this_turn_s_own_work_goes_in_silence(work):
    work.fire("user_prompt_submit", prompt="First.")
    work.edit("kept", "from the first turn", tool="Write")
    work.fire("user_prompt_submit", prompt="Second.")
    work.edit("scratch", "try", tool="Write")
    work.script("echo output > result")
    work.edit("src/b.py", "an attempt")
    work.call("rm scratch result; git checkout -q src/b.py")
    assert work.told == []

    work.call("mv long.md moved.md")
    work.call("rm kept moved.md")
    assert "(2 files): kept, moved.md." in work.told[0]


def test_the_model_hears_it_too(work):
    work.begin("./tidy.sh")
    work.sh("rm long.md")
    (context,) = work.end("./tidy.sh").additional_context
    assert context.startswith(work.told[0])

    assert work.end("./tidy.sh").additional_context == []

    work.call("rm -r notes", ends=False)
    assert work.fire("stop").additional_context == []
    assert "notes" in work.fire("user_prompt_submit", prompt="Next.").additional_context[0]
    assert work.fire("user_prompt_submit", prompt="Again.").additional_context == []
    assert len(work.told) == 2


def test_why_shows_it_for_the_call(work):
    call = work.call("rm long.md")
    work.world.record_of(work.fire("stop"))
    assert work.told[0] in work.world.run("why", call).stdout
