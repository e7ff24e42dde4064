"""One project misbehaves in a loop, while another's calls must be right and prompt."""

import contextlib
import itertools
import os
import resource
import shutil
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from hookd_protocol import Client, HookdError
from tests.faults import vitals
from tests.support.answers import denies_if
from tests.support.receiver import Receiver
from tests.support.world import World, batched, hook, rule, wait_for

MAX_WAIT_S = 0.5
MEMORY_BYTES = 1 << 30
MANY_FILES = "git add " + " ".join(f"src/module_{number}.py" for number in range(450))
# The well-behaved project's calls: tool, command and permission.
CALLS = [
    ("Bash", "ls", None),
    ("Bash", "git reset --hard", "deny"),
    ("Bash", "echo own-rule", "deny"),
    ("Bash", MANY_FILES, None),
    ("Bash", f"{MANY_FILES} && git clean -fd", "deny"),
    ("Guarded", "forbidden", "deny"),
    ("Guarded", "fine", None),
]


def patch(files, size=2000):
    added = "".join(f"*** Add File: f{number}.txt\n+{'x' * size}\n" for number in range(files))
    return {"command": f"*** Begin Patch\n{added}*** End Patch\n"}


class Neighbour:
    """Each method is one round of one kind of harm."""

    def __init__(self, world):
        self.world, self.client = world, Client(world.socket)
        self.project = world.root / "neighbour"
        self.numbers = itertools.count()
        world.write(self.project / ".claude/hookify.slow.local.md", rule(pattern="(x+x+)+y[^y]"))

    def tool(self, name, tool_input, cwd=None, **fields):
        fields |= {"cwd": str(cwd or self.project), "tool_name": name, "tool_input": tool_input}
        return self.client.fire("pre_tool_use", **fields)

    def clone_with(self, path, text):
        clone = self.world.root / f"clone-{threading.get_ident()}-{next(self.numbers)}"
        self.world.write(clone / path, text)
        self.tool("Bash", {"command": "cat a/b"}, clone)
        shutil.rmtree(clone)

    def name_that_is_not_utf8(self):
        self.tool("Bash", {"command": "ls"})
        path = self.world.write(self.project / os.fsdecode(b"caf\xe9.txt"), "x")
        path.read_text()

    def padded_patch_header(self):
        self.tool("apply_patch", {"command": "*** Begin Patch\n*** Add File:" + " " * 20_000})

    def dotted_key(self):
        self.clone_with(".hookd.toml", "a." * 10_000 + f"b = {next(self.numbers)}\n")

    def open_brackets(self):
        pattern = f"x{next(self.numbers)}" + "[" * 5000
        self.clone_with(".claude/hookify.a.local.md", rule(pattern=pattern))

    def long_path_lists(self):
        number = next(self.numbers)
        lists = [", ".join(f"**/{number}-{n}-{m}*/x?" for m in range(500)) for n in range(24)]
        conditions = [("reads", "path_match", f'"{paths}"') for paths in lists]
        self.clone_with(".claude/hookify.a.local.md", rule(event="bash", conditions=conditions))

    def long_line(self):
        self.tool("Bash", {"command": "rm -rf " + "$A/* " * 4000})

    def runaway_regex(self):
        self.tool("Bash", {"command": "x" * 3000 + "y"})

    def patch_of_many_files(self):
        self.tool("apply_patch", patch(150))

    def huge_write(self):
        self.tool("Write", {"file_path": "a", "content": "word " * 1_000_000})

    def many_small_values(self):
        request = self.world.request(cwd=str(self.project), command="@")
        with self.world.connect() as connection, connection.makefile("rb") as replies:
            connection.sendall(request.replace(b'"@"', b"[%s1]" % (b"[]," * 3_000_000)))
            assert b'"id":1,"error"' in replies.readline()

    def many_edits(self):
        edits = [{"old_string": "a", "new_string": "b"}] * 5000
        self.tool("MultiEdit", {"file_path": "a", "edits": edits})

    def deep_path(self):
        self.tool("Bash", {"command": "cat " + "a/" * 10_000})

    def many_matching_rules(self):
        clone = self.world.root / "many-rules"
        for number in range(0 if clone.exists() else 5000):
            text = rule("word " * 300, event="bash", pattern="ls", action="block")
            self.world.write(clone / f".claude/hookify.r{number}.local.md", text)
        self.tool("Bash", {"command": "ls"}, clone)

    def many_urls(self):
        prompt = " ".join(f"https://{number}.example" for number in range(100_000))
        with contextlib.suppress(HookdError):
            self.tool("web_fetch", {"prompt": prompt}, agent="gemini")

    def hanging_hooks(self):
        with self.world.connect() as connection, connection.makefile("rb") as replies:
            fields = {"cwd": str(self.project), "tool_name": "Hang", "deadline_ms": 1500}
            connection.sendall(b"".join(self.world.request(n, **fields) for n in range(40)))
            for _ in range(40):
                replies.readline()


HARMS = [
    *("name_that_is_not_utf8", "padded_patch_header", "dotted_key", "open_brackets"),
    *("long_path_lists", "long_line", "runaway_regex", "patch_of_many_files", "huge_write"),
    *("many_small_values", "many_edits", "deep_path", "hanging_hooks"),
    *("many_matching_rules", "many_urls"),
]


def longest_waits(world, receiver, seconds, harms=HARMS):
    """Yield each harm, with the count of the other project's calls and their longest wait."""
    world.configure(
        'packs = ["git", "filesystem", "secrets", "self"]\nmax_hook_processes = 8\n',
        hook("guard", denies_if("forbidden"), matcher="Guarded"),
        hook("hang", "sleep 60", matcher="Hang", timeout_secs=60),
        hook("later", "true", matcher="Write", background=True),
        batched(receiver.url),
    )
    world.add_rule("own", event="bash", action="block", pattern="own-rule")
    world.start(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES,) * 2))
    numbers, fired = itertools.count(), 0

    def wait_s(tool, command, permission, cwd=world.project):
        nonlocal fired
        began, fired = time.monotonic(), fired + 1
        decision = world.tool(tool, {"command": command}, cwd=cwd, session_id="well-behaved")
        assert decision.permission == permission, (command[:50], decision)
        assert not [run for run in decision.hooks if run.outcome in ("failed", "timeout")], decision
        return time.monotonic() - began

    def one_round():
        new = world.write(
            f"new/{next(numbers)}/.claude/hookify.a.local.md", rule(action="ask", pattern="ls")
        )
        return [wait_s("Bash", "ls", "ask", new.parents[1]), *(wait_s(*call) for call in CALLS)]

    def repeat(harm, done):
        with contextlib.closing((neighbour := Neighbour(world)).client):
            while not done.is_set():
                getattr(neighbour, harm)()

    one_round()
    for harm in harms:
        done, waits, until = threading.Event(), [], time.monotonic() + seconds
        with ThreadPoolExecutor() as pool:
            loops = [pool.submit(repeat, harm, done) for _ in range(2)]
            try:
                while time.monotonic() < until:
                    waits += one_round()
            finally:
                done.set()
        for loop in loops:
            loop.result()
        yield harm, len(waits), max(waits)

    def delivered():
        return sum("well-behaved" in str(event) for event in receiver.accepted())

    wait_for(lambda: time.sleep(1) or delivered() == fired, 120)


def run(seconds, harms=HARMS):
    with contextlib.closing(World()) as world, contextlib.closing(Receiver()) as receiver:
        late = []
        for harm, calls, wait_s in longest_waits(world, receiver, seconds, harms):
            memory = vitals.resident_mb(world.daemon.pid)
            print(f"{harm}: {calls} calls, the slowest in {wait_s:.3f} s; {memory:.0f} MB")
            late += [harm] * (wait_s > MAX_WAIT_S)
        assert not late, f"another project waited more than {MAX_WAIT_S} s: {late}"


if __name__ == "__main__":
    run(float(sys.argv[1]) if sys.argv[1:] else 10, sys.argv[2:] or HARMS)
