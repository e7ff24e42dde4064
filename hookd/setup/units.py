"""The systemd user units."""

import os
import re
from pathlib import Path

import hookd
from hookd.agents import ADAPTERS
from hookd.setup.change import Change, Setup
from hookd.setup.programs import program_path
from hookd.util import paths
from hookd_protocol import HookdError

UNITS = ("hookd.socket", "hookd.service")
# Without these the daemon would look for its files in other places than the commands do.
_PASSED_ON = (
    "XDG_CONFIG_HOME",
    "XDG_STATE_HOME",
    "HOOKD_SOCKET",
    "ATOMCODE_HOME",
    *(adapter.home.variable for adapter in ADAPTERS.values() if adapter.home.variable),
)
# As a detached daemon keeps them. These are not single paths, so they go as they are.
_KEPT = re.compile(r"(?i:(?:https?|all|no)_proxy)|SSL_CERT_\w+|XDG_CONFIG_DIRS")


def unit_path(name: str) -> str:
    return os.path.join(os.path.dirname(paths.config_dir()), "systemd", "user", name)


def install() -> Setup:
    socket, service = map(_template, UNITS)
    settings = [f"ExecStart={_word(program_path('hookd'))} serve"]
    for name in dict.fromkeys(_PASSED_ON):
        value = os.environ.get(name, "")
        if value and (os.path.isabs(value) or not name.startswith("XDG_")):
            settings.append(f"Environment={_word(f'{name}={os.path.abspath(value)}')}")
    for name, value in sorted(os.environ.items()):
        if value and _KEPT.fullmatch(name):
            settings.append(f"Environment={_word(f'{name}={value}')}")
    service = re.sub(r"(?m)^ExecStart=.*", lambda _: "\n".join(settings), service)
    if path := os.environ.get("HOOKD_SOCKET"):
        listen = f"ListenStream={os.path.abspath(path).replace('%', '%%')}"
        socket = re.sub(r"(?m)^ListenStream=.*", lambda _: listen, socket)
    return Setup(
        # A proxy's address may hold a password.
        [Change.to(unit_path(UNITS[0]), socket), Change.to(unit_path(UNITS[1]), service, 0o600)],
        next_steps=[
            "Stop any daemon that is running, with `hookd stop`, and then run "
            "`systemctl --user daemon-reload && systemctl --user enable --now hookd.socket`.",
            "To keep it running after you log out, run `loginctl enable-linger`.",
        ],
    )


def uninstall() -> Setup:
    changes = [Change.to(unit_path(name), None) for name in UNITS]
    enabled = unit_path("sockets.target.wants/hookd.socket")
    if os.path.islink(enabled):
        changes.append(Change(enabled, "", None))
    step = "Run `systemctl --user stop hookd.socket hookd.service; systemctl --user daemon-reload`."
    return Setup(changes, next_steps=[step] if changes[0].before else [])


def _template(name: str) -> str:
    package = Path(hookd.__file__).parent
    # In a wheel the units are inside the package; in a checkout, beside it.
    folder = package / "systemd" if (package / "systemd").is_dir() else package.parent / "systemd"
    return (folder / name).read_text(encoding="utf-8")


def _word(text: str) -> str:
    if "\n" in text:
        raise HookdError(f"a systemd unit cannot hold the line break in {text!r}")
    text = text.replace("%", "%%")
    return (
        '"' + re.sub(r'(["\\])', r"\\\1", text) + '"' if re.search(r"""[\s"'\\]""", text) else text
    )
