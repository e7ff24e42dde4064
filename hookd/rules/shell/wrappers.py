"""The programs that run another, and how each one takes its own arguments."""

import msgspec


class Wrapper(msgspec.Struct, frozen=True):
    usage: str = ""
    own_operands: int | None = 0  # Before the command. None if no command follows them.
    script: tuple[str, ...] = ()  # The flags whose value a shell runs.
    directory: tuple[str, ...] = ()  # The flags whose value is where the command runs.
    inert: tuple[str, ...] = ()  # With one of these flags it runs nothing.
    joins: bool = False  # A shell gets the words of the command, joined.
    is_shell: bool = False  # Given no command, it runs its input.


_AS_USER = "-c/--command= --session-command= -s/--shell= -g/--group= -G/--supp-group= -w="
_SCRIPT = ("-c", "--session-command")
_TRACE = "-o/--output= -e= -p/--attach= -s= -u= -E= -P= -a= -I= -b= -O= -S= -X= -l= -n="

WRAPPERS = {
    # Privileges
    "sudo": Wrapper(
        "-u/--user= -g/--group= -h/--host= -p/--prompt= -C/--close-from= -D/--chdir= -r/--role= "
        "-t/--type= -T/--command-timeout= -U/--other-user= -R/--chroot= -l/--list -e/--edit",
        directory=("-D",),
        inert=("-l", "-e"),
        is_shell=True,
    ),
    "doas": Wrapper("-u= -C= -a=", inert=("-C",), is_shell=True),
    "run0": Wrapper("-u/--user= -g/--group= -D/--chdir= --setenv=", directory=("-D",)),
    "pkexec": Wrapper("-u/--user="),
    "su": Wrapper(_AS_USER, None, _SCRIPT, is_shell=True),
    "runuser": Wrapper(f"{_AS_USER} -u/--user=", 0, _SCRIPT),
    "sg": Wrapper("-c=", 1, ("-c",), joins=True),
    "gosu": Wrapper(own_operands=1),
    "su-exec": Wrapper(own_operands=1),
    "setpriv": Wrapper("--reuid= --regid= --groups= --inh-caps= --bounding-set= --ambient-caps="),
    "fakeroot": Wrapper("-i= -s= -l/--lib="),
    # Namespaces
    "chroot": Wrapper("--userspec= --groups=", 1, is_shell=True),
    "unshare": Wrapper(
        "-R/--root= -w/--wd= -S/--setuid= -G/--setgid= --map-user= --map-group= --propagation= "
        "--user --mount",
        directory=("-w",),
        is_shell=True,
    ),
    "nsenter": Wrapper("-t/--target= -S/--setuid= -G/--setgid=", is_shell=True),
    "bwrap": Wrapper(
        "--bind== --ro-bind== --dev-bind== --bind-try== --ro-bind-try== --symlink== --setenv== "
        "--chdir= --dev= --proc= --tmpfs= --dir= --uid= --gid= --hostname= --unsetenv=",
        directory=("--chdir",),
    ),
    "firejail": Wrapper(),
    "proot": Wrapper("-r/--rootfs= -b/--bind= -R= -S= -w/--cwd=", directory=("-w",)),
    # The shell's own
    "command": Wrapper(inert=("-v", "-V")),
    "builtin": Wrapper(),
    "exec": Wrapper("-a="),
    "noglob": Wrapper(),
    # Environment, priority and time
    "env": Wrapper("-u/--unset= -C/--chdir= -S/--split-string= -a/--argv0=", 0, ("-S",), ("-C",)),
    "time": Wrapper("-f/--format= -o/--output="),
    "timeout": Wrapper("-s/--signal= -k/--kill-after=", 1),
    "nice": Wrapper("-n/--adjustment="),
    "ionice": Wrapper("-c/--class= -n/--classdata= -p/--pid=", inert=("-p",)),
    "chrt": Wrapper("-T= -P= -D= -p/--pid", 1, inert=("-p",)),
    "taskset": Wrapper("-p/--pid", 1, inert=("-p",)),
    "numactl": Wrapper("-N/--cpunodebind= -m/--membind= -C/--physcpubind= -i/--interleave="),
    "prlimit": Wrapper("-p/--pid="),
    "setarch": Wrapper(own_operands=1),
    "nohup": Wrapper(),
    "setsid": Wrapper(),
    "stdbuf": Wrapper("-i/--input= -o/--output= -e/--error="),
    "unbuffer": Wrapper(),
    "chronic": Wrapper(),
    "caffeinate": Wrapper("-t= -w="),
    "eatmydata": Wrapper(),
    "xvfb-run": Wrapper("-n/--server-num= -s/--server-args= -e/--error-file= -f/--auth-file="),
    "flock": Wrapper("-c/--command= -w/--timeout/--wait= -E/--conflict-exit-code=", 1, ("-c",)),
    "script": Wrapper("-c/--command= -O/--log-out= -T/--log-timing=", None, ("-c",)),
    # Multi-call binaries
    "busybox": Wrapper(),
    "toybox": Wrapper(),
    "coreutils": Wrapper(),
    # Tracers
    "strace": Wrapper(_TRACE),
    "ltrace": Wrapper(_TRACE),
    "valgrind": Wrapper(),
    # Schedulers
    "watch": Wrapper("-n/--interval= -q/--equexit=", joins=True),
    "at": Wrapper("-f= -q= -t=", None, is_shell=True),
    "batch": Wrapper(own_operands=None, is_shell=True),
    "systemd-run": Wrapper(
        "-u/--unit= -p/--property= -E/--setenv= -M/--machine= --uid= --gid= --slice= --nice= "
        "--description= --on-active= --on-calendar= --on-boot= --working-directory= --user",
        directory=("--working-directory",),
    ),
    "systemd-inhibit": Wrapper("--what= --who= --why= --mode="),
}
