"""Reads `[[webhooks]]` and `[[async_webhooks]]` tables."""

import re
from collections import Counter
from typing import Annotated

import msgspec
from msgspec.structs import asdict, replace

from hookd.config.formats.entries import BadEntry, Entry, fails_closed, one_of, read_events
from hookd.config.formats.matchers import path_matcher, tool_matcher
from hookd.config.formats.parsed import Parsed
from hookd.config.formats.toml_hooks import Name
from hookd.model.result import BadAnswer
from hookd.model.settings import Milliseconds, Seconds
from hookd.model.specs import Hook, Webhook
from hookd.webhooks.records import NumberedWebhook
from hookd.webhooks.requests import VARIABLE, check_url

_METHODS = ("post", "put", "patch", "get", "delete")
_DECISIONS = ("deny", "ask", "allow", "none", "warn", "modify", "failed")
_SHELL_VARIABLE = re.compile(r"\$[A-Z][A-Z0-9_]{2,}\b|\$\{(?!\w+\})|\$\(")


class _Table(msgspec.Struct, kw_only=True):
    name: Name
    trigger: str | list[str] | None = None
    url: str | None = None
    method: str = "POST"
    headers: dict[str, str] = {}
    secret: str = ""
    timeout_secs: Seconds = 10
    retries: Annotated[int, msgspec.Meta(ge=0, le=10)] = 2
    enabled: bool = True
    description: str = ""
    matcher: str | None = None
    paths: str | list[str] | None = None
    priority: int = 0
    on_failure: str = "warn"
    locked: bool = False
    background: bool = False
    format: str = "json"
    only: str | list[str] = []


class _BatchedTable(_Table, kw_only=True):
    batch_size: Annotated[int, msgspec.Meta(ge=1, le=10_000)] = 10
    flush_interval_ms: Milliseconds = 1000


def read_webhook(entry: Entry) -> Webhook:
    table = entry.read(_Table)
    if table.enabled and table.trigger is None:
        raise BadEntry("`trigger` is missing")
    return _webhook(entry, table)


def read_batched(entry: Entry) -> Webhook:
    table = entry.read(_BatchedTable)
    interval_s = table.flush_interval_ms / 1000
    return replace(_webhook(entry, table), batch_size=table.batch_size, flush_interval_s=interval_s)


def _webhook(entry: Entry, table: _Table) -> Webhook:
    if table.enabled and table.url is None:
        raise BadEntry("`url` is missing")
    if table.url is not None and not VARIABLE.search(table.url):
        try:
            check_url(table.url)
        except BadAnswer as error:
            raise BadEntry(str(error), "url") from None
    texts = {"url": table.url or "", "headers": " ".join(table.headers.values())}
    for key in (key for key, text in texts.items() if _SHELL_VARIABLE.search(text)):
        entry.warn(f"a `$` in `{key}` is sent as it is; only ${{NAME}} is a variable", key)
    events = frozenset() if table.trigger is None else read_events(table.trigger, "trigger")
    only = re.split(r"[\s,]+", table.only) if isinstance(table.only, str) else table.only
    form = one_of(table.format, ("json", "slack"), "format")
    hook = Webhook(
        name=table.name,
        events=events,
        source=entry.origin.path,
        line=entry.line,
        root=entry.origin.root,
        description=table.description,
        enabled=table.enabled,
        locked=table.locked,
        fail_closed=fails_closed(table.on_failure),
        background=table.background
        or bool(only)
        or form == "slack"
        or isinstance(table, _BatchedTable),
        priority=table.priority,
        matcher=tool_matcher(entry, table.matcher, events or frozenset({"pre_tool_use"})),
        paths=path_matcher(table.paths),
        trigger=table.trigger if isinstance(table.trigger, str) else ",".join(table.trigger or ()),
        url=table.url or "",
        method=one_of(table.method, _METHODS, "method").upper(),
        headers=table.headers,
        secret=table.secret,
        timeout_s=table.timeout_secs,
        retries=table.retries,
        format=form,
        only=frozenset(one_of(word, _DECISIONS, "only") for word in only),
    )
    if hook.fail_closed and not any(map(hook.is_awaited, events)):
        entry.warn("nothing waits for this webhook, so it cannot block", "on_failure")
    return hook


def pair_batches(parsed: Parsed) -> None:
    """An `[[async_webhooks]]` entry without `trigger` batches its `[[webhooks]]` namesake."""
    webhooks = [hook for hook in parsed.hooks if isinstance(hook, Webhook)]
    for batch in [hook for hook in webhooks if hook.batch_size and not hook.events]:
        plain = next((h for h in webhooks if h.name == batch.name and not h.batch_size), None)
        if plain is None and not batch.enabled:
            continue
        parsed.hooks.remove(batch)
        if plain is None:
            message = "it needs a `trigger`, or a [[webhooks]] entry of the same name"
            parsed.report("error", f'webhook "{batch.name}": {message}', batch.line)
        elif batch.enabled and plain in parsed.hooks:
            parsed.hooks[parsed.hooks.index(plain)] = _batching(plain, batch)
            if plain.fail_closed:
                message = "it is batched, so nothing waits for it and it cannot block"
                parsed.report("warning", f'webhook "{plain.name}": {message}', plain.line)
    _number_duplicates(parsed)


def _number_duplicates(parsed: Parsed) -> None:
    seen: Counter[tuple[str, bool]] = Counter()
    for index, hook in enumerate(parsed.hooks):
        if isinstance(hook, Webhook):
            seen[key := (hook.name, bool(hook.batch_size))] += 1
            if seen[key] > 1:
                parsed.hooks[index] = NumberedWebhook(**asdict(hook), number=seen[key])


def _batching(plain: Webhook, batch: Webhook) -> Hook:
    own = {
        key: getattr(batch, key) or getattr(plain, key)
        for key in ("matcher", "paths", "only", "secret", "locked")
    }
    own["format"] = plain.format if batch.format == "json" else batch.format
    return replace(batch, events=plain.events, trigger=plain.trigger, enabled=plain.enabled, **own)
