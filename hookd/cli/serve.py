"""`hookd serve`."""

from hookd.cli.output import Finish


def serve() -> None:
    """Run the daemon in the foreground, with its log on stderr."""
    from hookd.server import daemon

    raise Finish(daemon.serve())
