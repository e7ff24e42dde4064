"""The programs that send data to another machine, and which part of a command is that data."""

import re

import msgspec

from hookd.analysis.paths.marks import shown
from hookd.analysis.programs.destruction import LOOPBACK, words_of
from hookd.analysis.programs.effects.http import HTTP_CLIENTS
from hookd.analysis.programs.patterns import ToolCall, names
from hookd.util.regexes import lazy_regex

_HTTP = names(HTTP_CLIENTS)
_SOCKETS = names("nc ncat netcat socat telnet dig nslookup host ping whois")
_COPIES = names("scp rsync rclone ssh sftp ftp lftp")
_UPLOADS = {
    name: row
    for programs, row in {
        "aws": "s3 cp|mv|sync ... s3://* $, s3api put-object, sns publish, sqs send-message",
        "gcloud gsutil": "... cp|mv|rsync ... gs://* $",
        "az": "storage ... upload*",
        "azcopy s3cmd s5cmd mc b2": "copy|cp|put|sync|pipe|upload-file",
        "gh glab": "gist|snippet|issue|pr|mr|release create|new|edit|comment|note|review|upload",
        "mail mailx mutt sendmail msmtp swaks pastebinit wgetpaste ffsend croc wormhole": "",
    }.items()
    for name in programs.split()
}
SENDERS = _HTTP | _SOCKETS | _COPIES | _UPLOADS.keys()

# What a client is given by these options proves who is calling.
_TO_LOG_IN = names(
    """-H --header -u --user -a --auth --oauth2-bearer -b --cookie -x --proxy -U --proxy-user
    --password --http-password -K --config -E --cert --key --netrc-file -o --output -O -w"""
)
_HEADER = lazy_regex(r"[\w-]+:(?!//|=|\d)")  # As HTTPie takes one.
_HOST = lazy_regex(r"(?:\w+://|(?i:tcp|udp|openssl)\w*:)?(?:[^/@\s]*@)?(\[::1\]|[\w.$(…){}-]*)")
_IS_LOOPBACK = re.compile(rf"(?i){LOOPBACK}|").fullmatch
_REMOTE_PATH = lazy_regex(r"[^/]+:")


class Sending(msgspec.Struct):
    address: str  # Without any login. It holds a `$` if the line does not say.
    data: list[str]  # The arguments that are sent, other than to log in.
    takes_input: bool = True

    @property
    def host(self) -> str:
        found = _HOST.match(self.address)
        return found[1].lower() if found else ""


def sending(program: str, args: list[str], stdin: str | None) -> Sending | None:
    """Return None unless the command sends something to another machine."""
    if program not in SENDERS:
        return None
    command = words_of(program, args)
    if program in _HTTP:
        found = _request(command, shown(stdin or ""))
    elif program in _SOCKETS:
        hosts = [word for word in command.words if not word.isdigit() and word != "-"]
        found = Sending("".join(hosts[-1:]), [*command.words, shown(stdin or "")])
    elif program in ("scp", "rsync", "rclone"):
        found = Sending("".join(filter(_REMOTE_PATH.match, command.words[-1:])), [])
    elif program in _COPIES:
        found = Sending("".join(command.words[:1]), [])
    elif command.fits(_UPLOADS[program]):
        found = Sending("elsewhere", [*map(shown, args), shown(stdin or "")])
    else:
        return None
    return None if _IS_LOOPBACK(found.host) or "--unix-socket" in args else found


def _request(command: ToolCall, stdin: str) -> Sending:
    args = list(map(shown, command.args))
    data = [
        re.sub(r"(?<=://)[^/@\s]*@", "", arg[:100_000], count=1)
        for before, arg in zip(["", *args], args, strict=False)
        if not _is_to_log_in(before) and not _is_to_log_in(arg.partition("=")[0])
        if not arg.startswith(("-H", "-u")) and not _HEADER.match(arg)
    ]
    plain = [arg for arg in data if not arg.startswith("-")]
    urls = (
        [arg for arg in plain if re.match(r"\w+://", arg)]
        or [arg for arg in plain if re.match(r"localhost|:\d*/|[\w-]+(?:\.[\w-]+)+[:/]", arg)]
        or [arg for arg in plain if re.fullmatch(r"[\w-]+(?:\.[\w-]+)+", arg)]
    )
    is_uploaded = any(re.search(r"[@<](?:-|/dev/stdin)|^-$", arg) for arg in data)
    takes_input = is_uploaded or command.program not in ("curl", "wget")
    return Sending(urls[0] if urls else "$", data + [stdin] * takes_input, takes_input)


def _is_to_log_in(flag: str) -> bool:
    """It may end a row of letters, as in `-sH`."""
    return flag in _TO_LOG_IN or bool(re.fullmatch(r"-[a-zA-Z]+[Hu]", flag))
