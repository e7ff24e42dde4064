"""How much work reading one line may take."""

from hookd.concurrency.turns import offer_turn

MAX_DEPTH = 32  # Of substitutions, nested shells and compound commands.
MAX_COMMANDS = 2000  # In one script.
MAX_PIPES = 200  # In one script: the parser's error recovery is quadratic in them.
CHARS_PER_STEP = 64
STEPS_PER_WILDCARD = 16  # Rules will have to compile it, and try it on every path they list.

# A step is about one word, read or expanded.
QUICK_STEPS = 400
MAX_STEPS = 100_000
MAX_TEXT_STEPS = 500_000


class Unreadable(Exception):
    """The text is not valid shell, or is past a limit on its shape."""


class OutOfSteps(Exception):
    """Reading the line took more steps than the meter allows."""


class TooComplex(Exception):
    """Even as text, the line is more than can be judged."""


class Meter:
    """Counts the steps spent on a line, and how deeply they are nested."""

    def __init__(self, steps: int) -> None:
        self._left = steps
        self._is_in_a_thread = steps > QUICK_STEPS
        self._depth = 0

    def spend(self, steps: int) -> None:
        self._left -= steps
        if self._left < 0:
            raise OutOfSteps
        if self._is_in_a_thread:
            offer_turn()

    def __enter__(self) -> None:
        """Go one level deeper."""
        if self._depth >= MAX_DEPTH:
            raise Unreadable
        self._depth += 1

    def __exit__(self, *_: object) -> None:
        self._depth -= 1
