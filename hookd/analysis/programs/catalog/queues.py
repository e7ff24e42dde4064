"""The admin tools of message queues and job schedulers."""

from hookd.analysis.programs.effects import Effect
from hookd.analysis.programs.patterns import ALWAYS
from hookd.analysis.programs.program import Program
from hookd.analysis.programs.targets import Target

_DELETES_MESSAGES = "DELETE, offset|offsets reset, asset|run wipe, * clear-backlog|trim*, not db"

ROWS = (
    Program(
        """kafka-topics kafka-topics.sh kafka-consumer-groups kafka-consumer-groups.sh
        kafka-acls kafka-acls.sh kafka-configs kafka-configs.sh kafka-share-groups
        kafka-share-groups.sh""",
        destroys={
            Effect.DELETE_MESSAGES: """--delete|--delete-offsets|--delete-config|--remove,
                --reset-offsets --execute,
                --add-config=*retention.ms=?|--add-config=*retention.ms=1000"""
        },
    ),
    Program(
        """kafka-delete-records kafka-delete-records.sh kafka-streams-application-reset
        kafka-streams-application-reset.sh""",
        destroys={Effect.DELETE_MESSAGES: ALWAYS},
    ),
    Program(
        """kafka-storage kafka-storage.sh kafka-cluster kafka-cluster.sh kafka-metadata-quorum
        kafka-metadata-quorum.sh""",
        destroys={Effect.DELETE_MESSAGES: "format|unregister|remove-controller"},
    ),
    Program(
        "rabbitmqctl",
        destroys={Effect.DELETE_MESSAGES: "DELETE, reset|force_reset|clear_*|stop_app|close_all_*"},
        target=Target("-n --node", "RABBITMQ_NODENAME"),
    ),
    Program(
        "airflow",
        destroys={
            Effect.RESET_DATABASE: "db reset|clean",
            Effect.DELETE_MESSAGES: _DELETES_MESSAGES,
        },
    ),
    Program(
        "prefect",
        destroys={
            Effect.RESET_DATABASE: "server database reset",
            Effect.DELETE_MESSAGES: _DELETES_MESSAGES,
        },
    ),
    Program(
        "nats",
        destroys={Effect.DELETE_MESSAGES: _DELETES_MESSAGES},
        target=Target("-s --server", "NATS_URL", also=Target("--context", "NATS_CONTEXT")),
    ),
    Program(
        """rabbitmqadmin rabbitmq-queues rabbitmq-streams rpk kafkactl kaf kcl confluent
        pulsar-admin pulsarctl nsc beanstool mqadmin activemq artemis emqx tctl dagster""",
        destroys={Effect.DELETE_MESSAGES: _DELETES_MESSAGES},
    ),
    Program(
        "temporal",
        destroys={Effect.DELETE_MESSAGES: _DELETES_MESSAGES},
        target=Target("--address", "TEMPORAL_ADDRESS", also=Target("--env")),
    ),
    Program("celery", destroys={Effect.DELETE_MESSAGES: "purge, amqp queue.purge|queue.delete"}),
    Program("rq", destroys={Effect.DELETE_MESSAGES: "empty"}),
    Program("mosquitto_sub", destroys={Effect.DELETE_MESSAGES: "--remove-retained"}),
    Program("postsuper", destroys={Effect.DELETE_MESSAGES: "-d"}),
    Program("exim exim4", destroys={Effect.DELETE_MESSAGES: "-Mrm"}),
    Program("doveadm", destroys={Effect.DELETE_MESSAGES: "expunge|purge, mailbox delete"}),
)
