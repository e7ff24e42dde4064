"""The tools that manage a machine: its power, services, processes, accounts and packages."""

import re

from hookd.analysis.paths import marks
from hookd.analysis.programs.credentials import or_setting
from hookd.analysis.programs.effects import Effect
from hookd.analysis.programs.patterns import ALWAYS, ToolCall
from hookd.analysis.programs.printed import EVERYTHING, FORK_BOMB
from hookd.analysis.programs.processes import names_many_processes
from hookd.analysis.programs.program import CommandInput, Invocation, Program, takes_names
from hookd.analysis.programs.reading.usage import Usage, operands_like
from hookd.analysis.programs.targets import Target
from hookd.analysis.programs.traits import Trait

_STOP = "stop|disable|mask|kill|isolate"
_ESSENTIAL_PACKAGES = """systemd|sudo|libc6|glibc|coreutils|bash|apt|dpkg|dnf|yum|rpm|pacman|
    openssh*|python3|python3[*]|linux-image*|linux|kernel*|grub*|network-manager|
    networkmanager|ubuntu-*|base|busybox|musl"""
_POWERS_OFF = """
    poweroff|reboot|halt|kexec|soft-reboot|suspend|hibernate|hybrid-sleep|rescue|emergency,
    start reboot.target|poweroff.target|halt.target"""


def _crontab_runs(_: list[str], stdin: str | None) -> list[Invocation]:
    """A job's command follows its schedule, which is five fields or a word like `@daily`."""
    jobs = re.findall(r"(?m)^[ \t]*+(?:@\w+|[\d*]\S*+(?:[ \t]++\S++){4})[ \t]+(.+)", stdin or "")
    return [Invocation(job, takes_input=False) for job in jobs]


def _hostname_acts(args: list[str]) -> bool:
    """It renames the machine when it is given a name, or a file that holds one."""
    return not all(re.fullmatch(r"-[aAdfiIs]+|--(?:fqdn|short|long|domain)", arg) for arg in args)


def _kills_by_broad_name(call: ToolCall) -> bool:
    if call.fits("-0|-l|--list|--signal=0|-P|--parent|-F|--pidfile|-HUP|-USR1|-USR2|-V"):
        return False
    return names_many_processes(call.args)


def _kills_everything(call: ToolCall) -> bool:
    """The process id -1 stands for every process, and 1 is the one that all depend on."""
    args = call.args
    if args[:1] in (["-0"], ["-l"], ["-HUP"]):
        return False
    return "-1" in args[1:] or args[-1:] == ["1"] or call.fits("... $…all")


def _replaces_crontab(call: ToolCall) -> bool:
    """Only a table that the line spells out, or an empty one, surely lacks the present jobs."""
    is_written_out = call.stdin and "$" not in call.stdin and call.args in ([], ["-"])
    return bool(is_written_out) or call.fits("-r, /dev/null, <")


def _pgrep_output(command: CommandInput) -> str | None:
    return EVERYTHING if names_many_processes(command.args) else None


def _ps_output(command: CommandInput) -> str | None:
    lists_all = command.args and re.match(r"-?[a-z]{0,4}[axeA]", command.args[0])
    return EVERYTHING if lists_all else None


ROWS = (
    Program(
        "shutdown",
        traits=Trait.DASH_H_IS_NOT_HELP,
        destroys={Effect.SHUT_DOWN: "!-c|-k|--show, not /a"},
    ),
    Program("reboot halt poweroff", destroys={Effect.SHUT_DOWN: "!-w|--wtmp-only"}),
    Program("init telinit", destroys={Effect.SHUT_DOWN: "0|1|6|s"}),
    Program(
        "systemctl",
        global_options="-H/--host= -M/--machine= -t/--type= -p/--property= -s/--signal= "
        "-n/--lines= -o/--output= --state= --root=",
        files=takes_names,
        destroys={
            Effect.SHUT_DOWN: _POWERS_OFF,
            Effect.STOP_SERVICE: f"{_STOP} !--user",
            Effect.WEAKEN_SYSTEM: "set-default rescue*|emergency*|poweroff*|reboot*",
        },
        target=Target("-H --host -M --machine"),
    ),
    Program(
        "loginctl", destroys={Effect.SHUT_DOWN: _POWERS_OFF, Effect.KILL_MANY: "terminate-*|kill-*"}
    ),
    Program("kexec", destroys={Effect.SHUT_DOWN: "-e|--exec"}),
    Program(
        "launchctl",
        prints_secret=or_setting("export", "getenv"),
        destroys={
            Effect.SHUT_DOWN: "reboot",
            Effect.STOP_SERVICE: """unload|bootout|disable|remove|stop|kill,
                not * ... gui/*|user/*|*/launchagents/*""",
        },
    ),
    Program("pmset", destroys={Effect.SHUT_DOWN: "sleepnow"}),
    Program("osascript", destroys={Effect.SHUT_DOWN: "-e=*to?shut?down*|-e=*to?restart*"}),
    Program(
        "ipmitool",
        destroys={Effect.SHUT_DOWN: "... power off|cycle|reset|soft"},
        target=Target("-H"),
    ),
    Program("service rc-service invoke-rc.d", destroys={Effect.STOP_SERVICE: "* stop|force-stop"}),
    # The scripts in /etc/init.d, and the daemons' own controls.
    Program(
        """networking sshd cron nginx apache2 httpd apachectl apache2ctl postgresql redis-server
        haproxy caddy""",
        destroys={Effect.STOP_SERVICE: "stop $, -s=stop|-s=quit $, -k=stop $"},
    ),
    Program("fail2ban-client", destroys={Effect.STOP_SERVICE: "stop"}),
    Program("update-rc.d chkconfig", destroys={Effect.STOP_SERVICE: "* disable|remove|off, --del"}),
    Program("rc-update", destroys={Effect.STOP_SERVICE: "del|delete"}),
    Program("sv", destroys={Effect.STOP_SERVICE: "stop|down|force-stop"}),
    Program("supervisorctl", destroys={Effect.STOP_SERVICE: "shutdown, stop all"}),
    Program("pm2", destroys={Effect.STOP_SERVICE: "kill, stop|delete|del all"}),
    Program("brew", destroys={Effect.STOP_SERVICE: "services stop|kill --all"}),
    Program(
        "snap",
        destroys={Effect.STOP_SERVICE: "stop|disable", Effect.WEAKEN_SYSTEM: "remove --purge"},
    ),
    Program("crontab", runs=_crontab_runs, destroys={Effect.REMOVE_SCHEDULE: _replaces_crontab}),
    Program("atrm", destroys={Effect.REMOVE_SCHEDULE: "$(*|$more"}),
    Program("pkill killall", destroys={Effect.KILL_MANY: _kills_by_broad_name}),
    Program("kill", destroys={Effect.KILL_MANY: _kills_everything}),
    Program("killall5", destroys={Effect.KILL_MANY: ALWAYS}),
    Program("scancel qdel condor_rm", destroys={Effect.KILL_MANY: "-u|--user|--me|--all, all"}),
    Program("fuser", destroys={Effect.KILL_MANY: "-k -m|--mount"}),
    Program(FORK_BOMB, destroys={Effect.FORK_FOREVER: ALWAYS}),
    Program("userdel deluser groupdel delgroup", destroys={Effect.REMOVE_ACCOUNT: ALWAYS}),
    Program("passwd", destroys={Effect.REMOVE_ACCOUNT: "-d|--delete|-l|--lock"}),
    Program("smbpasswd pdbedit", destroys={Effect.REMOVE_ACCOUNT: "-x|--delete"}),
    Program("gpasswd", destroys={Effect.REMOVE_ACCOUNT: "-d|--delete"}),
    Program("chage", destroys={Effect.REMOVE_ACCOUNT: "-E=0|--expiredate=0"}),
    Program(
        "usermod",
        destroys={
            Effect.REMOVE_ACCOUNT: """-L|--lock, -G|--groups !-a|--append, -e=1|--expiredate=1,
                -s=*/nologin|-s=*/false|--shell=*/nologin|--shell=*/false"""
        },
    ),
    Program(
        "chsh",
        destroys={
            Effect.REMOVE_ACCOUNT: "-s=*/nologin|-s=*/false|--shell=*/nologin|--shell=*/false"
        },
    ),
    Program("dscl sysadminctl", destroys={Effect.REMOVE_ACCOUNT: "-delete|-deleteUser"}),
    Program(
        "apt apt-get aptitude dnf yum zypper apk",
        destroys={
            Effect.WEAKEN_SYSTEM: f"""
                remove|purge|erase|autoremove|rm|del ... {_ESSENTIAL_PACKAGES},
                --allow-remove-essential, not -s|--simulate"""
        },
    ),
    Program(
        "dpkg rpm pacman",
        destroys={
            Effect.WEAKEN_SYSTEM: f"""
                ... {_ESSENTIAL_PACKAGES} -r|-P|--remove|--purge|-e|--erase|-R,
                --force-remove-essential, -e --nodeps, -Rdd, not -q|-Q"""
        },
    ),
    Program("modprobe", destroys={Effect.WEAKEN_SYSTEM: "-r|--remove !-n"}),
    Program("rmmod", destroys={Effect.WEAKEN_SYSTEM: ALWAYS}),
    Program("sysctl", destroys={Effect.WEAKEN_SYSTEM: "... kernel.randomize_va_space=0"}),
    Program("setenforce", destroys={Effect.WEAKEN_SYSTEM: "0|permissive"}),
    Program("aa-teardown aa-disable aa-complain", destroys={Effect.WEAKEN_SYSTEM: ALWAYS}),
    Program("csrutil fdesetup", destroys={Effect.WEAKEN_SYSTEM: "disable"}),
    Program("spctl", destroys={Effect.WEAKEN_SYSTEM: "--master-disable|--global-disable"}),
    Program("auditctl", destroys={Effect.WEAKEN_SYSTEM: "-D|-e=0"}),
    Program("journalctl", destroys={Effect.WEAKEN_SYSTEM: "--vacuum-*"}),
    Program("efibootmgr", destroys={Effect.WEAKEN_SYSTEM: "-B|--delete-bootnum"}),
    # An operand that is no format sets the clock.
    Program("date", reading=Usage("-u/--utc -R -I/--iso-8601? --date=", operands_like(r"\+.*"))),
    Program("hostname", traits=Trait.READER, acts=_hostname_acts),
    Program("whoami", traits=Trait.READER, prints=lambda _: marks.variable("USER")),
    Program("pgrep", traits=Trait.READER, prints=_pgrep_output),
    Program("pidof", prints=_pgrep_output),
    Program("ps", traits=Trait.READER, prints=_ps_output),
    Program("id uname nproc", traits=Trait.READER),
)
