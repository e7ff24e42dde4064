"""The HTTP requests that delete something."""

import functools

from hookd.analysis.programs.effects import Effect
from hookd.analysis.programs.patterns import Pattern, ToolCall
from hookd.util.regexes import lazy_regex

_METHOD_OPTIONS = ("-X", "--request", "--method", "-m", "-Method")
_BODY_OPTIONS = (
    *("-d", "--data", "--data-raw", "--data-binary", "--data-urlencode", "--json", "-F"),
    *("--post-data", "--body-data", "--raw"),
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
_PROTECTION_PATH = lazy_regex(
    r"""(?x) \b(?:repos|orgs|projects|groups|repositories|enterprises)/ .* / (?:
    protection | rulesets | protected_(?:branches|tags|environments) | (?:branch|tag)_protections
    | approval_rules | push_rule | branch-restrictions | dismissals | pending_deployments
    | deployment-branch-policies | actions/permissions | environments/[^/]+$ ) (?:$|[/?])"""
)
_PROTECTION_IN_BODY = lazy_regex(
    r"\b(?:create|update|delete)(?:BranchProtectionRule|RepositoryRuleset) ?\("
    r"|secret_scanning\w*\W+status\W+disabled"
)


def destroys(*, method_may_be_operand: bool) -> dict[Effect, Pattern]:
    """Return the `destroys` of an HTTP client. HTTPie takes the method before the URL."""
    methods = functools.partial(_methods, may_be_operand=method_may_be_operand)
    return {
        Effect.CHANGE_REPOSITORY: lambda call: _exposes_repository(call, methods(call)),
        Effect.BYPASS_PROTECTION: lambda call: _changes_protection(call, methods(call)),
        Effect.DELETE_BY_HTTP: lambda call: _deletes(call, methods(call)),
    }


def _deletes(call: ToolCall, methods: set[str]) -> bool:
    if call.fits("... */_search/scroll*|*/_pit"):  # This only ends a search.
        return False
    headers = [*call.given("-H", "--header", "-Q", "--quote"), *call.words]
    if methods & {"DELETE", "PURGE"} or any(map(_DELETING_HEADER.match, headers)):
        return True
    if any(map(_DELETING_QUERY.search, call.words)):
        return True
    bodies = call.given(*_BODY_OPTIONS)
    if "PATCH" in methods and any(map(_ARCHIVING_BODY.search, bodies)):
        return True
    if not bodies and methods.isdisjoint(_METHODS):
        return False
    if call.fits("... */_search*|*/_msearch*|*/_count*|*/search"):
        return False
    return any(map(_DELETING_PATH.search, call.words)) or any(
        map(_DELETING_BODY.search, [*bodies, call.stdin])
    )


def _exposes_repository(call: ToolCall, methods: set[str]) -> bool:
    return (
        not methods.isdisjoint(("PATCH", "PUT"))
        and call.fits("... */repos/*|*/projects/*")
        and any(map(_EXPOSING_BODY.search, call.given(*_BODY_OPTIONS)))
    )


def api_changes_protection(call: ToolCall) -> bool:
    """For `gh api` and `glab api`."""
    return call.fits("api") and _changes_protection(call, _methods(call, may_be_operand=False))


def _changes_protection(call: ToolCall, methods: set[str]) -> bool:
    bodies = call.given(*_BODY_OPTIONS, "--field", "--raw-field", "--input", "--form")
    if call.words[:1] == ["api"]:  # To curl, `-f` means something else.
        bodies += call.given("-f")
    if any(map(_PROTECTION_IN_BODY.search, [*bodies, call.stdin])):
        return True
    writes = not methods.isdisjoint(("POST", "PUT", "PATCH")) or (bool(bodies) and not methods)
    return writes and any(map(_PROTECTION_PATH.search, call.words))


def _methods(call: ToolCall, *, may_be_operand: bool) -> set[str]:
    methods = {word.upper() for word in call.given(*_METHOD_OPTIONS)}
    if may_be_operand:
        methods |= {word.upper() for word in call.words[:3]}.intersection(_METHODS)
    return methods
