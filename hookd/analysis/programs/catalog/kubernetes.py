"""Kubernetes clients, and the tools that make clusters or deploy to them."""

import functools
import re

from msgspec.structs import replace

from hookd.analysis.paths.context import Machine
from hookd.analysis.programs.catalog.cloud import AWS_PROFILE
from hookd.analysis.programs.effects import Effect
from hookd.analysis.programs.options import Arguments, parse
from hookd.analysis.programs.patterns import ALWAYS, ToolCall
from hookd.analysis.programs.program import Files, Invocation, Program, Sql, takes_names
from hookd.analysis.programs.targets import Setting, Target
from hookd.analysis.programs.traits import Trait

_DELETE_OPTIONS = (
    "-f/--filename= -k/--kustomize= -l/--selector= --field-selector= --grace-period= --timeout= "
    "--raw="
)
_POD_OPTIONS = (
    "! -c/--container= -n/--namespace= -f/--filename= --context= --kubeconfig= --cluster= --user= "
    "--pod-running-timeout= --image= --env= --restart= --target= --shell= --dry-run?"
)
_PUBLIC_PART = r"\.crt\b|user(?:name)?\W*$|range \$\w+, ?\$\w+ :=[^}]*\}\}\{\{ ?\$k"
_KUBECONFIG = Setting(
    "--kubeconfig $KUBECONFIG ~/.kube/config",
    "yaml",
    ("current-context",),
    set_by=r"update-kubeconfig .*--(?:name|alias)[ =](\S+)"
    r"|get-credentials (?:(\w\S*)|.*?(?<!\S)(?:-n|--name)[ =](\S+))",
)
_KUBE_CONTEXT = Target("--context --kube-context", stored=_KUBECONFIG)
_RESETS_NODE = "reset|restore, etcd remove-member, cluster destroy, bootstrap --recover-from"
_HELM_TARGET = Target(
    "--kube-context",
    "HELM_KUBECONTEXT",
    _KUBECONFIG,
    also=Target("--kube-apiserver", "HELM_KUBEAPISERVER"),
)


def _kubectl_files(given: Arguments) -> Files:
    """It shows the files that go into a secret only when asked for output."""
    is_shown = any(output != "name" for output in given.given("-o"))
    return Files(reads=given.given("--from-file", "--from-env-file") if is_shown else [])


def _runs_in_pod(args: list[str], _: str | None, *, is_new: bool = False) -> list[Invocation]:
    """`kubectl` has its own options up to `--`. Old versions do without that."""
    given = parse(args, _POD_OPTIONS, own_operands=None if "--" in args else 1)
    words = given.operands[1 if given.before_dashes is None else given.before_dashes :]
    if not words or given.has("--help", "--dry-run=client", "--dry-run=server"):
        return []
    return [Invocation(words, machine=Machine(given.operands[0], volumes=() if is_new else None))]


def _prints_secret(call: ToolCall) -> bool:
    if call.fits("config view --raw|--flatten, create token, whoami -t|--show-token, sa *-token"):
        return True
    if not call.fits("get secret|secrets|secret[!a-z]*|secrets[!a-z]*, view-secret, extract"):
        return False
    if call.words[0] != "get":
        return True
    formats = call.given("-o", "--output", "--template")
    return any(
        output in ("yaml", "json")
        or (re.search(r"\.data\b", output) and not re.search(_PUBLIC_PART, output))
        for output in formats
    )


_IN_POD = (
    Program("exec debug rsh", runs=_runs_in_pod),
    Program("run", runs=functools.partial(_runs_in_pod, is_new=True)),
)


def _runs_kubectl(args: list[str], _: str | None) -> list[Invocation]:
    """minikube wants a `--` before kubectl's own arguments."""
    return [Invocation(["kubectl", *(args[1:] if args[:1] == ["--"] else args)])]


_BUNDLED_KUBECTL = (Program("kubectl", runs=_runs_kubectl),)

ROWS = (
    Program(
        "minikube",
        subcommands=_BUNDLED_KUBECTL,
        traits=Trait.RUNS_TOOLS,
        destroys={Effect.DELETE_CLUSTER: "delete, node delete"},
        target=Target("-p --profile", "MINIKUBE_PROFILE"),
    ),
    Program(
        "eksctl",
        destroys={
            Effect.DELETE_CLUSTER: "DELETE",
            Effect.DISRUPT_WORKLOADS: "drain, scale --nodes=0|-N=0",
        },
        target=AWS_PROFILE,
    ),
    Program(
        "kind k3d clusterctl kwokctl ctlptl vcluster rosa crc tanzu omnictl",
        prints_secret="get kubeconfig, kubeconfig get, connect --print",
        destroys={Effect.DELETE_CLUSTER: "DELETE"},
    ),
    Program(
        "kops",
        destroys={
            Effect.DELETE_CLUSTER: "DELETE",
            Effect.APPLY_UNREVIEWED: "update|rolling-update --yes|-y",
        },
        target=Target("--name", "KOPS_CLUSTER_NAME"),
    ),
    Program(
        "rancher",
        prints_secret="token $, cluster|clusters kubeconfig|kf|add-node",
        subcommands=_BUNDLED_KUBECTL,
        traits=Trait.RUNS_TOOLS,
        destroys={Effect.DELETE_CLUSTER: "DELETE"},
    ),
    Program("karmadactl clusteradm", destroys={Effect.DELETE_CLUSTER: "unjoin|deinit"}),
    Program(
        "k0s",
        prints_secret="kubeconfig admin|create",
        subcommands=_BUNDLED_KUBECTL,
        traits=Trait.RUNS_TOOLS,
        destroys={Effect.DELETE_CLUSTER: _RESETS_NODE},
    ),
    Program("k0sctl kubeone", destroys={Effect.DELETE_CLUSTER: _RESETS_NODE}),
    Program(
        "kubeadm",
        prints_secret="token create|list, certs certificate-key, init phase upload-certs",
        destroys={Effect.DELETE_CLUSTER: _RESETS_NODE},
    ),
    Program(
        "microk8s",
        subcommands=_BUNDLED_KUBECTL,
        traits=Trait.RUNS_TOOLS,
        prints_secret="add-node, config $",
        destroys={Effect.DELETE_CLUSTER: (_RESETS_NODE, "leave|remove-node")},
    ),
    Program(
        "talosctl",
        prints_secret="kubeconfig [-]",
        destroys={Effect.DELETE_CLUSTER: (_RESETS_NODE, "wipe, etcd leave")},
        target=Target(
            "--context",
            stored=Setting("--talosconfig $TALOSCONFIG ~/.talos/config", "yaml", ("context",)),
        ),
    ),
    Program("rke", destroys={Effect.DELETE_CLUSTER: "remove, etcd snapshot-restore"}),
    Program("openshift-install", destroys={Effect.DELETE_CLUSTER: "destroy"}),
    Program(
        "k3s-uninstall.sh k3s-agent-uninstall.sh k3s-killall.sh rke2-uninstall.sh rke2-killall.sh",
        destroys={Effect.DELETE_CLUSTER: ALWAYS},
    ),
    Program(
        "kubectl oc",
        aliases="k kubecolor microk8s.kubectl",
        options="-o/--output= --from-file= --from-env-file=",
        global_options="-n/--namespace= --context= --cluster= --user= --kubeconfig= --kuberc= "
        "-s/--server= --token= --username= --password= --as= --as-group= --as-uid= --cache-dir= "
        "--as-user-extra= --certificate-authority= --client-certificate= --client-key= "
        "--tls-server-name= --request-timeout= --profile= --profile-output= -v/--v= --vmodule= "
        "--log-flush-frequency=",
        files=_kubectl_files,
        subcommands=(Program("delete", _DELETE_OPTIONS), *_IN_POD),
        prints_secret=_prints_secret,
        sql=Sql("-c --command", when="cnpg psql"),
        destroys={
            Effect.DELETE_WORKLOADS: """delete, adm prune --confirm,
                cnpg|virt|hns|kots|rabbitmq|minio DELETE,
                patch -p=*finalizers*|--patch=*finalizers* !-p=*finalizers?:[[]?[a-z]*,
                replace --raw=*/finalize, not delete pod|pods|po [a-z0-9]*|$[!me(]* $ !--all|-A|
                --all-namespaces|-l|--selector|--field-selector|--force|--grace-period=0,
                not delete pod/*|pods/*|po/* $ !--force|--grace-period=0""",
            Effect.DISRUPT_WORKLOADS: """drain|cordon, adm drain|cordon, taint ... *:noexecute,
                replace|apply --force, apply --prune, scale --replicas=0,
                patch -p=*replicas?:0*|-p=*replicas?:[!0-9]0*""",
        },
        target=Target(
            "--context --cluster -s --server",
            stored=_KUBECONFIG,
            switch=r"(?:config use(?:-context)?|config set current-context|ctx) (\S+)",
        ),
    ),
    Program(
        "helm",
        aliases="helm3",
        global_options="-n/--namespace= --kube-context= --kubeconfig= --kube-apiserver= "
        "--kube-as-group= --kube-as-user= --kube-ca-file= --kube-tls-server-name= --kube-token=",
        files=takes_names,
        destroys={
            Effect.DELETE_WORKLOADS: "uninstall|delete|del|un, secrets uninstall",
            Effect.DISRUPT_WORKLOADS: "upgrade --force|--force-replace|--reset-values, rollback",
            Effect.PUBLISH_PACKAGE: "push|cm-push",
        },
        target=_HELM_TARGET,
    ),
    Program(
        "helmfile",
        destroys={Effect.DELETE_WORKLOADS: "destroy|delete|down, --destroy"},
        target=_HELM_TARGET,
    ),
    Program(
        "helmsman helmwave", destroys={Effect.DELETE_WORKLOADS: "destroy|delete|down, --destroy"}
    ),
    Program(
        "argocd",
        prints_secret="account generate-token, admin initial-password",
        destroys={Effect.DELETE_WORKLOADS: "DELETE, app sync --prune|--force|--replace"},
        target=Target(
            "--server --argocd-context",
            "ARGOCD_SERVER",
            Setting(
                "--config $ARGOCD_CONFIG_DIR/config $XDG_CONFIG_HOME/argocd/config "
                "~/.config/argocd/config",
                "yaml",
                ("current-context",),
                more_paths=("~/.argocd/config",),
            ),
        ),
    ),
    Program(
        "flux istioctl linkerd cilium",
        prints_secret="create-remote-secret",
        destroys={
            Effect.DELETE_WORKLOADS: "uninstall|delete|destroy, not --export",
            Effect.PUBLISH_PACKAGE: "push artifact",
        },
        target=_KUBE_CONTEXT,
    ),
    Program(
        "glooctl operator-sdk longhornctl consul-k8s dapr kubectl-cnpg",
        destroys={Effect.DELETE_WORKLOADS: "uninstall|delete|destroy, not --export"},
    ),
    Program(
        "velero",
        destroys={
            Effect.DELETE_WORKLOADS: "uninstall|delete|destroy, not --export",
            Effect.RESTORE_DATABASE: "restore create --existing-resource-policy=update",
            Effect.DELETE_BACKUPS: "DELETE, expire",
        },
        target=Target("--kubecontext", stored=_KUBECONFIG),
    ),
    Program(
        "argo tkn kn kubecfg skaffold tilt devspace werf virtctl calicoctl timoni",
        destroys={
            Effect.DELETE_WORKLOADS: "DELETE, down|dismiss",
            Effect.PUBLISH_PACKAGE: "build --push, mod|artifact push",
        },
        target=_KUBE_CONTEXT,
    ),
    Program(
        "kapp",
        destroys={Effect.DELETE_WORKLOADS: "DELETE, down|dismiss"},
        target=Target("--kubeconfig-context", "KAPP_KUBECONFIG_CONTEXT", _KUBECONFIG),
    ),
    Program("kpt tk okteto", destroys={Effect.DELETE_WORKLOADS: "DELETE, down|dismiss"}),
    Program(
        "kubectx", traits=Trait.SWITCHES_TARGET, target=replace(_KUBE_CONTEXT, switch=r"(\S+)$")
    ),
    Program("stern k9s", target=_KUBE_CONTEXT),
    Program(
        "k3s",
        subcommands=_BUNDLED_KUBECTL,
        traits=Trait.RUNS_TOOLS,
        destroys={Effect.DELETE_CLUSTER: "server --cluster-reset"},
    ),
    Program("rke2", destroys={Effect.DELETE_CLUSTER: "server --cluster-reset"}),
    Program("aws-iam-authenticator", prints_secret="token"),
    Program("kubelogin", prints_secret="get-token"),
    Program("gke-gcloud-auth-plugin", prints_secret="!--version"),
)
