"""The command table, and the one place where errors become messages."""

import io
import os
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from hookd import __version__
from hookd.cli import (
    allow,
    config,
    daemon,
    doctor,
    fire,
    install,
    log,
    policy,
    replay,
    rules,
    sessions,
    stats,
    switch,
    test,
    undo,
    webhooks,
    why,
)
from hookd.cli.output import Finish, complain
from hookd_protocol import HookdError

app = typer.Typer(
    help="Runs the hooks and guards of your coding agents.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)

_COMMANDS: dict[str, Callable[..., None]] = {
    "serve": daemon.serve,
    "stop": daemon.stop,
    "status": daemon.status,
    "reload": daemon.reload,
    "fire": fire.fire,
    "test": test.test,
    "check": config.check,
    "list": config.list_entries,
    "packs": config.list_packs,
    "paths": config.show_paths,
    "trust": switch.trust,
    "untrust": switch.untrust,
    "enable": switch.enable,
    "disable": switch.disable,
    "install": install.install,
    "uninstall": install.uninstall,
    "doctor": doctor.doctor,
    "log": log.log,
    "why": why.why,
    "allow": allow.allow,
    "undo": undo.undo,
    "replay": replay.replay,
    "stats": stats.stats,
    "sessions": sessions.sessions,
    "metrics": daemon.metrics,
}
for _name, _command in _COMMANDS.items():
    app.command(_name)(_command)
app.add_typer(policy.app, name="policy")
app.add_typer(rules.app, name="rules")
app.add_typer(webhooks.app, name="webhooks")


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"hookd {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True),
    ] = False,
) -> None:
    pass


def run() -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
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
