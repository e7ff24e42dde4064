"""The programs that take options of their own, and then a command to run."""

import itertools

from hookd.rules.programs import options
from hookd.rules.programs.program import Invocation, Program
from hookd.rules.shell.state import ASSIGNMENT


def _wrapper(
    names: str,
    usage: str = "",
    own_operands: int | None = 0,  # Before the command. None if no command follows them.
    script: tuple[str, ...] = (),  # The flags whose value a shell runs.
    directory: tuple[str, ...] = (),  # The flags whose value is where the command runs.
    inert: tuple[str, ...] = (),  # With one of these flags it runs nothing.
    joins: bool = False,  # A shell gets the words of the command, joined.
    runs_input: bool = False,  # Given no command, it runs its input.
) -> Program:
    def runs(args: list[str], stdin: str | None) -> list[Invocation]:
        given = options.parse(args, usage, own_operands=own_operands)
        if given.has("--help", "--version", *inert):
            return []
        words = [] if own_operands is None else given.operands[own_operands:]
        settings = list(itertools.takewhile(lambda w: w == "-" or ASSIGNMENT.match(w), words))
        command = Invocation(words[len(settings) :], None, given.given(*directory), settings)
        if scripts := given.given(*script):
            command.runs = " ".join([scripts[-1], *command.runs])
        elif joins:
            command.runs = " ".join(command.runs)
        elif not command.runs and runs_input and stdin:
            command.runs, command.takes_input = stdin, False
        return [command] if command.runs else []

    return Program(names, global_options=usage, runs=runs, is_wrapper=True)


_AS_USER = "-c/--command= --session-command= -s/--shell= -g/--group= -G/--supp-group= -w="
_SU = _wrapper("su", _AS_USER, None, ("-c", "--session-command"), runs_input=True)
_RUNUSER = _wrapper("runuser", f"{_AS_USER} -u/--user=", 0, ("-c", "--session-command"))


def _runuser(args: list[str], stdin: str | None) -> list[Invocation]:
    """Without `-u`, it takes its arguments as `su` does."""
    names_user = any(arg.startswith(("-u", "--user")) for arg in args[:2])
    return (_RUNUSER if names_user else _SU).invocations(args, stdin)


ROWS = (
    # Privileges
    _wrapper(
        "sudo",
        "-u/--user= -g/--group= -h/--host= -p/--prompt= -C/--close-from= -D/--chdir= -r/--role= "
        "-t/--type= -T/--command-timeout= -U/--other-user= -R/--chroot= -l/--list -e/--edit",
        directory=("-D",),
        inert=("-l", "-e"),
        runs_input=True,
    ),
    _wrapper("doas", "-u= -C= -a=", inert=("-C",), runs_input=True),
    _wrapper("run0", "-u/--user= -g/--group= -D/--chdir= --setenv=", directory=("-D",)),
    _wrapper("sshpass", "-p= -f= -d= -P="),
    _wrapper("pkexec", "-u/--user="),
    _SU,
    Program("runuser", runs=_runuser, is_wrapper=True),
    _wrapper("sg", "-c=", 1, ("-c",), joins=True),
    _wrapper("gosu su-exec", own_operands=1),
    _wrapper("setpriv", "--reuid= --regid= --groups= --inh-caps= --bounding-set= --ambient-caps="),
    _wrapper("fakeroot", "-i= -s= -l/--lib="),
    # Namespaces
    _wrapper("chroot", "--userspec= --groups=", 1, runs_input=True),
    _wrapper(
        "unshare",
        "-R/--root= -w/--wd= -S/--setuid= -G/--setgid= --map-user= --map-group= --propagation= "
        "--user --mount",
        directory=("-w",),
        runs_input=True,
    ),
    _wrapper("nsenter", "-t/--target= -S/--setuid= -G/--setgid=", runs_input=True),
    _wrapper(
        "bwrap",
        "--bind== --ro-bind== --dev-bind== --bind-try== --ro-bind-try== --symlink== --setenv== "
        "--chdir= --dev= --proc= --tmpfs= --dir= --uid= --gid= --hostname= --unsetenv=",
        directory=("--chdir",),
    ),
    _wrapper("firejail"),
    _wrapper("proot", "-r/--rootfs= -b/--bind= -R= -S= -w/--cwd=", directory=("-w",)),
    # The shell's own
    _wrapper("command", inert=("-v", "-V")),
    _wrapper("builtin noglob"),
    _wrapper("exec", "-a="),
    # Environment, priority and time
    _wrapper("env", "-u/--unset= -C/--chdir= -S/--split-string= -a/--argv0=", 0, ("-S",), ("-C",)),
    _wrapper("time", "-f/--format= -o/--output="),
    _wrapper("timeout", "-s/--signal= -k/--kill-after=", 1),
    _wrapper("nice", "-n/--adjustment="),
    _wrapper("ionice", "-c/--class= -n/--classdata= -p/--pid=", inert=("-p",)),
    _wrapper("chrt", "-T= -P= -D= -p/--pid", 1, inert=("-p",)),
    _wrapper("taskset", "-p/--pid", 1, inert=("-p",)),
    _wrapper("numactl", "-N/--cpunodebind= -m/--membind= -C/--physcpubind= -i/--interleave="),
    _wrapper("prlimit", "-p/--pid="),
    _wrapper("setarch", own_operands=1),
    _wrapper("nohup setsid unbuffer chronic eatmydata"),
    _wrapper("stdbuf", "-i/--input= -o/--output= -e/--error="),
    _wrapper("caffeinate", "-t= -w="),
    _wrapper("xvfb-run", "-n/--server-num= -s/--server-args= -e/--error-file= -f/--auth-file="),
    _wrapper("flock", "-c/--command= -w/--timeout/--wait= -E/--conflict-exit-code=", 1, ("-c",)),
    _wrapper("script", "-c/--command= -O/--log-out= -T/--log-timing=", None, ("-c",)),
    # Multi-call binaries
    _wrapper("busybox toybox coreutils"),
    # Tracers
    _wrapper(
        "strace ltrace",
        "-o/--output= -e= -p/--attach= -s= -u= -E= -P= -a= -I= -b= -O= -S= -X= -l= -n=",
    ),
    _wrapper("valgrind"),
    # Schedulers
    _wrapper("watch", "-n/--interval= -q/--equexit=", joins=True),
    _wrapper("at", "-f= -q= -t=", None, runs_input=True),
    _wrapper("batch", own_operands=None, runs_input=True),
    _wrapper(
        "systemd-run",
        "-u/--unit= -p/--property= -E/--setenv= -M/--machine= --uid= --gid= --slice= --nice= "
        "--description= --on-active= --on-calendar= --on-boot= --working-directory= --user",
        directory=("--working-directory",),
    ),
    _wrapper("systemd-inhibit", "--what= --who= --why= --mode="),
)
