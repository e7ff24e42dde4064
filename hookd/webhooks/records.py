"""What the outbox holds."""

import msgspec

from hookd.model.specs import Webhook


class NumberedWebhook(Webhook, frozen=True, kw_only=True, eq=False):
    """A later webhook of the same name in one file, which needs a queue of its own."""

    number: int


class Endpoint(msgspec.Struct, frozen=True):
    source: str
    name: str
    batched: bool
    is_global: bool

    @classmethod
    def of(cls, hook: Webhook) -> "Endpoint":
        name = f"{hook.name}#{hook.number}" if isinstance(hook, NumberedWebhook) else hook.name
        source = hook.source
        if policy := hook.policy:  # Its files move with each revision, and its queue must not.
            source, name = policy.named_in, f"{policy.name}/{name}"
        return cls(source, name, bool(hook.batch_size), hook.scope.is_global)


class QueuedEvent(msgspec.Struct, frozen=True):
    seq: int
    id: str
    created: float
    body: bytes


class DeadLetter(msgspec.Struct, frozen=True):
    id: str
    webhook: str
    created: float
    error: str


class Backlog(msgspec.Struct, frozen=True):
    endpoint: Endpoint
    waiting: int = 0
    dead: int = 0
    delivered: int = 0
    dropped: int = 0
    last_success: float | None = None
    last_error: str | None = None
    last_error_at: float | None = None
    oldest: float | None = None  # When the first waiting event was made.

    @property
    def is_stuck(self) -> bool:
        return bool(self.waiting) and (self.last_error_at or 0) > (self.last_success or 0)
