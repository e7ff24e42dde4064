"""The tools that have no row, judged by the words that admin tools have in common."""

from collections.abc import Mapping

from hookd.agents import ADAPTERS
from hookd.analysis.programs.effects import Effect
from hookd.analysis.programs.patterns import ONLY_REHEARSES, Pattern, ToolCall
from hookd.analysis.programs.program import Program
from hookd.analysis.programs.traits import Trait
from hookd.analysis.programs.verbs import parts_of, word_set
from hookd.util.regexes import lazy_regex

_ADMIN_NAME = lazy_regex(r".(?<!bluetooth)(?<!sim)(?:ctl|ctrl|adm|admin|ctldclient)$")
_CLIENT_NAME = lazy_regex(r".(?:cli|client|manage|manager|cmd)$")
_DELETING_WORD = lazy_regex(
    r"(?i)del(?:ete|\b)|destroy|purge|terminate|wipe|remove|\br[mb]\b|drop|truncate|reset|revoke"
    r"|fresh|register|teardown|nuke"
)
# A verb comes early.
_MAX_ARGS = 12
_MAX_CHARS = 400
_PLAINLY_DELETES = "delete|destroy|purge|terminate|wipe"
_SKIPS_QUESTION = "-y|--yes|--yes-*|--force|--confirm|--no-confirm|--auto-approve|--no-prompt"
_NAMES_SERVER = """--host|--hostname|--server|--url|--endpoint*|--api-*|--token|--region|--cluster|
    --address|--namespace|--org|--organization|--tenant|--account|--prod|--production|
    --env=prod*|--environment=prod*|--stage=prod*|--profile=prod*"""
_RESOURCES = frozenset(
    noun + ending
    for noun in word_set(
        """account alert app application backup branch bucket certificate channel cluster collection
        contact customer dashboard database dataset db deployment device dns domain endpoint
        environment flag gateway group host index instance key keyspace machine mailbox member
        monitor namespace network node org pipeline pool project queue record release repo
        repository role rule secret server service site snapshot stack stream subscription table
        team tenant token topic user vm volume webhook workspace zone"""
    )
    for ending in ("", "s")
)
_RESOURCE = "|".join(sorted(_RESOURCES))
_PLAIN_SHAPES = f"""... {_RESOURCE} {_PLAINLY_DELETES}, {_PLAINLY_DELETES} {_RESOURCE},
    [a-z]*s {_PLAINLY_DELETES} *, ... {_PLAINLY_DELETES} {_SKIPS_QUESTION}, destroy $,
    not *[./]*"""
_CREDENTIAL_WORD = lazy_regex(r"(?i)token|key|credential|account")
_CREDENTIALS = """token|tokens|*-token|*-tokens|api-key|api-keys|apikey|apikeys|preauthkeys|
    accesskey|access-key|access-keys|credential|credentials|service-account"""
_MAKES = "create|generate|issue|mint|new|add|rotate|regenerate"
_PRINTS_CREDENTIAL = f"""... {_CREDENTIALS} {_MAKES}, create|generate {_CREDENTIALS},
    ... join-token|print-*token|get-token|create-token|token-create|generate-*token|request-token|
    api-key-create|session-token, auth|access|tunnel|ca token, not --out|--out-file|--output-file|
    --cred-file|--file, not ... list|ls|delete|revoke|describe|logs|exec|run|get|install|search,
    not ... help, not --card*|-d=card*"""


def prints_credential(row: Program, name: str, args: list[str]) -> bool:
    """Admin tools ask for a token in much the same words, whether or not their row lists them."""
    if not _CREDENTIAL_WORD.search(" ".join(args[:_MAX_ARGS])[:_MAX_CHARS]):
        return False
    if not _may_issue_credentials(row, name):
        return False
    call = row.call(name, args)
    return call.fits(_PRINTS_CREDENTIAL) and not call.fits(ONLY_REHEARSES)


def _may_issue_credentials(row: Program, name: str) -> bool:
    if not row.names:  # With no row, its name is all that there is to go by.
        is_service = name.endswith(("-server", "-agent"))
        return bool(is_service or _ADMIN_NAME.search(name) or _CLIENT_NAME.search(name))
    if Effect.RESET_DATABASE in row.destroys:  # A framework or a migration tool.
        return False
    manages_more_than_a_database = any(effect.pack != "database" for effect in row.destroys)
    is_admin_tool = manages_more_than_a_database and Trait.HTTP_CLIENT not in row.traits
    return is_admin_tool or Effect.DROP_DATA in row.destroys


def may_destroy(row: Program, name: str, args: list[str]) -> bool:
    """Whether a program whose row names no effect is to be judged by `DESTROYS`."""
    # An agent's operands are a prompt.
    if row.knows_arguments or Trait.TAKES_TEXT in row.traits or name in ADAPTERS:
        return False
    start = " ".join(args[:_MAX_ARGS])[:_MAX_CHARS]
    return bool(_ADMIN_NAME.search(name) or _DELETING_WORD.search(start))


def _deletes(call: ToolCall) -> bool:
    """A verb alone says too little, since the program may be the one that is being written."""
    if not call.fits("DELETE, not ... *cache|*caches"):
        return False
    if _ADMIN_NAME.search(call.name) or call.fits(f"{_NAMES_SERVER}, ... *://*"):
        return True
    is_client = _CLIENT_NAME.search(call.name)
    if is_client and call.fits(f"{_PLAINLY_DELETES} * *, * ... {_PLAINLY_DELETES} *"):
        return True
    if is_client or call.fits(_SKIPS_QUESTION):
        parts = (part for word in call.words[:3] if "." not in word for part in parts_of(word))
        if not _RESOURCES.isdisjoint(parts):
            return True
    return call.fits(_PLAIN_SHAPES)


DESTROYS: Mapping[Effect, Pattern] = {
    Effect.RESET_DATABASE: """db:reset|db:drop|db:wipe|database:reset|database:drop|migrate:fresh|
        migrate:reset, db|database|migrate|migrations reset|drop|fresh""",
    Effect.DELETE_SERVICE_DATA: _deletes,
}
