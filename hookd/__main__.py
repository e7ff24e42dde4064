"""The `hookd` program."""

import sys


def main() -> None:
    # The daemon starts sooner and stays smaller without the command-line libraries.
    if sys.argv[1:] in (["serve"], ["serve", "--detached"]):
        from hookd.server.daemon import serve

        sys.exit(serve(detached="--detached" in sys.argv))
    from hookd.cli.app import run

    sys.exit(run())


if __name__ == "__main__":
    main()
