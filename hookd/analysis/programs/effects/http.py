"""The HTTP requests that delete something."""

from hookd.analysis.programs.patterns import ToolCall, names
from hookd.util.regexes import lazy_regex

HTTP_CLIENTS = """curl curlie wget http https httpie xh xhs httpx awscurl invoke-restmethod
    invoke-webrequest irm iwr"""

_METHOD_OPTIONS = ("-X", "--request", "--method", "-m", "-Method")
_BODY_OPTIONS = names(
    "-d --data --data-raw --data-binary --data-urlencode --json -F --post-data --body-data --raw"
)
_METHODS = ("DELETE", "PURGE", "POST", "PUT", "PATCH")
_DELETES = "delete|destroy|purge|truncate|wipe|terminate|deregister|drop|remove|revoke"
# A header that stands for the method, and a command for an FTP server.
_DELETING_HEADER = lazy_regex(
    rf"(?i)x-http-method(?:-override)?: *delete|x-amz-target: *[\w.]+\.(?:{_DELETES})"
    r"|[-+*]?(?:dele|rmd|rm|rmdir) "
)
# Many APIs take a deletion as another method, and name it in the path, the query or the body.
_DELETING_PATH = lazy_regex(
    rf"""(?ix) [/.:] (?:
    _?(?:bulk|batch|do)?[_-]? (?:{_DELETES}) (?:[_-](?!b(?:g|ackground))\w+|(?-i:[A-Z])\w*|all)?
        (?: (?: (?<=/delete) | (?<=/deregister) | (?<=revoke-prefix) ) /[^/?]+ )?
    | \w+[_-]delete | _close | clear | flushall | cancel | archive | refunds? | clean_tombstones
    | _restore | deactivate | suspend | disable | expire | rebuild | seal | unpublish | empty | void
    ) (?:\.json|/)? (?:$|\?)"""
)
_DELETING_QUERY = lazy_regex(
    r"""(?ix) [?&] (?:
    (?:action|command|cmd|op)=[\w.]*?(?:delete|terminate|purge|unload)(?!d)
    | (?:query|q)=(?:drop|truncate|delete)(?:[ +]|%20)(?:table|database|measurement|series|from)\b
    ) | /flush(?:all|db)$"""
)
_DELETING_BODY = lazy_regex(
    r"""(?x) \bmutation\b [^{]{0,200} \{ (?:\s|\\n)*+ (?:\w+:\s*)?
        \w{0,40}(?:[dD]e(?:lete|stroy)|[aA]rchive|[pP]urge)
    | (?:^|^\w+=|"(?:sql|query|q|stmt|statement|ksql)"\s*:\s*")\s*
        (?i:drop\s+(?:table|database|schema|measurement|stream|series|all|graph)|truncate
        |delete\s+from(?!.{0,400}\bwhere\b)|match\s*\(\w+\)\s*detach\s+delete)\s
    | <delete>\s*<query> | "delete"\s*:\s*\{\s*"(?:query|_index|_id)" | "remove_index"
    | "(?:method|action|changetype|operation)"\s*:\s*"(?:\w+\.)?(?i:delete|destroy|purge)\w*"
    | (?:^|&)(?i:action=(?:delete|terminate|purge)) | "type"\s*:\s*"(?:rebuild|restore|destroy)"
    | "(?:drop_all|_deleted)"\s*:\s*true
    """
)
_ARCHIVING_BODY = lazy_regex(r'"(?:archived|in_trash|trashed)"\s*:\s*true')
_EXPOSING_BODY = lazy_regex(r'"private"\s*:\s*false|visibility"?\s*[:=]\s*"?public')


def deletes(command: ToolCall) -> bool:
    methods = _methods(command)
    if command.fits("... */_search/scroll*|*/_pit"):  # This only ends a search.
        return False
    headers = [*command.given("-H", "--header", "-Q", "--quote"), *command.words]
    if methods & {"DELETE", "PURGE"} or any(map(_DELETING_HEADER.match, headers)):
        return True
    if any(map(_DELETING_QUERY.search, command.words)):
        return True
    bodies = command.given(*_BODY_OPTIONS)
    if "PATCH" in methods and any(map(_ARCHIVING_BODY.search, bodies)):
        return True
    if not bodies and methods.isdisjoint(_METHODS):
        return False
    if command.fits("... */_search*|*/_msearch*|*/_count*|*/search"):
        return False
    return any(map(_DELETING_PATH.search, command.words)) or any(
        map(_DELETING_BODY.search, [*bodies, command.stdin])
    )


def exposes_repository(command: ToolCall) -> bool:
    return (
        not _methods(command).isdisjoint(("PATCH", "PUT"))
        and command.fits("... */repos/*|*/projects/*")
        and any(map(_EXPOSING_BODY.search, command.given(*_BODY_OPTIONS)))
    )


def _methods(command: ToolCall) -> set[str]:
    methods = {word.upper() for word in command.given(*_METHOD_OPTIONS)}
    if command.program not in ("curl", "wget"):
        methods |= {word.upper() for word in command.words[:3]}.intersection(_METHODS)
    return methods
