"""What the admin tools and the HTTP APIs of common services destroy."""

import functools
import re

from hookd.rules.programs.effects.grammar import Table, Words, names

HTTP_CLIENTS = """curl curlie wget http https httpie xh xhs httpx awscurl invoke-restmethod
    invoke-webrequest irm iwr"""

UNLISTED = "*"  # The row of every program that hookd knows nothing else about.

_ADMIN_NAME = re.compile(r".(?<!bluetooth)(?<!sim)(?:ctl|ctrl|adm|admin)$")
_PLAINLY_DELETES = names("delete destroy purge terminate wipe")
_SKIPS_QUESTION = "-y|--yes|--yes-*|--force|--confirm|--no-confirm|--auto-approve|--no-prompt"
_RESOURCES = "|".join(
    f"{noun}|{noun}s"
    for noun in names("""account app application backup bucket cluster collection customer db
    database deployment domain environment index instance machine namespace org pool project
    queue repo repository secret server service site snapshot stack stream table tenant topic
    user vm volume workspace zone record key contact flag rule""")
)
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
        (?:[_-]\w+|(?-i:[A-Z])\w*|all)? | _close | clear | flushall | cancel | archive | refunds?
        | clean_tombstones | _restore
    ) /? (?:$|\?)"""
)
_DELETING_QUERY = re.compile(
    r"(?i)[?&](?:action=(?:delete|terminate|purge|unload)|query=(?:drop|trunc))|/flush(?:all|db)$"
)
_DELETING_BODY = re.compile(
    r"""(?x) \bmutation\b [^{]{0,200} \{ (?:\s|\\n)*+ (?:\w+:\s*)? \w{0,40}[dD]e(?:lete|stroy)
    | (?:^|^\w+=|"(?:sql|query|q|stmt|statement|ksql)"\s*:\s*")\s*
        (?i:drop\s+(?:table|database|schema|measurement|stream)|truncate)\s
    | <delete>\s*<query> | "delete"\s*:\s*\{\s*"(?:query|_index|_id)" | "remove_index"
    | "(?:method|action)"\s*:\s*"(?:\w+\.)?(?:delete|destroy|purge)\w*"
    """
)


def _deletes_by_http(command: Words) -> bool:
    methods = {word.upper() for word in command.given(*_METHOD_OPTIONS)}
    if command.program not in ("curl", "wget"):
        methods |= {word.upper() for word in command.words[:3]}.intersection(_METHODS)
    if command.fits("... */_search/scroll*|*/_pit"):  # This only ends a search.
        return False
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


@functools.lru_cache(maxsize=1024)
def _is_named_for_admin(program: str) -> bool:
    return bool(_ADMIN_NAME.search(program))


def may_delete(program: str, args: list[str]) -> bool:
    """A quick test, which spares most unlisted programs the reading of their arguments."""
    return not _PLAINLY_DELETES.isdisjoint(args) or _is_named_for_admin(program)


def _unlisted_deletes(command: Words) -> bool:
    """A verb alone says too little, since the program may be the one that is being written."""
    verbs = "|".join(_PLAINLY_DELETES)
    return command.fits("DELETE, not ... cache|caches") and (
        _is_named_for_admin(command.program)
        or command.fits(f"{_SKIPS_QUESTION}, ... {_RESOURCES} {verbs}, {verbs} {_RESOURCES}")
    )


def _kafka(*tools: str) -> str:
    return " ".join(f"kafka-{tool} kafka-{tool}.sh" for tool in tools)


SERVICES: Table = {
    "delete-messages": {
        _kafka("topics", "consumer-groups", "acls", "configs", "share-groups"): (
            """--delete|--delete-offsets|--delete-config|--remove, --reset-offsets --execute,
            --add-config=*retention.ms=?|--add-config=*retention.ms=1000"""
        ),
        _kafka("delete-records", "streams-application-reset"): "",
        _kafka("storage"): "format",
        "rabbitmqctl": "DELETE, reset|force_reset|clear_policy|clear_permissions|stop_app",
        """rabbitmqadmin rabbitmq-queues rabbitmq-streams
        rpk kafkactl kaf kcl confluent pulsar-admin pulsarctl nats
        nsc mqadmin activemq artemis emqx temporal tctl airflow prefect dagster""": (
            "DELETE, offset|offsets reset, asset wipe, * clear-backlog|trim*, not db"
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
        "ykman": "* reset|delete, * * delete",
        "keytool": "-delete",
        "kadmin kadmin.local": "delprinc|delete_principal, -q=del*",
        "sops": "unset",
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
        "gitlab-ctl chef-server-ctl": "cleanse|uninstall|*-delete",
        "amtool": "silence expire",
        "elasticdump": "--delete",
        "grpcurl": "... *[./]delete*|*[./]destroy*|*[./]purge*, not ... describe|list",
        "fly": "destroy-*|dp|clear-*",
        # Payments, mail, accounts, flags and trackers
        """stripe paddle braintree square twilio sendgrid mailgun postmark resend auth0 okta kcadm
        kcadm.sh clerk ory zitadel ipa samba-tool gam m365 ldcli launchdarkly flagsmith unleash
        flipt statsig jira acli linear sf sfdx hs slack occ chargebee svix
        hookdeck""": "DELETE",
        "zmprov": "da|dd|deleteaccount|deletedomain",
        "stripe": "subscriptions|subscription_schedules cancel, refunds create",
        "ldcli unleash flagsmith": "* archive",
        "split devcycle growthbook configcat": "flag|flags|splits|features|segments DELETE",
        "ldapdelete": "!-n",
        "fastlane": "match nuke",
        "logcli cscli": "DELETE",
        UNLISTED: _unlisted_deletes,
    },
    "delete-by-http": {
        HTTP_CLIENTS: _deletes_by_http,
        "az": "rest -m=[Dd][Ee]*|--method=[Dd][Ee]*",
    },
}
