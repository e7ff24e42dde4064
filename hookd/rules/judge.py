"""Judges a call by its rules: at once if that is quick, else in a worker thread."""

import itertools
import time
from collections.abc import Callable

from msgspec.structs import replace

from hookd.analysis import TooComplex, UnreadableFact, analyze
from hookd.concurrency.timeouts import time_limit
from hookd.concurrency.turns import Lanes, offer_turn
from hookd.model.call import Call
from hookd.model.events import BEFORE_TOOL
from hookd.model.result import Result, Spans
from hookd.model.settings import CurrentSettings
from hookd.model.specs import PACK, Rule, RuleException
from hookd.rules import facts, fields, masks
from hookd.rules.conditions import all_hold, matching_command, targets
from hookd.rules.exceptions import that_fit, unexcused
from hookd.rules.packs import rule_names
from hookd.rules.patterns import BadPattern
from hookd.rules.search import NotQuick, QuickSearch, Search
from hookd.secrets.quoting import quoted_command
from hookd.util.paths import relative_to
from hookd.util.text import one_line
from hookd_protocol import HookOutput

QUICK_S = 0.001
# How long hooks wait for a long line to be read once for all rules. After that, each rule reads it.
MAX_NARROWING_S = 0.1
MAX_READING_SCRIPTS_S = 3.0  # After that, the call is judged by its line alone.
MAX_UNTRUSTED_MATCHES = 100
MAX_TARGET_CHARS = 200
MAX_SETTINGS = 200  # Of one `.env` file, in a message.
MAX_SETTING_CHARS = 200
_quick = QuickSearch(QUICK_S)

# A list for each layer that must excuse the call.
ExceptionsTo = Callable[[Rule], list[list[RuleException]]]


class Budget:
    """The regex time that the untrusted rules of one event share."""

    def __init__(self) -> None:
        self.spent_s = 0.0


def is_slow_to_read(call: Call) -> bool:
    """Whether the call is a shell line whose commands need a worker thread."""
    if call.tool != "Bash":
        return False
    analysis = analyze(call)
    return not analysis.is_quick or analysis.has_slow_sql


def has_unread_scripts(call: Call) -> bool:
    return call.name in BEFORE_TOOL and analyze(call).has_unread_scripts


def has_implied(call: Call) -> bool:
    return call.name == "pre_tool_use" and analyze(call).may_imply


def implied_calls(call: Call) -> list[Call]:
    """Return the other calls that rules judge with this one. A long line may take a second."""
    return analyze(call).implied if has_implied(call) else []


def judged_calls(call: Call) -> list[Call]:
    """Return the call, with its scripts read, and those that it implies. This may block."""
    if has_unread_scripts(call):
        analyze(call).follow_scripts()
    return [call, *implied_calls(call)]


def counts_for(rule: Rule, seen: Call, call: Call) -> bool:
    """Whether `rule` judges `seen`, which is `call` or one that it implies.

    Every rule judges a patch in a shell line. What an unknown tool does is only a guess, so that
    is left to hookd's own rules, and to those that override one of them by its name.
    """
    return seen is call or call.tool == "Bash" or rule.name in rule_names() or not rule.source


def judge_quickly(
    rules: list[Rule], call: Call, category: str, exceptions_to: ExceptionsTo
) -> tuple[list[Result], list[Rule]]:
    """Return the results of the rules that match, and the rules that need more time."""
    results, slow = [], []
    deadline = time.perf_counter() + QUICK_S
    for rule in rules:
        try:
            if time.perf_counter() > deadline:
                raise NotQuick
            if result := judge(rule, call, category, _quick, exceptions_to):
                results.append(result)
        except NotQuick:
            slow.append(rule)
    return results, slow


def judge(
    rule: Rule, call: Call, category: str, search: Search, exceptions_to: ExceptionsTo | None = None
) -> Result | None:
    """Return None if the rule does not match."""
    started = time.perf_counter()
    failure, timed_out, is_excused, note = None, False, False, None
    spans: Spans = ()
    details = ""
    excuses: list[RuleException] = []

    def excuse_the_call(exceptions: list[RuleException]) -> bool:
        rest = unexcused(call, exceptions, search) if exceptions else call
        if rest is None:
            return True
        return rest is not call and not all_hold(rule, rest, category, search)

    try:
        if not all_hold(rule, call, category, search):
            return None
        if rule.action == "mask" and not (spans := masks.find(rule, call, search)):
            return None
        if rule.action != "mask" and analyze(call).has_scripts:
            details = _origin(rule, call, search)
        if rule.scope is PACK:
            details += _details(rule, call, search)
        if by_layer := exceptions_to and exceptions_to(rule):
            current = [[each for each in layer if not each.has_expired] for layer in by_layer]
            is_excused = all(map(excuse_the_call, current))
            if is_excused:
                excuses = [each for layer in current for each in that_fit(call, layer, search)]
            else:
                for old in itertools.chain(*by_layer):
                    if old.has_expired and excuse_the_call([old]):
                        note = f"the exception for this in {old.source} expired on {old.until}"
    except TimeoutError:
        failure = f"its regex timed out after {search.limit_s * 1000:.0f} ms (regex_timeout_ms)"
        timed_out = True
    except TooComplex:
        failure = "the command line is too long or too deeply nested to judge; split it up"
    except UnreadableFact as error:
        failure = str(error)
    except OSError as error:
        failure = f"cannot read the transcript {call.event.transcript_path}: {error.strerror}"
    except (BadPattern, MemoryError) as error:
        failure = f"its regex cannot be used: {str(error) or 'out of memory'}"
    ms = (time.perf_counter() - started) * 1000
    if failure:
        return Result(rule, ms=ms, failure=failure, timed_out=timed_out)
    result = Result(rule, _output(rule, category, details), ms, note=note, spans=spans)
    return result.excused(excuses) if is_excused else result


def _origin(rule: Rule, call: Call, search: Search) -> str:
    """Return which file and line the matching command is in, unless it is in the call itself."""
    command = matching_command(rule, call, search)
    if not (command and command.origin):
        return ""
    search.may_block()  # The scripts may be long.
    path = relative_to(command.origin.path, call.project) or command.origin.path
    scripts = analyze(call).scripts.values()
    text = quoted_command(command.text_without_secrets, scripts, MAX_TARGET_CHARS)
    quoted = f": `{one_line(text)}`" if text else ""
    return f" This comes from {one_line(path)}, line {command.origin.line}{quoted}."


def _details(rule: Rule, call: Call, search: Search) -> str:
    """Return what a pack's message says about this call: its target, or what a file may show."""
    details = ""
    if where := targets(rule, call, search):
        details += f" Target: {one_line(', '.join(where)[:MAX_TARGET_CHARS])}."
    if any(condition.field == "exposes" for condition in rule.conditions):
        for path, lines in analyze(call).exposed_settings().items():
            details += f"\n\n{one_line(path)} holds these, with its secrets masked:"
            details += "".join(
                f"\n{one_line(line[:MAX_SETTING_CHARS])}" for line in lines[:MAX_SETTINGS]
            )
            if len(lines) > MAX_SETTINGS:
                details += f"\n… and {len(lines) - MAX_SETTINGS} more."
    return details


def _output(rule: Rule, category: str, details: str) -> HookOutput:
    text = (rule.body or rule.description or "This rule matched.") + details
    if rule.action in ("ask", "block"):
        return HookOutput(permission="ask" if rule.action == "ask" else "deny", reason=text)
    text = f"[{rule.name}] {text}"
    # Context on a stop would make Claude Code go on.
    return HookOutput(system_message=text, additional_context=[] if category == "stop" else [text])


def _strictest_first(rule: Rule) -> tuple[bool, bool, bool]:
    return rule.shadow, rule.action != "block", rule.action != "ask"


class SlowRules:
    """Worker threads for rules, one for each project.

    They run one at a time, since `regex` counts the CPU time of all threads against a timeout.
    """

    def __init__(self, settings: CurrentSettings) -> None:
        self._settings = settings
        self._regexes = Lanes(take_turns=True)
        self._files = Lanes(take_turns=False)  # A read may hang.

    async def judge(
        self, rule: Rule, call: Call, category: str, exceptions_to: ExceptionsTo, budget: Budget
    ) -> Result | None:
        limit_s = self._settings().regex_timeout_ms / 1000
        search = Search(limit_s) if rule.trusted else _SharedSearch(limit_s, budget)
        return await self._lanes([rule]).run(
            call.project, lambda: judge(rule, call, category, search, exceptions_to)
        )

    async def judge_untrusted(
        self, rules: list[Rule], call: Call, category: str, exceptions_to: ExceptionsTo
    ) -> list[Result]:
        """Judge very many rules in one job, strictest first, until enough of them have matched."""
        limit_s = self._settings().regex_timeout_ms / 1000
        search = _SharedSearch(limit_s, Budget())

        def work() -> list[Result]:
            results: list[Result] = []
            for rule in sorted(rules, key=_strictest_first):
                offer_turn()
                if result := judge(rule, call, category, search, exceptions_to):
                    results.append(result)
                if len(results) == MAX_UNTRUSTED_MATCHES:
                    note = f"later rules were skipped: until you run `hookd trust`, {len(results)}"
                    results[-1] = replace(results[-1], note=f"{note} may match one call")
                    break
            return results

        return await self._lanes(rules).run(call.project, work)

    def _lanes(self, rules: list[Rule]) -> Lanes:
        named = {condition.field for rule in rules for condition in rule.conditions}
        return self._files if named & {fields.TRANSCRIPT, *facts.ON_DISK} else self._regexes

    async def narrowed(
        self, rules: list[Rule], call: Call, narrow: Callable[[], list[Rule]]
    ) -> list[Rule]:
        """Read a long line once, so that only the rules about its commands take a thread each."""
        if len(rules) > 1 and is_slow_to_read(call):
            with time_limit(MAX_NARROWING_S):
                return await self._regexes.run(call.project, narrow)
        return rules

    async def follow_scripts(self, call: Call) -> None:
        if has_unread_scripts(call):
            analysis = analyze(call)
            with time_limit(MAX_READING_SCRIPTS_S):
                await self._files.run(call.project, analysis.follow_scripts)
            analysis.skip_scripts(f"its scripts were not read in {MAX_READING_SCRIPTS_S:.0f} s")

    async def implied(self, call: Call) -> list[Call]:
        if not has_implied(call) or analyze(call).is_implied_quick:
            return implied_calls(call)
        return await self._regexes.run(call.project, lambda: implied_calls(call))


class _SharedSearch(Search):
    """A search whose time comes out of a `Budget`."""

    def __init__(self, limit_s: float, budget: Budget) -> None:
        super().__init__(limit_s)
        self._budget = budget

    def __call__(self, pattern: str, text: str, start: int = 0) -> tuple[int, int] | None:
        began = time.thread_time()
        # After one runaway regex has spent the budget, the harmless ones still get a moment each.
        left_s = self.limit_s - self._budget.spent_s
        if left_s < -self.limit_s:
            raise TimeoutError
        try:
            return Search(max(left_s, QUICK_S))(pattern, text, start)
        finally:
            self._budget.spent_s += time.thread_time() - began
