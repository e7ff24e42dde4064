"""Reads `[[webhooks]]` and `[[async_webhooks]]` tables, and the `env` file with their values."""

import re
from collections import Counter
from typing import Annotated, Any

import msgspec
from msgspec.structs import asdict, replace

from hookd.config.formats.entries import BadEntry, Entry, fold_key, one_of, read_events
from hookd.config.formats.parsed import Origin, Parsed
from hookd.config.formats.toml_hooks import CommonKeys
from hookd.model.events import ALLOWABLE, ANSWERED_BY_WEBHOOKS, REPORTS
from hookd.model.result import BadAnswer
from hookd.model.settings import Interval, Milliseconds, Seconds
from hookd.model.specs import Hook, Webhook
from hookd.util.regexes import lazy_regex
from hookd.webhooks.records import NumberedWebhook
from hookd.webhooks.requests import VARIABLE, check_url

_METHODS = ("post", "put", "patch", "get", "delete")
_SHELL_VARIABLE = lazy_regex(r"\$[A-Z][A-Z0-9_]{2,}\b|\$\{(?!\w+\})|\$\(")
_ASSIGNMENT = lazy_regex(r"(?:export\s+)?([A-Za-z0-9_]+)\s*=(.*)")
_QUOTED = lazy_regex(r"""(?:"((?:\\.|[^"\\])*)"|'([^']*)')\s*(?:#.*)?""")
_QUOTES = ('"', "'", "\u201c", "\u2018")


class _Table(CommonKeys, kw_only=True):
    trigger: str | list[str] | None = None
    url: str | None = None
    method: str = "POST"
    headers: dict[str, str] = msgspec.field(default_factory=dict)
    secret: str = ""
    timeout_secs: Seconds = 10
    retries: Annotated[int, msgspec.Meta(ge=0, le=10)] = 2
    format: str = "json"
    heartbeat_secs: Interval | None = None


class _BatchedTable(_Table, kw_only=True):
    batch_size: Annotated[int, msgspec.Meta(ge=1, le=10_000)] = 10
    flush_interval_ms: Milliseconds = 1000


def checked_url(url: str, key: str = "") -> str:
    try:
        return check_url(url)
    except BadAnswer as error:
        raise BadEntry(str(error), key) from None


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
        checked_url(table.url, "url")
    texts = {"url": table.url or "", "headers": " ".join(table.headers.values())}
    for key in (key for key, text in texts.items() if _SHELL_VARIABLE.search(text)):
        entry.warn(f"a `$` in `{key}` is sent as it is; only ${{NAME}} is a variable", key)
    events = frozenset() if table.trigger is None else _read_triggers(entry, table.trigger)
    form: Any = one_of(table.format, ("json", "slack", "record", "otlp"), "format")
    if form == "otlp" and table.secret:
        raise BadEntry("OTLP has no signatures; authenticate with `headers`", "secret")
    if form != "json" or isinstance(table, _BatchedTable):
        table.background = True
    hook = Webhook(
        **table.hook_fields(entry, events, ALLOWABLE & ANSWERED_BY_WEBHOOKS),
        trigger=table.trigger if isinstance(table.trigger, str) else ",".join(table.trigger or ()),
        url=table.url or "",
        method=one_of(table.method, _METHODS, "method").upper(),
        headers=table.headers,
        secret=table.secret,
        timeout_s=table.timeout_secs,
        retries=table.retries,
        format=form,
        heartbeat_s=table.heartbeat_secs,
    )
    if hook.fail_closed and not any(map(hook.is_awaited, events)):
        entry.warn("nothing waits for this webhook, so it cannot block", "on_failure")
    return hook


def _read_triggers(entry: Entry, given: str | list[str]) -> frozenset[str]:
    spellings = re.split(r"[,|]", given) if isinstance(given, str) else given
    reports = REPORTS.intersection(fold_key(one.strip()) for one in spellings)
    if reports and entry.origin.root:
        message = f"{min(reports)} is about the whole machine, so a project's webhook never gets it"
        entry.warn(message, "trigger")
    others = [one for one in spellings if one.strip() and fold_key(one.strip()) not in reports]
    return reports | read_events(others, "trigger") if others or not reports else reports


def pair_batches(parsed: Parsed) -> None:
    """An `[[async_webhooks]]` entry without `trigger` batches the webhook of the same name."""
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
            if plain.fail_closed and not plain.fails_closed_by_lock:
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
    inherited = ("matcher", "paths", "only", "secret", "locked", "heartbeat_s")
    own = {key: getattr(batch, key) or getattr(plain, key) for key in inherited}
    own["format"] = plain.format if batch.format == "json" else batch.format
    return replace(batch, events=plain.events, trigger=plain.trigger, enabled=plain.enabled, **own)


def parse_env(text: str, origin: Origin) -> Parsed:
    """No diagnostic quotes a line, which may be a secret."""
    parsed = Parsed(origin)
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if not line or line.startswith("#"):
            continue
        if not (found := _ASSIGNMENT.fullmatch(line)):
            parsed.report("error", "expected NAME=value", number)
            continue
        name, rest = found[1], found[2].strip()
        if quoted := _QUOTED.fullmatch(rest):
            value = quoted[2] or re.sub(r"""\\(["\\])""", r"\1", quoted[1] or "")
        elif rest.startswith(_QUOTES):
            parsed.report("error", "a quoted value needs two straight quotes on one line", number)
            continue
        else:
            value = re.split(r"\s#", found[2])[0].strip()
        if re.search(r"\$[({]", value) and not rest.startswith("'"):
            parsed.report("warning", "no shell reads this, so `$` is not expanded", number)
        parsed.variables[name] = value
    return parsed
