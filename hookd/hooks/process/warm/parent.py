"""The fork server. It runs under the hook's own Python, so it needs nothing of hookd's.

Arguments: the control socket's descriptor, the idle seconds, the script, the modules to preload.
A run is asked for with four descriptors: stdin, stdout, stderr, and a pipe with its details.
Each report is a line: `ready`, `cold <why>`, `stale <run>`,
`started <run> <pid>`, `exit <run> <code>`.
"""

from __future__ import annotations

import sys

_COLD_MODULES = set(sys.modules) - {"__future__"}
_HAS_SCRIPT_PATH = not (sys.flags.isolated or getattr(sys.flags, "safe_path", False))
if _HAS_SCRIPT_PATH:
    del sys.path[0]

import _signal  # type: ignore[import-not-found]
import _socket
import atexit
import gc
import io
import os
import select

# Importing these does more than define things.
_NEVER_GUESSED = {"antigravity", "this", "idlelib", "tkinter", "turtle", "readline", "__future__"}
# On macOS these load system frameworks, which may crash in a child that was forked after that.
_UNSAFE_ON_MACOS = {"urllib.request", "_scproxy", "_tkinter", "objc"}
_DESCRIPTORS = 4


class UnsafeToFork(BaseException):
    """No `ImportError`, which a module might catch and then do without."""


class RefuseUnsafe:
    """An import hook, so that it also sees what a preloaded module imports."""

    @staticmethod
    def find_spec(name: str, path: object, target: object = None) -> None:
        if name in _UNSAFE_ON_MACOS and sys.platform == "darwin":
            raise UnsafeToFork(name)


def stamp(path: str) -> object:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def standard_imports(script: str) -> list[str]:
    """Return the standard modules that the script imports at its top level."""
    names = []
    with open(script, encoding="utf-8", errors="replace") as file:
        for words in (line.replace(",", " ").split() for line in file if line[:1] in "if"):
            if words[:1] == ["import"]:
                names += words[1:]
            elif words[:1] == ["from"]:
                names += words[1:2]
    standard = set(getattr(sys, "stdlib_module_names", ())) - _NEVER_GUESSED
    return [name for name in names if name.partition(".")[0] in standard]


def preload(script: str, modules: list[str]) -> str | None:
    """Return why runs cannot be forked from here, if they cannot."""
    for name in set(sys.modules) - _COLD_MODULES:
        del sys.modules[name]  # The script may have a module of its own by that name.
    if _HAS_SCRIPT_PATH:
        sys.path.insert(0, os.path.dirname(os.path.realpath(script)))
    sys.argv = [script]
    (printed, sink), (nothing, end) = os.pipe(), os.pipe()
    os.close(end)
    os.set_blocking(sink, False)
    for descriptor, number in ((nothing, 0), (sink, 1), (sink, 2)):
        os.dup2(descriptor, number)
    os.close(nothing)
    os.close(sink)
    sys.meta_path.insert(0, RefuseUnsafe)
    for name in [*modules, *standard_imports(script)]:
        try:
            __import__(name)
        except UnsafeToFork as error:
            if name in modules:
                return f"macOS cannot safely fork after importing {error}; do not preload {name}"
        except BaseException as error:
            if name in modules:
                return f"importing {name} failed: {error!r}"
    sys.meta_path.remove(RefuseUnsafe)
    sys.stdout.flush()
    sys.stderr.flush()
    has_printed = select.select([printed], [], [], 0)[0]
    os.close(printed)
    if has_printed:
        return "a preloaded module prints when it is imported"
    if "threading" in sys.modules and sys.modules["threading"].active_count() > 1:
        return "a preloaded module starts a thread"
    return None


class Parent:
    def __init__(self, control: int, given_env: dict[bytes, bytes]) -> None:
        self.control = _socket.socket(fileno=control)
        self.children: dict[int, int] = {}
        # A version manager's shim, Python itself or a module may have changed some variables.
        self.changed_env = {k: v for k, v in os.environb.items() if given_env.get(k) != v}
        standard = os.path.dirname(os.__file__)
        files = [getattr(module, "__dict__", {}).get("__file__") for module in sys.modules.values()]
        own = [f for f in files if f and ("-packages" in f or not f.startswith(standard))]
        self.stamps = {path: stamp(path) for path in [sys.executable, *own]}
        self.open_files = [item for item in gc.get_objects() if isinstance(item, io.IOBase)]
        self.modules = set(sys.modules)
        self.woken, self.waker = os.pipe()
        os.set_blocking(self.waker, False)
        _signal.set_wakeup_fd(self.waker)
        self.on_child = _signal.signal(_signal.SIGCHLD, lambda number, frame: None)
        gc.freeze()  # Or each child's first collection would copy every page.

    def report(self, *words: object) -> None:
        self.control.send(" ".join(map(str, words)).encode() + b"\n")

    def serve(self, idle_s: float) -> list[int]:
        """Return, in each child, its descriptors. The parent exits in here."""
        runs, is_stale = 0, False
        while self.children or not is_stale:
            sources = [self.woken, self.control.fileno()]
            ready = select.select(sources, [], [], None if self.children else idle_s)[0]
            if not ready:
                break
            if self.woken in ready:
                self.reap()
                continue
            data, extras, _, _ = self.control.recvmsg(1, _socket.CMSG_SPACE(4 * _DESCRIPTORS))
            if not data:
                break
            descriptors = list(memoryview(extras[0][2]).cast("i"))
            runs += 1
            if is_stale or any(stamp(path) != seen for path, seen in self.stamps.items()):
                self.report("stale", runs)
                is_stale = True
            elif pid := os.fork():
                self.children[pid] = runs
            else:
                os.setsid()
                self.report("started", runs, os.getpid())
                return descriptors
            for descriptor in descriptors:
                os.close(descriptor)
        os._exit(0)

    def reap(self) -> None:
        os.read(self.woken, 4096)
        for pid in list(self.children):
            found, status = os.waitpid(pid, os.WNOHANG)
            if found:
                code = os.WEXITSTATUS(status) if os.WIFEXITED(status) else -os.WTERMSIG(status)
                self.report("exit", self.children.pop(pid), code)

    def become_the_hook(self, descriptors: list[int]) -> None:
        _signal.set_wakeup_fd(-1)
        _signal.signal(_signal.SIGCHLD, self.on_child)
        self.control.close()
        for number, descriptor in enumerate(descriptors[:3]):
            os.dup2(descriptor, number)
        with io.FileIO(descriptors[3]) as details:
            cwd, count, *rest = details.readall().split(b"\0")
        for descriptor in (*descriptors[:3], self.woken, self.waker):
            os.close(descriptor)
        os.chdir(cwd)
        sys.argv[:] = map(os.fsdecode, rest[: int(count)])
        env = dict(entry.partition(b"=")[::2] for entry in rest[int(count) :])
        env.update(self.changed_env)
        current = dict(os.environb)
        for name in current.keys() - env.keys():
            del os.environb[name]
        os.environb.update(env.items() - current.items())


def run_script() -> int:
    main = sys.modules["__main__"] = type(sys)("__main__")
    path = os.path.join(os.getcwd(), sys.argv[0]) if sys.version_info >= (3, 9) else sys.argv[0]
    loader = type(globals()["__loader__"])("__main__", path)
    vars(main).update(__file__=path, __cached__=None, __loader__=loader, __annotations__={})
    vars(main)["__builtins__"] = sys.modules["builtins"]
    try:
        exec(compile(loader.get_data(path), path, "exec", dont_inherit=True), vars(main))
    except SystemExit as exit:
        if exit.code is None or isinstance(exit.code, int):
            return (exit.code or 0) & 0xFF
        print(exit.code, file=sys.stderr)
        return 1
    except BaseException as error:
        below = error.__traceback__ and error.__traceback__.tb_next
        sys.excepthook(type(error), error.with_traceback(below), below)
        return 1
    return 0


def finish(parent: Parent, code: int) -> None:
    """Do what an interpreter does at exit, except for tearing down the preloaded modules."""
    if "ctypes" in sys.modules:  # C's own buffers need the real exit.
        sys.exit(code)
    if "threading" in sys.modules:
        sys.modules["threading"]._shutdown()
    atexit._run_exitfuncs()
    files = [item for item in gc.get_objects() if isinstance(item, io.IOBase)]
    flush_all(files)
    for name in ["__main__", *(sys.modules.keys() - parent.modules)]:
        del sys.modules[name]
    gc.collect()
    flush_all([*files, *parent.open_files])
    os._exit(code)


def flush_all(files: list[io.IOBase]) -> None:
    for file in files:
        try:
            file.flush()
        except Exception:
            continue


def main() -> None:
    control, idle_s, script, *modules = sys.argv[1:]
    given_env = dict(entry.partition(b"=")[::2] for entry in sys.stdin.buffer.read().split(b"\0"))
    if problem := preload(script, modules):
        report = f"cold {problem}".replace("\n", " ") + "\n"
        os.write(int(control), report.encode(errors="replace"))
        os._exit(0)
    parent = Parent(int(control), given_env)
    parent.report("ready")
    parent.become_the_hook(parent.serve(float(idle_s)))
    finish(parent, run_script())


if __name__ == "__main__":
    _own_module = sys.modules["__main__"]  # The script takes this module's place.
    main()
