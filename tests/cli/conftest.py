from tests.support.shared import lasting_daemon, shared

__all__ = ["lasting_daemon", "shared"]
