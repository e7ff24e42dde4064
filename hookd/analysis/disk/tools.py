"""Where each tool is told what to act on. A new tool is one row of `TARGETS`."""

import glob
import hashlib
from collections.abc import Callable
from typing import Any

import msgspec
from msgspec.structs import replace

from hookd.analysis.disk.stored import Key, Parser, as_ini, as_json, as_text, as_toml, as_yaml
from hookd.analysis.programs.effects.http import HTTP_CLIENTS


class Setting(msgspec.Struct, frozen=True):
    """A value in a tool's config file."""

    # The first that is set: a `--flag`, a `$VARIABLE`, or a path. `^name` is looked for upwards.
    paths: str
    parse: Parser = as_text
    key: Key = ()
    name: "Target | None" = None  # What stands for `{}` in the path and the key.
    # Given that path and the home directory, where the setting really is.
    moved: Callable[[str, str], str] | None = None
    set_by: str = ""  # A regex on the arguments of another tool that changes it, to its group.


class Target(msgspec.Struct, frozen=True):
    """The first of `flags` with `operands`, `variables` and `stored` to give a value counts."""

    flags: str = ""
    variables: str = ""
    stored: Setting | None = None
    # Regexes on the operands, joined by spaces. Within an operand, white space is `;`.
    operands: str = ""
    switch: str = ""  # The command that changes `stored`: to its group, or else to its `flags`.
    like_operands: str = ""  # The flags whose values count among the operands.
    accounts: str = ""  # The variables that count as well.
    chdir: str = ""
    has_leading_flags: bool = False  # After the first operand, they mean something else.
    uses_ssh: bool = False


def _default_profile(config: Any) -> list[Any]:
    return ["default"] if "default" in config else []


def _default_subscription(profile: Any) -> list[Any]:
    chosen = [one for one in profile.get("subscriptions") or () if one.get("isDefault")]
    return [one.get(key) for one in chosen for key in ("name", "id")]


def _mysql_host(options: Any) -> list[Any]:
    groups = ("client", "mysql", "client-server", "client-mariadb")
    return [one["host"] for name, one in options.items() if name in groups and "host" in one][-1:]


def _pulumi_workspace(project_file: str, home: str) -> str:
    digest = hashlib.sha1(project_file.encode(errors="replace"), usedforsecurity=False).hexdigest()
    pattern = f"{glob.escape(home)}/.pulumi/workspaces/*-{digest}-workspace.json"
    return min(glob.glob(pattern), default=pattern)


_FIRST = r"^(\w+://\S+)|^(?:\S*@)?([^\s:]+)"
_URL = r"(?<!\S)(?:jdbc:)?([\w+]+://\S+|\$(?i:\w*(?:url|uri|dsn)\w*))"
_REMOTE_PATH = rf"{_URL}|(?<!\S)(?:[^\s@/]+@)?([\w.$-]+):"
_HOST = "-h --host"
_ACCOUNTS = "AWS_PROFILE AWS_VAULT GOOGLE_PROJECT GOOGLE_CLOUD_PROJECT ARM_SUBSCRIPTION_ID"

_KUBECONFIG = Setting(
    "--kubeconfig $KUBECONFIG ~/.kube/config",
    as_yaml,
    ("current-context",),
    set_by=r"update-kubeconfig .*--(?:name|alias)[ =](\S+)"
    r"|get-credentials (?:(\w\S*)|.*?(?<!\S)(?:-n|--name)[ =](\S+))",
)
_KUBE = Target("--context --kube-context", stored=_KUBECONFIG)
_AWS = Target(
    "--profile --aws-profile",
    "AWS_PROFILE AWS_DEFAULT_PROFILE AWS_VAULT",
    Setting("$AWS_CONFIG_FILE ~/.aws/config", as_ini, _default_profile),
)
_GCLOUD_CONFIGURATION = Target(
    "--configuration",
    "CLOUDSDK_ACTIVE_CONFIG_NAME",
    Setting("$CLOUDSDK_CONFIG/active_config ~/.config/gcloud/active_config"),
    switch=r"config configurations activate (\S+)",
)
_GCLOUD = Target(
    "--project --project_id",
    "CLOUDSDK_CORE_PROJECT",
    Setting(
        "$CLOUDSDK_CONFIG/configurations/config_{} ~/.config/gcloud/configurations/config_{}",
        as_ini,
        ("core", "project"),
        _GCLOUD_CONFIGURATION,
    ),
    operands=r"^projects (?:un)?delete (\S+)",
    switch=r"config set (?:core/)?project (\S+)",
)
_DOCKER = Target(
    "-c --context -H --host",
    "DOCKER_CONTEXT DOCKER_HOST",
    Setting(
        "--config/config.json $DOCKER_CONFIG/config.json ~/.docker/config.json",
        as_json,
        ("currentContext",),
    ),
    switch=r"context use (\S+)",
    has_leading_flags=True,
)
_POSTGRES = Target(
    _HOST,
    "PGHOST PGHOSTADDR",
    Setting(
        "$PGSERVICEFILE ~/.pg_service.conf",
        as_ini,
        ("{}", "host"),
        Target("", "PGSERVICE", operands=r"\bservice=([\w.-]+)", like_operands="-d --dbname"),
    ),
    operands=rf"{_URL}|(?<![^ ;])host(?:addr)?='?([^ ;']+)",
    like_operands="-d --dbname",
)
_SSH = Target(operands=_FIRST, uses_ssh=True)

TARGETS = {
    # Clusters and containers
    "kubectl oc": Target(
        "--context --cluster -s --server",
        stored=_KUBECONFIG,
        switch=r"(?:config use(?:-context)?|config set current-context|ctx) (\S+)",
    ),
    "kubectx": replace(_KUBE, switch=r"(\S+)$"),
    "helm helmfile": Target("--kube-context --kube-apiserver", "HELM_KUBECONTEXT", _KUBECONFIG),
    "flux istioctl linkerd cilium argo tkn kn kubecfg skaffold tilt devspace werf virtctl "
    "calicoctl timoni stern k9s": _KUBE,
    "velero": Target("--kubecontext", stored=_KUBECONFIG),
    "kapp": Target("--kubeconfig-context", "KAPP_KUBECONFIG_CONTEXT", _KUBECONFIG),
    "argocd": Target(
        "--server --argocd-context",
        "ARGOCD_SERVER",
        Setting("--config ~/.config/argocd/config", as_yaml, ("current-context",)),
    ),
    "talosctl": Target(
        "--context",
        stored=Setting("--talosconfig $TALOSCONFIG ~/.talos/config", as_yaml, ("context",)),
    ),
    "kops": Target("--name", "KOPS_CLUSTER_NAME"),
    "minikube": Target("-p --profile", "MINIKUBE_PROFILE"),
    "docker docker-compose": _DOCKER,
    "podman podman-remote": Target(
        "-c --connection --url", "CONTAINER_CONNECTION CONTAINER_HOST", has_leading_flags=True
    ),
    # Clouds
    "aws sam cdk aws-cdk eksctl eb copilot s5cmd aws-nuke cloud-nuke chalice ampx rain": _AWS,
    "serverless sls osls sst": replace(
        _AWS, flags="-s --stage --aws-profile", accounts="AWS_PROFILE"
    ),
    "gcloud gsutil bq cbt": _GCLOUD,
    "az": Target(
        "--subscription",
        stored=Setting(
            "$AZURE_CONFIG_DIR/azureProfile.json ~/.azure/azureProfile.json",
            as_json,
            _default_subscription,
        ),
        switch=r"account set(?: (\S+))?",
        like_operands="-s -n",
    ),
    "azd": Target(
        "-e --environment",
        "AZURE_ENV_NAME",
        Setting("^.azure/config.json", as_json, ("defaultEnvironment",)),
        switch=r"env select (\S+)",
    ),
    "doctl": Target(
        "--context",
        "DIGITALOCEAN_CONTEXT",
        Setting(
            "$XDG_CONFIG_HOME/doctl/config.yaml ~/.config/doctl/config.yaml", as_yaml, ("context",)
        ),
    ),
    "hcloud": Target(
        "--context",
        "HCLOUD_CONTEXT",
        Setting("--config $HCLOUD_CONFIG ~/.config/hcloud/cli.toml", as_toml, ("active_context",)),
        switch=r"context use (\S+)",
    ),
    "scw": Target(
        "-p --profile",
        "SCW_PROFILE",
        Setting("$SCW_CONFIG_PATH ~/.config/scw/config.yaml", as_yaml, ("active_profile",)),
    ),
    "oci": Target("--profile", "OCI_CLI_PROFILE"),
    "openstack": Target("--os-cloud --os-project-name", "OS_CLOUD OS_PROJECT_NAME"),
    "databricks": Target("-p --profile -t --target", "DATABRICKS_CONFIG_PROFILE DATABRICKS_HOST"),
    "snow snowsql": Target("-c --connection", "SNOWFLAKE_DEFAULT_CONNECTION_NAME"),
    "govc": Target("-u", "GOVC_URL"),
    # Infrastructure
    "terraform tofu opentofu terragrunt": Target(
        variables="TF_WORKSPACE",
        stored=Setting("$TF_DATA_DIR/environment .terraform/environment"),
        operands=r"^workspace delete (\S+)",
        switch=r"workspace (?:select|new) (\S+)",
        accounts=_ACCOUNTS,
        chdir="-chdir --working-dir",
    ),
    "pulumi": Target(
        "-s --stack",
        "PULUMI_STACK",
        Setting("^Pulumi.yaml", as_json, ("stack",), moved=_pulumi_workspace),
        operands=r"^stack rm (\S+)",
        switch=r"stack (?:select|init) (\S+)",
        accounts=_ACCOUNTS,
        chdir="-C",
    ),
    "ansible ansible-playbook": Target("-i --inventory -l --limit", "ANSIBLE_INVENTORY"),
    "kamal mrsk": Target("-d --destination"),
    "juju": Target("-m --model", "JUJU_MODEL"),
    "bosh": Target("-e --environment", "BOSH_ENVIRONMENT"),
    # Registries and hosts
    "npm pnpm yarn bun": Target("--registry"),
    "cargo": Target("--registry"),
    "twine": Target("-r --repository --repository-url", "TWINE_REPOSITORY_URL TWINE_REPOSITORY"),
    "git": Target(operands=r"^push (?:(\w+://\S+)|(?:\S+@)?([^\s:]+))"),
    "gh": Target("-R --repo --hostname", "GH_REPO GH_HOST"),
    "glab": Target("-R --repo --hostname", "GITLAB_HOST"),
    "heroku": Target("-a --app -r --remote", "HEROKU_APP"),
    "fly flyctl": Target("-a --app", "FLY_APP", Setting("--config fly.toml", as_toml, ("app",))),
    "firebase firebase-tools": Target("-P --project"),
    "wrangler": Target("-e --env", "CLOUDFLARE_ENV"),
    "railway doppler infisical": Target("-e --environment --env --config"),
    "supabase": Target("--project-ref --db-url"),
    # Databases
    "psql pgcli pgbench pg_dump pg_dumpall pg_restore dropdb createdb dropuser vacuumdb": _POSTGRES,
    "mysql mariadb mycli mysqladmin mariadb-admin mysqldump mariadb-dump mysqlimport": Target(
        _HOST,
        "MYSQL_HOST",
        Setting("--defaults-file --defaults-extra-file ~/.my.cnf", as_ini, _mysql_host),
        operands=_URL,
    ),
    "mongosh mongo mongodump mongorestore mongoimport mongoexport": Target(
        f"{_HOST} --uri", operands=rf"{_URL}|^([\w.-]+)(?::\d+)?/\w+(?: |$)"
    ),
    "redis-cli valkey-cli keydb-cli iredis": Target("-h -u --url", has_leading_flags=True),
    "sqlcmd": Target("-S --server", "SQLCMDSERVER"),
    "clickhouse-client clickhouse": Target(_HOST, "CLICKHOUSE_HOST", operands=_URL),
    "cockroach": Target("--host --url", "COCKROACH_URL COCKROACH_HOST"),
    "cqlsh": Target(variables="CQLSH_HOST", operands=_FIRST),
    "influx": Target("--host", "INFLUX_HOST"),
    "usql": Target(operands=_URL),
    "prisma drizzle-kit dbmate sqlx diesel sea-orm-cli knex sequelize sequelize-cli": Target(
        "--url --database-url --env", "DATABASE_URL"
    ),
    "alembic manage.py django-admin": Target(variables="DATABASE_URL"),
    "rails rake": Target("-e --environment", "DATABASE_URL RAILS_ENV", operands=r"RAILS_ENV=(\S+)"),
    "flyway": Target("-url", "FLYWAY_URL"),
    "liquibase": Target("--url", "LIQUIBASE_COMMAND_URL"),
    "migrate": Target("-database"),
    "dbt": Target("-t --target", "DBT_TARGET"),
    # Services and machines
    "vault bao": Target("-address --address", "VAULT_ADDR BAO_ADDR"),
    "consul": Target("-http-addr", "CONSUL_HTTP_ADDR"),
    "nomad": Target("-address", "NOMAD_ADDR"),
    "etcdctl": Target("--endpoints", "ETCDCTL_ENDPOINTS"),
    "nats": Target("-s --server --context", "NATS_URL NATS_CONTEXT"),
    "temporal": Target("--address --env", "TEMPORAL_ADDRESS"),
    "rabbitmqctl": Target("-n --node", "RABBITMQ_NODENAME"),
    "restic": Target("-r --repo", "RESTIC_REPOSITORY"),
    HTTP_CLIENTS: Target(
        "--url",
        operands=rf"{_URL}|(?:^|^[A-Z]+ )(localhost|[\w-]+(?:\.[\w-]+)+)(?::\d+)?(?:[/ ]|$)",
    ),
    "ssh autossh mosh sftp ssh-copy-id": _SSH,
    "scp rsync": replace(_SSH, operands=_REMOTE_PATH),
    "rclone": Target(operands=_REMOTE_PATH),
    "systemctl": Target("-H --host -M --machine"),
    "ipmitool": Target("-H"),
    "virsh": Target("-c --connect", "LIBVIRT_DEFAULT_URI"),
}

# For the other tools that a pack guards: the flags that are usual in its field.
_SERVER = "--host --hostname --server --url --uri --endpoint --address"
TARGETS_BY_PACK = {
    "database": Target(f"{_SERVER} --env"),
    "cloud": Target("--profile --project --context"),
    "kubernetes": Target("--context --kube-context --cluster"),
    "infrastructure": Target("--profile --stage --stack --workspace --env --environment"),
    "hosting": Target("--app --project --site --env --environment"),
    "services": Target(f"{_SERVER} --bootstrap-server --brokers --context --profile --env"),
}
