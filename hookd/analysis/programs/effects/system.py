"""What stops a machine, cuts it off, or takes away what it needs."""

from hookd.analysis.programs.listings import names_many_processes
from hookd.analysis.programs.patterns import Table, ToolCall
from hookd.util.regexes import lazy_regex

FORK_BOMB = "$…fork"  # Stands for a shell function that pipes itself into itself.
_FORKS_FOREVER = lazy_regex(
    r"(?:while ?\(?(?:True|1|true)\)?|loop) ?(?:[:{]|do)\s{0,40}"
    r"(?:os\.)?fork(?:\(\))?\s{0,9}(?:$|[;}]|end)"
    r"|\bfork(?:\(\))? while (?:1|true|fork)"
)
_STOP = "stop|disable|mask|kill|isolate"
_IPTABLES = "iptables ip6tables iptables-legacy iptables-nft ebtables arptables"
_ESSENTIAL = """systemd|sudo|libc6|glibc|coreutils|bash|apt|dpkg|dnf|yum|rpm|pacman|openssh*|
    python3|python3[*]|linux-image*|linux|kernel*|grub*|network-manager|networkmanager|ubuntu-*|base|busybox|musl"""


def _kills_by_broad_name(command: ToolCall) -> bool:
    if command.fits("-0|-l|--list|--signal=0|-P|--parent|-F|--pidfile|-HUP|-USR1|-USR2|-V"):
        return False
    return names_many_processes(command.args)


def _kills_everything(command: ToolCall) -> bool:
    args = command.args
    if args[:1] in (["-0"], ["-l"], ["-HUP"]):
        return False
    return "-1" in args[1:] or args[-1:] == ["1"] or command.fits("... $…all")


def _replaces_crontab(command: ToolCall) -> bool:
    """Input from a file or a variable may hold the jobs that are there now."""
    is_written_out = command.stdin and "$" not in command.stdin and command.args in ([], ["-"])
    return bool(is_written_out) or command.fits("-r, /dev/null, <")


def _runs_download(command: ToolCall) -> bool:
    """An interpreter that is given no program takes it from its input."""
    if "$…download" in command.given("-c", "-e", "-r"):
        return True
    if command.stdin.strip() != "$…download":
        return False
    return command.args[:1] == ["-"] or not command.fits("-c|-e|-E|-m|-r|-p|-n, [!-]*")


def _forks_forever(command: ToolCall) -> bool:
    return any(map(_FORKS_FOREVER.search, (*command.given("-c", "-e"), command.stdin)))


SYSTEM: Table = {
    "shut-down": {
        "shutdown": "!-c|-k|--show, not /a",
        "reboot halt poweroff stop-computer restart-computer": "!-w|--wtmp-only",
        "init telinit": "0|1|6|s",
        "systemctl loginctl": """poweroff|reboot|halt|kexec|soft-reboot|suspend|hibernate|
            hybrid-sleep|rescue|emergency, start reboot.target|poweroff.target|halt.target""",
        "kexec": "-e|--exec",
        "launchctl": "reboot",
        "pmset": "sleepnow",
        "osascript": "-e=*to?shut?down*|-e=*to?restart*",
        "ipmitool": "... power off|cycle|reset|soft",
    },
    "stop-service": {
        "systemctl": f"{_STOP} !--user",
        "service rc-service invoke-rc.d": "* stop|force-stop",
        # The scripts in /etc/init.d, and the daemons' own controls.
        """networking ssh sshd cron nginx apache2 httpd apachectl apache2ctl mysql mariadb
        postgresql redis-server docker haproxy caddy""": "stop $, -s=stop|-s=quit $, -k=stop $",
        "pg_ctl pg_ctlcluster": "... stop -m=i*|--mode=i*",
        "mysqladmin mariadb-admin": "shutdown",
        "fail2ban-client": "stop",
        "update-rc.d chkconfig": "* disable|remove|off, --del",
        "rc-update": "del|delete",
        "sv": "stop|down|force-stop",
        "launchctl": """unload|bootout|disable|remove|stop|kill,
            not * ... gui/*|user/*|*/launchagents/*""",
        "supervisorctl": "shutdown, stop all",
        "pm2": "kill, stop|delete|del all",
        "brew": "services stop|kill --all",
        "snap": "stop|disable",
        "sc net": "stop|delete",
        "stop-service remove-service": "",
    },
    "cut-network": {
        _IPTABLES: """-F|--flush|-X|--delete-chain, -D|--delete -j=ACCEPT,
            -P|--policy ... drop,
            -A=INPUT|-I=INPUT|-A=OUTPUT|-I=OUTPUT -j=DROP|-j=REJECT !-s|-d|-p|-m|-i|-o""",
        "nft": "flush*|delete*|destroy*",
        "ipset conntrack": "flush|destroy, -F",
        "ufw": "disable|reset, deny|reject 22|22/tcp|ssh|openssh, default deny outgoing, delete",
        "firewall-cmd": "--panic-on|--remove-*|--reset-to-defaults|--complete-reload",
        "ipvsadm": "-C|--clear",
        "ovs-vsctl brctl": "del-br|del-port|delbr|delif|emer-reset",
        "tailscale": "down|logout",
        "dhclient": "-r",
        "pfctl": "-d|-F",
        "ip": """l|li|link set ... down, l|li|link del|delete,
            r|ro|route|a|addr|address|rule flush|del|delete, netns del|delete -a|-all,
            not * flush cache""",
        "tc": "qdisc add|replace|change ... loss 100*",
        "ifconfig": "* down",
        "ifdown": "",
        "route": "del|delete|flush",
        "nmcli": """n|net|networking off, r|radio * off, c|con|conn|connection down|delete|del,
            d|dev|device disconnect|down|delete""",
        "networkctl wg-quick": "down|delete",
        "networksetup": "-setairportpower|-setnetworkserviceenabled ... off",
        "rfkill": "block",
        "netsh": "advfirewall reset, advfirewall set ... off, ... reset",
    },
    "remove-schedule": {
        "crontab": _replaces_crontab,
        "atrm": "$(*|$more",
        "schtasks": "... /delete",
    },
    "kill-many": {
        "pkill killall": _kills_by_broad_name,
        "kill": _kills_everything,
        "killall5": "",
        "scancel qdel condor_rm": "-u|--user|--me|--all, all",
        "fuser": "-k -m|--mount",
        "taskkill": "... /im|//im",
        "stop-process": "-Name",
        "loginctl": "terminate-*|kill-*",
    },
    "fork-forever": {FORK_BOMB: "", "python perl ruby": _forks_forever},
    "run-download": {
        "$…download": "",
        "python perl ruby node php pwsh powershell iex": _runs_download,
    },
    "remove-account": {
        "userdel deluser groupdel delgroup": "",
        "passwd": "-d|--delete|-l|--lock",
        "smbpasswd pdbedit": "-x|--delete",
        "gpasswd": "-d|--delete",
        "chage": "-E=0|--expiredate=0",
        "usermod": "-L|--lock, -G|--groups !-a|--append, -e=1|--expiredate=1",
        "usermod chsh": "-s=*/nologin|-s=*/false|--shell=*/nologin|--shell=*/false",
        "dscl sysadminctl": "-delete|-deleteUser",
        "net": "user ... /delete",
    },
    "destroy-storage": {
        "zfs zpool": "destroy|rollback|labelclear|remove|detach !-n",
        "btrfs": "sub*|su|device del*|remove",
        "lvremove vgremove pvremove lvreduce vgreduce": "!-t|--test",
        "lvconvert": "--merge !-t|--test",
        "midclt": "call *.delete|*.destroy|*.wipe|pool.export",
        "vgchange lvchange": "-a=n|--activate=n",
        "lvm": "lvremove|vgremove|pvremove|lvreduce",
        "mdadm": "-S|--stop|--zero-superblock|--remove|--fail|-C|--create",
        "lvresize": "-L=-*|--size=-*|-l=-*",
        "losetup nbd-client": "-D|--detach-all, /dev/nbd* -d",
        "exportfs": "-u -a",
        "iscsiadm": "-u|--logout|-U|--logoutall|-o=delete",
        "dmsetup": "remove|remove_all|wipe_table",
        "cryptsetup": "erase|lukserase|luksformat|lukskillslot|luksremovekey",
        "umount swapoff": "-a|--all|-f|--force|-l|--lazy, /|/home|/boot|/usr|/var",
        "tmutil": "delete*|thinlocalsnapshots|disable",
        "snapper timeshift": "delete|rm, --delete|--delete-all",
        "vssadmin wbadmin": "delete",
        "ceph cephadm pveceph rbd rados radosgw-admin gluster stratis linstor": "DELETE, rmpool",
        "drbdadm": "invalidate*|wipe-md|create-md",
        "storcli storcli64 perccli": "* del|delete",
        "virsh": "destroy|undefine|*-delete|*-destroy|*-undefine|vol-wipe|snapshot-revert",
        "qm pct pvesm pvesh xe xl prlctl tart utmctl vmrun esxcli onevm": (
            "DELETE, vm-uninstall|free"
        ),
        "govc vim-cmd": "*[./]destroy|*.rm|*.remove",
        "remove-vm": "",
        "vboxmanage": "unregistervm|closemedium --delete|--delete-all, snapshot * delete|restore",
        "wsl": "--unregister",
    },
    "weaken-system": {
        "apt apt-get aptitude dnf yum zypper apk": f"""remove|purge|erase|autoremove|rm|del ...
            {_ESSENTIAL}, --allow-remove-essential, not -s|--simulate""",
        "dpkg rpm pacman": f"""... {_ESSENTIAL} -r|-P|--remove|--purge|-e|--erase|-R,
            --force-remove-essential, -e --nodeps, -Rdd, not -q|-Q""",
        "chmod": """777|0777|666|0666|[ao]+w|[ao]+rw* ... /etc/*|/bin/*|/usr/bin/*|/boot/*,
            *+s|[46][0-7][0-7][0-7] ... /bin/*|/usr/bin/*""",
        "modprobe": "-r|--remove !-n",
        "rmmod": "",
        "snap": "remove --purge",
        "systemctl": "set-default rescue*|emergency*|poweroff*|reboot*",
        "sysctl": "... kernel.randomize_va_space=0",
        "setenforce": "0|permissive",
        "aa-teardown aa-disable aa-complain": "",
        "csrutil fdesetup": "disable",
        "spctl": "--master-disable|--global-disable",
        "auditctl": "-D|-e=0",
        "journalctl": "--vacuum-*",
        "efibootmgr": "-B|--delete-bootnum",
        "bcdedit": "/delete",
        "reg": "delete",
        "wevtutil": "cl|clear-log",
    },
}
