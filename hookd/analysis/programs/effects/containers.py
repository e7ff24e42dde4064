"""What the tools of container engines and of Kubernetes destroy."""

from hookd.analysis.programs.options import options_of, parse
from hookd.analysis.programs.patterns import Table, ToolCall, read
from hookd.analysis.programs.remote import RUN_OPTIONS

ENGINES = "docker podman nerdctl finch container podman-remote"
_COMPOSE = "docker-compose podman-compose sail"
# `$…all` stands for a listing of them all, as in `$(docker ps -aq)`.
_REMOVE_ALL = "rm|remove|delete|rmi|kill|stop"
_HOST_ACCESS = """--privileged|--pid=host|--cap-add=ALL|--cap-add=all|--cap-add=*SYS_ADMIN|
    --cap-add=*SYS_MODULE"""
_STARTS = ("run", "create", "exec")
_SOCKETS = ("docker.sock", "podman.sock", "containerd.sock", "crio.sock")


def _reaches_host(command: ToolCall) -> bool:
    if not command.fits("run|create|exec, container|service|compose run|create|exec"):
        return False
    # What follows the image belongs to the command in the container.
    start = next(at for at, arg in enumerate(command.args, 1) if arg.lower() in _STARTS)
    args = command.args[start:]
    inner = parse(args, RUN_OPTIONS, own_operands=0).operands[1:]
    if not "".join(inner[:1]).startswith("-"):  # Or the image was an unknown option's value.
        command = read(command.program, args[: len(args) - len(inner)], "", options_of(RUN_OPTIONS))
    sources = [one.partition(":")[0] for one in command.given("-v", "--volume") if ":" in one]
    for mount in command.given("--mount"):
        pairs = (pair.partition("=") for pair in mount.split(","))
        sources += [value for key, _, value in pairs if key in ("src", "source")]
    return command.fits(_HOST_ACCESS) or any(
        source in ("/", "/.", "/etc", "/dev", "/run", "/var/run") or source.endswith(_SOCKETS)
        for source in sources
    )


CONTAINERS: Table = {
    "delete-volumes": {
        ENGINES: """volume rm|remove|prune|delete, rm -v|--volumes, system prune --volumes,
            container|compose rm|remove|down -v|--volumes|--volume,
            compose up -V|--renew-anon-volumes, system reset, machine rm|reset""",
        _COMPOSE: "down|rm -v|--volumes|--volume, up -V|--renew-anon-volumes",
        "colima limactl orb orbctl docker-machine rdctl multipass": (
            "delete|rm|purge|prune|reset|factory-reset"
        ),
        "lxc incus": "delete|rm, storage|snapshot|project DELETE",
        "lxc-destroy": "",
        "ctr": "namespace|namespaces|ns|snapshot|snapshots DELETE",
        "machinectl distrobox toolbox": "rm|remove",
        "ddev lando": "delete|destroy, stop --remove-data",
        "supabase": "stop --no-backup",
    },
    "remove-all-containers": {
        f"{ENGINES} buildah crictl": f"""system|container|network|pod prune,
            image|builder|buildx prune -a|--all,
            {_REMOVE_ALL} ... $…all, container|image|pod|network {_REMOVE_ALL} ... $…all,
            rm|rmi|rmp|kill|prune -a|--all|--prune, container|image|pod rm|delete -a|--all,
            stack rm|remove|down, service|secret|config|node rm|remove, swarm leave,
            service scale ... *=0, service update --replicas=0, node update --availability=drain,
            plugin rm|remove -f|--force,
            compose down --rmi=all""",
        _COMPOSE: "down --rmi=all",
    },
    "expose-host": {f"{ENGINES} docker-compose ctr": _reaches_host},
}

KUBERNETES: Table = {
    "delete-cluster": {
        "minikube": "delete, node delete",
        "kind k3d eksctl kops clusterctl kwokctl ctlptl vcluster rosa crc rancher tanzu omnictl": (
            "DELETE"
        ),
        "karmadactl clusteradm": "unjoin|deinit",
        "kubeadm k0s k0sctl microk8s talosctl kubeone": """reset, etcd remove-member,
            cluster destroy""",
        "rke": "remove",
        "talosctl": "wipe, etcd leave",
        "microk8s": "leave|remove-node",
        "openshift-install": "destroy",
        """k3s-uninstall.sh k3s-agent-uninstall.sh k3s-killall.sh rke2-uninstall.sh
        rke2-killall.sh""": "",
    },
    "delete-workloads": {
        "kubectl oc": """delete, adm prune --confirm, cnpg|virt|hns|kots|rabbitmq|minio DELETE,
            patch -p=*finalizers*|--patch=*finalizers* !-p=*finalizers?:[[]?[a-z]*,
            replace --raw=*/finalize,
            not delete pod|pods|po [a-z0-9]*|$[!me(]* $ !--all|-A|--all-namespaces|-l|--selector|
            --field-selector|
                --force|--grace-period=0,
            not delete pod/*|pods/*|po/* $ !--force|--grace-period=0""",
        "helm": "uninstall|delete|del|un, secrets uninstall",
        "helmfile helmsman helmwave": "destroy|delete|down, --destroy",
        "argocd": "DELETE, app sync --prune|--force|--replace",
        """flux istioctl linkerd cilium velero glooctl operator-sdk longhornctl consul-k8s dapr
        kubectl-cnpg""": "uninstall|delete|destroy, not --export",
        """argo tkn kn kapp kpt kubecfg tk skaffold tilt devspace okteto werf virtctl calicoctl
        timoni""": ("DELETE, down|dismiss"),
    },
    "disrupt-workloads": {
        "kubectl oc": """drain|cordon, adm drain|cordon, taint ... *:noexecute,
            replace|apply --force, apply --prune, scale --replicas=0,
            patch -p=*replicas?:0*|-p=*replicas?:[!0-9]0*""",
        "helm": "upgrade --force|--force-replace|--reset-values, rollback",
        "eksctl": "drain, scale --nodes=0|-N=0",
    },
}
