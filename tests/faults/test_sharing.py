"""What one project holds or causes costs the others nothing, and a pause costs no answer."""

import contextlib
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import anyio
import anyio.lowlevel
import pytest

from hookd.analysis.paths.context import PathContext
from hookd.analysis.paths.globs import path_list
from hookd.concurrency.shares import Shares, Slots
from hookd.concurrency.turns import Lanes
from hookd.engine.merge import merge
from hookd.model.result import Result
from hookd.model.specs import Hook
from hookd_protocol import Decision, HookdError, HookOutput
from tests.faults import vitals
from tests.faults.neighbour import Neighbour, patch
from tests.support.answers import denies, pid_in, replies, specific, told, waits_for
from tests.support.world import batched, hook, is_alive, rule, wait_for


def test_a_project_that_fills_the_slots_and_the_queue_keeps_no_other_out(shared):
    limits = "max_hook_processes = 2\nmax_queued_hooks = 2\n"
    hog = hook("hog", waits_for("go"), matcher="Hog", timeout_secs=60)
    shared.configure(limits, hog, hook("guard", denies(), matcher="Bash"))
    with shared.connect() as connection:
        connection.sendall(b"".join(shared.request(n, tool_name="Hog") for n in range(5)))
        assert "max_queued_hooks" in str(next(replies(connection)))

        denied = shared.bash(cwd=shared.home, deadline_ms=10_000)

        shared.write("go", "")
    assert denied.reason == "[guard] No."
    wait_for(lambda: not shared.client.status().in_flight.requests)


def test_a_call_that_is_refused_for_its_parts_leaves_no_memory_behind(daemon):
    def resident_mb_after(calls):
        for _ in range(calls):
            neighbour.many_urls()
        return vitals.resident_mb(daemon.daemon.pid)

    with contextlib.closing((neighbour := Neighbour(daemon)).client):
        assert resident_mb_after(2) + 80 > resident_mb_after(8)


def test_slots_go_round_the_projects_and_a_cancelled_wait_takes_none():
    slots, order = Slots(lambda: 1), []

    async def use(project, limit_s=20):
        with anyio.move_on_after(limit_s):
            await slots.wait_and_take(project)
            order.append(project)
            await anyio.lowlevel.checkpoint()
            slots.release(project)

    async def main():
        assert slots.take_now("a")
        await use("gone", 0.01)
        async with anyio.create_task_group() as tasks:
            for project in "aaabbc":
                tasks.start_soon(use, project)
            await anyio.wait_all_tasks_blocked()
            slots.release("a")

    anyio.run(main)

    assert "".join(order) == "abcaba"
    assert (slots.running.total, slots.waiting.total) == (0, 0)


def test_only_what_one_project_holds_past_its_share_makes_room_past_the_limit():
    shares = Shares()
    shares.add("hog", 1000)
    assert not shares.has_room("hog", 1, 10)
    assert shares.has_room("other", 5, 10)
    assert not shares.has_room("other", 6, 10)

    shares.add("hog", -995)
    shares.add("other", 5)
    assert not shares.has_room("other", 1, 10)


@pytest.mark.parametrize("method", ["matches", "surely_matches", "is_covered_by"])
def test_slow_work_of_another_project_runs_in_the_middle_of_any_loop_over_paths(method):
    done, context = [], PathContext("/app", "/app", {})
    match = getattr(path_list("/etc/**", context), method)

    def long():
        until = time.monotonic() + 5
        while not done and time.monotonic() < until:
            match("/app/a", context)
        return bool(done)

    async def main():
        lanes = Lanes(take_turns=True)
        hogs = [lanes.run("hog", long) for _ in range(3)]
        await anyio.sleep(0.02)
        await lanes.run("other", lambda: done.append(True))
        with pytest.raises(ZeroDivisionError):
            await lanes.run("other", lambda: 1 / 0)
        return [await hog for hog in hogs]

    assert anyio.run(main) == [True] * 3


def test_a_long_line_is_answered_before_another_projects_backlog_of_longer_ones(daemon):
    daemon.configure('packs = ["git", "filesystem", "secrets"]\n')
    line = "git add " + " ".join(f"src/f{number}.py" for number in range(450)) + "; git clean -fd"
    assert daemon.bash(line, cwd=daemon.home).is_denied
    daemon.bash()
    with daemon.connect() as connection:
        hostile = "rm -rf " + "$A/* " * 4000
        connection.sendall(b"".join(daemon.request(n, hostile) for n in range(12)))

        assert daemon.bash(line, cwd=daemon.home).is_denied

        assert daemon.client.status().in_flight.requests > 6
    daemon.stop(signal.SIGKILL)


def test_a_patch_of_many_files_loses_no_event_and_no_background_run(daemon, receiver):
    count = hook("count", "echo >> runs", background=True, matcher="Write")
    daemon.configure("max_queued_hooks = 20\n", batched(receiver.url), count)
    with daemon.connect() as connection:
        connection.sendall(daemon.request(tool_name="apply_patch", tool_input=patch(300)))
        for _ in range(20):
            daemon.bash(cwd=daemon.home)

    wait_for(lambda: len(daemon.records("background hook")) == 300, 60)

    assert len((daemon.project / "runs").read_text()) == 300
    assert daemon.stop() == 0
    assert not daemon.records("outbox overflow")
    assert len(receiver.accepted()) == 320


def test_a_patch_past_the_limit_is_refused_with_a_way_forward(shared):
    with pytest.raises(HookdError, match="more than 5000 files; split it up"):
        shared.tool("apply_patch", patch(5001, size=1))


@pytest.mark.parametrize(("urls", "keys"), [(5001, 0), (4000, 40_000)])
def test_a_call_on_too_many_urls_is_refused(daemon, urls, keys):
    given = dict.fromkeys(map(str, range(keys)), 0)
    given["prompt"] = " ".join(f"https://{number}.example" for number in range(urls))

    with pytest.raises(HookdError, match="URLs; split it up"):
        daemon.tool("web_fetch", given, agent="gemini")


@pytest.mark.parametrize(
    "pattern", ["^drop it$", r"\Adrop it\Z", r"\bdrop it\b", "(?<!\\s)drop it"]
)
def test_one_edit_among_very_many_is_judged_by_itself(daemon, pattern):
    daemon.add_rule(
        "one", event="file", action="block", conditions=[("new_text", "regex_match", pattern)]
    )

    def judge(*texts):
        edits = [{"old_string": "a", "new_string": text} for text in ["b"] * 300 + [*texts, "c"]]
        return daemon.tool("MultiEdit", {"file_path": "a", "edits": edits})

    assert judge("drop it").is_denied
    assert not judge("drop", " it").is_denied


@pytest.mark.parametrize("deadline_ms", [None, 1000])
def test_an_answer_that_came_while_the_daemon_was_paused_counts(daemon, deadline_ms):
    daemon.configure(hook("guard", f"echo $$ > pid; {waits_for('go')}; {denies()}", timeout_secs=1))
    with ThreadPoolExecutor() as pool:
        decision = pool.submit(daemon.bash, deadline_ms=deadline_ms)
        pid = pid_in(daemon.project / "pid")
        time.sleep(0.1)  # The daemon starts its timer.
        daemon.daemon.send_signal(signal.SIGSTOP)
        daemon.write("go", "")
        wait_for(lambda: not is_alive(pid))
        time.sleep(1.3)
        daemon.daemon.send_signal(signal.SIGCONT)

    assert decision.result().reason == "[guard] No."


@pytest.mark.parametrize(("permission", "outcome"), [("deny", "deny"), ("allow", "timeout")])
def test_a_hook_that_hangs_after_its_answer_can_still_deny(shared, permission, outcome):
    answer = specific(permissionDecision=permission)
    shared.configure(hook("guard", f"{answer}; sleep 60", timeout_secs=0.5))

    assert shared.bash().hooks[0].outcome == outcome


def test_thousands_of_long_reasons_merge_in_linear_time():
    guard = Hook(name="h", events=frozenset(), source="")
    ask, deny = (
        Result(guard, HookOutput(permission=p, reason="x" * 2000)) for p in ("ask", "deny")
    )
    decision, started = Decision(), time.thread_time()

    merge(decision, "pre_tool_use", [ask, deny] * 10_000)

    assert time.thread_time() - started < 2
    assert decision.reason.split("\n") == [f"[h] {deny.output.reason}"] * 10_000


def test_of_very_many_untrusted_rules_that_match_the_strictest_count(shared):
    for number in range(600):
        shared.write(f".claude/hookify.a{number}.local.md", rule(pattern="ls"))
    shared.write(".claude/hookify.z.local.md", rule(pattern="ls", action="block"))

    decision = shared.bash()

    assert decision.reason == "[z] No."
    assert len(decision.hooks) < 400 and "100 may match one call" in told(decision)


def test_any_call_of_too_many_parts_is_refused(shared):
    prompt = " ".join(f"https://{number}.example" for number in range(5001))

    with pytest.raises(HookdError, match="more than 5000 files, commands or URLs"):
        shared.tool("web_fetch", {"prompt": prompt}, agent="gemini")
