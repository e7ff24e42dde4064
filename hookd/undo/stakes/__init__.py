"""What a call would really lose: work that is nowhere else, and is not its own session's."""

from hookd.undo.stakes.assessment import assess
from hookd.undo.stakes.wording import Stakes, unknown

__all__ = ["Stakes", "assess", "unknown"]
