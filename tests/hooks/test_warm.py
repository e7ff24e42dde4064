"""One suite for warm and cold starts, and then what is particular to warm ones."""

import json
import os
import signal
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import pytest

from hookd_protocol import Client
from tests.support.answers import messages
from tests.support.world import hook, is_alive, wait_for

PARENT = "import os; print(os.getppid())"


def install(world, source, *, warm=True, command="python3 h.py", **keys):
    world.write("h.py", textwrap.dedent(source))
    keys.setdefault("timeout_secs", 20)
    world.write(".hookd.toml", hook("py", command, "user_prompt_submit", warm=warm, **keys))
    world.trust()


def said(world, **fields):
    decision = world.prompt(**fields)
    assert messages(decision) == []
    return "".join(decision.additional_context)


@pytest.fixture(params=[False, True], ids=["cold", "warm"])
def run(daemon, request):
    """Return what runs a script twice, since a warm parent must keep nothing of the first run."""

    def twice(source, **keys):
        install(daemon, source, warm=request.param, **keys)
        return daemon.prompt("first"), daemon.prompt("second")

    return twice


def test_a_script_sees_what_a_cold_start_shows_it(daemon, run):
    daemon.write("select.py", "OWN = True")
    source = """
        import json, os, sys
        import __main__, select
        print(json.dumps([
            __name__, __file__, __main__.__dict__ is globals(), sys.argv, sys.path[0], os.getcwd(),
            select.OWN, json.load(sys.stdin)["prompt"], os.environ["HOOKD_HOOK"],
            os.getpgid(0) == os.getsid(0) != os.getpgid(DAEMON), sorted(os.listdir("/dev/fd")),
            sys.stdout.seekable(), sys.stdin.encoding, hasattr(json, "mark"),
        ]))
        json.mark = 1
    """.replace("DAEMON", str(daemon.daemon.pid))

    _, second = run(source, command='python3 h.py "a b" $HOOKD_HOOK')

    here = str(daemon.project)
    assert json.loads(second.additional_context[0]) == [
        *("__main__", f"{here}/h.py", True, ["h.py", "a b", "py"], here, here, True, "second"),
        *("py", True, ["0", "1", "2", "3"], False, "utf-8", False),
    ]


def test_the_end_of_a_script_is_an_interpreters_end(daemon, run):
    source = """
        import atexit, sys, threading, time
        class Last:
            def __del__(self):
                print("deleted")
        last = Last()
        unclosed = open("kept", "a")
        unclosed.write("x")
        atexit.register(print, "atexit")
        threading.Thread(target=lambda: (time.sleep(0.05), print("thread"))).start()
        sys.stdout.write("buffered ")
        sys.exit()
    """

    for decision in run(source):
        assert decision.additional_context == ["buffered thread\natexit\ndeleted"]
    assert (daemon.project / "kept").read_text() == "xx"


@pytest.mark.parametrize(
    ("source", "outcome", "text"),
    [
        ("import sys; print('No.', file=sys.stderr); sys.exit(2)", "deny", "[py] No."),
        ("raise SystemExit('Bad.')", "failed", "exit status 1: Bad."),
        ("1 / 0", "failed", 'last):\n  File "HERE/h.py", line 1'),
        ("def (", "failed", "SyntaxError"),
        ("import os; os.kill(os.getpid(), 9)", "failed", "Killed"),
        ("while True: print('y' * 999)", "failed", "max_output_bytes"),
    ],
)
def test_every_way_to_end_is_read_alike(daemon, run, source, outcome, text):
    for decision in run(source):
        assert [one.outcome for one in decision.hooks] == [outcome]
        assert text.replace("HERE", str(daemon.project)) in (
            decision.reason or decision.system_messages[0]
        )


def test_a_timeout_ends_the_whole_group(daemon, run):
    source = """
        import subprocess, time
        print(subprocess.Popen(["sleep", "60"]).pid, file=open("pids", "a"), flush=True)
        time.sleep(60)
    """

    assert [one.hooks[0].outcome for one in run(source, timeout_secs=1.5)] == ["timeout"] * 2
    assert [is_alive(pid) for pid in (daemon.project / "pids").read_text().split()] == [False] * 2


def test_random_numbers_differ_from_run_to_run(run):
    first, second = run("import random\nprint(random.random())")

    assert first.additional_context != second.additional_context


def test_each_run_has_its_own_environment_and_all_of_a_large_stdin(daemon):
    install(
        daemon, "import os, sys; print(os.environ.get('WORD'), len(sys.stdin.read()) > 300_000)"
    )
    base = {"PATH": daemon.env["PATH"]}

    assert said(daemon, env=base | {"WORD": "x" * 100_000}) == "x" * 100_000 + " False"
    assert said(daemon, env=base, text="x" * 300_000) == "None True"


def test_runs_are_forked_side_by_side_from_one_parent(daemon):
    meet = "open(f'{os.getpid()}.pid', 'w')\nwhile len(glob.glob('*.pid')) < 4: time.sleep(0.01)"
    install(daemon, f"import glob, os, time\n{meet}\n{PARENT}")

    def call(_):
        with Client(daemon.socket) as client:
            return client.fire(
                "user_prompt_submit", cwd=daemon.project, prompt=""
            ).additional_context[0]

    with ThreadPoolExecutor(4) as pool:
        (parent,) = set(pool.map(call, range(4)))
    assert int(parent) != daemon.daemon.pid


def test_an_edited_script_or_module_takes_effect_at_once(daemon):
    daemon.write("words.py", "open('imports', 'a').write('x'); WORD = 'one'")
    install(daemon, "import words; print(words.WORD)", preload=["words"])
    assert [said(daemon), said(daemon)] == ["one", "one"]
    assert (daemon.project / "imports").read_text() == "x"

    daemon.write("h.py", "import words; print(words.WORD + '!')")
    assert said(daemon) == "one!"
    daemon.write("words.py", "WORD = 'two'")
    assert said(daemon) == "two!"


def test_a_dead_parent_is_replaced_and_an_idle_one_exits(daemon):
    daemon.configure("warm_idle_secs = 1.5")
    install(daemon, PARENT)
    first = int(said(daemon))

    os.kill(first, signal.SIGKILL)
    second = int(said(daemon))

    assert second != first
    assert is_alive(second)
    wait_for(lambda: not is_alive(second))
    assert said(daemon)


def test_parents_end_with_the_daemon(daemon):
    install(daemon, PARENT)
    parent = int(said(daemon))

    daemon.stop(signal.SIGKILL)

    wait_for(lambda: not is_alive(parent))


def test_it_uses_the_interpreter_of_a_cold_start_which_need_not_have_hookd(daemon):
    daemon.run("-m", "venv", "--without-pip", "bare", program=sys.executable)
    source = f"import importlib.util as u, sys; print(sys.prefix, u.find_spec('hookd')); {PARENT}"
    daemon.write("h.py", source)
    daemon.write(
        ".hookd.toml",
        hook("py", None, "user_prompt_submit", script="h.py", warm=True, timeout_secs=20),
    )
    daemon.trust()

    first, second = (said(daemon, env={"PATH": f"{daemon.project}/bare/bin"}) for _ in range(2))

    assert first == second
    assert first.splitlines()[0] == f"{daemon.project}/bare None"
    assert int(first.splitlines()[1]) != daemon.daemon.pid


@pytest.mark.parametrize(
    ("module", "cause"),
    [
        ("import nowhere", "nowhere"),
        ("print('hello')", "prints"),
        ("import threading, time; threading.Thread(target=time.sleep, args=[9]).start()", "thread"),
        ("import os; os._exit(3)", "did not get ready"),
    ],
)
def test_where_warm_cannot_work_it_runs_cold_and_says_so_once(daemon, module, cause):
    daemon.write("extra.py", module)
    install(daemon, "print('ran')", preload=["extra"])

    decision = daemon.prompt()

    assert decision.additional_context == ["ran"]
    assert "ran cold" in decision.system_messages[0]
    assert cause in decision.system_messages[0]
    assert said(daemon) == "ran"


def test_with_every_interpreter_busy_it_runs_cold_and_says_so(daemon):
    for name, other in ("ab", "ba"):
        wait = f"while not os.path.exists({other!r}): time.sleep(0.01)"
        daemon.write(f"{name}.py", f"import os, time\nos.mkdir({name!r})\n{wait}\nprint({name!r})")
    hooks = [hook(name, f"python3 {name}.py", "user_prompt_submit", warm=True) for name in "ab"]
    daemon.configure("max_warm_interpreters = 1\n", *hooks)

    decision = daemon.prompt()

    assert decision.additional_context == ["a", "b"]
    (message,) = decision.system_messages
    assert "ran cold" in message
    assert "max_warm_interpreters" in message


def test_a_command_that_needs_a_shell_is_a_diagnostic(daemon):
    install(daemon, "print('ran')", command="python3 h.py | cat")

    assert "run cold" in daemon.json("check")["diagnostics"][0]["message"]
    assert said(daemon) == "ran"
