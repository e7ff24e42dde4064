import signal
import sys

from tests.support.world import wait_for

SOURCE = """
from hookd.server import daemon

async def fail(*_):
    raise KeyError("a bug")

daemon.Daemon.{} = fail
raise SystemExit(daemon.serve())
"""


def test_a_bug_in_one_task_is_logged_and_ends_nothing_else(world):
    world.start([sys.executable, "-c", SOURCE.format("_maintain")])

    wait_for(lambda: len(world.records("internal error")) > 1)

    assert not world.bash().is_denied
    assert "in fail\n" in world.records("internal error")[0]["trace"]
    assert world.stop() == 0
    (world.state / "hookd.log").unlink()


def test_a_crash_is_logged_with_its_trace(world):
    world.start([sys.executable, "-c", SOURCE.format("_finish")])

    assert world.stop() == 1
    assert "KeyError: 'a bug'" in world.records("crashed")[0]["trace"]


def test_a_fault_in_native_code_is_logged_by_the_next_daemon(daemon):
    daemon.stop(signal.SIGSEGV)

    daemon.start()

    (record,) = wait_for(lambda: daemon.records("crashed"))

    assert "Segmentation fault" in record["trace"] and "in serve" in record["trace"]
