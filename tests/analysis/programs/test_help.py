"""The option tables agree with the help of the programs that are on this machine."""

import os
import re
import shutil
import subprocess

import pytest

from hookd.analysis.line import Line
from tests.analysis.test_commands import PLACE, texts

# What comes before the options; then the operands that precede the command, if any.
LAUNCHERS = """
    sudo; env; nice; ionice; stdbuf; setsid; setpriv; unshare; nsenter; prlimit; bwrap; watch;
    strace; ltrace; xargs; systemd-run; systemd-inhibit; xvfb-run; uv run; uvx;
    uv tool run; pipx run; pixi run; micromamba run; runuser -u me;
    timeout: 5; chrt: 1; taskset: 1; flock: lock; chroot: /; docker run: image; docker exec: name;
    podman run: image; podman exec: name; docker-compose run: web; docker-compose exec: web;
    kubectl exec: pod
"""
# The programs for which it matters what is an operand.
FILE_TOOLS = """
    rm; cp; mv; ln; install; shred; touch; truncate; chmod; chown; rsync; grep; rg; sed; gawk; jq;
    yq; tar; wipefs; git checkout; git switch; git restore; git reset; git clean; git rm;
    git mv; git push; git branch; git grep; git add; git commit; git tag; git fetch
"""
# Their value is the command, they stand for an operand, or help shows a value that is optional.
SPECIAL = {
    "xargs": "--max-lines",
    "ltrace": "-Dh",
    "strace": "-DD -DDD --daemonize -ff -q -qq -qqq --quiet -tt -ttt --absolute-timestamps -x -yy "
    "-Y --strings-in-hex --decode-fds",
    "podman run": "--entrypoint --detach-keys",
    "env": "-S --split-string",
    "flock": "-c --command",
    "runuser -u me": "-c --command --session-command",
    "sudo": "-h",
    "rsync": "--help",
    "tar": "-f-",
    "yq": "-s",  # Two programs have this name, and differ here.
    "docker run": "--entrypoint",
    "podman exec": "-l --latest",
    "docker-compose run": "--entrypoint",
}
_HEAD = re.compile(r"^(?: {0,7}|\t)(--?[A-Za-z0-9].*?)(?:\s\s|\t|$)", re.MULTILINE)
_OPTION = re.compile(r"(--?[A-Za-z0-9][\w-]*)(.*)")
_VALUE = re.compile(r"=(?!true:|false:)| ?<| [A-Z_]{2,}\b| \S*[^\s\]]$")


def entries(table):
    return [entry.strip() for entry in table.split(";")]


def documented(command, tmp_path):
    """Return each option in the program's help, and whether it needs a value."""
    words = command.split()
    if not shutil.which(words[0]):
        stop = pytest.fail if os.environ.get("HOOKD_TESTS_NEED_HELP") else pytest.skip
        stop(f"{words[0]} is not installed")
    # `git X --help` would open the manual.
    asked = [*words, "-h" if words[0] == "git" else "--help"]
    env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "LC_ALL": "C", "COLUMNS": "200"}
    done = subprocess.run(
        asked, env=env, cwd=tmp_path, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    options = {}
    for head in _HEAD.findall(
        (done.stdout + done.stderr).replace("[no-]", "").replace(",     -", ", -")
    ):
        found = [_OPTION.match(one) for one in re.split(r",? (?=-)|,(?=-)", head)]
        # A short option and a long one; what else starts with a dash is in the description.
        pairs = [one.groups() for one in found[:2] if one]
        if len(pairs[0][1].split()) > 1:
            del pairs[1:]
        for name, _ in pairs:
            options.setdefault(name, any(_VALUE.match(rest) for _, rest in pairs))
    if not options:
        pytest.skip(f"the help of {command} lists no options one to a line")
    return {
        name: needs
        for name, needs in options.items()
        if name not in SPECIAL.get(command, "").split()
    }


def misread(command, tmp_path, is_right):
    """Return the documented options with which a line is misread, written as a row has them."""
    wrong = []
    for name, needs_value in documented(command, tmp_path).items():
        # Some options take two values, which help does not say in any one way.
        tries = [f"{name} value", f"{name} value value"] if needs_value else [name]
        if not any(map(is_right, tries)):
            wrong.append(f"{name}=" if needs_value else name)
    return " ".join(wrong)


@pytest.mark.parametrize("entry", entries(LAUNCHERS))
def test_no_option_hides_the_command_that_is_run(entry, tmp_path):
    command, _, operands = entry.partition(":")

    def launched(option):
        commands = Line(f"{command} {option} {operands} probe second", PLACE).read()
        return {one.name for one in commands if one.wrappers and one.name}

    assert launched("") == {"probe"}
    wrong = misread(command, tmp_path, lambda option: launched(option) <= {"probe"})
    assert not wrong, wrong


@pytest.mark.parametrize("command", entries(FILE_TOOLS))
def test_no_option_adds_or_takes_an_operand(command, tmp_path):
    def keeps_them(option):
        return texts(f"{command} {option} a b", "operand") in (["a", "b"], command.split()[1:])

    wrong = misread(command, tmp_path, keeps_them)
    assert not wrong, wrong
