"""The branches for macOS, run on Linux. They work together; only a Mac can show more."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.answers import denies_if, pid_in, told
from tests.support.relays import SOURCES, WARNINGS, begin_call, call, reason
from tests.support.world import BIN, hook, is_alive, wait_for

AS_MACOS = Path(__file__).with_name("as_macos.py")
BSD_HEADER = """
#define _GNU_SOURCE
#include <sys/socket.h>
static int getpeereid(int fd, uid_t *uid, gid_t *gid) {
    struct ucred peer;
    socklen_t size = sizeof peer;
    int failed = getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size);
    *uid = peer.uid, *gid = peer.gid;
    return failed;
}
#undef SO_PEERCRED
"""


def as_macos(world, name, program):
    return world.script(
        f"bin/{name}", f'#!/bin/sh\nexec {sys.executable} {AS_MACOS} {program} "$@"'
    )


@pytest.fixture(params=["c", "python"])
def mac_relay(request, world, need):
    as_macos(world, "hookd", BIN / "hookd")
    if request.param == "python":
        source = world.write("bin/relay.py", (SOURCES / "relay.py").read_text())
        return as_macos(world, "hookd-relay", source)
    relay, header = world.project / "bin/hookd-relay", world.write("bsd.h", BSD_HEADER)
    build = [need("cc"), *WARNINGS, "-include", header, SOURCES / "relay.c", "-o", relay]
    subprocess.run(build, check=True)
    return relay


def test_a_daemons_whole_life(world, mac_relay):
    warm = world.write("warm.py", "import sys\nsys.exit(2 * ('warm' in sys.stdin.read()))")
    world.configure(
        hook("cold", denies_if("cold")),
        hook("forked", f"{sys.executable} {warm}", warm=True),
        hook("hang", "grep -q hang && echo $$ > pid && sleep 60; true", timeout_secs=60),
    )
    hookd = world.project / "bin/hookd"

    assert reason(call(world, "cold", mac_relay).stdout) == "[cold] No."
    assert reason(call(world, "warm", mac_relay).stdout).startswith("[forked]")
    world.write(".claude/hookify.new.local.md", "---\naction: block\npattern: new\n---\nNo.")
    wait_for(lambda: world.bash("new").is_denied)
    world.run("stop", program=hookd)

    world.start([hookd, "serve"])
    caller = begin_call(world, "hang", mac_relay)
    hanging = pid_in(world.project / "pid")
    assert world.json("status", program=hookd)["in_flight"]["hooks"] >= 1
    caller.kill()
    world.stop(signal.SIGKILL)
    wait_for(lambda: not is_alive(hanging))

    world.start([hookd, "serve"]).daemon.send_signal(signal.SIGSTOP)
    assert world.json("stop", program=hookd)["pid"] == world.daemon.pid
    assert world.daemon.wait(1) == 0


def test_a_socket_path_that_fits_only_on_linux_is_refused(world):
    path = str(world.socket).ljust(105, "x")
    hookd = as_macos(world, "hookd", BIN / "hookd")

    assert (
        "103 bytes" in world.run("serve", program=hookd, env={"HOOKD_SOCKET": path}, code=1).stderr
    )


@pytest.mark.parametrize("proc", ["/proc", "/nowhere"])
def test_the_tests_can_tell_a_living_process_from_an_ended_one(world, need, proc):
    need("ps")
    process = world.spawn(["sleep", "60"])
    assert is_alive(process.pid, proc)

    process.kill()
    wait_for(lambda: not is_alive(process.pid, proc))  # Nobody has reaped it yet.
    process.wait()
    assert not is_alive(process.pid, proc)


@pytest.mark.parametrize(
    ("module", "preload"),
    [("urllib.request", []), ("xml.sax.saxutils", []), ("urllib.request", ["urllib.request"])],
)
def test_nothing_is_forked_after_the_system_frameworks_are_loaded(daemon, module, preload):
    site = daemon.write("site/sitecustomize.py", "import sys\nsys.platform = 'darwin'").parent
    daemon.write(site / "_scproxy.py", "_get_proxy_settings = _get_proxies = dict")
    shows = "print('_scproxy' in sys.modules, 'json' in sys.modules)"
    source = f"import sys\n{shows}\nimport json, {module}"
    command = f"{sys.executable} {daemon.write('h.py', source)}"
    daemon.configure(hook("py", command, "user_prompt_submit", warm=True, preload=preload))

    decision = daemon.prompt(env={"PYTHONPATH": str(site)})

    is_warm = not preload
    assert decision.additional_context == [f"False {is_warm}"]
    assert ("cannot safely fork" in told(decision)) != is_warm


def test_inline_perl_is_still_judged_without_its_grammar(world):
    absent = world.write("site/tree_sitter_perl.py", "raise ModuleNotFoundError")
    world.configure('packs = ["git"]')
    world.start(env={"PYTHONPATH": str(absent.parent)})

    assert world.bash("""perl -e 'system("git reset --hard")'""").is_denied
    assert not world.bash("""perl -e 'system("git status")'""").hooks
