"""The tools of the clouds and of their storage."""

from typing import Any

from hookd.analysis.programs import senders
from hookd.analysis.programs.credentials import or_setting, unless_narrowed
from hookd.analysis.programs.effects import Effect
from hookd.analysis.programs.launchers import runs_remotely
from hookd.analysis.programs.program import Program, Sql
from hookd.analysis.programs.targets import Setting, Target

_GCLOUD_OPTIONS = (
    "--project= --account= --configuration= --billing-project= --impersonate-service-account= "
    "--access-token-file= --flags-file= --flatten= --format= --trace-token= --verbosity= "
    "--zone= --region= --location= --filter="
)
_GCLOUD_CONFIGURATION = Target(
    "--configuration",
    "CLOUDSDK_ACTIVE_CONFIG_NAME",
    Setting("$CLOUDSDK_CONFIG/active_config ~/.config/gcloud/active_config"),
    switch=r"config configurations activate (\S+)",
)
_GCLOUD_PROJECT = Target(
    "--project --project_id",
    "CLOUDSDK_CORE_PROJECT",
    Setting(
        "$CLOUDSDK_CONFIG/configurations/config_{} ~/.config/gcloud/configurations/config_{}",
        "ini",
        ("core", "project"),
        _GCLOUD_CONFIGURATION,
        default_name="default",
    ),
    operands=r"^projects (?:un)?delete (\S+)",
    switch=r"config set (?:core/)?project (\S+)",
)
# Changes that take away what protects the data, or stop all of a service's work.
_UNPROTECTS = """--no-deletion-protection|--no-deletion-protection-enabled|--no-backup|
    --no-enable-termination-protection|--no-disable-api-termination|--backup-retention-period=0"""
_TO_ZERO = "--desired-count=0|--desired-capacity=0|--reserved-concurrent-executions=0"
_AWS_DELETING_VERBS = """delete terminate deregister destroy deprovision remove revoke disable
    detach purge disassociate flush deactivate"""
_AWS_DELETES = "|".join(
    f"{modifier}{verb}-*"
    for modifier in ("", "batch-", "bulk-", "admin-", "force-")
    for verb in _AWS_DELETING_VERBS.split()
)
_UPLOADS_OBJECTS = senders.uploads("copy|cp|put|sync|pipe|upload-file")
_DELETES_OR_REBUILDS = """DELETE, ... rebuild|reinstall|detach, instance restore,
    * backup-restore --overwrite, not * enable-protection"""
_SNOWFLAKE_CONNECTION = Target("-c --connection", "SNOWFLAKE_DEFAULT_CONNECTION_NAME")


def _nested_remote_command(path: str, host: str, script: str) -> Program:
    """For a subcommand, some levels down, with one option for a machine and one for a script."""
    name, _, rest = path.partition(" ")
    if rest:
        return Program(name, subcommands=(_nested_remote_command(rest, host, script),))
    runs = runs_remotely(f"! {host}= {script}=", host=(host,), script=(script,), anywhere=True)
    return Program(name, runs=runs)


def _default_profile(config: Any) -> list[Any]:
    return ["default"] if "default" in config else []


def _default_subscription(profile: Any) -> list[Any]:
    chosen = [entry for entry in profile.get("subscriptions") or () if entry.get("isDefault")]
    return [entry.get(key) for entry in chosen for key in ("name", "id")]


AWS_PROFILE = Target(
    "--profile --aws-profile",
    "AWS_DEFAULT_PROFILE AWS_PROFILE AWS_VAULT",
    Setting("$AWS_CONFIG_FILE ~/.aws/config", "ini", _default_profile),
)

ROWS = (
    Program(
        "aws",
        aliases="awsv2 aws2 aws-cli",
        global_options="--profile= --region= --endpoint-url= --output= --query= --color= "
        "--ca-bundle= --cli-read-timeout= --cli-connect-timeout= --cli-binary-format=",
        subcommands=(_nested_remote_command("ecs execute-command", "--task", "--command"),),
        sends=senders.uploads(
            "s3 cp|mv|sync ... s3://* $, s3api put-object, sns publish, sqs send-message"
        ),
        prints_secret=(
            or_setting(
                "configure export-credentials, configure get aws_access_key_id", "configure get"
            ),
            unless_narrowed(
                """sts get-session-token|get-federation-token|assume-role*,
                sso get-role-credentials, ecr|ecr-public get-login*|get-authorization-token,
                codeartifact get-authorization-token, eks get-token, rds generate-db-auth-token,
                iam create-access-key, ec2 get-password-data|create-key-pair, kms decrypt,
                secretsmanager get-secret-value|batch-get-secret-value,
                ssm get-parameter* --with-decryption, apigateway get-api-key* --include-value*,
                iam create-service-specific-credential|reset-service-specific-credential,
                redshift* get-cluster-credentials*|get-credentials, ssm create-activation,
                iot create-keys-and-certificate !--private-key-outfile, sso-oidc create-token,
                lightsail get-instance-access-details|download-default-key-pair|create-key-pair|
                get-relational-database-master-user-password, dsql generate-db-connect*,
                cognito-idp *initiate-auth, cognito-identity get-credentials-for-identity,
                not --endpoint-url=*localhost*|--endpoint-url=*127.0.0.1*"""
            ),
        ),
        sql=Sql(
            "--query-string --sql --sqls --statement", when="athena|rds-data|redshift-data|dynamodb"
        ),
        destroys={
            Effect.RESTORE_DATABASE: """redshift-serverless restore-from-*,
                ds restore-from-snapshot, fsx restore-volume-from-snapshot,
                ec2 create-replace-root-volume-task""",
            Effect.PUBLISH_PACKAGE: "ecr|ecr-public put-image, lightsail push-container-image",
            Effect.DELETE_OBJECTS: """s3 rm|rb, s3 sync --delete, s3 mv s3://* --recursive,
                s3api delete-object|delete-objects|delete-bucket|put-bucket-lifecycle*,
                s3api put-bucket-versioning --versioning-configuration=*Suspended*,
                glacier delete-archive|delete-vault""",
            Effect.DELETE_RESOURCE: f"""* {_AWS_DELETES}|delete|deregister|unsubscribe|
                release-address|release-hosts|release-static-ip|schedule-key-deletion|
                close-account|decrease-stream-retention-*|leave-organization|cancel-spot-*|
                cancel-capacity-*|stop-logging|reset-db-*|stop-configuration-recorder|rebuild-*|
                backtrack-db-cluster, iam update-access-key --status=Inactive,
                logs put-retention-policy, cloudfront create-invalidation --paths=/[*],
                * modify-*|update-*|set-*|put-* {_UNPROTECTS}|{_TO_ZERO},
                route53 change-resource-record-sets --change-batch=*DELETE*,
                dynamodb batch-write-item --request-items=*DeleteRequest*,
                not ssm terminate-session, not sqs delete-message*,
                not * remove-tags*|delete-tags, not ... help $, not configure|help,
                not --generate-cli-skeleton""",
        },
        target=AWS_PROFILE,
    ),
    Program(
        "gcloud",
        global_options=_GCLOUD_OPTIONS,
        subcommands=(
            Program(
                "compute",
                subcommands=(
                    Program(
                        "ssh",
                        runs=runs_remotely(
                            f"{_GCLOUD_OPTIONS} --command=", script=("--command",), login=True
                        ),
                    ),
                ),
            ),
        ),
        sends=senders.uploads("... cp|mv|rsync ... gs://* $"),
        prints_secret="""... auth ... print-*-token, ... secrets versions access !--out-file,
            config config-helper, ... api-keys get-key-string, ... hmac create,
            ... keys create [-]|/dev/stdout,
            ... generate-login-token|reset-windows-password|get-auth-string""",
        sql=Sql("--sql --ddl", when="spanner, sql connect"),
        destroys={
            Effect.RESTORE_DATABASE: """... sql instances restore-backup,
                ... firestore|datastore import, ... redis instances import,
                ... filestore instances restore|revert""",
            Effect.PUBLISH_PACKAGE: "... builds submit -t|--tag|--pack, ... images add-tag",
            Effect.DELETE_OBJECTS: """... storage rm,
                ... storage buckets|objects|folders delete,
                ... storage rsync --delete-unmatched-destination-objects !-n""",
            Effect.DELETE_RESOURCE: f"""DELETE, deploy delete, ... patch|update {_UNPROTECTS},
                --delete-all-existing, ... services|versions|service-accounts|keys disable,
                ... billing projects unlink, ... sql backups restore, ... subscriptions seek,
                ... projects set-iam-policy, ... detach-disk|abandon-instances,
                ... resize --num-nodes=0|--size=0,
                not ... remove-labels|remove-tags|remove-metadata,
                not alpha|beta config|components, not auth|topic|help""",
        },
        target=_GCLOUD_PROJECT,
    ),
    Program(
        "az",
        global_options="--subscription= -g/--resource-group= -n/--name= -o/--output= --query=",
        subcommands=(_nested_remote_command("vm run-command invoke", "-n", "--scripts"),),
        sends=senders.uploads("storage ... upload*"),
        prints_secret=unless_narrowed(
            """account get-access-token, keyvault secret show, ... keys list|renew, ... list-keys,
        ... show-connection-string, acr credential show, acr login --expose-token|-t,
        ad sp create-for-rbac, ad ... credential reset, ... list-publishing-*,
        ... appsettings list, ... generate-sas, ... admin-key show|renew, ... credential generate,
        appconfig credential list, staticwebapp secrets list, signalr key list,
        aks get-credentials -f=-|--file=-"""
        ),
        destroys={
            Effect.RESTORE_DATABASE: """redis import, storage blob restore, ... volume revert,
                webapp config backup restore --overwrite, webapp config snapshot restore,
                backup restore --restore-mode=[Oo]riginal*""",
            Effect.PUBLISH_PACKAGE: "acr build !--no-push, acr import",
            Effect.BYPASS_PROTECTION: """repos pr update|create --bypass-policy,
                repos policy ... create|update""",
            Effect.DELETE_OBJECTS: """storage blob|container|file|share|fs|directory DELETE,
                storage remove, storage blob sync !--delete-destination=false""",
            Effect.DELETE_RESOURCE: """DELETE, ... sub|test|run|move delete,
                deployment ... create --mode=[Cc]omplete, vm|vmss reimage,
                --delete-backup-data=true, ad ... credential reset !--append,
                acr run --cmd=*purge*, ... key|keys|credential renew|regenerate,
                account subscription cancel, ... scale --node-count=0|--new-capacity=0,
                ... disk detach, not account clear, not cache|bicep|find""",
            Effect.DELETE_BY_HTTP: "rest -m=[Dd][Ee]*|--method=[Dd][Ee]*",
        },
        target=Target(
            "--subscription",
            stored=Setting(
                "$AZURE_CONFIG_DIR/azureProfile.json ~/.azure/azureProfile.json",
                "json",
                _default_subscription,
            ),
            switch=r"account set(?: (\S+))?",
            like_operands="-s -n",
        ),
    ),
    Program(
        "gsutil",
        sends=senders.uploads("... cp|mv|rsync ... gs://* $"),
        destroys={Effect.DELETE_OBJECTS: "rm|rb, rsync -d !-n, lifecycle set, versioning set off"},
        target=_GCLOUD_PROJECT,
    ),
    Program(
        "azcopy",
        sends=_UPLOADS_OBJECTS,
        destroys={
            Effect.DELETE_OBJECTS: """rm|remove,
                sync --delete-destination=true|--delete-destination=prompt"""
        },
    ),
    Program(
        "s3cmd",
        sends=_UPLOADS_OBJECTS,
        destroys={Effect.DELETE_OBJECTS: "del|rm|rb|expire, sync|dsync --delete-removed, not -n"},
    ),
    Program(
        "s4cmd",
        destroys={Effect.DELETE_OBJECTS: "del|rm|rb|expire, sync|dsync --delete-removed, not -n"},
    ),
    Program(
        "s5cmd",
        sends=_UPLOADS_OBJECTS,
        destroys={Effect.DELETE_OBJECTS: "rm|rb, sync --delete"},
        target=AWS_PROFILE,
    ),
    Program(
        "mc mcli minio-client",
        prints_secret="admin ... svcacct add, alias export",
        sends=_UPLOADS_OBJECTS,
        destroys={
            Effect.DELETE_OBJECTS: """rm|rb, mirror --remove, admin DELETE,
                ilm|replicate DELETE, not --fake"""
        },
    ),
    Program(
        "b2 b2v3 b2v4 backblaze-b2",
        sends=_UPLOADS_OBJECTS,
        destroys={
            Effect.DELETE_OBJECTS: "DELETE, sync --delete|--keep-days|--keepDays, not --dryRun"
        },
    ),
    Program(
        "ossutil ossutil64 coscli coscmd obsutil qshell uplink juicefs gdrive dbxcli",
        destroys={Effect.DELETE_OBJECTS: "DELETE, sync --delete"},
    ),
    Program(
        "oci",
        destroys={
            Effect.DELETE_OBJECTS: "os object sync --delete",
            Effect.DELETE_RESOURCE: "DELETE",
        },
        target=Target("--profile", "OCI_CLI_PROFILE"),
    ),
    Program(
        "swift",
        destroys={
            Effect.DELETE_OBJECTS: "delete",
            Effect.PUBLISH_PACKAGE: "package-registry publish",
        },
    ),
    Program(
        "hdfs hadoop",
        destroys={Effect.DELETE_OBJECTS: "dfs|fs -rm|-rmr|-expunge, namenode -format"},
    ),
    Program(
        "bq",
        sql=Sql(in_operands=True, when="query"),
        destroys={Effect.DELETE_RESOURCE: "rm|truncate, load|query --replace, cp -f|--force"},
        target=_GCLOUD_PROJECT,
    ),
    Program(
        "cbt",
        destroys={
            Effect.DELETE_RESOURCE: """deletetable|deleteinstance|deletecluster|deletefamily|
                deleteallrows|deleteappprofile"""
        },
        target=_GCLOUD_PROJECT,
    ),
    Program(
        "azd",
        prints_secret="auth token, env get-values",
        destroys={Effect.DELETE_RESOURCE: "down, env remove"},
        target=Target(
            "-e --environment",
            "AZURE_ENV_NAME",
            Setting("^.azure/config.json", "json", ("defaultEnvironment",)),
            switch=r"env select (\S+)",
        ),
    ),
    Program(
        "doctl",
        prints_secret="""auth token, registry docker-config, ... kubeconfig show,
            databases|db connection""",
        destroys={
            Effect.DELETE_RESOURCE: """DELETE, compute droplet-action rebuild|restore,
                compute * d, not auth, not ... kubeconfig"""
        },
        target=Target(
            "--context",
            "DIGITALOCEAN_CONTEXT",
            Setting(
                "--config $XDG_CONFIG_HOME/doctl/config.yaml ~/.config/doctl/config.yaml",
                "yaml",
                ("context",),
                more_paths=("~/Library/Application Support/doctl/config.yaml",),
            ),
        ),
    ),
    Program(
        "hcloud",
        destroys={Effect.DELETE_RESOURCE: _DELETES_OR_REBUILDS},
        target=Target(
            "--context",
            "HCLOUD_CONTEXT",
            Setting(
                "--config $HCLOUD_CONFIG ~/.config/hcloud/cli.toml", "toml", ("active_context",)
            ),
            switch=r"context use (\S+)",
        ),
    ),
    Program(
        "linode-cli linode lin vultr-cli vultr",
        destroys={Effect.DELETE_RESOURCE: _DELETES_OR_REBUILDS},
    ),
    Program(
        """aliyun tccli civo upctl nova cinder glance neutron heat ovhcloud ionosctl yc metal
        slcli cmk stackit nebius hwcloud ncloud cntb lsh gscloud kamatera runpodctl vastai
        ecs-cli lightsailctl""",
        destroys={Effect.DELETE_RESOURCE: "DELETE"},
    ),
    Program("copilot", destroys={Effect.DELETE_RESOURCE: "DELETE"}, target=AWS_PROFILE),
    Program(
        "databricks",
        prints_secret="auth token|env, secrets get-secret",
        sql=Sql(in_operands=True, when="sql|query"),
        destroys={Effect.DELETE_RESOURCE: "DELETE"},
        target=Target(
            "-p --profile",
            "DATABRICKS_CONFIG_PROFILE",
            also=Target("-t --target", "DATABRICKS_HOST"),
        ),
    ),
    Program("exo", destroys={Effect.DELETE_RESOURCE: "DELETE, compute instance reset|reinstall"}),
    Program(
        "govc",
        destroys={
            Effect.DELETE_RESOURCE: "DELETE",
            Effect.DESTROY_STORAGE: "*[./]destroy|*.rm|*.remove|snapshot.revert",
        },
        target=Target("-u", "GOVC_URL"),
    ),
    Program(
        "ibmcloud bx", prints_secret="iam oauth-tokens", destroys={Effect.DELETE_RESOURCE: "DELETE"}
    ),
    Program(
        "openstack",
        prints_secret="token issue",
        destroys={Effect.DELETE_RESOURCE: "DELETE, server rebuild, volume|share revert"},
        target=Target(
            "--os-cloud", "OS_CLOUD", also=Target("--os-project-name", "OS_PROJECT_NAME")
        ),
    ),
    Program(
        "scw",
        destroys={Effect.DELETE_RESOURCE: "DELETE"},
        target=Target(
            "-p --profile",
            "SCW_PROFILE",
            Setting(
                "$SCW_CONFIG_PATH $XDG_CONFIG_HOME/scw/config.yaml ~/.config/scw/config.yaml",
                "yaml",
                ("active_profile",),
            ),
        ),
    ),
    Program(
        "snow",
        sql=Sql("-e --execute -q --query", when="sql"),
        destroys={Effect.DELETE_RESOURCE: "DELETE"},
        target=_SNOWFLAKE_CONNECTION,
    ),
    Program("eb", destroys={Effect.DELETE_RESOURCE: "terminate"}, target=AWS_PROFILE),
    Program("aws-nuke", destroys={Effect.DELETE_RESOURCE: "--no-dry-run"}, target=AWS_PROFILE),
    Program("gcp-nuke azure-nuke", destroys={Effect.DELETE_RESOURCE: "--no-dry-run"}),
    Program("cloud-nuke", destroys={Effect.DELETE_RESOURCE: "aws|gcp"}, target=AWS_PROFILE),
    Program("awsweeper", destroys={Effect.DELETE_RESOURCE: "*"}),
    Program("ray", destroys={Effect.DELETE_RESOURCE: "down"}),
    Program("sky", destroys={Effect.DELETE_RESOURCE: "down, storage delete"}),
    Program("snowsql", sql=Sql("-q --query", when="..., not local"), target=_SNOWFLAKE_CONNECTION),
)
