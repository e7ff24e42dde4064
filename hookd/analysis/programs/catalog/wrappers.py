"""The programs that take options of their own, and then a command to run."""

from typing import TypedDict, Unpack

from msgspec.structs import replace

from hookd.analysis.programs.catalog.builtins import env_variables, which_output
from hookd.analysis.programs.launchers import runs_operands
from hookd.analysis.programs.options import parse
from hookd.analysis.programs.program import Invocation, Program
from hookd.analysis.programs.traits import Trait

_ENV_OPTIONS = (
    "-i/--ignore-environment -u/--unset= -C/--chdir= -S/--split-string= -a/--argv0= -P= -L= -U="
)
_SU_OPTIONS = (
    "-c/--command= --session-command= -s/--shell= -g/--group= -G/--supp-group= "
    "-w/--whitelist-environment="
)
_SU_COMMAND = ("-c", "--session-command")
_GNU_SCRIPT = runs_operands("-c/--command= -t? -O= -T= -I= -B= -m= -E= -o=", None, ("-c",))
_BSD_SCRIPT = runs_operands("-t= -T=", 1)


class _RunOptions(TypedDict, total=False):
    """As `runs_operands` takes them."""

    own_operands: int | None
    script: tuple[str, ...]
    directory: tuple[str, ...]
    inert: tuple[str, ...]
    joins: bool
    runs_input: bool


def _wrapper(
    names: str, options: str = "", *, traits: Trait = Trait.NONE, **how: Unpack[_RunOptions]
) -> Program:
    return Program(
        names,
        global_options=options,
        runs=runs_operands(options, **how),
        traits=Trait.WRAPPER | traits,
    )


def _script_runs(args: list[str], stdin: str | None) -> list[Invocation]:
    """Linux's `script` takes its command by `-c`, and BSD's after the name of the log."""
    return _GNU_SCRIPT(args, stdin) or _BSD_SCRIPT(args, stdin)


def _runuser_runs(args: list[str], stdin: str | None) -> list[Invocation]:
    """Without `-u`, it takes its arguments as `su` does."""
    names_user = any(arg.startswith(("-u", "--user")) for arg in args[:2])
    return (_RUNUSER if names_user else _SU).invocations(args, stdin)


_RUNUSER = _wrapper("runuser", f"{_SU_OPTIONS} -u/--user=", script=_SU_COMMAND)
_SU = _wrapper("su", _SU_OPTIONS, own_operands=None, script=_SU_COMMAND, runs_input=True)

_TIME = replace(
    _wrapper("gtime", "-f/--format= -o/--output=", traits=Trait.READER),
    acts=lambda args: parse(args, "-f/--format= -o/--output=", own_operands=0).has("-o"),
)

ROWS = (
    # Privileges
    _wrapper(
        "sudo",
        "-u/--user= -g/--group= -h/--host= -p/--prompt= -C/--close-from= -D/--chdir= -r/--role= "
        "-t/--type= -T/--command-timeout= -U/--other-user= -R/--chroot= -l/--list -e/--edit -a= "
        "-c=",
        inert=("-l", "-e"),
        traits=Trait.READER,
        directory=("-D",),
        runs_input=True,
    ),
    _wrapper("doas", "-u= -C= -a=", inert=("-C",), runs_input=True),
    _wrapper(
        "run0",
        "-u/--user= -g/--group= -D/--chdir= --setenv= --unit= --property= --description= "
        "--slice= --nice= --machine= --background=",
        directory=("-D",),
    ),
    _wrapper("sshpass", "-p= -f= -d= -P="),
    _wrapper("pkexec", "-u/--user="),
    _wrapper("su", _SU_OPTIONS, own_operands=None, script=_SU_COMMAND, runs_input=True),
    Program("runuser", runs=_runuser_runs, traits=Trait.WRAPPER),
    _wrapper("sg", "-c=", own_operands=1, script=("-c",), joins=True),
    _wrapper("gosu su-exec", own_operands=1),
    _wrapper(
        "setpriv",
        "--reuid= --regid= --ruid= --euid= --rgid= --egid= --groups= --inh-caps= "
        "--bounding-set= --ambient-caps= --securebits= --pdeathsig= --selinux-label= "
        "--apparmor-profile= --ptracer= --landlock-access= --landlock-rule= --seccomp-filter=",
    ),
    _wrapper("fakeroot", "-i= -s= -l/--lib= -f/--faked= -b/--fd-base="),
    # Namespaces
    _wrapper(
        "chroot gchroot",
        "--userspec= --groups= -u= -g= -G=",
        own_operands=1,
        runs_input=True,
    ),
    _wrapper(
        "unshare",
        "-R/--root= -w/--wd= -S/--setuid= -G/--setgid= --map-user= --map-group= --propagation= "
        "--map-users= --map-groups= --setgroups= --monotonic= --boottime= -l/--load-interp= "
        "--owner= --user --mount",
        directory=("-w",),
        runs_input=True,
    ),
    _wrapper(
        "nsenter",
        "-t/--target= -S/--setuid= -G/--setgid= -W/--wdns= --wd?",
        runs_input=True,
    ),
    _wrapper(
        "bwrap",
        "! --bind== --ro-bind== --dev-bind== --bind-try== --ro-bind-try== --dev-bind-try== "
        "--symlink== --setenv== --bind-fd== --ro-bind-fd== --file== --bind-data== "
        "--ro-bind-data== --chmod== --overlay=== --chdir= --dev= --proc= --tmpfs= --dir= --uid= "
        "--gid= --hostname= --unsetenv= --args= --argv0= --userns= --userns2= --pidns= "
        "--lock-file= --sync-fd= --remount-ro= --overlay-src= --tmp-overlay= --ro-overlay= "
        "--exec-label= --file-label= --mqueue= --seccomp= --add-seccomp-fd= --block-fd= "
        "--userns-block-fd= --info-fd= --json-status-fd= --cap-add= --cap-drop= --perms= "
        "--size=",
        directory=("--chdir",),
    ),
    _wrapper("firejail"),
    _wrapper("sandbox-exec", "-f= -n= -p= -D="),
    _wrapper(
        "proot",
        "-r/--rootfs= -b/--bind= -m= -q= -k= -i= -R= -S= -w/--cwd=",
        directory=("-w",),
    ),
    # The shell's own
    Program(
        "command",
        runs=runs_operands(inert=("-v", "-V")),
        traits=Trait.WRAPPER | Trait.READER | Trait.BUILTIN | Trait.SAME_SHELL,
        prints=which_output,
    ),
    _wrapper("builtin", traits=Trait.READER | Trait.BUILTIN | Trait.SAME_SHELL),
    _wrapper("noglob nocorrect", traits=Trait.BUILTIN | Trait.SAME_SHELL),
    _wrapper("exec", "-a=", traits=Trait.BUILTIN),
    # Environment, priority and time
    Program(
        "env genv",
        global_options=_ENV_OPTIONS,
        runs=runs_operands(_ENV_OPTIONS, script=("-S",), directory=("-C",)),
        traits=Trait.WRAPPER | Trait.READER,
        lists_variables=env_variables,
    ),
    _wrapper(
        "timeout gtimeout", "-s/--signal= -k/--kill-after=", own_operands=1, traits=Trait.READER
    ),
    _wrapper("nice gnice", "-n/--adjustment=", traits=Trait.READER),
    replace(_TIME, names="time", traits=_TIME.traits | Trait.SAME_SHELL),
    _TIME,
    _wrapper(
        "ionice",
        "-c/--class= -n/--classdata= -p/--pid= -P/--pgid= -u/--uid=",
        inert=("-p",),
    ),
    _wrapper(
        "chrt",
        "-T/--sched-runtime= -P/--sched-period= -D/--sched-deadline= -p/--pid",
        inert=("-p",),
        own_operands=1,
    ),
    _wrapper("taskset", "-p/--pid", inert=("-p",), own_operands=1),
    _wrapper(
        "numactl",
        "-N/--cpunodebind= -m/--membind= -C/--physcpubind= -i/--interleave= -p/--preferred= "
        "-P/--preferred-many=",
    ),
    _wrapper("prlimit", "-p/--pid= -o/--output="),
    _wrapper("cpulimit", "-l/--limit= -p/--pid= -e/--exe="),
    _wrapper("setarch", own_operands=1),
    _wrapper("faketime", own_operands=1),
    _wrapper("nohup gnohup setsid unbuffer chronic eatmydata cross-env dumb-init tini rlwrap"),
    _wrapper("proxychains proxychains4 torsocks", "-f="),
    _wrapper("dbus-run-session", "--config-file= --dbus-daemon="),
    _wrapper("stdbuf gstdbuf", "-i/--input= -o/--output= -e/--error=", traits=Trait.READER),
    _wrapper(
        "xvfb-run",
        "-n/--server-num= -s/--server-args= -e/--error-file= -f/--auth-file= "
        "-p/--xauth-protocol= -w/--wait=",
    ),
    _wrapper(
        "flock",
        "-c/--command= -w/--timeout/--wait= -E/--conflict-exit-code=",
        own_operands=1,
        script=("-c",),
    ),
    Program("script", runs=_script_runs, traits=Trait.WRAPPER),
    # macOS and the BSDs
    _wrapper("caffeinate", "-t= -w="),
    _wrapper("xcrun", "--sdk/-sdk= --toolchain/-toolchain= -f/--find/-find", inert=("-f",)),
    _wrapper("arch", "-arch= -d= -e= -arm64 -arm64e -x86_64"),
    _wrapper("taskpolicy", "-c= -d= -g= -t= -l= -p="),
    _wrapper("lockf", "-t=", own_operands=1),
    # Multi-call binaries
    _wrapper("busybox toybox coreutils"),
    # Tracers
    _wrapper(
        "strace",
        "! -o/--output= -e= -p/--attach= -s/--string-limit= -u/--user= -E/--env= "
        "-P/--trace-path= -a/--columns= -I/--interruptible= -b/--detach-on= "
        "-O/--summary-syscall-overhead= -S/--summary-sort-by= -X/--const-print-style= "
        "-U/--summary-columns= --argv0= --trace= --signal= --status= --inject= --fault= "
        "--syscall-limit= --abbrev= --verbose= --raw= --read= --write= --kvm= --trace-fds= "
        "--decode-pids= --stack-trace-frame-limit= --namespace=",
    ),
    _wrapper(
        "ltrace",
        "-o/--output= -e= -p= -s= -u= -a/--align= -l/--library= -n/--indent= -A= -D/--debug= "
        "-F/--config= -x= -w/--where=",
    ),
    _wrapper("valgrind"),
    # Schedulers
    _wrapper("watch", "-n/--interval= -q/--equexit= -s/--shotsdir=", joins=True),
    _wrapper(
        "watchexec",
        "! -w/--watch= -e/--exts= -f/--filter= -i/--ignore= -d/--debounce= --shell=",
        joins=True,
    ),
    _wrapper("entr", "-s=", script=("-s",)),
    _wrapper("at", "-f= -q= -t=", own_operands=None, runs_input=True),
    _wrapper("batch", own_operands=None, runs_input=True),
    _wrapper(
        "systemd-run",
        "-u/--unit= -p/--property= -E/--setenv= -M/--machine= -H/--host= --uid= --gid= --slice= "
        "--nice= --description= --on-active= --on-calendar= --on-boot= --on-startup= "
        "--on-unit-active= --on-unit-inactive= --service-type= --path-property= "
        "--socket-property= --timer-property= --working-directory= -C/--capsule= "
        "--expand-environment= --json= --job-mode= --background= --user",
        directory=("--working-directory",),
    ),
    _wrapper("systemd-inhibit", "--what= --who= --why= --mode="),
)
