"""Backup and sync tools."""

from hookd.analysis.programs import senders
from hookd.analysis.programs.catalog.shared import REMOTE_PATH
from hookd.analysis.programs.effects import Effect
from hookd.analysis.programs.patterns import ALWAYS
from hookd.analysis.programs.program import Program
from hookd.analysis.programs.targets import Target

_RESTIC_DELETES = """forget|prune, key remove, unlock --remove-all, rewrite --forget,
    restore --delete|--target=/|-t=/, not -n"""

ROWS = (
    Program(
        "restic",
        destroys={Effect.DELETE_BACKUPS: _RESTIC_DELETES},
        target=Target("-r --repo", "RESTIC_REPOSITORY"),
    ),
    Program("rustic resticprofile autorestic", destroys={Effect.DELETE_BACKUPS: _RESTIC_DELETES}),
    Program(
        "borg borgmatic",
        destroys={
            Effect.RESTORE_DATABASE: "restore",
            Effect.DELETE_BACKUPS: "delete|prune|compact|rdelete|repo-delete|recreate, not -n",
        },
    ),
    Program(
        "kopia",
        destroys={
            Effect.DELETE_BACKUPS: "DELETE, snapshot expire --delete, ... restore --delete-extra"
        },
    ),
    Program(
        "duplicity duplicacy",
        destroys={Effect.DELETE_BACKUPS: "remove-*|prune|cleanup, restore --force|-overwrite"},
    ),
    Program(
        "pgbackrest",
        destroys={
            Effect.RESTORE_DATABASE: "restore --delta|--force",
            Effect.DELETE_BACKUPS: "DELETE, expire",
        },
    ),
    Program(
        "proxmox-backup-client rsnapshot duplicati-cli kanctl bupstash plakar",
        destroys={Effect.DELETE_BACKUPS: "DELETE, expire"},
    ),
    Program(
        "barman wal-g pbm clickhouse-backup medusa pg_probackup",
        destroys={
            Effect.RESTORE_DATABASE: "restore|restore[_-]*|recover|backup-fetch",
            Effect.DELETE_BACKUPS: "DELETE, expire",
        },
    ),
    Program(
        "syncoid", destroys={Effect.DELETE_BACKUPS: "--force-delete|--delete-target-snapshots"}
    ),
    Program(
        "smbclient", destroys={Effect.DELETE_BACKUPS: "-c=*deltree*|-c=del?*|-c=rm?*|-c=*;*del?*"}
    ),
    Program("rman bconsole", destroys={Effect.DELETE_BACKUPS: "<delete*|purge*|drop*"}),
    Program("bup", destroys={Effect.DELETE_BACKUPS: "rm|prune-older"}),
    Program("barman-cloud-backup-delete", destroys={Effect.DELETE_BACKUPS: ALWAYS}),
    Program("dvc", destroys={Effect.DELETE_BACKUPS: "gc -c|--cloud, destroy"}),
    Program("tarsnap", destroys={Effect.DELETE_BACKUPS: "-d|--nuke"}),
    Program("rdiff-backup", destroys={Effect.DELETE_BACKUPS: "--remove-older-than, remove"}),
    Program(
        "rclone",
        sends=senders.to_remote_path,
        prints_secret="config show|dump, reveal",
        destroys={
            Effect.DELETE_BACKUPS: """
                delete|deletefile|purge|rmdir|rmdirs|cleanup|dedupe|sync|bisync|move,
                not -n|-i|--interactive"""
        },
        target=Target(operands=REMOTE_PATH),
    ),
)
