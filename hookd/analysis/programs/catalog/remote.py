"""The programs that log in to another machine, or copy files to one."""

from msgspec.structs import replace

from hookd.analysis.programs import senders
from hookd.analysis.programs.catalog.copying import copies
from hookd.analysis.programs.catalog.shared import REMOTE_PATH, SSH_HOST
from hookd.analysis.programs.effects import Effect
from hookd.analysis.programs.launchers import runs_remotely
from hookd.analysis.programs.program import Program, takes_names
from hookd.analysis.programs.traits import Trait

_SCP_OPTIONS = "-i= -o= -F= -J= -l= -c="
_SSH_OPTIONS = (
    "-B= -b= -c= -D= -E= -e= -F= -I= -i= -J= -L= -l= -m= -O= -o= -P= -p= -Q= -R= -S= -W= -w="
)

ROWS = (
    Program(
        "ssh",
        options=_SSH_OPTIONS,
        files=takes_names,
        runs=runs_remotely(
            _SSH_OPTIONS, login=True, inert=("-N", "-G", "-V", "-O", "-Q", "-W", "-s")
        ),
        sends=senders.to_first_operand,
        # As the script in /etc/init.d.
        destroys={Effect.STOP_SERVICE: "stop $, -s=stop|-s=quit $, -k=stop $"},
        target=SSH_HOST,
    ),
    Program(
        "autossh",
        files=takes_names,
        runs=runs_remotely(f"{_SSH_OPTIONS} -M=", login=True, inert=("-N",)),
        target=SSH_HOST,
    ),
    Program(
        "mosh",
        files=takes_names,
        runs=runs_remotely("--ssh= -p/--port= --server= --client=", login=True),
        target=SSH_HOST,
    ),
    Program(
        "pssh parallel-ssh pdsh clush",
        runs=runs_remotely(
            "-H/--host= -h/--hosts= -w= -g= -l/--user= -p= -t= -o= -e= -O= -x= -f= -u=",
            host=("-H", "-w"),
            login=True,
        ),
    ),
    Program(
        "adb",
        global_options="-s= -t= -H= -P= -L=",
        subcommands=(
            Program("shell exec-out", runs=runs_remotely("-e=", host=("-s",), login=True)),
        ),
    ),
    Program(
        "scp",
        options=f"{_SCP_OPTIONS} -P=",
        files=copies,
        traits=Trait.COPIES,
        sends=senders.to_remote_path,
        target=replace(SSH_HOST, operands=REMOTE_PATH),
    ),
    Program(
        "sftp",
        options=f"{_SCP_OPTIONS} -P=",
        sends=senders.to_first_operand,
        destroys={Effect.DELETE_BACKUPS: "<rm?*|mdelete?*|delete?*"},
        target=SSH_HOST,
    ),
    Program("ssh-copy-id", files=takes_names, target=SSH_HOST),
    Program(
        "ftp",
        sends=senders.to_first_operand,
        destroys={Effect.DELETE_BACKUPS: "<rm?*|mdelete?*|delete?*"},
    ),
    Program(
        "lftp",
        sends=senders.to_first_operand,
        destroys={
            Effect.DELETE_BACKUPS: """<rm?*|mdelete?*|delete?*,
                -e=*mirror*--delete*|-c=*mirror*--delete*|-e=*rm?-r*|-c=*rm?-r*"""
        },
    ),
)
