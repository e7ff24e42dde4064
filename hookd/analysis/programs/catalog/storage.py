"""The tools for disks, volumes, snapshots and hypervisors."""

from hookd.analysis.programs.catalog.shared import writes_operands
from hookd.analysis.programs.effects import Effect
from hookd.analysis.programs.options import Arguments
from hookd.analysis.programs.program import Files, Program, takes_names
from hookd.analysis.programs.targets import Target
from hookd.analysis.programs.traits import Trait


def _dd_files(given: Arguments) -> Files:
    def named(key: str) -> list[str]:
        return [name.removeprefix(key) for name in given.operands if name.startswith(key)]

    return Files(reads=named("if="), writes=named("of="))


ROWS = (
    Program("dd gdd dcfldd dc3dd", files=_dd_files, traits=Trait.FILTER | Trait.COPIES_INPUT),
    Program("ddrescue", files=lambda given: Files(given.operands[:1], given.operands[1:])),
    Program(
        "mkfs mkfs.* mke2fs mkswap mkdosfs mkntfs newfs newfs_* blkdiscard", files=writes_operands
    ),
    Program("mkfs.ext*", files=writes_operands, inert=("-n",)),
    Program(
        "wipefs",
        options="-a/--all -n/--no-act -o/--offset= -t/--types= -O/--output=",
        files=lambda given: Files(writes=given.operands if given.has("-a", "-o") else []),
        inert=("-n",),
    ),
    Program(
        "qemu-img",
        files=takes_names,
        subcommands=(Program("convert", files=lambda given: Files(writes=given.operands[-1:])),),
        destroys={Effect.DESTROY_STORAGE: "snapshot -a|-d"},
    ),
    Program(
        "zfs zpool",
        destroys={
            Effect.DESTROY_STORAGE: """destroy|rollback|labelclear|remove|detach !-n,
                receive|recv -F !-n"""
        },
    ),
    Program("btrfs", destroys={Effect.DESTROY_STORAGE: "sub*|su|device del*|remove"}),
    Program(
        "lvremove vgremove pvremove lvreduce vgreduce",
        destroys={Effect.DESTROY_STORAGE: "!-t|--test"},
    ),
    Program("lvconvert", destroys={Effect.DESTROY_STORAGE: "--merge !-t|--test"}),
    Program(
        "midclt",
        destroys={Effect.DESTROY_STORAGE: "call *.rollback|*.delete|*.destroy|*.wipe|pool.export"},
    ),
    Program("vgchange lvchange", destroys={Effect.DESTROY_STORAGE: "-a=n|--activate=n"}),
    Program("lvm", destroys={Effect.DESTROY_STORAGE: "lvremove|vgremove|pvremove|lvreduce"}),
    Program(
        "mdadm",
        destroys={
            Effect.DESTROY_STORAGE: "-S|--stop|--zero-superblock|--remove|--fail|-C|--create"
        },
    ),
    Program("lvresize", destroys={Effect.DESTROY_STORAGE: "-L=-*|--size=-*|-l=-*"}),
    Program(
        "losetup nbd-client", destroys={Effect.DESTROY_STORAGE: "-D|--detach-all, /dev/nbd* -d"}
    ),
    Program("exportfs", destroys={Effect.DESTROY_STORAGE: "-u -a"}),
    Program("iscsiadm", destroys={Effect.DESTROY_STORAGE: "-u|--logout|-U|--logoutall|-o=delete"}),
    Program("dmsetup", destroys={Effect.DESTROY_STORAGE: "remove|remove_all|wipe_table"}),
    Program(
        "cryptsetup",
        destroys={Effect.DESTROY_STORAGE: "erase|lukserase|luksformat|lukskillslot|luksremovekey"},
    ),
    Program(
        "umount swapoff",
        destroys={Effect.DESTROY_STORAGE: "-a|--all|-f|--force|-l|--lazy, /|/home|/boot|/usr|/var"},
    ),
    # What erases a disk or a volume is stopped by the pack `filesystem`.
    Program("diskutil", destroys={Effect.DESTROY_STORAGE: "... apfs|ap deletesnapshot"}),
    Program("tmutil", destroys={Effect.DESTROY_STORAGE: "delete*|thinlocalsnapshots|disable"}),
    Program(
        "snapper timeshift",
        destroys={
            Effect.DESTROY_STORAGE: "delete|rm|rollback|undochange, --delete|--delete-all|--restore"
        },
    ),
    Program(
        "ceph cephadm pveceph rbd rados radosgw-admin gluster stratis linstor",
        prints_secret="auth get*|print-key|ls|list|export !-o, user create|info",
        destroys={
            Effect.DESTROY_STORAGE: "DELETE, rmpool|rollback, snap|snapshot rollback|revert|restore"
        },
    ),
    Program("drbdadm", destroys={Effect.DESTROY_STORAGE: "invalidate*|wipe-md|create-md"}),
    Program("storcli storcli64 perccli", destroys={Effect.DESTROY_STORAGE: "* del|delete"}),
    Program(
        "virsh",
        destroys={
            Effect.DESTROY_STORAGE: """
                destroy|undefine|*-delete|*-destroy|*-undefine|vol-wipe|snapshot-revert"""
        },
        target=Target("-c --connect", "LIBVIRT_DEFAULT_URI"),
    ),
    Program(
        "qm pct pvesm pvesh xe xl prlctl tart utmctl vmrun esxcli onevm",
        destroys={
            Effect.DESTROY_STORAGE: """DELETE, vm-uninstall|free|rollback|reverttosnapshot|
                snapshot-switch|snapshot-revert, restore --force"""
        },
    ),
    Program("qmrestore", destroys={Effect.DESTROY_STORAGE: "--force"}),
    Program(
        "vim-cmd", destroys={Effect.DESTROY_STORAGE: "*[./]destroy|*.rm|*.remove|*snapshot.revert"}
    ),
    Program(
        "VBoxManage",
        destroys={
            Effect.DESTROY_STORAGE: """unregistervm|closemedium --delete|--delete-all,
                snapshot * delete|restore|restorecurrent"""
        },
    ),
)
