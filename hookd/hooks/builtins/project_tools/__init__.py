"""The built-ins that run a project's own formatter, linter and tests. Here are their settings."""

from hookd.hooks.builtins import command_setting
from hookd.model.settings import BuiltinOptions, Seconds
from hookd.model.specs import Builtin

FORMAT, LINT, TEST = "auto-format", "auto-lint", "auto-test"
NOUNS = {FORMAT: "formatter", LINT: "linter", TEST: "test command"}  # In the order of running.


class Options(BuiltinOptions, frozen=True, kw_only=True):
    command: str | None = None
    paths: str | list[str] | None = None
    timeout_secs: Seconds = 60

    def __post_init__(self) -> None:
        command_setting.check(self.command)


class OptionsForTests(Options, frozen=True, kw_only=True):
    timeout_secs: Seconds = 300


def options_of(hook: Builtin) -> Options:
    assert isinstance(hook.options, Options)
    return hook.options


class Obstacle(Exception):
    """A built-in cannot do its work; the message tells the person why."""

    def __init__(self, message: str, decision_id: str = "") -> None:
        super().__init__(message)
        self.decision_id = decision_id  # Of the call that a guard stopped.
