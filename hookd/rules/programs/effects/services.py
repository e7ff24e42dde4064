"""What the admin tools and the HTTP APIs of common services destroy."""

import re

from hookd.rules.programs.effects.grammar import Table, Words, names

HTTP_CLIENTS = """curl curlie wget http https httpie xh xhs httpx awscurl invoke-restmethod
    invoke-webrequest irm iwr"""

_METHOD_OPTIONS = ("-X", "--request", "--method", "-m", "-Method")
_BODY_OPTIONS = names(
    "-d --data --data-raw --data-binary --data-urlencode --json -F --post-data --body-data --raw"
)
_METHODS = ("DELETE", "PURGE", "POST", "PUT", "PATCH")
_OVERRIDE = re.compile(r"(?i)x-http-method(?:-override)?: *delete")
# Many APIs take a deletion as another method, and name it in the path, the query or the body.
_DELETING_PATH = re.compile(
    r"""(?ix) [/.:] (?: _?(?:bulk|batch|do)?[_-]?
        (?:delete|destroy|purge|truncate|wipe|terminate|deregister|drop|remove|revoke)
        (?:[_-]?(?:by_query|all|cache|series|batch|v2|bulk|user|queue))? | _close | clear | flushall
    ) /? (?:$|\?)"""
)
_DELETING_QUERY = re.compile(r"(?i)[?&](?:action=(?:delete|terminate|purge)|query=(?:drop|trunc))")
_DELETING_BODY = re.compile(
    r"""(?x) \bmutation\b [^{]{0,200} \{ (?:\s|\\n)*+ (?:\w+:\s*)? \w{0,40}[dD]e(?:lete|stroy)
    | ^\s*(?i:drop\s+(?:table|database)|truncate)\s | <delete>\s*<query>
    | "delete"\s*:\s*\{\s*"query" | "remove_index"
    """
)


def _deletes_by_http(command: Words) -> bool:
    methods = {word.upper() for word in command.given(*_METHOD_OPTIONS)}
    if command.program not in ("curl", "wget"):
        methods |= {word.upper() for word in command.words[:3]}.intersection(_METHODS)
    headers = [*command.given("-H", "--header"), *command.words]
    if methods & {"DELETE", "PURGE"} or any(map(_OVERRIDE.match, headers)):
        return True
    if any(map(_DELETING_QUERY.search, command.words)):
        return True
    bodies = command.given(*_BODY_OPTIONS)
    if not bodies and methods.isdisjoint(_METHODS):
        return False
    return any(map(_DELETING_PATH.search, command.words)) or any(
        map(_DELETING_BODY.search, [*bodies, command.stdin])
    )


def _kafka(*tools: str) -> str:
    return " ".join(f"kafka-{tool} kafka-{tool}.sh" for tool in tools)


SERVICES: Table = {
    "delete-messages": {
        _kafka("topics", "consumer-groups", "acls", "configs", "share-groups"): (
            "--delete|--delete-offsets|--delete-config|--remove, --reset-offsets --execute"
        ),
        _kafka("delete-records", "streams-application-reset"): "",
        _kafka("storage"): "format",
        "rabbitmqctl": "DELETE, reset|force_reset|clear_policy|clear_permissions|stop_app",
        """rabbitmqadmin rabbitmq-queues rpk kafkactl kaf kcl confluent pulsar-admin pulsarctl nats
        nsc mqadmin activemq artemis emqx temporal tctl airflow prefect dagster""": (
            "DELETE, offset|offsets reset, asset wipe, * clear-backlog, not db"
        ),
        "celery": "purge, amqp queue.purge|queue.delete",
        "rq": "empty",
        "artisan": "queue:clear|queue:flush|horizon:clear",
        "postsuper": "-d",
        "exim exim4": "-Mrm",
        "doveadm": "expunge|purge, mailbox delete",
    },
    "delete-secrets": {
        "vault bao": """DELETE, secrets|auth|audit disable, operator seal, token|lease revoke,
            not kv get|put|patch|list, not write""",
        """op bw bws doppler infisical chamber credstash akeyless lpass keeper conjur
        berglas step keepassxc-cli secret-tool""": "DELETE, secrets unset, not run|generate|insert",
        "doppler": "configs|environments|projects DELETE",
        "pass gopass": "rm|remove|delete",
        "security": "delete-*",
        "gpg gpg2": "--delete-secret-key|--delete-secret-keys|--delete-secret-and-public-key",
        "op": "user suspend",
        "certbot": "delete|revoke|unregister",
        "acme.sh": "--revoke|--remove",
    },
    "delete-backups": {
        "restic rustic resticprofile autorestic": """forget|prune, key remove,
            unlock --remove-all, rewrite --forget,
            not -n""",
        "borg borgmatic": "delete|prune|compact|rdelete|repo-delete|recreate, not -n",
        "kopia": "DELETE, snapshot expire --delete",
        "duplicity duplicacy": "remove-*|prune|cleanup",
        "velero pgbackrest barman wal-g pbm proxmox-backup-client clickhouse-backup medusa": (
            "DELETE, expire"
        ),
        "dvc": "gc -c|--cloud, destroy",
        "tarsnap": "-d|--nuke",
        "rdiff-backup": "--remove-older-than, remove",
        "rclone": """delete|deletefile|purge|rmdir|rmdirs|cleanup|dedupe|sync|bisync|move,
            not -n|-i|--interactive""",
        # Between two local directories, this is an everyday build step.
        "rsync": "* ... *:* $ --del|--delete*|--remove-source-files !-n|--list-only",
        "lftp": "-e=*mirror*--delete*|-c=*mirror*--delete*|-e=*rm?-r*|-c=*rm?-r*",
    },
    "delete-service-data": {
        # DNS, CDNs, gateways and networks
        """cli53 flarectl dnsimple pdnsutil gandi ns1 namecheap fastly akamai bunny cloudflared
        tailscale headscale ngrok apigeecli apigee kongctl inso tyk apisix adc consul nomad boundary
        zkcli zkcli.sh""": "DELETE",
        "cli53": "rrdelete|rrpurge|rd, import --replace",
        "nsupdate": "<update?del*|del*",
        "socat nc": """<disable?server*|del?server*|shutdown?sessions*|shutdown?frontend*|
            clear?table*""",
        "varnishadm": "ban|vcl.discard|stop",
        "octodns-sync": "--doit --force",
        "deck": "reset|sync, gateway reset|sync",
        "kong": "migrations reset",
        "nomad": "stop, job stop, system gc, node drain -enable",
        "consul": "config delete, leave|force-leave, snapshot restore",
        "etcdctl": "DELETE, snapshot restore",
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
        "fly": "destroy-*|dp|clear-*",
        # Payments, mail, accounts, flags and trackers
        """stripe paddle braintree square twilio sendgrid mailgun postmark resend auth0 okta kcadm
        kcadm.sh clerk ory zitadel ipa samba-tool gam m365 ldcli launchdarkly flagsmith unleash
        flipt statsig jira acli linear sf sfdx hs slack""": "DELETE",
        "stripe": "subscriptions|subscription_schedules cancel, refunds create",
        "ldcli unleash flagsmith": "* archive",
        "split devcycle growthbook configcat": "flag|flags|splits|features|segments DELETE",
        "ldapdelete": "!-n",
        "fastlane": "match nuke",
    },
    "delete-by-http": {
        HTTP_CLIENTS: _deletes_by_http,
        "az": "rest -m=[Dd][Ee]*|--method=[Dd][Ee]*",
    },
}
