"""Sheds what the daemon inherited from whoever started it, which its hooks would inherit too."""

import contextlib
import ctypes
import os
import resource
import signal

WANTED_DESCRIPTORS = 8192
USUAL_UMASK = 0o022
_UNLIMITED = resource.RLIM_INFINITY
# For each limit: its flag in `ulimit`, and the soft value that a login has.
_USUAL_LIMITS = {
    resource.RLIMIT_AS: ("-v", _UNLIMITED),
    resource.RLIMIT_CPU: ("-t", _UNLIMITED),
    resource.RLIMIT_DATA: ("-d", _UNLIMITED),
    resource.RLIMIT_FSIZE: ("-f", _UNLIMITED),
    resource.RLIMIT_NOFILE: ("-n", 1024),
    resource.RLIMIT_STACK: ("-s", 4 << 20),
}
_USUAL_STACK_BYTES = 8 << 20
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
# Python ignores these two itself, and restores them in each child.
_LEFT_IGNORED = (signal.SIGPIPE, signal.SIGXFSZ)


def reset(*, detached: bool) -> list[str]:
    """Return what could not be shed.

    Whoever runs the daemon by hand or as a service means its limits and priority, so these stay.
    """
    _reset_signals()
    for name in ("HOOKD_SOCKET", "ATOMCODE_HOME"):
        if os.environ.get(name):
            os.environ[name] = os.path.abspath(os.environ[name])
    os.chdir("/")
    inherited_umask = os.umask(USUAL_UMASK)
    kept = []
    if detached:
        _close_inherited_descriptors()
        kept = _reset_limits() + _reset_scheduling()
    else:
        os.umask(inherited_umask & 0o077)
    _set_soft_limit(resource.RLIMIT_NOFILE, WANTED_DESCRIPTORS)
    _set_soft_limit(resource.RLIMIT_CORE, 0)  # A core dump would hold the callers' API keys.
    _tune_malloc()
    return kept


def _tune_malloc() -> None:
    with contextlib.suppress(AttributeError):  # Only glibc has the call.
        mallopt = ctypes.CDLL(None).mallopt
        # Else it returns a large event's buffers to the kernel, and the next event faults them in.
        mallopt(_M_MMAP_THRESHOLD, 4 << 20)
        mallopt(_M_TRIM_THRESHOLD, 16 << 20)
        # It reserves 64 MB of addresses for each thread, which would use up a `ulimit -v`.
        if resource.getrlimit(resource.RLIMIT_AS)[0] != _UNLIMITED:
            mallopt(_M_ARENA_MAX, 1)


def _reset_signals() -> None:
    for timer in (signal.ITIMER_REAL, signal.ITIMER_VIRTUAL, signal.ITIMER_PROF):
        signal.setitimer(timer, 0)
    for number in signal.valid_signals():
        if signal.getsignal(number) == signal.SIG_IGN and number not in _LEFT_IGNORED:
            signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())


def _close_inherited_descriptors() -> None:
    with contextlib.suppress(OSError):
        for descriptor in map(int, os.listdir("/dev/fd")):
            with contextlib.suppress(OSError):  # The listing's own descriptor is gone.
                if descriptor > 2 and os.get_inheritable(descriptor):
                    os.close(descriptor)


def _reset_limits() -> list[str]:
    kept = []
    for which, (flag, usual) in _USUAL_LIMITS.items():
        if _is_below(resource.getrlimit(which)[1], usual):
            try:
                resource.setrlimit(which, (usual, usual))
            except (OSError, ValueError):
                kept.append(f"`ulimit {flag}`")
        _set_soft_limit(which, _USUAL_STACK_BYTES if which == resource.RLIMIT_STACK else usual)
    _set_soft_limit(resource.RLIMIT_NPROC, _UNLIMITED)
    return kept


def _set_soft_limit(which: int, wanted: int) -> None:
    hard = resource.getrlimit(which)[1]
    with contextlib.suppress(OSError, ValueError):
        resource.setrlimit(which, (hard if _is_below(hard, wanted) else wanted, hard))


def _is_below(limit: int, wanted: int) -> bool:
    return limit != _UNLIMITED and (wanted == _UNLIMITED or limit < wanted)


def _reset_scheduling() -> list[str]:
    with contextlib.suppress(AttributeError, OSError):  # Only Linux has these.
        os.sched_setaffinity(0, range(1024))
        os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))
    with contextlib.suppress(OSError):
        os.setpriority(os.PRIO_PROCESS, 0, 0)
    niceness = os.getpriority(os.PRIO_PROCESS, 0)
    return [f"niceness of {niceness}"] if niceness > 0 else []
