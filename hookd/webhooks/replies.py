"""What the reply to a queued request means for its events."""

import msgspec

from hookd.model.specs import Webhook
from hookd.secrets.masking import mask
from hookd.util.text import counted, one_line, shorten
from hookd.webhooks import otlp
from hookd.webhooks.http import Exchange
from hookd.webhooks.requests import Variables, without_secrets

MAX_QUOTED_CHARS = 300
# These speak of the credentials and not of the event, and end when a token is renewed.
_UNAUTHORIZED = (401, 403, 407)


class Reply(msgspec.Struct, frozen=True):
    error: str = ""  # With `was_accepted`, it is a warning or says what was rejected.
    was_accepted: bool = False
    was_refused: bool = False  # The same must not be sent again.
    rejected_spans: int = 0
    retry_after_s: float | None = None


def read(hook: Webhook, exchange: Exchange, variables: Variables) -> Reply:
    if hook.format == "otlp" and exchange.status:
        return _of_collector(hook, exchange, variables)
    if exchange.was_accepted:
        return Reply(was_accepted=True)
    was_refused = exchange.was_refused and exchange.status not in _UNAUTHORIZED
    return Reply(
        exchange.error or "", was_refused=was_refused, retry_after_s=exchange.retry_after_s
    )


def _of_collector(hook: Webhook, exchange: Exchange, variables: Variables) -> Reply:
    from hookd.webhooks import otlp_messages

    def with_message(error: str, message: str) -> str:
        masked = mask(without_secrets(message, hook, variables))
        quoted = shorten(one_line(masked), MAX_QUOTED_CHARS)
        return ": ".join(filter(None, [error, quoted]))

    if exchange.was_accepted:
        rejected, message = otlp_messages.read_success(exchange.body)
        error = f"the collector rejected {counted(rejected, 'span')}" if rejected else ""
        return Reply(with_message(error, message), was_accepted=True, rejected_spans=rejected)
    status = exchange.status or 0
    return Reply(
        with_message(exchange.error or "", otlp_messages.read_failure(exchange.body)),
        was_refused=status >= 400 and status not in otlp.RETRYABLE_STATUSES,
        retry_after_s=exchange.retry_after_s,
    )
