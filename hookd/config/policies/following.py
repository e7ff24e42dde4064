"""The policies that apply in one place: each once, however many tables name it."""

import os
from collections.abc import Iterator, Sequence

import msgspec
from msgspec.structs import replace

from hookd.config.formats.parsed import Level, PolicyEntry
from hookd.config.formats.policies import branch_of
from hookd.config.layer import Layer, LayerKey, NamedPolicy
from hookd.model.specs import Rule
from hookd.rules.fields import TOOL_CATEGORIES
from hookd_protocol import Diagnostic

REQUIRED_POLICY = "required-policy"


class Followed(msgspec.Struct):
    """A policy, on the strictest terms of the tables that name it."""

    layer: Layer  # The first to name it. The policy counts just before this.
    tables: list[NamedPolicy]

    @property
    def used(self) -> NamedPolicy:
        """The table whose revision is loaded. A later one can add signers, but take none away."""
        first, *later = self.tables
        signers = first.entry.allowed_signers
        alike = [
            one
            for one in later
            if one.is_as_asked and branch_of(one.entry.rev) == branch_of(first.entry.rev)
            if not signers or one.entry.allowed_signers == signers
        ]
        signed = [one for one in alike if one.entry.allowed_signers and not signers]
        return next((one for one in (*signed, first, *alike) if one.key), first)

    @property
    def shadow(self) -> bool:
        return all(one.entry.shadow for one in self.tables)

    @property
    def required(self) -> bool:
        return any(one.entry.required and not one.entry.shadow for one in self.tables)

    @property
    def key(self) -> LayerKey | None:
        key = self.used.key
        return key and replace(key, shadow=self.shadow)

    def why_absent(self, layers: Sequence[Layer]) -> str | None:
        """Return why no revision is in force, and how to get one."""
        if not (key := self.key):
            return self.used.trouble
        sources = [source for layer in layers if layer.key == key for source in layer.sources]
        for source in sources:
            if not source.good and source.path == os.path.join(key.name, "hookd.toml"):
                return f"{source.path} cannot be loaded; `hookd check` says why"
        if not any(source.good for source in sources):
            return f"{key.name} has no hookd.toml and no rules/*.md that load; put them there"
        return None

    def problems(self) -> Iterator[Diagnostic]:
        """Yield what is wrong with its tables, besides that it is absent."""
        used = self.used
        for one in self.tables:
            if one is used or (one.entry.allowed_signers and not used.entry.allowed_signers):
                if one.trouble and (one.key or one is not used):
                    yield about_table(one.entry, one.level, one.trouble)
            if branch_of(one.entry.rev) != branch_of(used.entry.rev):
                message = (
                    f"{used.entry.source} names it too, so this `rev` is not followed; remove "
                    "this table, or give it a `name` of its own and as strict `allowed_signers`"
                )
                yield about_table(one.entry, "error", message)

    def denial(self, why_absent: str) -> Rule:
        """Return the rule that stops every tool until the policy is there."""
        entry = self.used.entry
        return Rule(
            name=REQUIRED_POLICY,
            events=frozenset({"pre_tool_use"}),
            source=entry.source,
            line=entry.line,
            scope=self.layer.key.scope,
            locked=True,
            fail_closed=True,
            event="PreToolUse",
            categories=TOOL_CATEGORIES,
            action="block",
            conditions=(),
            body=f'No tool runs without the policy "{entry.name}", which is not in force: '
            f"{why_absent}. Tell the person, who can mend this from their own terminal.",
        )


def followed(layers: Sequence[Layer]) -> list[Followed]:
    found: list[Followed] = []
    for layer in layers:
        for table in layer.policies:
            for policy in found:
                if _is_same(policy.tables[0].entry, table.entry):
                    policy.tables.append(table)
                    break
            else:
                found.append(Followed(layer, [table]))
    return found


def about_table(entry: PolicyEntry, level: Level, message: str) -> Diagnostic:
    message = f'policy "{entry.name}": {message}'
    return Diagnostic(file=entry.source, line=entry.line, level=level, message=message)


def _is_same(first: PolicyEntry, later: PolicyEntry) -> bool:
    """Another branch under another name is another policy, unless that gets round the signers."""
    if (first.source, first.name) == (later.source, later.name):
        return True  # The later table is a mistake, and has been reported.
    if not first.location or first.location != later.location:
        return False
    is_unsigned = bool(first.allowed_signers and not later.allowed_signers)
    return first.name == later.name or branch_of(first.rev) == branch_of(later.rev) or is_unsigned
