"""The operators that need no regex. Each takes a bounded time."""

import functools
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping

from hookd.analysis import PathContext, globs
from hookd.model.specs import Condition
from hookd.rules.command_fields import Values
from hookd.secrets import context, shapes
from hookd.secrets.names import secret_values, spellings_of
from hookd.util.regexes import lazy_regex


# A long list is tried on each command of a line, on the event loop.
@functools.lru_cache(maxsize=4096)
def choices(pattern: str) -> frozenset[str]:
    return frozenset(globs.entries(pattern))


LITERAL: dict[str, Callable[[str, str], bool]] = {
    "contains": operator.contains,
    "equals": operator.eq,
    "starts_with": str.startswith,
    "ends_with": str.endswith,
    "one_of": lambda text, pattern: text in choices(pattern),
}
ON_PATHS = ("path_match", "covers")
VALUE_OF = "contains_value_of"
CONTAINS_SECRET = "contains_secret"
ON_LISTS = ("one_of", VALUE_OF, CONTAINS_SECRET, *ON_PATHS)
SECRETS = "$SECRETS"  # In a list of variables: all that are named like secrets.
SECRET_FILES = "$SECRET_FILES"  # There too, in a mask: the secrets in the project's files.
# What `contains_secret` can list, and what finds each.
SECRET_KINDS = {
    "token": shapes.tokens_in,
    "real_token": shapes.real_tokens_in,
    "by_context": context.secrets_by_context,
}
_LINE = lazy_regex(r"[^\r\n]+")


def secrets_in(text: str, pattern: str) -> Iterator[tuple[int, int]]:
    """Yield where `text` has a secret of one of the listed kinds.

    Each line of a key is given by itself, so that a masked file keeps its line numbers.
    """
    for kind in choices(pattern):
        for secret in SECRET_KINDS[kind](text):
            for line in _LINE.finditer(text, secret.start, secret.end):
                yield line.span()


def values_of(pattern: str, env: Mapping[str, str] | None) -> set[str]:
    """Return the values of the listed variables, however a program may print them."""
    names = choices(pattern)
    values = (
        {env.get(name.removeprefix("$"), "") for name in names - {SECRETS, SECRET_FILES}}
        if env
        else set()
    )
    if SECRETS in names:
        values.update(secret_values(env))
    return {spelling for value in values for spelling in spellings_of(value)}


def named(conditions: Iterable[Condition], field: str) -> frozenset[str] | None:
    """Return the only values of `field` that `conditions` accept, if they list them."""
    for condition in conditions:
        if condition.field == field and not condition.negated:
            if condition.operator == "one_of":
                return choices(condition.pattern)
            if condition.operator == "equals":
                return frozenset({condition.pattern})
    return None


def any_matches(condition: Condition, values: Values, where: PathContext) -> bool:
    if condition.operator in ON_PATHS:
        paths = globs.path_list(condition.pattern, where)
        if condition.operator == "path_match":
            return paths.matches_any(values, where)
        return paths.is_covered_by_any(values, where)
    texts = map(str, values)
    if condition.operator == VALUE_OF:
        wanted = values_of(condition.pattern, where.env)
        return any(value in text for text in texts for value in wanted)
    if condition.operator == CONTAINS_SECRET:
        return any(any(secrets_in(text, condition.pattern)) for text in texts)
    matches = LITERAL[condition.operator]
    return any(matches(text, condition.pattern) for text in texts)
