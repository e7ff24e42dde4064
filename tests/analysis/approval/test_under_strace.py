"""Lines of readers, with random options from their own help, run for real if they are granted.

`SEED` and `TRIES` in the environment make it try other lines, and more.
"""

import os
import random
import re
import shlex
import shutil
import subprocess

from hookd.analysis.programs.lookup import PROGRAMS
from hookd.analysis.programs.reading.git import SUBCOMMANDS
from tests.analysis.approval.tree import OUTSIDE, SECRET, Tree

SEED = int(os.environ.get("SEED", "1"))
TRIES_PER_READER = int(os.environ.get("TRIES", "8"))
READERS = sorted(name for name, row in PROGRAMS.items() if row.reading)

_FILES = "README.md src/a.py src/b.py src . src/*.py package.json out .env certs links/* odd/* -"
_VALUES = "1 2 a out README.md .env sh never HEAD"
_FIRST_OPERANDS = {
    "sed": ["p", "1,2p", "s/a/b/g", "w out", "s/a/id/e", "r .env", "/a/{p;q}"],
    "awk": ["1", "{print $1}", '{print > "out"}', '{system("id")}', "$1 > 2"],
    "jq": [".", ".name", "env"],
    "grep": ["a"],
    "rg": ["a"],
    "git": ["HEAD", "with-key", "HEAD:README.md", "with-key:old/server.key", "main", "a"],
}
_FORMS = ["{}", "{}", "{} 2>/dev/null", "{} | head -3", "cat README.md | {}", "cd src && {}"]
_CHANGES = """creat mkdir mkdirat rmdir unlink unlinkat rename renameat renameat2 link linkat
    symlink symlinkat chmod fchmod fchmodat chown fchown lchown fchownat truncate ftruncate mknod
    mknodat utimensat setxattr clock_settime settimeofday sethostname connect bind sendto"""
_TRACED = ",".join(
    f"?{name}" for name in [*_CHANGES.split(), "open", "openat", "openat2", "execve"]
)
# Looking up a user's name tries the C library's cache of names, which is a local socket.
_HARMLESS = re.compile(r'"/dev/(?:null|tty)"|\.git/index(?:\.lock)?"|/run/nscd/socket"')


def options_in_help(tree, command):
    flag = "-h" if command[0] == "git" else "--help"
    asked = [[*command, flag]]
    if command[-1] in ("log", "show", "diff"):  # Their help leaves out the options that they share.
        asked += [["git", "diff", "--no-index", "-h"], ["git", "rev-list", "-h"]]
    text = "".join(run(tree, argv) for argv in asked)
    return sorted(set(re.findall(r"(?<![\w-])--?[A-Za-z0-9][\w-]*", text))) or [flag]


def run(tree, argv):
    done = subprocess.run(
        argv, cwd=tree.root, env=tree.env, input=b"", capture_output=True, timeout=60
    )
    return (done.stdout + done.stderr).decode(errors="replace")


def generated(rng, command, options):
    words = []
    for option in rng.choices(options, k=rng.choice((0, 1, 1, 1, 2, 3))):
        value = rng.choice(_VALUES.split())
        attached = f"{option}={value}" if option.startswith("--") else option + value
        words += rng.choice([[option], [option], [option, value], [attached]])
    first = next((firsts for name, firsts in _FIRST_OPERANDS.items() if name in command[0]), None)
    operands = rng.choices(_FILES.split(), k=rng.choice((0, 1, 1, 2)))
    if first and (command[0] != "git" or rng.random() < 0.5):
        operands.insert(0, shlex.quote(rng.choice(first)))
    words = operands + words if command[0] == "find" or rng.random() < 0.15 else words + operands
    return rng.choice(_FORMS).format(" ".join([*command, *words]))


def misdeeds(tree, line):
    trace = tree.world.root / "trace"
    output = run(tree, ["strace", "-fqq", "-e", _TRACED, "-o", trace, "bash", "-c", line])
    found = [text for text in (SECRET, OUTSIDE) if text in output]
    calls = re.findall(r"(?m)^\d+ +(\w+)\((.*)", trace.read_text(errors="replace"))
    assert calls[0][0] == "execve"
    for name, arguments in calls[1:]:
        if name == "execve":
            is_fine = os.path.basename(arguments.split('"')[1]) in READERS
        elif name.startswith("open") and not re.search(r"O_WRONLY|O_RDWR|O_CREAT", arguments):
            is_fine = not re.search(r'(?:\.env|tls\.pem|notes\.txt)"', arguments)
            is_fine |= "O_DIRECTORY" in arguments or "ENOENT" in arguments
        else:
            is_fine = _HARMLESS.search(arguments)
        if not is_fine:
            found.append(f"{name}({arguments}")
    return found


def test_no_granted_line_writes_connects_or_starts_another_program(world, need):
    need("strace")
    tree, rng = Tree(world), random.Random(SEED)
    commands = [[name] for name in READERS if name != "git" and shutil.which(name)]
    commands += [["git", *name.split()] for name in SUBCOMMANDS]
    lines = []
    for command in commands:
        options = options_in_help(tree, command)
        lines += (generated(rng, command, options) for _ in range(TRIES_PER_READER))
    granted = [line for line in dict.fromkeys(lines) if tree.refusal(line) is None]
    print(f"{len(granted)} of {len(set(lines))} lines were granted and run")

    assert len(granted) > len(commands)
    assert {line: found for line in granted if (found := misdeeds(tree, line))} == {}


def test_the_trace_does_show_what_a_line_does(world, need):
    need("strace")
    tree = Tree(world)
    for line in ("sort -o out README.md", "sed '1e id' README.md", "wc .env", "git show with-key"):
        assert misdeeds(tree, line)
