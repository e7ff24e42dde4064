"""What the admin tools of common services destroy."""

from hookd.analysis.programs.effects import http, unlisted
from hookd.analysis.programs.patterns import Table


def _kafka(*tools: str) -> str:
    return " ".join(f"kafka-{tool} kafka-{tool}.sh" for tool in tools)


SERVICES: Table = {
    "delete-messages": {
        _kafka("topics", "consumer-groups", "acls", "configs", "share-groups"): (
            """--delete|--delete-offsets|--delete-config|--remove, --reset-offsets --execute,
            --add-config=*retention.ms=?|--add-config=*retention.ms=1000"""
        ),
        _kafka("delete-records", "streams-application-reset"): "",
        _kafka("storage", "cluster", "metadata-quorum"): "format|unregister|remove-controller",
        "rabbitmqctl": "DELETE, reset|force_reset|clear_*|stop_app|close_all_*",
        """rabbitmqadmin rabbitmq-queues rabbitmq-streams
        rpk kafkactl kaf kcl confluent pulsar-admin pulsarctl nats
        nsc beanstool mqadmin activemq artemis emqx temporal tctl airflow prefect dagster""": (
            "DELETE, offset|offsets reset, asset|run wipe, * clear-backlog|trim*, not db"
        ),
        "celery": "purge, amqp queue.purge|queue.delete",
        "rq": "empty",
        "mosquitto_sub": "--remove-retained",
        "artisan": "queue:clear|queue:flush|horizon:clear",
        "postsuper": "-d",
        "exim exim4": "-Mrm",
        "doveadm": "expunge|purge, mailbox delete",
    },
    "delete-secrets": {
        "vault bao": """DELETE, secrets|auth|audit disable, operator seal, token|lease revoke,
            write *revoke*|*/destroy/*|sys/seal, not kv get|put|patch|list""",
        """op bw bws doppler infisical chamber credstash akeyless lpass keeper conjur
        berglas step keepassxc-cli secret-tool""": "DELETE, secrets unset, not run|generate|insert",
        "doppler": "configs|environments|projects DELETE",
        "pass gopass": "rm|remove|delete",
        "security": "delete-*",
        "gpg gpg2": "--delete-secret-key|--delete-secret-keys|--delete-secret-and-public-key",
        "op": "user suspend",
        "ykman": "* reset|delete, * * delete",
        "keytool": "-delete",
        "kadmin kadmin.local": "delprinc|delete_principal, -q=del*",
        "sops": "unset",
        "certbot": "delete|revoke|unregister",
        "easyrsa": "revoke*|init-pki",
        "acme.sh": "--revoke|--remove",
    },
    "delete-backups": {
        "restic rustic resticprofile autorestic": """forget|prune, key remove,
            unlock --remove-all, rewrite --forget,
            not -n""",
        "borg borgmatic": "delete|prune|compact|rdelete|repo-delete|recreate, not -n",
        "kopia": "DELETE, snapshot expire --delete",
        "duplicity duplicacy": "remove-*|prune|cleanup",
        """velero pgbackrest barman wal-g pbm proxmox-backup-client clickhouse-backup medusa
        rsnapshot duplicati-cli pg_probackup kanctl bupstash plakar""": "DELETE, expire",
        "syncoid": "--force-delete|--delete-target-snapshots",
        "smbclient": "-c=*deltree*|-c=del?*|-c=rm?*|-c=*;*del?*",
        "rman bconsole": "<delete*|purge*|drop*",
        "bup": "rm|prune-older",
        "barman-cloud-backup-delete": "",
        "dvc": "gc -c|--cloud, destroy",
        "tarsnap": "-d|--nuke",
        "rdiff-backup": "--remove-older-than, remove",
        "rclone": """delete|deletefile|purge|rmdir|rmdirs|cleanup|dedupe|sync|bisync|move,
            not -n|-i|--interactive""",
        # Between two local directories, this is an everyday build step.
        "rsync": "* ... *:* $ --del|--delete*|--remove-source-files !-n|--list-only",
        "sftp lftp ftp": "<rm?*|mdelete?*|delete?*",
        "lftp": "-e=*mirror*--delete*|-c=*mirror*--delete*|-e=*rm?-r*|-c=*rm?-r*",
    },
    "delete-service-data": {
        # DNS, CDNs, gateways and networks
        """cli53 flarectl dnsimple pdnsutil gandi ns1 namecheap fastly akamai bunny cloudflared
        tailscale headscale ngrok apigeecli apigee kongctl inso tyk apisix adc consul nomad boundary
        zkcli zkcli.sh""": "DELETE",
        "cli53": "rrdelete|rrpurge|rd, import --replace",
        "rndc knotc": "delzone|zone-purge|zone-unset",
        "dnscontrol": "push",
        "nsupdate": "<update?del*|del*",
        "socat nc": """<disable?server*|del?server*|shutdown?sessions*|shutdown?frontend*|
            clear?table*""",
        "varnishadm": "ban|vcl.discard|stop",
        "octodns-sync": "--doit --force",
        "deck": "reset|sync, gateway reset|sync",
        "kong": "migrations reset",
        "nomad": "stop, job stop, system gc, node drain -enable",
        "consul": "config delete, leave|force-leave, snapshot restore",
        "etcdctl": "DELETE, compaction, snapshot restore",
        # Search and monitoring
        """algolia meilisearch typesense opensearch-cli curator_cli solr ecctl grafana-cli
            grafanactl
        grr gcx mimirtool cortextool datadog-ci dog dogshell pup newrelic sentry-cli sentry pd
        pagerduty opsgenie checkly splunk honeycomb wandb mlflow pinecone pc""": (
            "DELETE, ... clear, clean eventdata|all, gc"
        ),
        # CI
        """circleci travis bk buildkite drone woodpecker-cli jenkins-cli jenkins-cli.jar jcli sem
        codefresh harness octopus gitlab-runner""": """DELETE, context DELETE, env unset|clear,
            clear-queue""",
        "gitlab-ctl chef-server-ctl": "cleanse|uninstall|*-delete",
        "amtool": "silence expire",
        "elasticsearch-node elasticsearch-shard elasticsearch-users elasticsearch-keystore": (
            "DELETE, userdel|repurpose|unsafe-bootstrap|detach-cluster"
        ),
        "elasticdump": "--delete",
        "grpcurl": "... *[./]delete*|*[./]destroy*|*[./]purge*, not ... describe|list",
        "fly": "destroy-*|dp|clear-*",
        # Payments, mail, accounts, flags and trackers
        """stripe paddle braintree square twilio sendgrid mailgun postmark resend auth0 okta kcadm
        kcadm.sh clerk ory zitadel ipa samba-tool gam m365 ldcli launchdarkly flagsmith unleash
        flipt statsig jira acli linear sf sfdx hs slack occ chargebee svix
        hookdeck""": "DELETE",
        "zmprov": "da|dd|deleteaccount|deletedomain",
        "stripe": "* cancel|void*|detach, refunds create, post */cancel|*/refunds|*/void",
        "ldcli unleash flagsmith": "* archive",
        "split devcycle growthbook configcat": "flag|flags|splits|features|segments DELETE",
        "ldapdelete": "!-n",
        "remove-ad*": "",
        "mailman": "remove|delmembers",
        "fastlane": "match nuke",
        "logcli cscli": "DELETE",
        unlisted.ANY: unlisted.deletes,
    },
    "delete-by-http": {
        http.HTTP_CLIENTS: http.deletes,
        "az": "rest -m=[Dd][Ee]*|--method=[Dd][Ee]*",
    },
}
