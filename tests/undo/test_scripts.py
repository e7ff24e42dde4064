"""Undo saves what a script names, and still looks for what it does not."""


def test_an_ignored_folder_that_a_script_deletes_comes_back(agent):
    agent.commit({".gitignore": "uploads/\n", "Makefile": "clean:\n\trm -r uploads\n"})
    agent.write("uploads/a.png", "picture")

    agent.undo(agent.call("make clean", really="rm -r @/uploads"), "--yes")

    assert agent.read("uploads/a.png") == "picture"


def test_a_script_that_seems_only_to_read_is_still_watched(agent):
    agent.commit({"t.py": "import lib\n", "t.sh": "ls\n"})
    for line in ("python t.py", "sh t.sh"):
        agent.write("notes.md", "work")

        agent.undo(agent.call(line, really="rm @/notes.md"), "--yes")

        assert agent.read("notes.md") == "work"


def test_a_guard_relaxes_for_a_script_that_loses_nothing(agent):
    agent.world.configure('packs = ["git"]\n[builtins.undo]\nenabled = true\n')
    agent.commit({"package.json": '{"scripts": {"clean": "git clean -fdx"}}'})
    assert agent.begin("npm run clean").permission is None
    agent.end("npm run clean")

    agent.write("notes.md", "the person's")
    assert "notes.md" in agent.begin("npm run clean").reason
