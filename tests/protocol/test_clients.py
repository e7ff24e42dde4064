import sys
from concurrent.futures import ThreadPoolExecutor

import anyio
import pytest

from hookd_protocol import AsyncClient, Client, DaemonUnreachable, Event, HookdError, errors
from hookd_protocol import socket_path as find_socket
from tests.support.answers import denies_if, waits_for
from tests.support.world import hook

ECHO = hook("echo", "cat >&2; exit 2")


def bash(world, command):
    return Event(
        "pre_tool_use", str(world.project), tool_name="Bash", tool_input={"command": command}
    )


def test_both_clients_get_the_decision_of_a_real_hook(shared):
    shared.configure(hook("guard", denies_if("rm -rf")))

    async def ask():
        async with AsyncClient(shared.socket) as client:
            assert (await client.reload()).pid == (await client.status()).pid == shared.daemon.pid
            return await client.fire(bash(shared, "rm -rf x"))

    assert (
        anyio.run(ask).reason
        == shared.client.fire(bash(shared, "rm -rf x")).reason
        == "[guard] No."
    )


def test_paths_may_be_path_objects(shared):
    shared.configure(hook("where", "echo $CLAUDE_PROJECT_DIR", "session_start"))

    decision = shared.client.fire("session_start", cwd=shared.project, project_dir=shared.home)

    assert decision.additional_context == [str(shared.home)]


def test_threads_that_share_a_client_each_get_their_own_answer(shared):
    shared.configure(ECHO)

    with ThreadPoolExecutor(4) as pool:
        reasons = list(pool.map(lambda n: shared.bash(f"<{n}>").reason, range(12)))

    assert all(f"<{n}>" in reason for n, reason in enumerate(reasons))


def test_overlapping_async_calls_each_get_their_own_answer(shared):
    shared.configure(ECHO)
    reasons = {}

    async def ask(client, n):
        reasons[n] = (await client.fire(bash(shared, f"<{n}>" + "x" * 100_000))).reason

    async def main():
        async with AsyncClient(shared.socket) as client, anyio.create_task_group() as tasks:
            for n in range(20):
                tasks.start_soon(ask, client, n)

    anyio.run(main)

    assert all(f"<{n}>" in reasons[n] for n in range(20))


def test_an_abandoned_call_does_not_spoil_the_next(shared):
    shared.configure(hook("slow", "sleep 0.2; cat >&2; exit 2"))

    async def main():
        async with AsyncClient(shared.socket) as client:
            with anyio.move_on_after(0.05):
                await client.fire(bash(shared, "first"))
            return await client.fire(bash(shared, "second"))

    assert "second" in anyio.run(main).reason


def test_a_call_that_is_cancelled_while_it_sends_does_not_spoil_the_next(shared):
    async def main():
        async with AsyncClient(shared.socket) as client:
            await client.status()
            with anyio.move_on_after(0.001):
                await client.fire(bash(shared, "x" * 12_000_000))
            return await client.status()

    assert anyio.run(main).pid == shared.daemon.pid


def test_the_blocking_client_gives_up_at_its_timeout_and_can_go_on(shared):
    shared.configure(hook("slow", waits_for("go")))

    with Client(shared.socket, timeout_s=1) as client:
        with pytest.raises(HookdError, match="no answer"):
            client.fire(bash(shared, "ls"))
        shared.write("go", "")
        assert client.status().pid == shared.daemon.pid


def test_an_oversized_async_call_fails_alone(shared):
    shared.configure("max_request_bytes = 2000\n", hook("slow", "touch began; sleep 0.3; exit 2"))
    got = {}

    async def ask(client, name, command):
        try:
            got[name] = (await client.fire(bash(shared, command))).permission
        except HookdError as error:
            got[name] = error.code

    async def main():
        async with AsyncClient(shared.socket) as client, anyio.create_task_group() as tasks:
            tasks.start_soon(ask, client, "before", "ls")
            await anyio.sleep(0.05)
            await ask(client, "large", "x" * 5000)
            await ask(client, "after", "ls")

    anyio.run(main)

    assert got == {"before": "deny", "large": errors.TOO_LARGE, "after": "deny"}


def test_the_blocking_client_raises_the_daemons_error_and_goes_on(shared):
    shared.configure("max_request_bytes = 2000\n")

    with pytest.raises(HookdError, match="too large") as large:
        shared.bash("x" * 3_000_000)
    with pytest.raises(HookdError, match='did you mean "stop"') as unknown:
        shared.fire("stopp")

    assert (large.value.code, unknown.value.code) == (errors.TOO_LARGE, errors.INVALID_PARAMS)
    assert not shared.bash().has_decision


def test_both_clients_outlive_a_restart(daemon):
    async def main():
        with Client(daemon.socket) as blocking:
            async with AsyncClient(daemon.socket) as client:
                await client.status()
                blocking.status()
                daemon.stop()
                daemon.start()
                return (await client.status()).pid, blocking.status().pid

    assert anyio.run(main) == (daemon.daemon.pid,) * 2


def test_with_no_daemon_both_clients_say_how_to_start_one(world):
    with pytest.raises(DaemonUnreachable, match="hookd serve"):
        world.client.status()
    with pytest.raises(DaemonUnreachable, match="hookd serve"):
        anyio.run(AsyncClient(world.socket).status)


def test_the_socket_is_found_by_variable_then_in_the_runtime_directory(world, monkeypatch):
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(world.root))
    monkeypatch.setenv("HOOKD_SOCKET", str(world.socket))
    assert find_socket() == str(world.socket)

    monkeypatch.delenv("HOOKD_SOCKET")
    assert find_socket() == str(world.root / "hookd" / "hookd.sock")


def test_a_client_sends_nothing_to_another_users_process(shared, monkeypatch):
    monkeypatch.setattr("os.geteuid", lambda: 54321)

    with pytest.raises(HookdError, match="another user"):
        Client(shared.socket).status()
    with pytest.raises(HookdError, match="another user"):
        anyio.run(AsyncClient(shared.socket).status)


def test_the_blocking_client_loads_neither_anyio_nor_the_daemon(world):
    source = "import sys, hookd_protocol; print({'anyio', 'hookd'} & set(sys.modules))"

    assert world.run("-c", source, program=sys.executable).stdout == "set()\n"
