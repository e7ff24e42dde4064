"""The field `leak`: the variables, credentials and tokens that a command shows or sends."""

from collections.abc import Iterator, Mapping

from hookd.analysis.leaks import services
from hookd.analysis.leaks.flow import (
    Destination,
    Exposure,
    Secret,
    destinations_of_input,
    destinations_of_output,
)
from hookd.analysis.paths import marks
from hookd.analysis.programs import unlisted
from hookd.analysis.walk.command import ExpandedCommand
from hookd.secrets.names import is_secret_name, secret_variables
from hookd.secrets.shapes import real_tokens_in
from hookd.util.regexes import lazy_regex

ENVIRON = "environ"  # The file in /proc that has the variables of a process.

_PLAIN_VALUE = lazy_regex(r"(?is)|true|false|\d{1,5}|[~.]*/[\w./-]*")
_DATABASE_ADDRESS = lazy_regex(r"DATABASE|DB_|POSTGRES|MYSQL|MONGO|REDIS|AMQP")
_URL_WITH_PASSWORD = lazy_regex(r"\w+://[^\s/:@]*:[^\s/@]+@(?!localhost|127\.)")
# A signed URL names its key, and is made to be fetched.
_SIGNED_URL = lazy_regex(r"(?i)(?:credential|accesskeyid)=A[KS]IA")
# These stand in for the variables of a file or of another machine, which are not known.
_LIKELY_NAMES = """API_KEY SECRET_KEY ACCESS_TOKEN DB_PASSWORD OPENAI_API_KEY ANTHROPIC_API_KEY
    STRIPE_SECRET_KEY AWS_SECRET_ACCESS_KEY GITHUB_TOKEN JWT_SECRET"""
_LIKELY_LINES = tuple(f"{name}=x" for name in _LIKELY_NAMES.split())


def leaks(command: ExpandedCommand) -> tuple[str, ...]:
    """Return what it gives away, other than files."""
    program = command.program
    found: list[str] = []
    for source, text in command.expansions:
        if isinstance(source, str) and _is_secret_variable(source, command):
            destinations = destinations_of_input(command, Secret(service=source), text)
            found += _labels(destinations, "variable")
    if program.lists_variables:
        found += _listed_variables(command, program.lists_variables(command.arguments))
    elif program.prints_credential(command.args) or unlisted.prints_credential(
        program, command.name, command.args
    ):
        secret = Secret(service=command.name if command.name in services.ALSO_CALLED else "")
        found += _labels(destinations_of_output(command, secret), "credential")
    elif any(path.endswith(f"/{ENVIRON}") for path in command.reads):
        secret = Secret(_secret_lines_of_environment(command))
        found += _labels(destinations_of_input(command, secret), "environment")
    if _sends_token_elsewhere(command):
        found.append("send-secret")
    return tuple(dict.fromkeys(found))


def _labels(destinations: Iterator[Destination], kind: str) -> list[str]:
    labels = {Exposure.SHOWN: f"show-{kind}", Exposure.SENT: "send-secret"}
    return [labels[place] for place in destinations if isinstance(place, Exposure)]


def _is_secret_variable(name: str, command: ExpandedCommand) -> bool:
    if is_secret_name(name):
        # Scripts have their own uses for `key` and `PASS`, so those count only if they are set.
        is_usual = name.isupper() and name not in ("KEY", "PASS", "PAT")
        return is_usual or bool(command.context.variable(name))
    if not name.endswith(("_URL", "_URI", "_DSN")):
        return False
    if value := command.context.variable(name):
        return bool(_URL_WITH_PASSWORD.match(value))
    return bool(_DATABASE_ADDRESS.search(name)) and command.notes.loads_env_file


def _listed_variables(command: ExpandedCommand, names: list[str] | None) -> list[str]:
    """`names` is empty if the command lists every variable, and None if it lists none."""
    if names is None:
        return []
    if names:
        literal = {name for name, value in command.variables.items() if marks.OPEN not in value}
        names = [n for n in names if n not in literal and _is_secret_variable(n, command)]
        secret, kind = Secret(tuple(f"{name}=x" for name in names), " ".join(names)), "variable"
    else:
        secret, kind = Secret(_secret_lines_of_environment(command)), "environment"
    return _labels(destinations_of_output(command, secret), kind) if secret.lines else []


def _secret_lines_of_environment(command: ExpandedCommand) -> tuple[str, ...]:
    if command.context.machine:
        # Its variables are not known, so only a search for secrets counts. Any other shows `PATH`.
        shows_everything = any(destinations_of_output(command, Secret(("PATH=/bin",))))
        return () if shows_everything else _LIKELY_LINES
    lines = tuple(
        f"{name}={value}"
        for name, value in (command.context.env or {}).items()
        if name not in command.variables and not _PLAIN_VALUE.fullmatch(value[:200])
        if is_secret_name(name) or _URL_WITH_PASSWORD.match(value[:2000])
    )
    return lines + _LIKELY_LINES if command.notes.loads_env_file else lines


def _sends_token_elsewhere(command: ExpandedCommand) -> bool:
    """Whether a token that is written out goes to a machine other than its issuer's."""
    sent = command.program.sending(command.args, command.stdin)
    if not sent or not sent.data or sent.host.startswith("$"):
        return False
    tokens = tokens_in(" ".join([*command.args, command.stdin or ""]), command.context.env)
    return not all(services.is_host_of(token, sent.host) for token in tokens)


def tokens_in(text: str, env: Mapping[str, str] | None) -> list[str]:
    """Return the kind of each token in `text`, or the name of the variable that holds it."""
    tokens = real_tokens_in(_SIGNED_URL.sub("", text))
    kinds = list(dict.fromkeys(token.kind.replace(" or ", " ") for token in tokens))
    return kinds or [name for name, value in secret_variables(env).items() if value in text]
