import json
import random
import resource
import signal
import sys
import time

import anyio
import pytest

from hookd_protocol import AsyncClient, HookdError
from tests.faults import vitals
from tests.faults.soak import Soak
from tests.support.world import hook, rule, wait_for, webhook

GIB = 1 << 30


def test_a_short_soak_meets_every_fault(world):
    soak = Soak(world)

    soak.run(events=10_000, rounds=2, kills=2)

    assert soak.fired > 10_000
    assert soak.lost > 0


def furnish(world, numbers):
    for number in numbers:
        for index in range(5):
            text = rule(event="bash", action="block", pattern=rf"\bp{number}\s+r{index}\b.*--now")
            world.write(world.root / f"p{number}/.claude/hookify.r{index}.local.md", text)


def call_at_once(world, numbers):
    async def caller(number):
        async with AsyncClient(world.socket) as client:
            for command, names in [
                (f"p{number} r{number % 5} --now", [f"r{number % 5}"]),
                (f"p{number + 1} r0 --now", []),
                (f"global{number % 50} x --force", [f"g{number % 50}"]),
            ]:
                fields = {"tool_name": "Bash", "tool_input": {"command": command}}
                decision = await client.fire(
                    "pre_tool_use", cwd=world.root / f"p{number}", **fields
                )
                assert [run.name for run in decision.hooks] == names

    async def all_of_them():
        async with anyio.create_task_group() as tasks:
            for number in numbers:
                tasks.start_soon(caller, number)

    anyio.run(all_of_them)


def test_many_projects_and_callers_stay_small(world):
    for number in range(50):
        world.add_rule(
            f"g{number}", root=world.home, action="block", pattern=rf"global{number}\s+.*--force"
        )
    furnish(world, range(2000))
    pid = world.start().daemon.pid

    call_at_once(world, range(200))
    assert vitals.resident_mb(pid) < 100
    assert vitals.threads(pid) < 50

    sizes = []
    for start in range(200, 2000, 200):
        call_at_once(world, range(start, start + 200))
        sizes.append(vitals.resident_mb(pid))
    assert len(world.client.status().projects) <= 512
    assert sizes[-1] < min(sizes[3] * 1.25, 160), sizes


def test_huge_inputs_under_a_memory_cap(world):
    world.configure(hook("flood", "yes", matcher="Flood"))
    tested = [("transcript", "not_regex_match", r"py\s*test")]
    world.add_rule("tests", event="stop", action="block", conditions=tested)
    transcript = world.write("transcript", (b'{"text": "%s"}\n' % (b"words " * 160)) * 103_000)
    world.start(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (GIB, GIB)))

    with pytest.raises(HookdError, match="too large"):
        world.bash("x" * (64 << 20))
    assert "max_output_bytes" in world.tool("Flood", {}).system_messages[0]
    assert transcript.stat().st_size > 100e6
    assert world.fire("stop", transcript_path=transcript).is_denied
    assert not world.bash("x" * (15 << 20)).has_decision
    assert not world.bash().has_decision


def test_guards_hold_when_the_state_directory_cannot_be_written(world, receiver):
    world.write(world.state, "a file where the directory should be")
    world.configure(hook("no", "exit 2"), webhook(receiver.url, background=True))

    decision = world.start().bash()

    assert decision.is_denied
    assert "outbox" in decision.system_messages[0]
    wait_for(lambda: world.client.status().log_records_lost)
    assert "records lost" in world.run("status").stdout
    world.state.unlink()
    wait_for(lambda: receiver.commands() == ["ls"] and world.records("log records lost"))


def test_with_no_descriptors_a_new_project_is_not_unguarded_in_silence(daemon):
    other = daemon.root / "other"
    daemon.add_rule("no-rm", root=other, action="block", pattern="rm ")

    with vitals.limited(daemon.daemon.pid, resource.RLIMIT_NOFILE, 3):
        starved = daemon.bash("rm x", cwd=other)

    assert "open files" in starved.system_messages[0]
    assert daemon.bash("rm x", cwd=other).is_denied


def test_changes_are_noticed_when_the_kernel_refuses_a_watch(world):
    # Using up the real inotify limit would harm whatever else this user runs.
    refusing = """
        import sys, watchfiles.main
        def refuse(*args): raise OSError("OS file watch limit reached")
        watchfiles.main.RustNotify = refuse
        from hookd.server.daemon import serve
        sys.exit(serve())
    """
    world.start([sys.executable, world.script("refusing.py", refusing)]).bash()

    wait_for(lambda: "polling" in world.client.status().watching)
    assert "watch limit" in world.run("status").stdout
    world.write(".claude/hookify.no-rm.local.md", rule(action="block", pattern="rm "))
    wait_for(lambda: world.bash("rm x").is_denied, 5)


def test_a_killed_trust_command_leaves_the_store_whole(world):
    world.trust()
    loop = (
        "from hookd.config.trust import set_trust; print(flush=True)\n"
        "for n in range(10**6): set_trust(f'/{n % 99}', trusted=n % 2 == 0)"
    )
    chance = random.Random(1)

    for _ in range(8):
        process = world.spawn([sys.executable, "-c", loop], stdout=-1)
        process.stdout.readline()
        time.sleep(chance.uniform(0, 0.03))
        process.send_signal(signal.SIGKILL)
        process.wait()
        assert (
            str(world.project)
            in json.loads((world.state / "trust/trusted.json").read_text())["trusted"]
        )


def test_a_flood_of_background_work_is_refused_and_told(daemon):
    daemon.configure("max_buffered_bytes = 300000\n", hook("late", "sleep 60", background=True))

    told = [text for _ in range(8) for text in daemon.bash("x" * 100_000).system_messages]

    assert "max_buffered_bytes" in told[0]
    assert daemon.client.status().in_flight.background_hooks <= 3
    daemon.stop(signal.SIGKILL)
