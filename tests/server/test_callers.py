"""The daemon belongs to one home, and takes nothing else from the caller that starts it."""

import os
import resource
import shutil
import signal
import sys

import pytest

from tests.support.relays import begin_call, call, reason
from tests.support.world import BIN, hook

FIRE = ("fire", "pre_tool_use", "--tool", "Bash", "--input", '{"command":"git reset --hard"}')
RESET = "git reset --hard"


def scratch_home(world):
    home = world.root / "scratch"
    home.mkdir()
    return {"HOME": str(home), "XDG_CONFIG_HOME": "", "XDG_STATE_HOME": ""}


def test_a_daemon_of_another_home_refuses_with_the_cause_and_the_advice_works(world):
    world.configure('packs = ["git"]\n')
    call(world, env=scratch_home(world))

    said = call(world, RESET, code=2).stderr

    assert f"{world.root}/scratch/.config/hookd, not {world.settings.parent}" in said
    assert "`hookd stop`" in said
    for command, code in ((FIRE, 1), (["doctor"], 1), (["status"], 0)):
        done = world.run(*command, code=code)
        assert "was started with another" in done.stdout + done.stderr
    world.run("stop")
    assert "git-reset-hard" in reason(call(world, RESET).stdout)


def test_a_daemon_whose_home_is_gone_makes_way(world, relay):
    world.configure('packs = ["git"]\n')
    env = scratch_home(world)
    call(world, env=env)
    world.run("stop", env=env)
    world.run("--start", program=relay, env=env | {"XDG_STATE_HOME": str(world.root / "state")})
    shutil.rmtree(env["HOME"])

    assert "git-reset-hard" in reason(call(world, RESET, relay).stdout)


@pytest.mark.parametrize("name", ["HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "ATOMCODE_HOME"])
def test_each_variable_that_moves_config_counts(shared, name):
    said = call(shared, env={name: str(shared.project)}, code=2).stderr

    assert f"another {name}" in said


def test_a_caller_with_system_config_that_the_daemon_does_not_read_is_refused(shared):
    env = {"XDG_CONFIG_DIRS": f"/nowhere:{shared.project}"}
    call(shared, env=env)

    shared.write("hookd/hookd.toml", 'locked_packs = ["git"]')

    assert "another XDG_CONFIG_DIRS" in call(shared, env=env, code=2).stderr


def test_another_spelling_of_the_same_home_is_served(shared):
    shared.configure('packs = ["git"]\n')
    (link := shared.project / "link").symlink_to(shared.home)
    unset = {"XDG_CONFIG_HOME": "", "XDG_STATE_HOME": "relative"}

    for env in (unset, unset | {"HOME": f"{link}/"}, {"HOME": ""}):
        assert "git-reset-hard" in reason(call(shared, RESET, env=env).stdout)


def test_a_caller_that_lacks_the_variable_is_refused_only_if_it_has_config(world):
    world.write(world.root / "moved/hookd/hookd.toml", 'packs = ["git"]\n')
    world.start(env={"XDG_CONFIG_HOME": str(world.root / "moved")})
    unset = {"XDG_CONFIG_HOME": ""}

    assert "git-reset-hard" in reason(call(world, RESET, env=unset).stdout)
    world.write(world.settings, "")
    assert "set XDG_CONFIG_HOME alike" in call(world, env=unset, code=2).stderr


REPORT = """
import os, resource, signal, sys
limits = resource.RLIMIT_FSIZE, resource.RLIMIT_CPU, resource.RLIMIT_NOFILE, resource.RLIMIT_STACK
print(
    [number for number in range(1, 32) if signal.getsignal(number) == signal.SIG_IGN],
    signal.pthread_sigmask(signal.SIG_BLOCK, ()),
    [resource.getrlimit(limit)[0] for limit in limits],
    os.umask(0),
    len(os.sched_getaffinity(0)),
    file=sys.stderr,
)
sys.exit(2)
"""


def spoil():
    for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGUSR1):
        signal.signal(number, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM, signal.SIGHUP, signal.SIGALRM])
    for limit, soft in (("FSIZE", 10), ("CPU", 100), ("NOFILE", 64), ("STACK", 1 << 20)):
        which = getattr(resource, f"RLIMIT_{limit}")
        resource.setrlimit(which, (soft, resource.getrlimit(which)[1]))
    os.umask(0o777)
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    os.nice(3)


@pytest.mark.parametrize("kind", ["c", "python"])
def test_hooks_take_no_process_state_from_the_first_caller(world, relays, kind):
    world.configure(hook("report", f"{sys.executable} {world.write('report.py', REPORT)}"))
    usual = reason(call(world, umask=0o022).stdout)
    world.run("stop")
    held, passed = os.pipe()
    os.dup2(passed, 1500)
    (cwd := world.root / "first").mkdir()

    first = begin_call(world, program=relays[kind], preexec_fn=spoil, pass_fds=[1500], cwd=cwd)
    os.close(passed), os.close(1500)

    assert reason(first.stdout.read()).startswith("[report] ")
    assert reason(call(world, umask=0o022).stdout) == usual
    with open(held, "rb") as pipe:
        assert pipe.read() == b""
    status = world.client.status()
    # Only a privileged process may lower its niceness.
    is_told = any("niceness" in problem.message for problem in status.diagnostics)
    assert is_told == (os.getpriority(os.PRIO_PROCESS, status.pid) > 0)
    assert os.readlink(f"/proc/{status.pid}/cwd") == "/"


def test_exit_statuses_count_when_serve_inherits_an_ignored_sigchld(world):
    world.configure(hook("guard", "exit 2"))
    world.start(preexec_fn=lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN))

    assert world.bash().is_denied


@pytest.mark.parametrize("warm", [False, True])
def test_a_hook_gets_its_own_callers_umask(shared, relay, warm):
    script = shared.write("h.py", "import os, sys\nprint(os.umask(0), file=sys.stderr)\nexit(2)")
    shared.configure(hook("h", f"{sys.executable} {script}", warm=warm))

    for umask in (0o077, 0o002):
        assert reason(call(shared, program=relay, umask=umask).stdout) == f"[h] {umask}"


@pytest.mark.parametrize("forgets", ["", "env -u HOOKD_HOOK_IDS"])
def test_a_hook_that_calls_hookd_skips_no_other_of_its_name(shared, forgets):
    nested = f"{forgets} {BIN}/hookd fire pre_tool_use --tool Bash --input '{{}}'; true"
    shared.configure(hook("check", "exit 2", locked=True), hook("free", "true"))
    shared.write(".hookd.toml", hook("check", nested, "session_start"))
    shared.trust()

    (said,) = shared.fire("session_start").additional_context

    assert said.startswith("deny [check]")
