"""What the person is told beside a decision."""

from hookd.config.snapshot import Snapshot
from hookd.model.call import Call
from hookd.model.sessions import Session
from hookd.util.text import counted

MAX_AT_ONCE = 8


def config_notices(snapshot: Snapshot, call: Call, session: Session) -> list[str]:
    """Return the problems that this session has not heard of, or must hear of again."""
    at_prompt = call.name == "user_prompt_submit"
    notices = snapshot.notices[:MAX_AT_ONCE]
    texts = [
        notice.text
        for notice in notices
        if session.first_time(notice) or (at_prompt and notice.at_every_prompt)
    ]
    rest = snapshot.notices[MAX_AT_ONCE:]
    if rest and (
        session.first_time(tuple(rest)) or (at_prompt and any(n.at_every_prompt for n in rest))
    ):
        texts.append(f"hookd: {counted(len(rest), 'more problem')}; see them with `hookd check`.")
    return texts
