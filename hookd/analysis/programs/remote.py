"""The programs that run a command on another host, or in a container."""

import functools
import re

from msgspec.structs import replace

from hookd.analysis.paths import marks
from hookd.analysis.paths.context import Machine
from hookd.analysis.programs.options import Arguments, parse
from hookd.analysis.programs.program import Invocation, Launcher, Program, takes_names
from hookd.util.regexes import lazy_regex

_ON_THIS_MACHINE = ("/", ".", marks.TILDE, marks.OPEN)  # Any other source is a named volume.
# These images start the tool that they are named for.
_TOOL_IMAGE = lazy_regex(
    r"(?:.*/)?(aws|terraform|opentofu|kubectl|helm|rclone|restic|mc|curl|flyway|liquibase|migrate)"
    r"(?:-cli)?(?:[:@].*)?"
)
_REMOTE_COMMAND = lazy_regex(r"(?is)\s*RemoteCommand[\s=]+(.*)")


def sends(
    usage: str = "",
    *,
    host: tuple[str, ...] = (),  # The flags that name the machine, if the first operand does not.
    script: tuple[str, ...] = (),  # The flags whose value is the command.
    login: bool = False,  # A shell at home gets the words, joined, or else the input.
    inert: tuple[str, ...] = (),
    anywhere: bool = False,  # Options may follow any word, and only `script` is a command.
) -> Launcher:
    """For `program [options] machine [options] [--] command`."""

    def runs(args: list[str], stdin: str | None) -> list[Invocation]:
        # Options may follow the machine's name too.
        given = parse(args, usage, own_operands=None if anywhere else 0 if host else 1)
        if given.has("--help", *inert):
            return []
        names = given.given(*host) if host else given.operands[:1]
        words = [] if anywhere else given.operands if host else given.operands[1:]
        command: list[str] | str = words
        settings = map(_REMOTE_COMMAND.match, given.given("-o"))
        if scripts := given.given(*script) or [found[1] for found in settings if found][:1]:
            command = scripts[-1]
        elif login and "".join(names).startswith("dokku@"):  # That account has no shell.
            command = ["dokku", *" ".join(words).split()]
        elif login:
            command = " ".join(words) or stdin or ""
        machine = Machine("".join(names[-1:]).rpartition("@")[2] or marks.UNKNOWN, login)
        directories = given.given("--workdir", "--cwd", "--working-directory")
        invocation = Invocation(command, None, directories, given.given("--env"), machine=machine)
        return [replace(invocation, takes_input=bool(words or scripts))] if command else []

    return runs


def _ansible(args: list[str], _: str | None) -> list[Invocation]:
    given = parse(args, ANSIBLE_OPTIONS)
    module = "".join(given.given("-m")[-1:]).rpartition(".")[2]
    if module not in ("", "command", "shell", "raw") or given.has("--check", "--list-hosts"):
        return []
    machine = Machine("".join(given.operands[:1]) or marks.UNKNOWN, True)
    return [Invocation(text, takes_input=False, machine=machine) for text in given.given("-a")[-1:]]


def _salt(args: list[str], _: str | None) -> list[Invocation]:
    target, function, text, *_rest = [*parse(args, "-t/--timeout= -b=").operands, "", "", ""]
    is_command = text and function in ("cmd.run", "cmd.shell", "cmd.run_all")
    return (
        [Invocation(text, takes_input=False, machine=Machine(target, True))] if is_command else []
    )


def _in_container(usage: str, *, is_new: bool = False) -> Launcher:
    """For `docker run` and its kin, whose options end at the image or container."""

    def runs(args: list[str], _: str | None) -> list[Invocation]:
        given = parse(args, usage, own_operands=0)
        name, *words = given.operands or [""]
        if given.has("--latest"):
            words.insert(0, name)
        tool = _TOOL_IMAGE.fullmatch(name) if is_new and words[:1] != ["sh"] else None
        entry = given.given("--entrypoint")[-1:] or ([tool[1]] if tool else [])
        words = [*filter(None, entry), *words]
        if words[:1] == ["--"]:
            del words[0]
        if not words or given.has("--help", "--dry-run"):
            return []
        mounts = _mounts(given)
        shared = {at: path for at, path in mounts.items() if path.startswith(_ON_THIS_MACHINE)}
        is_empty = is_new and not given.has("--privileged", "--volumes-from", "--device")
        machine = Machine(name, False, shared, tuple(mounts) if is_empty else None)
        return [Invocation(words, None, given.given("-w"), given.given("-e"), machine=machine)]

    return runs


def _mounts(given: Arguments) -> dict[str, str]:
    pairs = [volume.split(":")[:2] for volume in given.given("--volume") if ":" in volume]
    for mount in given.given("--mount"):
        source = re.search(r"\b(?:source|src)=([^,]+)", mount)
        target = re.search(r"\b(?:target|destination|dst)=([^,]+)", mount)
        if source and target:
            pairs.append([source[1], target[1]])
    return {at.rstrip("/"): path for path, at in pairs}


def _in_pod(args: list[str], _: str | None, *, is_new: bool = False) -> list[Invocation]:
    """`kubectl` has its own options up to `--`. Old versions do without that."""
    given = parse(args, _POD, own_operands=None if "--" in args else 1)
    words = given.operands[1 if given.before_dashes is None else given.before_dashes :]
    if not words or given.has("--help", "--dry-run=client", "--dry-run=server"):
        return []
    return [Invocation(words, machine=Machine(given.operands[0], volumes=() if is_new else None))]


SSH_OPTIONS = (
    "-B= -b= -c= -D= -E= -e= -F= -I= -i= -J= -L= -l= -m= -O= -o= -P= -p= -Q= -R= -S= -W= -w="
)
ANSIBLE_OPTIONS = (
    "! -m/--module-name= -a/--args= -i/--inventory= -l/--limit= -u/--user= -e/--extra-vars= "
    "-f/--forks= -c/--connection= --become-user= --private-key/--key-file= -C/--check"
)
_POD = (
    "! -c/--container= -n/--namespace= -f/--filename= --context= --kubeconfig= --cluster= --user= "
    "--pod-running-timeout= --image= --env= --restart= --target= --shell= --dry-run?"
)
_EXEC = (
    "! -e/--env= --env-file= -u/--user= -w/--workdir= --detach-keys= --index= --preserve-fds= "
    "--preserve-fd= --cidfile="
)
RUN_OPTIONS = (
    f"{_EXEC} -v/--volume= -p/--publish= -l/--label= -a/--attach= -c/--cpu-shares= "
    "-h/--hostname= -m/--memory= --add-host= --annotation= --arch= --authfile= --blkio-weight= "
    "--blkio-weight-device= --cap-add= --cap-drop= --cert-dir= --cgroup-conf= --cgroup-parent= "
    "--cgroupns= --cgroups= --chrootdirs= --conmon-pidfile= --cpu-count= --cpu-percent= "
    "--cpu-period= --cpu-quota= --cpu-rt-period= --cpu-rt-runtime= --cpus= --cpuset-cpus= "
    "--cpuset-mems= --creds= --decryption-key= --device= --device-cgroup-rule= "
    "--device-read-bps= --device-read-iops= --device-write-bps= --device-write-iops= --dns= "
    "--dns-option= --dns-search= --domainname= --entrypoint= --env-from-file= --env-merge= "
    "--expose= --gidmap= --gpus= --group-add= --group-entry= --health-cmd= --health-interval= "
    "--health-log-destination= --health-max-log-count= --health-max-log-size= "
    "--health-on-failure= --health-retries= --health-start-interval= --health-start-period= "
    "--health-startup-cmd= --health-startup-interval= --health-startup-retries= "
    "--health-startup-success= --health-startup-timeout= --health-timeout= --hosts-file= "
    "--hostuser= --image-volume= --init-path= --io-maxbandwidth= --io-maxiops= --ip= --ip6= "
    "--ipc= --isolation= --kernel-memory= --label-file= --link= --link-local-ip= --log-driver= "
    "--log-opt= --mac-address= --memory-reservation= --memory-swap= --memory-swappiness= "
    "--mount= --name= --net= --network= --network-alias= --oom-score-adj= --os= --passwd-entry= "
    "--personality= --pid= --pidfile= --pids-limit= --platform= --pod= --pod-id-file= --pull= "
    "--rdt-class= --requires= --restart= --retry= --retry-delay= --runtime= --sdnotify= "
    "--seccomp-policy= --secret= --security-opt= --shm-size= --shm-size-systemd= --stop-signal= "
    "--stop-timeout= --storage-opt= --subgidname= --subuidname= --sysctl= --systemd= --timeout= "
    "--tmpfs= --tz= --uidmap= --ulimit= --umask= --unsetenv= --userns= --uts= --variant= "
    "--volume-driver= --volumes-from="
)
COMPOSE_OPTIONS = (
    "-f/--file= -p/--project-name= --project-directory= --env-file= --profile= --ansi= "
    "--parallel= --progress="
)
# Subcommands, for the rows of container engines, of Compose and of Kubernetes clients.
_ENTERS = Program("exec", runs=_in_container(f"{_EXEC} -l/--latest"))
IN_CONTAINER = (_ENTERS, Program("run", runs=_in_container(RUN_OPTIONS, is_new=True)))
# A service's volumes are not known.
IN_SERVICE = (_ENTERS, Program("run", runs=_in_container(RUN_OPTIONS)))
IN_POD = (
    Program("exec debug rsh", runs=_in_pod),
    Program("run", runs=functools.partial(_in_pod, is_new=True)),
)

_LXC = "--env= --cwd= --user= --group= --mode= --project="
ROWS = (
    Program(
        "ssh",
        SSH_OPTIONS,
        takes_names,
        sends(SSH_OPTIONS, login=True, inert=("-N", "-G", "-V", "-O", "-Q", "-W", "-s")),
    ),
    Program("autossh", "", takes_names, sends(f"{SSH_OPTIONS} -M=", login=True, inert=("-N",))),
    Program("mosh", "", takes_names, sends("--ssh= -p/--port= --server= --client=", login=True)),
    Program(
        "pssh parallel-ssh pdsh clush",
        runs=sends(
            "-H/--host= -h/--hosts= -w= -g= -l/--user= -p= -t= -o= -e= -O= -x= -f= -u=",
            host=("-H", "-w"),
            login=True,
        ),
    ),
    Program("ansible", ANSIBLE_OPTIONS, takes_names, _ansible),
    Program("salt salt-ssh", "", takes_names, _salt),
    Program("knife", subcommands=(Program("ssh", runs=sends("-x= -i= -a= -p=", login=True)),)),
    Program("multipass", subcommands=(Program("exec", runs=sends("-d/--working-directory=")),)),
    Program("limactl", subcommands=(Program("shell", runs=sends("--workdir= --shell=")),)),
    Program("lxc incus", subcommands=(Program("exec", runs=sends(_LXC)),)),
    Program(
        "adb",
        global_options="-s= -t= -H= -P= -L=",
        subcommands=(Program("shell exec-out", runs=sends("-e=", host=("-s",), login=True)),),
    ),
)
