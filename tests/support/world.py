"""A scratch home, project and socket, with real daemons and commands in them."""

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import textwrap
import time
from pathlib import Path

from hookd_protocol import Client, HookdError

REPOSITORY = Path(__file__).parents[2]
BIN = Path(sys.executable).parent
WAIT_S = 20


def wait_for(condition, timeout_s=WAIT_S):
    """Return the first true value of `condition()`."""
    until = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < until, "the condition never held"
        time.sleep(0.005)
    return value


def is_alive(pid, proc="/proc"):
    """A process that has ended but is not yet reaped is not alive."""
    if not os.path.isdir(f"{proc}/self"):
        state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True).stdout
        return state.strip()[:1] not in (b"", b"Z")
    try:
        return Path(f"{proc}/{pid}/stat").read_text().rpartition(") ")[2][0] not in "ZX"
    except (FileNotFoundError, ProcessLookupError):
        return False


def toml_value(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(k)} = {toml_value(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(toml_value, value)) + "]"
    return json.dumps(value, default=str, ensure_ascii=False)


def table(heading, **keys):
    lines = [heading, *(f"{key} = {toml_value(value)}" for key, value in keys.items())]
    return "\n".join(lines) + "\n\n"


def hook(name, command=None, trigger="pre_tool_use", **keys):
    """Return a `[[hooks]]` table."""
    runs = {} if command is None else {"command": command}
    return table("[[hooks]]", name=name, trigger=trigger, **runs, **keys)


def webhook(url, name="policy", trigger="pre_tool_use", heading="[[webhooks]]", **keys):
    return table(heading, name=name, trigger=trigger, url=url, **keys)


def batched(url, name="audit", **keys):
    return webhook(url, name, heading="[[async_webhooks]]", **keys)


def rule(body="No.", **keys):
    """Return a rule file. `conditions` is a list of (field, operator, pattern)."""
    conditions = keys.pop("conditions", ())
    lines = [f"{key}: {value}" for key, value in keys.items()]
    lines += ["conditions:"] * bool(conditions)
    for field, operator, pattern in conditions:
        lines += [f"  - field: {field}", f"    operator: {operator}", f"    pattern: {pattern}"]
    return "\n".join(["---", *lines, "---", body, ""])


class World:
    def __init__(self, prefix="hookd-"):
        # Short, since a socket's path is limited to about 100 bytes.
        self.root = Path(tempfile.mkdtemp(prefix=prefix)).resolve()
        self.home = self.root / "home"
        self.project = self.root / "project"
        self.socket = self.root / "run" / "hookd.sock"
        self.settings = self.home / ".config" / "hookd" / "hookd.toml"
        self.state = self.home / ".local" / "state" / "hookd"
        for directory in (self.home, self.project, self.socket.parent):
            directory.mkdir(mode=0o700)
        self.env = {
            "PATH": f"{BIN}:/usr/local/bin:/usr/bin:/bin",
            "LANG": "C.UTF-8",
            "HOME": str(self.home),
            "XDG_CONFIG_HOME": str(self.home / ".config"),
            "XDG_STATE_HOME": str(self.home / ".local" / "state"),
            "XDG_DATA_HOME": str(self.home / ".local" / "share"),
            "XDG_CACHE_HOME": str(self.home / ".cache"),
            "XDG_RUNTIME_DIR": str(self.socket.parent),
            "HOOKD_SOCKET": str(self.socket),
        }
        self.client = Client(self.socket, timeout_s=60)
        self.daemon = None
        self._processes = []

    # Files

    def write(self, path, content, *, mode=None):
        """Write a file; a relative path is in the project."""
        path = self.project / path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        if mode:
            path.chmod(mode)
        return path

    def script(self, path, source):
        return self.write(path, textwrap.dedent(source).lstrip("\n"), mode=0o755)

    def configure(self, *parts):
        """Write the global config, and make it live."""
        self.write(self.settings, "".join(parts))
        self.reload()

    def add_rule(self, name, body="No.", *, root=None, **keys):
        path = (root or self.project) / ".claude" / f"hookify.{name}.local.md"
        self.write(path, rule(body, **keys))
        self.reload()
        return path

    def trust(self, directory=None):
        self.run("trust", directory or self.project)

    def reload(self):
        if self.daemon and self.daemon.poll() is None:
            self.client.reload()

    # Processes

    def spawn(self, argv, *, env=None, **options):
        """Start a process that is ended with the world."""
        options.setdefault("cwd", self.project)
        options.setdefault("stdin", subprocess.DEVNULL)
        process = subprocess.Popen(list(map(str, argv)), env=self.env | (env or {}), **options)
        self._processes.append(process)
        return process

    def start(self, argv=None, **options):
        with open(self.root / "stderr", "ab") as stderr:
            options.setdefault("stderr", stderr)
            self.daemon = self.spawn(argv or [BIN / "hookd", "serve"], **options)
        self.client.close()
        wait_for(self._answers)
        return self

    def _answers(self):
        assert self.daemon.poll() is None, (self.root / "stderr").read_text()
        with contextlib.suppress(HookdError):
            return self.client.status()

    def stop(self, number=signal.SIGTERM):
        self.client.close()
        self.daemon.send_signal(number)
        return self.daemon.wait(WAIT_S)

    def run(self, *args, code=0, env=None, cwd=None, input="", program=BIN / "hookd", **options):
        """Run a command, and check its exit status unless `code` is None."""
        done = subprocess.run(
            [str(program), *map(str, args)],
            env=self.env | (env or {}),
            cwd=cwd or self.project,
            input=input,
            capture_output=True,
            encoding="utf-8",
            timeout=120,
            **options,
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert code is None or done.returncode == code, (done.returncode, done.stdout, done.stderr)
        return done

    def json(self, *args, **options):
        return json.loads(self.run(*args, "--json", **options).stdout)

    # Calls

    def fire(self, event="pre_tool_use", **fields):
        return self.client.fire(event, **{"cwd": str(self.project), "session_id": "s1"} | fields)

    def tool(self, name, tool_input, event="pre_tool_use", **fields):
        return self.fire(event, tool_name=name, tool_input=tool_input, **fields)

    def bash(self, command="ls", **fields):
        return self.tool("Bash", {"command": command}, **fields)

    def prompt(self, text="Hello.", **fields):
        return self.fire("user_prompt_submit", prompt=text, **fields)

    def connect(self):
        connection = socket.socket(socket.AF_UNIX)
        connection.connect(str(self.socket))
        connection.settimeout(WAIT_S)
        return connection

    def request(self, id=1, command="ls", **params):
        """Return a `fire` request as a line of the wire."""
        base = {"event": "pre_tool_use", "cwd": str(self.project), "tool_name": "Bash"}
        params = base | {"tool_input": {"command": command}} | params
        message = {"jsonrpc": "2.0", "id": id, "method": "fire", "params": params}
        return json.dumps(message).encode() + b"\n"

    # The log

    def records(self, msg=None):
        path = self.state / "hookd.log"
        lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
        records = []
        for line in lines:
            with contextlib.suppress(ValueError):  # Torn by a kill.
                records.append(json.loads(line))
        return [record for record in records if msg in (None, record["msg"])]

    def record_of(self, decision):
        def find():
            found = self.records("decision")
            return next((r for r in found if r["decision_id"] == decision.decision_id), None)

        return wait_for(find)

    def close(self):
        self._stop_autostarted()
        for process in self._processes:
            if process.poll() is None:
                process.terminate()
                process.send_signal(signal.SIGCONT)
                try:
                    process.wait(15)
                except subprocess.TimeoutExpired:
                    process.kill()
                    process.wait()
        bugs = self.records("internal error")
        if (self.state / "policies").exists():  # Their checkouts are read-only.
            subprocess.run(["chmod", "-R", "u+w", self.state / "policies"])
        shutil.rmtree(self.root, ignore_errors=True)
        assert not bugs, bugs

    def _stop_autostarted(self):
        """A daemon on this world's socket was started by this world's commands."""
        self.client.close()
        if not (self.daemon and self.daemon.poll() is None):
            with contextlib.suppress(HookdError), Client(self.socket, timeout_s=5) as client:
                pid = client.status().pid
                client.close()
                os.kill(pid, signal.SIGTERM)
                wait_for(lambda: not is_alive(pid))
