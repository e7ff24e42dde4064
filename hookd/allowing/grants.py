"""Turns a stop, and what the person asks for, into an allowance. A refusal is a `HookdError`."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta

import msgspec

from hookd.allowing.stops import Guard, Stop
from hookd.config.allowances import Allowance, AllowanceStore, Stored
from hookd.model.attribution import user_and_host
from hookd.model.ownership import Lock
from hookd.util.repository import in_main_checkout
from hookd.util.text import duration, shorten
from hookd_protocol import HookdError

ONCE_WITHIN = timedelta(minutes=15)
MAX_DURATION = timedelta(days=30)
_RETRY = "have the agent try again, and allow the id that it gets then"


class Terms(msgspec.Struct, frozen=True, kw_only=True):
    """The options of `hookd allow`."""

    duration: str | None = None
    any_call: bool = False
    always: bool = False
    reason: str = ""

    def __post_init__(self) -> None:
        if self.always and (self.duration or self.any_call):
            raise HookdError("--always is for this call and for good; leave out --for and --rule")
        if not self.length or self.length > MAX_DURATION:
            raise HookdError(
                "--for takes a time such as 30m or 2h, up to 30d, "
                f'not "{shorten(self.duration or "")}"; for longer, --always writes an exception'
            )

    @property
    def length(self) -> timedelta:
        return ONCE_WITHIN if self.duration is None else duration(self.duration) or timedelta()


def allowance_for(
    stop: Stop, terms: Terms, locks: Mapping[Guard, Lock], store: AllowanceStore
) -> Allowance:
    """Return what `store.add` would put in force. Nothing is changed yet."""
    _check_can_be_known_again(stop, store)
    length = terms.length
    for (name, _), lock in locks.items():
        if not lock.can_break:
            raise HookdError(f"{name} cannot be lifted. {lock.advice}")
        if lock.max_minutes and length > timedelta(minutes=lock.max_minutes):
            if terms.duration:
                raise HookdError(
                    f"{name} is locked, and may be lifted for at most {lock.max_minutes:g} minutes "
                    "(break_glass_max_minutes); give a shorter --for"
                )
            length = timedelta(minutes=lock.max_minutes)
        if not terms.reason.strip():
            raise HookdError(f"{name} is locked; say why with --reason, which is recorded")
    now, project = datetime.now(UTC), stop.record["project"]
    return Allowance(
        id=stop.id,
        project=in_main_checkout(project) if terms.any_call else project,
        subject=shorten(stop.subject, 1000),
        guards=tuple(map(_in_every_worktree, stop.guards)) if terms.any_call else stop.guards,
        call=None if terms.any_call else stop.record["digest"],
        once=not (terms.duration or terms.any_call),
        expires=now + length,
        reason=terms.reason.strip() or None,
        granted_by=user_and_host()[0],
        granted_at=now,
    )


def close_stop(stop: Stop, store: AllowanceStore) -> None:
    """Record that an exception has answered the stop. A used allowance lifts nothing itself."""
    now = datetime.now(UTC)
    used = Allowance(
        id=stop.id,
        project=stop.record["project"],
        subject=shorten(stop.subject, 1000),
        guards=(),
        call=stop.record["digest"],
        once=True,
        expires=now,
        granted_at=now,
    )
    store.add(used, "used")


def _in_every_worktree(guard: Guard) -> Guard:
    """The worktree in which the call was stopped may be removed while the allowance lasts."""
    name, source = guard
    return name, in_main_checkout(source)


def _check_can_be_known_again(stop: Stop, store: AllowanceStore) -> None:
    if stop.has_expired:
        raise HookdError(f"{stop.id} has expired, since it is over a day old; {_RETRY}")
    if not store.stored_key():
        raise HookdError(f"the key by which {stop.id} would be known again was deleted; {_RETRY}")
    for stored in store.all():
        if stored.allowance.id == stop.id and stored.state != "revoked" and not stored.is_in_force:
            raise HookdError(f"the allowance for {stop.id} {_end_of(stored)}; {_RETRY}")


def _end_of(stored: Stored) -> str:
    return "was already used" if stored.state == "used" else "has expired"


def revoke(store: AllowanceStore, decision_id: str | None) -> list[str]:
    """End one allowance, or with no id all. Return their ids."""
    named = [stored for stored in store.all() if decision_id in (None, stored.allowance.id)]
    revoked = [
        stored.allowance.id
        for stored in named
        if stored.is_in_force
        if store.move(stored.stem, "new", "revoked") or store.move(stored.stem, "open", "revoked")
    ]
    if decision_id and not revoked:
        cause = _end_of(named[0]) if named and named[0].state != "revoked" else "does not exist"
        raise HookdError(
            f"an allowance for {shorten(decision_id)} {cause}; `hookd allow --list` has the rest"
        )
    return revoked


def extent(allowance: Allowance) -> str:
    if allowance.call is None:
        return "any call in the project"
    return "this call, once" if allowance.once else "this call"


def until(allowance: Allowance) -> str:
    return allowance.expires.astimezone().strftime("%Y-%m-%d %H:%M")
