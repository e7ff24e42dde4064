"""The admin tools of DNS, search, monitoring, CI, payments and other services."""

from hookd.analysis.programs.effects import Effect
from hookd.analysis.programs.program import Program
from hookd.analysis.programs.targets import Target

ROWS = (
    # DNS, CDNs, gateways and networks
    Program(
        "cli53",
        destroys={Effect.DELETE_SERVICE_DATA: "DELETE, rrdelete|rrpurge|rd, import --replace"},
    ),
    Program(
        "consul",
        prints_secret="acl bootstrap, acl token read",
        destroys={
            Effect.DELETE_SERVICE_DATA: """DELETE, config delete, leave|force-leave,
                snapshot restore"""
        },
        target=Target("-http-addr", "CONSUL_HTTP_ADDR"),
    ),
    Program(
        """flarectl dnsimple pdnsutil gandi ns1 namecheap fastly akamai bunny cloudflared
        headscale ngrok apigeecli apigee kongctl inso tyk apisix adc boundary zkCli zkCli.sh""",
        destroys={Effect.DELETE_SERVICE_DATA: "DELETE"},
    ),
    Program(
        "nomad",
        prints_secret="acl bootstrap, acl token self|info",
        destroys={
            Effect.DELETE_SERVICE_DATA: """DELETE, stop, job stop, system gc, node drain -enable,
                operator snapshot restore"""
        },
        target=Target("-address", "NOMAD_ADDR"),
    ),
    Program(
        "tailscale",
        destroys={Effect.DELETE_SERVICE_DATA: "DELETE", Effect.CUT_NETWORK: "down|logout"},
    ),
    Program("rndc knotc", destroys={Effect.DELETE_SERVICE_DATA: "delzone|zone-purge|zone-unset"}),
    Program("dnscontrol", destroys={Effect.DELETE_SERVICE_DATA: "push"}),
    Program("nsupdate", destroys={Effect.DELETE_SERVICE_DATA: "<update?del*|del*"}),
    Program("varnishadm", destroys={Effect.DELETE_SERVICE_DATA: "ban|vcl.discard|stop"}),
    Program("octodns-sync", destroys={Effect.DELETE_SERVICE_DATA: "--doit --force"}),
    Program("deck", destroys={Effect.DELETE_SERVICE_DATA: "reset|sync, gateway reset|sync"}),
    Program("kong", destroys={Effect.DELETE_SERVICE_DATA: "migrations reset"}),
    Program(
        "etcdctl etcdutl",
        destroys={Effect.DELETE_SERVICE_DATA: "DELETE, compaction, snapshot restore"},
        target=Target("--endpoints", "ETCDCTL_ENDPOINTS"),
    ),
    # Search and monitoring
    Program(
        """algolia meilisearch typesense opensearch-cli curator_cli solr ecctl grafana-cli
        grafanactl grr gcx mimirtool cortextool datadog-ci dog dogshell pup newrelic
        sentry-cli sentry pd pagerduty opsgenie checkly splunk honeycomb wandb mlflow
        pinecone pc""",
        destroys={Effect.DELETE_SERVICE_DATA: "DELETE, ... clear, clean eventdata|all, gc"},
    ),
    # CI
    Program(
        """circleci travis bk buildkite drone woodpecker-cli jenkins-cli jenkins-cli.jar jcli
        sem codefresh harness octopus gitlab-runner""",
        destroys={
            Effect.DELETE_SERVICE_DATA: "DELETE, context DELETE, env unset|clear, clear-queue"
        },
    ),
    Program(
        "gitlab-ctl chef-server-ctl",
        destroys={Effect.DELETE_SERVICE_DATA: "cleanse|uninstall|*-delete"},
    ),
    Program("amtool", destroys={Effect.DELETE_SERVICE_DATA: "silence expire"}),
    Program(
        "elasticsearch-node elasticsearch-shard elasticsearch-users elasticsearch-keystore",
        destroys={
            Effect.DELETE_SERVICE_DATA: """DELETE,
                userdel|repurpose|unsafe-bootstrap|detach-cluster"""
        },
    ),
    Program(
        "elasticsearch-create-enrollment-token elasticsearch-reset-password",
        prints_secret="!-i|--interactive",
    ),
    Program("wg", prints_secret="showconf|genkey|genpsk, show ... private-key|preshared-keys|dump"),
    Program("elasticdump", destroys={Effect.DELETE_SERVICE_DATA: "--delete"}),
    Program(
        "grpcurl",
        destroys={
            Effect.DELETE_SERVICE_DATA: """... *[./]delete*|*[./]destroy*|*[./]purge*,
                not ... describe|list"""
        },
    ),
    # Payments, mail, accounts, flags and trackers
    Program("ldcli flagsmith unleash", destroys={Effect.DELETE_SERVICE_DATA: "DELETE, * archive"}),
    Program(
        """paddle braintree square twilio sendgrid mailgun postmark resend auth0 okta kcadm
        kcadm.sh clerk ory zitadel ipa samba-tool gam m365 launchdarkly flipt statsig jira
        linear sf sfdx hs slack occ chargebee svix hookdeck""",
        prints_secret="org display --verbose, api:core:keys:create",
        destroys={Effect.DELETE_SERVICE_DATA: "DELETE"},
    ),
    Program(
        "stripe",
        prints_secret="config --list, listen --print-secret",
        destroys={
            Effect.DELETE_SERVICE_DATA: """DELETE, * cancel|void*|detach, refunds create,
                post */cancel|*/refunds|*/void"""
        },
    ),
    Program("zmprov", destroys={Effect.DELETE_SERVICE_DATA: "da|dd|deleteaccount|deletedomain"}),
    Program(
        "split devcycle growthbook configcat",
        destroys={Effect.DELETE_SERVICE_DATA: "flag|flags|splits|features|segments DELETE"},
    ),
    Program("ldapdelete", destroys={Effect.DELETE_SERVICE_DATA: "!-n"}),
    Program("mailman", destroys={Effect.DELETE_SERVICE_DATA: "remove|delmembers"}),
    Program("logcli cscli", destroys={Effect.DELETE_SERVICE_DATA: "DELETE"}),
)
