"""The values of the field `effect`: what a command does to data, a service or a machine."""

import enum


class Effect(enum.Enum):
    """Of the effects of one pack, a command has only the first in this list that fits it."""

    DROP_DATA = "database", "drop-data"
    CHANGE_ALL_ROWS = "database", "change-all-rows"
    RESET_DATABASE = "database", "reset-database"
    RESTORE_DATABASE = "database", "restore-database"

    DELETE_OBJECTS = "cloud", "delete-objects"
    DELETE_RESOURCE = "cloud", "delete-resource"

    DELETE_CLUSTER = "kubernetes", "delete-cluster"
    DELETE_WORKLOADS = "kubernetes", "delete-workloads"
    DISRUPT_WORKLOADS = "kubernetes", "disrupt-workloads"

    DELETE_VOLUMES = "containers", "delete-volumes"
    REMOVE_ALL_CONTAINERS = "containers", "remove-all-containers"
    EXPOSE_HOST = "containers", "expose-host"

    DESTROY_INFRASTRUCTURE = "infrastructure", "destroy-infrastructure"
    APPLY_UNREVIEWED = "infrastructure", "apply-unreviewed"
    EDIT_STATE = "infrastructure", "edit-state"

    WITHDRAW_PACKAGE = "publishing", "withdraw-package"
    PUBLISH_PACKAGE = "publishing", "publish-package"

    CHANGE_REPOSITORY = "hosting", "change-repository"
    DELETE_HOSTED = "hosting", "delete-hosted"
    BYPASS_PROTECTION = "hosting", "bypass-protection"

    DELETE_MESSAGES = "services", "delete-messages"
    DELETE_SECRETS = "services", "delete-secrets"
    DELETE_BACKUPS = "services", "delete-backups"
    DELETE_SERVICE_DATA = "services", "delete-service-data"
    DELETE_BY_HTTP = "services", "delete-by-http"

    SHUT_DOWN = "system", "shut-down"
    STOP_SERVICE = "system", "stop-service"
    CUT_NETWORK = "system", "cut-network"
    REMOVE_SCHEDULE = "system", "remove-schedule"
    KILL_MANY = "system", "kill-many"
    FORK_FOREVER = "system", "fork-forever"
    RUN_DOWNLOAD = "system", "run-download"
    REMOVE_ACCOUNT = "system", "remove-account"
    DESTROY_STORAGE = "system", "destroy-storage"
    WEAKEN_SYSTEM = "system", "weaken-system"

    def __init__(self, pack: str, label: str) -> None:
        self.pack = pack  # The pack that has the rule for it.
        self.label = label  # What that rule matches.

    def __lt__(self, other: "Effect") -> bool:
        order = list(Effect)
        return order.index(self) < order.index(other)
