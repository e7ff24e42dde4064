"""The `hookd` program."""

import gc
import sys


def main() -> None:
    # Imports make many objects and no garbage, so collecting among them is wasted time.
    gc.set_threshold(50_000)
    # The daemon starts sooner and stays smaller without the command-line libraries.
    if sys.argv[1:] in (["serve"], ["serve", "--detached"]):
        gc.disable()  # Until it listens.
        from hookd.server.daemon import serve

        status = serve(detached="--detached" in sys.argv)
    else:
        from hookd.cli.app import run

        status = run()
    gc.freeze()  # Python would collect once more as it exits.
    sys.exit(status)


if __name__ == "__main__":
    main()
