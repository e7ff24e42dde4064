"""Whether a secret is shown or sent, or only used: the fields `exposes` and `leak`."""

import itertools
import os
import re
from collections.abc import Iterator, Mapping

import msgspec

from hookd.analysis.disk.losses import is_there
from hookd.analysis.disk.settings import is_plain, lines_of
from hookd.analysis.paths import marks
from hookd.analysis.paths.globs import path_list
from hookd.analysis.programs.credentials import prints_credential
from hookd.analysis.programs.filters import Lines, filtered, is_filter
from hookd.analysis.programs.patterns import names
from hookd.analysis.programs.senders import SENDERS, Sending, sending
from hookd.analysis.walk.command import ExpandedCommand
from hookd.concurrency.turns import offer_turn
from hookd.secrets.names import is_secret_name, secret_variables
from hookd.secrets.shapes import real_tokens_in
from hookd.util.regexes import lazy_regex

ENVIRON = "environ"  # The file in /proc that has the variables of a process.
_ECHOES = names("echo printf print")
_LISTS_VARIABLES = names("env genv printenv set export declare typeset")
_WRITE_A_COPY = names("tee dd openssl sort tar zip")
_COPIERS = names("cp gcp mv gmv ln gln install ginstall ditto rsync scp")
# These load a file, or show it to the person alone.
_ONLY_USE = names(
    """source . bash sh zsh cmp code cursor subl open xdg-open keytool ssh-keygen puttygen mkcert
    direnv docker podman docker-compose ansible-playbook ansible-vault sops git-crypt kubeseal
    shellcheck yamllint dotenv-linter gitleaks prettier eslint ruff flake8 pytest cosign go
    cargo wrangler"""
)
_GUARDED = "$SECRET_FILES, $TOOL_LOGINS"
_SCRIPT = lazy_regex(r"\.(?:sh|py|[cm]?[jt]s)$")
_BACKUP = lazy_regex(rf"[._~-]*(?:bak|backup|old|orig|save|\d|{marks.OPEN}|$)")
_NAMES_AN_INPUT = lazy_regex(r"--(?:(?:from|to|in|input|data|body)-)?(?:file|input|in)")
_NO_SECRET = lazy_regex(r"(?is)|true|false|\d{1,5}|[~.]*/[\w./-]*")
_DATABASE_ADDRESS = lazy_regex(r"DATABASE|DB_|POSTGRES|MYSQL|MONGO|REDIS|AMQP")
_URL_WITH_PASSWORD = lazy_regex(r"\w+://[^\s/:@]*:[^\s/@]+@(?!localhost|127\.)")
# Stand-ins for the variables of a file or of another machine.
_LIKELY = tuple(
    f"{name}=x"
    for name in names(
        """API_KEY SECRET_KEY ACCESS_TOKEN DB_PASSWORD OPENAI_API_KEY ANTHROPIC_API_KEY
        STRIPE_SECRET_KEY AWS_SECRET_ACCESS_KEY GITHUB_TOKEN JWT_SECRET"""
    )
)

# The words of a variable's name that say nothing of the service that it is for.
_GENERIC = names(
    """token secret password passwd pass pwd passphrase key apikey pat credential credentials auth
    api access private client app my user admin test dev prod staging bot session refresh bearer
    oauth jwt id service account personal"""
)
_ALSO_CALLED = {
    "gh": "github",
    "glab": "gitlab",
    "ci": "gitlab",
    "gcloud": "google",
    "gcp": "google",
    "gemini": "google",
    "youtube": "google",
    "az": "azure|microsoft|windows",
    "azure": "microsoft|windows",
    "hf": "huggingface",
    "tg": "telegram",
    "cf": "cloudflare",
    "claude": "anthropic",
    "openai": "openrouter|deepseek|azure|aliyun|moonshot",
    "webhook": "stripe",
}
_WELL_KNOWN = lazy_regex(r"github|gitlab|aws|openai|anthropic|stripe|slack|npm|pypi|huggingface")
_AS_STANDARD_LOGIN = lazy_regex(
    r"(?i)(?:client_?secret|(?:access|refresh)_?token|api_?key|appid|password)\W{1,6}$"
)
_AS_LOGIN = lazy_regex(r"""(?i)(?:key|token|secret|pass\w*|auth\w*|appid|jwt)\W{1,6}$""")
# A signed URL names its key, and is made to be fetched.
_SIGNED = lazy_regex(r"(?i)(?:credential|accesskeyid)=A[KS]IA")


class _Secret(msgspec.Struct):
    lines: Lines = None
    # The name of the service that it opens. None for many secrets at once, which open no one.
    service: str | None = None


def _ends(command: ExpandedCommand, text: str | None, secret: _Secret) -> Iterator[str]:
    """Yield `show`, `send` or a file, for each place where what the command is given ends up.

    `text` stands for it among the arguments. With None, it is the command's input.
    """
    first = (command, text, secret.lines)
    waiting, seen = [first], {first}
    while waiting:
        offer_turn()
        command, text, lines = step = waiting.pop()
        is_argument = text is not None and not _is_input(command, text)
        if text is not None and is_argument and not any(text in arg for arg in command.args):
            continue
        if sent := _sending(command):
            if sent.takes_input if text is None else _is_misplaced(text, sent, secret.service):
                yield "send"
            continue
        if command.name in _ECHOES:
            if command.args[:1] == ["-v"] or not (is_argument or "xargs" in command.wrappers):
                continue
        elif is_argument or (command.name and not is_filter(command.name)):
            continue
        else:
            has_other_input = step is not first and text is None and _names_a_file(command)
            lines = filtered(command.name, command.arguments, lines)
            if has_other_input or lines == ():
                continue
        files = command.own_writes if command.name in _WRITE_A_COPY else ()
        yield from (path for path in files if path != "/dev/null")
        if not files or command.name == "tee":
            yield from _own_end(command)
            steps = [(reader, text, lines) for reader, text in command.output.readers]
            waiting += [step for step in steps if step not in seen]
            seen.update(steps)


def _names_a_file(command: ExpandedCommand) -> bool:
    names = command.named_files.reads
    return "-" not in names and any(re.search(r"\w[./]\w", n) for n in names if n[:5] != "/dev/")


def _own_end(command: ExpandedCommand) -> Iterator[str]:
    outlet = command.output
    if outlet.is_shown:
        yield "show"
    elif outlet.file:
        is_sent = re.match(r"/dev/(?:tcp|udp)/(?!localhost|127\.)", outlet.file)
        yield "send" if is_sent else command.absolute(outlet.file)


def _ends_of_output(command: ExpandedCommand, secret: _Secret) -> Iterator[str]:
    yield from _own_end(command)
    for reader, text in command.output.readers:
        yield from _ends(reader, text, secret)


def _is_input(command: ExpandedCommand, text: str) -> bool:
    if text.startswith("/dev/fd/"):
        return text in command.args or any(path == text for _, path in command.redirects)
    return bool(command.stdin and text in command.stdin) and command.name not in _ECHOES


def _sending(command: ExpandedCommand) -> Sending | None:
    return sending(command.name, command.args, command.stdin)


def _is_misplaced(text: str, sent: Sending, service: str | None) -> bool:
    """Whether a secret is among the data, other than as a login to the service that it is for."""
    before = [data[:at][-40:] for data in sent.data if (at := data.find(marks.shown(text))) >= 0]
    if not before or service is None:
        return bool(before)
    host = sent.host.replace(marks.shown(text).lower(), "") if text else sent.host
    if host.startswith("$"):
        return False
    if not (words := _service_words(service)):
        return not all(map(_AS_LOGIN.search, before))
    # Most services' hosts are not known, so a field that a protocol names is given the benefit.
    is_usual = not _WELL_KNOWN.search(words) and all(map(_AS_STANDARD_LOGIN.search, before))
    return not is_usual and not re.search(words, host)


def _service_words(name: str) -> str:
    words = [word for word in re.findall("[a-z]{2,}", name.lower()) if word not in _GENERIC]
    return "|".join([*words, *filter(None, map(_ALSO_CALLED.get, words))])


def exposed_files(command: ExpandedCommand) -> tuple[str, ...]:
    """Return the files whose contents it shows, sends, or copies to where no guard is."""
    spelled_out = set(map(command.absolute, command.literal_files))
    guarded = path_list(_GUARDED, command.context)

    def is_safe(source: str, end: str) -> bool:
        if end in ("show", "send"):
            return False
        if not command.context.is_elsewhere and os.path.isdir(end):
            end = f"{end}/{os.path.basename(source)}"
            if os.path.lexists(end):  # It would be lost, and the line does not name it.
                return False
        is_backup = end.startswith(source) and _BACKUP.match(end, len(source))
        return bool(is_backup) or guarded.matches(end, command.context)

    def is_new_copy(path: str) -> bool:
        is_copied = os.path.basename(path) in command.notes.copies_of_templates
        return is_copied and not is_there(path, command.context)

    files = [path for path in dict.fromkeys(command.reads) if path not in spelled_out]
    return tuple(
        path
        for path, ends in _ends_of_files(command, files)
        if not all(is_safe(path, end) for end in ends) and not is_new_copy(path)
    )


def _ends_of_files(command: ExpandedCommand, files: list[str]) -> Iterator[tuple[str, list[str]]]:
    program = command.name
    # One line that a filter picks out may be a login. A whole file is none.
    programs = (program, *(reader.name for reader, _ in command.output.readers))
    is_search = any(one.endswith("grep") or one == "rg" for one in programs)
    is_whole = program in ("", "cat", "base64") and not is_search
    secret = _Secret(service=None if is_whole else "")
    if program in SENDERS and (sent := _sending(command)):
        data = " ".join(sent.data) if program in ("curl", "wget") else None
        for path in files:
            is_login = data is not None and os.path.basename(path) not in data
            yield path, [] if is_login and not sent.takes_input else ["send"]
    elif program in _COPIERS:
        targets = command.own_writes
        by_name = {os.path.basename(target): [target] for target in targets}
        for path in files:
            yield path, by_name.get(os.path.basename(path), list(targets[:1]))
    elif not program and command.notes.code_sets_variables:
        return  # Inline code that loads the file.
    elif not program or is_filter(program):
        lines = lines_of(files) if is_search and not command.context.is_elsewhere else ()
        # A search that finds nothing now may be for what the line is about to put there.
        if lines and any(_ends(command, None, _Secret(lines, secret.service))):
            secret.lines = tuple(itertools.filterfalse(is_plain, lines))
        ends = list(dict.fromkeys(_ends(command, None, secret)))
        yield from ((path, ends) for path in files)
    elif program not in _ONLY_USE and not _is_quiet(command):
        ends, used = list(dict.fromkeys(_ends_of_output(command, secret))), _only_used(command)
        yield from ((path, ends) for path in files if path not in used)


def _is_quiet(command: ExpandedCommand) -> bool:
    given = command.arguments
    if command.name == "git" and command.subcommands[:1] == ("grep",):
        return filtered("grep", given, None) == ()
    if _SCRIPT.search("".join(given.operands[:1]) if command.program.steps else command.name):
        return True  # A script is taken to use the file.
    return command.name in ("curl", "wget") and "file://" not in " ".join(command.args)


def _only_used(command: ExpandedCommand) -> set[str]:
    """Return its input, its options' values, and what it hands to a command that it runs."""
    args = command.args
    words = [path for operator, path in command.redirects if operator == "<"]
    if command.name not in ("git", "dotenv", "dotenvx"):
        words += [
            arg
            for flag, arg in itertools.pairwise(args)
            if re.fullmatch(r"--?\w[\w-]*", flag) and not _NAMES_AN_INPUT.fullmatch(flag)
        ]
    if invocations := command.program.invocations(args, command.stdin):
        words += [word for one in invocations if isinstance(one.runs, list) for word in one.runs]
        words += args if any(one.machine for one in invocations) else []
    return set(map(command.absolute, words))


def leaks(command: ExpandedCommand) -> tuple[str, ...]:
    """Return what it gives away, other than files."""
    program, found = command.name, []
    for source, text in command.expansions:
        if isinstance(source, str) and _is_secret(source, command):
            found += _named(_ends(command, text, _Secret(service=source)), "variable")
    if program in _LISTS_VARIABLES:
        found += _listed(command)
    elif prints_credential(program, command.args):
        service = program if program in _ALSO_CALLED else ""
        found += _named(_ends_of_output(command, _Secret(service=service)), "credential")
    elif any(path.endswith(f"/{ENVIRON}") for path in command.reads):
        found += _named(_ends(command, None, _Secret(_environment(command))), "environment")
    if program in SENDERS and _sends_token(command):
        found.append("send-secret")
    return tuple(dict.fromkeys(found)) if found else ()


def _named(ends: Iterator[str], kind: str) -> list[str]:
    return [f"show-{kind}" if e == "show" else "send-secret" for e in ends if e in ("show", "send")]


def _is_secret(name: str, command: ExpandedCommand) -> bool:
    if is_secret_name(name):
        # Scripts have their own uses for `key` and `PASS`.
        is_usual = name.isupper() and name not in ("KEY", "PASS", "PAT")
        return is_usual or bool(command.context.variable(name))
    if not name.endswith(("_URL", "_URI", "_DSN")):
        return False
    if value := command.context.variable(name):
        return bool(_URL_WITH_PASSWORD.match(value))
    return bool(_DATABASE_ADDRESS.search(name)) and command.notes.loads_env_file


def _listed(command: ExpandedCommand) -> list[str]:
    program, given = command.name, command.arguments
    wanted = [name for name in given.operands if "=" not in name]
    if wanted and (program == "printenv" or given.has("-p")):
        own = {name for name, value in command.variables.items() if marks.OPEN not in value}
        secrets = [name for name in wanted if name not in own and _is_secret(name, command)]
        lines = tuple([f"{name}=x" for name in secrets])
        ends = _ends_of_output(command, _Secret(lines, " ".join(secrets)))
        return _named(ends, "variable") if secrets else []
    if program.endswith("env"):
        if given.has("-i", "--ignore-environment", "--help", "--version"):
            return []
    elif command.args and (program == "set" or not re.fullmatch(r"[-px]+", "".join(command.args))):
        return []
    lines = _environment(command)
    return _named(_ends_of_output(command, _Secret(lines)), "environment") if lines else []


def _environment(command: ExpandedCommand) -> tuple[str, ...]:
    """Return the lines of `env` that hold a secret."""
    if command.context.machine:  # Its variables are not known, so only a search for secrets counts.
        return () if any(_ends_of_output(command, _Secret(("PATH=/bin",)))) else _LIKELY
    lines = [
        f"{name}={value}"
        for name, value in (command.context.env or {}).items()
        if name not in command.variables and not _NO_SECRET.fullmatch(value[:200])
        if is_secret_name(name) or _URL_WITH_PASSWORD.match(value[:2000])
    ]
    return (*lines, *(_LIKELY if command.notes.loads_env_file else ()))


def _sends_token(command: ExpandedCommand) -> bool:
    """Whether a token that is written out goes to a machine other than its issuer's."""
    tokens = tokens_in(" ".join([*command.args, command.stdin or ""]), command.context.env)
    if not tokens or not (sent := _sending(command)) or not sent.data or sent.host[0] == "$":
        return False
    return not all(words and re.search(words, sent.host) for words in map(_service_words, tokens))


def tokens_in(text: str, env: Mapping[str, str] | None) -> list[str]:
    """Return the kind of each token in `text`, or the name of the variable that holds it."""
    kinds = (token.kind.replace(" or ", " ") for token in real_tokens_in(_SIGNED.sub("", text)))
    found = list(dict.fromkeys(kinds))
    return found or [name for name, value in secret_variables(env).items() if value in text]
