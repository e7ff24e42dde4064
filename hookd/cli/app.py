"""The command table, and the one place where errors become messages."""

import importlib
import io
import os
import sys
from collections.abc import Iterable
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from hookd import __version__
from hookd.cli.output import Finish, complain
from hookd_protocol import HookdError

# The sections of `--help`. Each command is a function or a group in a module of this package.
SECTIONS = {
    "Set up": {
        "init": "agents.init",
        "agents": "agents.agents",
        "install": "install.install",
        "uninstall": "install.uninstall",
        "doctor": "doctor.doctor",
        "paths": "config.show_paths",
    },
    "After a stop or a loss": {
        "why": "why.why",
        "allow": "allow.allow",
        "undo": "undo.undo",
    },
    "Choose guards": {
        "packs": "config.list_packs",
        "list": "config.list_entries",
        "enable": "switch.enable",
        "disable": "switch.disable",
        "trust": "switch.trust",
        "untrust": "switch.untrust",
        "policy": "policy.app",
    },
    "Write and try guards": {
        "rules": "rules.app",
        "check": "config.check",
        "test": "test.test",
        "fire": "fire.fire",
        "replay": "replay.replay",
    },
    "See what happened": {
        "review": "review.review",
        "diff": "diff.diff",
        "ui": "ui.ui",
        "log": "log.log",
        "sessions": "sessions.sessions",
        "stats": "stats.stats",
        "metrics": "daemon.metrics",
    },
    "Run the daemon": {
        "status": "daemon.status",
        "serve": "daemon.serve",
        "reload": "daemon.reload",
        "stop": "daemon.stop",
        "webhooks": "webhooks.app",
    },
}
COMMANDS = {name: place for section in SECTIONS.values() for name, place in section.items()}


class _InSections(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, COMMANDS))
        for title, names in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl(
                    [(n.ljust(width), self.commands[n].get_short_help_str(100)) for n in names]
                )


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"hookd {__version__}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True),
    ] = False,
) -> None:
    pass


def make_app(names: Iterable[str] = COMMANDS) -> typer.Typer:
    app = typer.Typer(
        cls=_InSections,
        callback=_options,
        help="Runs the hooks and guards of your coding agents.",
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    for name in names:
        module, _, attribute = COMMANDS[name].partition(".")
        command = getattr(importlib.import_module(f"hookd.cli.{module}"), attribute)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def run() -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # Importing every command would double the time that the quick ones take.
    app = make_app(COMMANDS.keys() & sys.argv[1:2] or COMMANDS)
    try:
        app(prog_name="hookd")
    except Finish as finish:
        return finish.code
    except SystemExit as exit:
        # A usage error would exit 2, which here means a deny.
        return 1 if exit.code == 2 else int(exit.code or 0)
    except HookdError as error:
        complain(error.message)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    return 1
