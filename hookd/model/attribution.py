"""Where a decision came from, for whoever reads the events of many machines."""

import functools
import os
import pwd
from typing import Any

import msgspec


class PolicyVersion(msgspec.Struct, frozen=True):
    name: str
    commit: str | None


class PolicyInForce(msgspec.Struct, frozen=True):
    digest: str  # Equal on two machines if the same guards are on.
    policies: tuple[PolicyVersion, ...] = ()


class Attribution(msgspec.Struct, frozen=True):
    user: str = ""
    host: str = ""
    repository: str | None = None
    branch: str | None = None
    policy: PolicyInForce | None = None
    labels: dict[str, str] = {}

    def fields(self) -> dict[str, Any]:
        fields: dict[str, Any] = msgspec.to_builtins(self)
        return fields


@functools.cache
def user_and_host() -> tuple[str, str]:
    try:
        user = pwd.getpwuid(os.geteuid()).pw_name
    except KeyError:  # A container may run under a number that has no name.
        user = str(os.geteuid())
    return user, os.uname().nodename
