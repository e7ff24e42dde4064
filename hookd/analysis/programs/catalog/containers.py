"""Container engines, Compose and local virtual machines."""

import re

from hookd.analysis.paths import marks
from hookd.analysis.paths.context import Machine
from hookd.analysis.programs.catalog.shared import LOAD_OPTIONS
from hookd.analysis.programs.effects import Effect
from hookd.analysis.programs.launchers import runs_remotely
from hookd.analysis.programs.options import Arguments, options_of, parse
from hookd.analysis.programs.patterns import ALWAYS, Pattern, ToolCall, read_call
from hookd.analysis.programs.printed import EVERYTHING
from hookd.analysis.programs.program import CommandInput, Invocation, Launcher, Program
from hookd.analysis.programs.targets import Setting, Target
from hookd.analysis.programs.traits import Trait
from hookd.util.regexes import lazy_regex

_ON_THIS_MACHINE = ("/", ".", marks.TILDE, marks.OPEN)  # Any other source is a named volume.
# These images start the tool that they are named for.
_TOOL_IMAGE = lazy_regex(
    r"(?:.*/)?(aws|terraform|opentofu|kubectl|helm|rclone|restic|mc|curl|flyway|liquibase|migrate)"
    r"(?:-cli)?(?:[:@].*)?"
)
_EXEC_OPTIONS = (
    "! -e/--env= --env-file= -u/--user= -w/--workdir= --detach-keys= --index= --preserve-fds= "
    "--preserve-fd= --cidfile="
)
_RUN_OPTIONS = (
    f"{_EXEC_OPTIONS} -v/--volume= -p/--publish= -l/--label= -a/--attach= -c/--cpu-shares= "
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
_COMPOSE_OPTIONS = (
    "-f/--file= -p/--project-name= --project-directory= --env-file= --profile= --ansi= "
    "--parallel= --progress="
)
_LXC_OPTIONS = "--env= --cwd= --user= --group= --mode= --project="
_DOCKER_CONTEXT = Target(
    "-c --context -H --host",
    "DOCKER_HOST DOCKER_CONTEXT",
    Setting(
        "--config/config.json $DOCKER_CONFIG/config.json ~/.docker/config.json",
        "json",
        ("currentContext",),
    ),
    switch=r"context use (\S+)",
    has_leading_flags=True,
)
# `$…all` stands for a listing of them all, as in `$(docker ps -aq)`.
_REMOVE_ALL = "rm|remove|delete|rmi|kill|stop"
_HOST_ACCESS = """--privileged|--pid=host|--cap-add=ALL|--cap-add=all|--cap-add=*SYS_ADMIN|
    --cap-add=*SYS_MODULE"""
_STARTS = ("run", "create", "exec")
_SOCKETS = ("docker.sock", "podman.sock", "containerd.sock", "crio.sock")
_LISTS_ALL = lazy_regex(r"(?:ps|images|(?:container|image|volume|network) (?:ls|list|ps))(?: |$)")
_ENGINE_OPTIONS = (
    "-H/--host= -c/--context= --config= --log-level= --connection= --url= "
    "--tlscacert= --tlscert= --tlskey="
)


def _runs_in_container(usage: str, *, is_new: bool = False) -> Launcher:
    """For `docker run` and commands like it, whose options end at the image or container."""

    def runs(args: list[str], _: str | None) -> list[Invocation]:
        given = parse(args, usage, own_operands=0)
        name, *words = given.operands or [""]
        if given.has("--latest"):
            words.insert(0, name)
        tool = _TOOL_IMAGE.fullmatch(name) if is_new and words[:1] != ["sh"] else None
        default_entrypoint = tool[1] if tool and not given.has("--entrypoint") else ""
        if entrypoint := given.last("--entrypoint") or default_entrypoint:
            words.insert(0, entrypoint)
        if words[:1] == ["--"]:
            del words[0]
        if not words or given.has("--help", "--dry-run"):
            return []
        mounts = _mounts(given)
        shared = {at: path for at, path in mounts.items() if path.startswith(_ON_THIS_MACHINE)}
        is_empty = is_new and not given.has("--privileged", "--volumes-from", "--device")
        machine = Machine(name, False, shared, volumes=tuple(mounts) if is_empty else None)
        return [
            Invocation(
                words, directories=given.given("-w"), assignments=given.given("-e"), machine=machine
            )
        ]

    return runs


def _mounts(given: Arguments) -> dict[str, str]:
    pairs = [volume.split(":")[:2] for volume in given.given("--volume") if ":" in volume]
    for mount in given.given("--mount"):
        source = re.search(r"\b(?:source|src)=([^,]+)", mount)
        target = re.search(r"\b(?:target|destination|dst)=([^,]+)", mount)
        if source and target:
            pairs.append([source[1], target[1]])
    return {at.rstrip("/"): path for path, at in pairs}


def _reaches_host(call: ToolCall) -> bool:
    if not call.fits("run|create|exec, container|service|compose run|create|exec"):
        return False
    # What follows the image belongs to the command in the container.
    start = next(at for at, arg in enumerate(call.args, 1) if arg.lower() in _STARTS)
    args = call.args[start:]
    inner = parse(args, _RUN_OPTIONS, own_operands=0).operands[1:]
    # If that starts with a flag, then what was taken for the image is an unknown option's value.
    if not inner or not inner[0].startswith("-"):
        call = read_call(call.name, args[: len(args) - len(inner)], "", options_of(_RUN_OPTIONS))
    sources = [pair.partition(":")[0] for pair in call.given("-v", "--volume") if ":" in pair]
    for mount in call.given("--mount"):
        pairs = (pair.partition("=") for pair in mount.split(","))
        sources += [value for key, _, value in pairs if key in ("src", "source")]
    return call.fits(_HOST_ACCESS) or any(
        source in ("/", "/.", "/etc", "/dev", "/run", "/var/run") or source.endswith(_SOCKETS)
        for source in sources
    )


def _engine_output(command: CommandInput) -> str | None:
    given = parse(command.args, "-f/--filter= --format=")
    lists_all = _LISTS_ALL.fullmatch(" ".join(given.operands)) and not given.has("-f")
    return EVERYTHING if lists_all else None


_EXEC = Program("exec", runs=_runs_in_container(f"{_EXEC_OPTIONS} -l/--latest"))
_IN_CONTAINER = (_EXEC, Program("run", runs=_runs_in_container(_RUN_OPTIONS, is_new=True)))
# A service's volumes are not known.
_IN_SERVICE = (_EXEC, Program("run", runs=_runs_in_container(_RUN_OPTIONS)))
_ENGINE_SUBCOMMANDS = (
    *_IN_CONTAINER,
    Program("container", subcommands=_IN_CONTAINER),
    Program("compose", global_options=_COMPOSE_OPTIONS, subcommands=_IN_SERVICE),
)
_PUSHES = """--push|-o=*type=registry*|--output=*type=registry*|-o=*push=true*|--output=*push=true*|
    --set=*output=type=registry*|--set=*push=true*"""
_ENGINE_DESTROYS: dict[Effect, Pattern] = {
    Effect.DELETE_VOLUMES: """
        volume rm|remove|prune|delete, rm -v|--volumes, system prune --volumes,
        container|compose rm|remove|down -v|--volumes|--volume, compose up -V|--renew-anon-volumes,
        system reset, machine rm|reset""",
    Effect.REMOVE_ALL_CONTAINERS: f"""
        system|container|network|pod prune, image|builder|buildx prune -a|--all,
        {_REMOVE_ALL} ... $…all, container|image|pod|network {_REMOVE_ALL} ... $…all,
        rm|rmi|rmp|kill|prune -a|--all|--prune, container|image|pod rm|delete -a|--all,
        stack rm|remove|down, service|secret|config|node rm|remove, swarm leave,
        service scale ... *=0, service update --replicas=0, node update --availability=drain,
        plugin rm|remove -f|--force, compose down --rmi=all""",
    Effect.EXPOSE_HOST: _reaches_host,
    Effect.PUBLISH_PACKAGE: f"""push, image|manifest|compose|plugin|artifact push, compose publish,
        build|buildx|builder|bake {_PUSHES}, image|compose build {_PUSHES}, trust sign,
        buildx imagetools create, farm build !--local""",
}
_COMPOSE_DESTROYS: dict[Effect, Pattern] = {
    Effect.DELETE_VOLUMES: "down|rm -v|--volumes|--volume, up -V|--renew-anon-volumes",
    Effect.REMOVE_ALL_CONTAINERS: "down --rmi=all",
    Effect.PUBLISH_PACKAGE: "push|publish, build --push",
}

ROWS = (
    Program(
        "docker",
        options=LOAD_OPTIONS,
        global_options=_ENGINE_OPTIONS,
        subcommands=_ENGINE_SUBCOMMANDS,
        traits=Trait.ONLY_USES_FILES,
        prints=_engine_output,
        prints_secret="swarm unlock-key",
        destroys={
            **_ENGINE_DESTROYS,
            Effect.STOP_SERVICE: "stop $, -s=stop|-s=quit $, -k=stop $",
        },
        target=_DOCKER_CONTEXT,
    ),
    Program(
        "nerdctl finch",
        options=LOAD_OPTIONS,
        global_options=_ENGINE_OPTIONS,
        subcommands=_ENGINE_SUBCOMMANDS,
        prints=_engine_output,
        destroys=_ENGINE_DESTROYS,
    ),
    Program(
        "podman podman-remote",
        options=LOAD_OPTIONS,
        global_options=_ENGINE_OPTIONS,
        subcommands=_ENGINE_SUBCOMMANDS,
        traits=Trait.ONLY_USES_FILES,
        prints=_engine_output,
        destroys=_ENGINE_DESTROYS,
        target=Target(
            "-c --connection --url", "CONTAINER_CONNECTION CONTAINER_HOST", has_leading_flags=True
        ),
    ),
    Program(
        "container",
        destroys=_ENGINE_DESTROYS,
    ),
    Program(
        "docker-compose",
        options=LOAD_OPTIONS,
        global_options=_COMPOSE_OPTIONS,
        subcommands=_IN_SERVICE,
        traits=Trait.ONLY_USES_FILES,
        destroys={
            **_COMPOSE_DESTROYS,
            Effect.EXPOSE_HOST: _reaches_host,
        },
        target=_DOCKER_CONTEXT,
    ),
    Program(
        "podman-compose",
        options=LOAD_OPTIONS,
        global_options=_COMPOSE_OPTIONS,
        subcommands=_IN_SERVICE,
        destroys=_COMPOSE_DESTROYS,
    ),
    Program(
        "sail",
        traits=Trait.RUNS_TOOLS,
        destroys=_COMPOSE_DESTROYS,
    ),
    Program(
        "multipass",
        subcommands=(Program("exec", runs=runs_remotely("-d/--working-directory=")),),
        destroys={Effect.DELETE_VOLUMES: "restore|delete|rm|purge|prune|reset|factory-reset"},
    ),
    Program(
        "limactl",
        subcommands=(Program("shell", runs=runs_remotely("--workdir= --shell=")),),
        destroys={Effect.DELETE_VOLUMES: "delete|rm|purge|prune|reset|factory-reset"},
    ),
    Program(
        "colima orb orbctl docker-machine rdctl",
        destroys={Effect.DELETE_VOLUMES: "delete|rm|purge|prune|reset|factory-reset"},
    ),
    Program(
        "lxc incus",
        subcommands=(Program("exec", runs=runs_remotely(_LXC_OPTIONS)),),
        prints_secret="cluster add, config trust add * $",
        destroys={
            Effect.DELETE_VOLUMES: """delete|rm|restore|rebuild, storage|snapshot|project DELETE,
                snapshot restore, storage volume ... restore"""
        },
    ),
    Program("lxc-destroy", destroys={Effect.DELETE_VOLUMES: ALWAYS}),
    Program(
        "ctr",
        destroys={
            Effect.DELETE_VOLUMES: "namespace|namespaces|ns|snapshot|snapshots DELETE",
            Effect.EXPOSE_HOST: _reaches_host,
            Effect.PUBLISH_PACKAGE: "i|image|images push",
        },
    ),
    Program("machinectl distrobox toolbox", destroys={Effect.DELETE_VOLUMES: "rm|remove"}),
    Program(
        "ddev lando",
        traits=Trait.RUNS_TOOLS,
        destroys={
            Effect.RESTORE_DATABASE: "snapshot restore, import-db|db-import !--no-drop|--no-wipe",
            Effect.DELETE_VOLUMES: "delete|destroy, stop --remove-data",
        },
    ),
    Program(
        "buildah",
        destroys={
            Effect.REMOVE_ALL_CONTAINERS: _ENGINE_DESTROYS[Effect.REMOVE_ALL_CONTAINERS],
            Effect.PUBLISH_PACKAGE: "push, manifest push",
        },
    ),
    Program(
        "crictl",
        destroys={Effect.REMOVE_ALL_CONTAINERS: _ENGINE_DESTROYS[Effect.REMOVE_ALL_CONTAINERS]},
    ),
    Program(
        "buildctl buildctl-daemonless.sh depot earthly",
        destroys={Effect.PUBLISH_PACKAGE: f"{_PUSHES}, push"},
    ),
    Program("executor kaniko", destroys={Effect.PUBLISH_PACKAGE: "--destination !--no-push"}),
    Program("docker-credential-*", prints_secret="get"),
)
