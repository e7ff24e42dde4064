"""What the tools of the clouds, and of their storage, destroy."""

from hookd.analysis.programs.patterns import SCRIPT_RUNNERS, Table, names, script

# Changes that take away what protects the data, or stop all of a service's work.
_UNPROTECTS = """--no-deletion-protection|--no-deletion-protection-enabled|--no-backup|
    --no-enable-termination-protection|--no-disable-api-termination|--backup-retention-period=0"""
_TO_ZERO = "--desired-count=0|--desired-capacity=0|--reserved-concurrent-executions=0"
_AWS_DELETES = "|".join(
    f"{modifier}{verb}-*"
    for modifier in ("", "batch-", "bulk-", "admin-", "force-")
    for verb in names(
        """delete terminate deregister destroy deprovision remove revoke disable detach purge
        disassociate flush deactivate"""
    )
)

CLOUD: Table = {
    "delete-objects": {
        "aws": """s3 rm|rb, s3 sync --delete, s3 mv s3://* --recursive,
            s3api delete-object|delete-objects|delete-bucket|put-bucket-lifecycle*,
            s3api put-bucket-versioning --versioning-configuration=*Suspended*,
            glacier delete-archive|delete-vault""",
        "gcloud": """... storage rm, ... storage buckets|objects|folders delete,
            ... storage rsync --delete-unmatched-destination-objects !-n""",
        "gsutil": "rm|rb, rsync -d !-n, lifecycle set, versioning set off",
        "az": """storage blob|container|file|share|fs|directory DELETE, storage remove,
            storage blob sync !--delete-destination=false""",
        "azcopy": "rm|remove, sync --delete-destination=true|--delete-destination=prompt",
        "s3cmd s4cmd": "del|rm|rb|expire, sync|dsync --delete-removed, not -n",
        "s5cmd": "rm|rb, sync --delete",
        "mc mcli minio-client": """rm|rb, mirror --remove, admin DELETE, ilm|replicate DELETE,
            not --fake""",
        "b2 b2v3 b2v4 backblaze-b2": "DELETE, sync --delete|--keep-days|--keepDays, not --dryRun",
        "ossutil ossutil64 coscli coscmd obsutil qshell uplink juicefs gdrive dbxcli": (
            "DELETE, sync --delete"
        ),
        "oci": "os object sync --delete",
        "swift": "delete",
        "hdfs hadoop": "dfs|fs -rm|-rmr|-expunge, namenode -format",
    },
    "delete-resource": {
        "aws": f"""* {_AWS_DELETES}|delete|deregister|unsubscribe|release-address|release-hosts|
            release-static-ip|schedule-key-deletion|close-account|decrease-stream-retention-*|
            leave-organization|cancel-spot-*|cancel-capacity-*|stop-logging|reset-db-*|
            stop-configuration-recorder|rebuild-*|backtrack-db-cluster,
            iam update-access-key --status=Inactive, logs put-retention-policy,
            cloudfront create-invalidation --paths=/[*],
            * modify-*|update-*|set-*|put-* {_UNPROTECTS}|{_TO_ZERO},
            route53 change-resource-record-sets --change-batch=*DELETE*,
            dynamodb batch-write-item --request-items=*DeleteRequest*,
            not ssm terminate-session,
            not sqs delete-message*, not * remove-tags*|delete-tags, not ... help $,
            not configure|help, not --generate-cli-skeleton""",
        "gcloud": f"""DELETE, deploy delete, ... patch|update {_UNPROTECTS}, --delete-all-existing,
            ... services|versions|service-accounts|keys disable, ... billing projects unlink,
            ... sql backups restore, ... subscriptions seek, ... projects set-iam-policy,
            ... detach-disk|abandon-instances, ... resize --num-nodes=0|--size=0,
            not ... remove-labels|remove-tags|remove-metadata,
            not alpha|beta config|components, not auth|topic|help""",
        "bq": "rm|truncate, load|query --replace, cp -f|--force",
        "cbt": """deletetable|deleteinstance|deletecluster|deletefamily|deleteallrows|
            deleteappprofile""",
        "az": """DELETE, ... sub|test|run|move delete,
            deployment ... create --mode=[Cc]omplete, vm|vmss reimage,
            --delete-backup-data=true, ad ... credential reset !--append, acr run --cmd=*purge*,
            ... key|keys|credential renew|regenerate, account subscription cancel,
            ... scale --node-count=0|--new-capacity=0, ... disk detach,
            not account clear, not cache|bicep|find""",
        "azd": "down, env remove",
        "remove-az*": "",
        "doctl": """DELETE, compute droplet-action rebuild|restore, compute * d, not auth,
            not ... kubeconfig""",
        "hcloud linode-cli linode lin vultr-cli vultr": """DELETE, ... rebuild|reinstall|detach,
            not * enable-protection""",
        """oci ibmcloud bx aliyun tccli scw exo civo upctl openstack nova cinder glance neutron heat
        ovhcloud ionosctl yc metal slcli cmk stackit nebius hwcloud ncloud govc cntb lsh gscloud
        kamatera runpodctl vastai databricks snow copilot ecs-cli lightsailctl""": "DELETE",
        "exo": "compute instance reset|reinstall",
        "eb": "terminate",
        "aws-nuke gcp-nuke azure-nuke": "--no-dry-run",
        "cloud-nuke": "aws|gcp",
        "awsweeper": "*",
        "ray": "down",
        "sky": "down, storage delete",
    },
}

INFRASTRUCTURE: Table = {
    "destroy-infrastructure": {
        "terraform tofu opentofu": "destroy, apply -destroy|--destroy",
        "terragrunt tg terramate atmos terraspace": """... destroy|destroy-all, ... apply -destroy,
            down, all down, not ... plan|output|show""",
        "pulumi": "destroy|down|dn, not --preview-only",
        "cdk aws-cdk cdktf cdktf-cli cdktn cdk8s alchemy": "destroy",
        "serverless sls osls sst": "remove",
        "sam chalice zappa sceptre stacker stack_master rain formica runway arc architect": (
            "delete|destroy|undeploy|rm|prune|dismantle"
        ),
        "amplify ampx @aws-amplify/cli": "delete, env remove, sandbox delete",
        "vagrant": "destroy, snapshot delete|restore",
        "juju": "destroy-*|kill-controller|remove-*",
        "bosh": "delete-*|clean-up",
        "nixops waypoint nitric garden tfctl spacectl env0 crossplane kubefirst": "DELETE, down",
        "kamal mrsk": "remove, app|accessory|proxy|traefik remove",
        "knife": "DELETE",
        "puppet": "node purge|clean|deactivate",
        "salt-key": "-d|-D|--delete|--delete-all",
        "salt-cloud": "-d|--destroy",
        "kitchen molecule": "destroy",
        "bolt": "command run *rm?-r*|*rm?-fr*, task run reboot",
        "maas": "* machine|machines release|delete",
        "ansible": """-a=*state=absent*|-a=*state=stopped*|-a=*rm?-r*|-a=*rm?-fr*|
            -m=*reboot|-m=*shutdown, not -C|--check""",
        "salt salt-call salt-ssh": """... system.reboot|system.halt|system.poweroff|system.shutdown|
            *.remove|*.purge|*.delete|service.stop|service.disable, ... cmd.run *rm?-r*|*rm?-fr*,
            not ... test=true""",
        "ansible-playbook": """... *destroy*.y*ml|*teardown*.y*ml|*decommission*.y*ml,
            -e=*state=absent*|--extra-vars=*state=absent*,
            not -C|--check|--syntax-check|--list-tasks|--list-hosts|--list-tags""",
        SCRIPT_RUNNERS: script("destroy|destroy[:_-]*|*[:_-]destroy") + ", not -n",
    },
    "apply-unreviewed": {
        "terraform tofu opentofu cdktf cdktf-cli cdktn": "apply|deploy --auto-approve, apply <yes",
        "terragrunt tg terramate atmos": """... apply|apply-all --auto-approve|--non-interactive|
            --terragrunt-non-interactive, ... terraform deploy""",
        "terraspace": "... up -y|--yes",
        "pulumi": "up|update|refresh -y|--yes|-f|--skip-preview",
        "cdk aws-cdk": "deploy --require-approval=never, gc --confirm=false",
        "sam": "deploy --no-confirm-changeset",
        "sceptre rain": "launch|update|deploy -y|--yes",
        "kops": "update|rolling-update --yes|-y",
    },
    "edit-state": {
        "terraform tofu opentofu terragrunt tg terramate atmos": """
            ... state rm|mv|push|replace-provider, ... force-unlock|taint, ... workspace delete,
            ... init --force-copy, ... apply -lock=false|--lock=false, backend delete""",
        "pulumi": """state delete|rm|remove|rename|move|unprotect|edit|repair|taint, cancel,
            stack rm|remove|import, env rm""",
        "sst": "unlock, state remove|edit|repair",
    },
}
