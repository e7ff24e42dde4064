"""Prints the commands, flags and `hookd_protocol` names of the hookd that this Python has."""

import importlib
import inspect
import pkgutil

import typer.main

import hookd_protocol
from hookd.cli import app as cli


def commands(command, path):
    yield f"command: {path}"
    for parameter in command.params:
        flags = [*parameter.opts, *parameter.secondary_opts]
        yield from (f"flag: {path} {flag}" for flag in flags if flag.startswith("-"))
    for name, inner in getattr(command, "commands", {}).items():
        yield from commands(inner, f"{path} {name}")


def members(path, value):
    yield f"python: {path}"
    if inspect.isfunction(value):
        yield from (f"python: {path}({name})" for name in inspect.signature(value).parameters)
    elif inspect.isclass(value):
        for name in dir(value):
            member = inspect.getattr_static(value, name, None)
            if not name.startswith("_") or (name == "__init__" and inspect.isfunction(member)):
                if not hasattr(Exception, name) or name == "__init__":
                    yield from members(f"{path}.{name}", member)


def protocol():
    for name in hookd_protocol.__all__:
        yield from members(f"hookd_protocol.{name}", getattr(hookd_protocol, name))
    for found in pkgutil.iter_modules(hookd_protocol.__path__, "hookd_protocol."):
        for name, value in vars(importlib.import_module(found.name)).items():
            is_own = name.isupper() or getattr(value, "__module__", None) == found.name
            if is_own and not name.startswith("_") and name != "TYPE_CHECKING":
                yield f"python: {found.name}.{name}"
    yield from (f"event: {name}" for name in hookd_protocol.EVENTS)


print(*commands(typer.main.get_command(cli.make_app()), "hookd"), *protocol(), sep="\n")
