"""The `hookd` program."""

import sys


def main() -> None:
    # The daemon starts sooner and stays smaller without the command-line libraries.
    if sys.argv[1:] == ["serve"]:
        from hookd.server.daemon import serve

        sys.exit(serve())
    from hookd.cli.app import run

    sys.exit(run())


if __name__ == "__main__":
    main()
