"""The tools that no table lists, judged by the words that admin tools have in common."""

import functools

from hookd.agents import ADAPTERS
from hookd.analysis.programs.patterns import ToolCall, names, parts_of
from hookd.util.regexes import lazy_regex

ANY = "*"  # Their name in a table.

_ADMIN_NAME = lazy_regex(r".(?<!bluetooth)(?<!sim)(?:ctl|ctrl|adm|admin|ctldclient)$")
_CLIENT_NAME = lazy_regex(r".(?:cli|client|manage|manager|cmd)$")
_HINT = lazy_regex(
    r"(?i)del(?:ete|\b)|destroy|purge|terminate|wipe|remove|\br[mb]\b|drop|truncate|reset|revoke"
    r"|fresh|register|teardown|nuke"
)
_HINTED_ARGS = 12
# Their operands are keys to press, the names of tests, or prose.
_TAKE_TEXT = names(
    """xdotool ydotool wtype agent-browser playwright playwright-cli jest vitest mocha bazel tldr
    info say logger notify-send gum llm ollama"""
).union(ADAPTERS)
_PLAINLY_DELETES = "delete|destroy|purge|terminate|wipe"
_SKIPS_QUESTION = "-y|--yes|--yes-*|--force|--confirm|--no-confirm|--auto-approve|--no-prompt"
_NAMES_SERVER = """--host|--hostname|--server|--url|--endpoint*|--api-*|--token|--region|--cluster|
    --address|--namespace|--org|--organization|--tenant|--account|--prod|--production|
    --env=prod*|--environment=prod*|--stage=prod*|--profile=prod*"""
_RESOURCES = frozenset(
    noun + ending
    for noun in names(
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


@functools.lru_cache(maxsize=1024)
def _is_named_for_admin(program: str) -> bool:
    return bool(_ADMIN_NAME.search(program))


def may_destroy(program: str, args: list[str]) -> bool:
    """A quick test, which spares most programs the reading of their arguments."""
    if program in _TAKE_TEXT:
        return False
    start = " ".join(args[:_HINTED_ARGS])[:400]
    return _is_named_for_admin(program) or bool(_HINT.search(start))


def deletes(command: ToolCall) -> bool:
    """A verb alone says too little, since the program may be the one that is being written."""
    if not command.fits("DELETE, not ... *cache|*caches"):
        return False
    if _is_named_for_admin(command.program) or command.fits(f"{_NAMES_SERVER}, ... *://*"):
        return True
    is_client = _CLIENT_NAME.search(command.program)
    if is_client and command.fits(f"{_PLAINLY_DELETES} * *, * ... {_PLAINLY_DELETES} *"):
        return True
    if is_client or command.fits(_SKIPS_QUESTION):
        parts = (part for word in command.words[:3] if "." not in word for part in parts_of(word))
        if not _RESOURCES.isdisjoint(parts):
            return True
    return command.fits(_PLAIN_SHAPES)
