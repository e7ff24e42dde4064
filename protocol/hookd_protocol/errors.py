"""The errors that a caller can meet, and their JSON-RPC codes."""

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603
TOO_LARGE = -32000
BUSY = -32001
OTHER_HOME = -32002


class HookdError(Exception):
    """A call to hookd failed. `code` is the JSON-RPC code, if the daemon sent one."""

    def __init__(self, message: str, code: int | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.code = code


class DaemonUnreachable(HookdError):
    """Nothing listens on the socket, so the request was not sent."""
