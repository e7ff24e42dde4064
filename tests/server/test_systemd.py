import os
import signal
import socket

import pytest

from tests.support.world import BIN, REPOSITORY, hook, wait_for

UNITS = ("hookd.socket", "hookd.service")


@pytest.mark.parametrize("abstract", [False, True])
def test_an_activated_daemon_serves_and_reports_its_life(world, need, abstract):
    address = f"@{world.root}" if abstract else str(world.root / "notify")
    passed = world.env | {"NOTIFY_SOCKET": address, "WATCHDOG_USEC": "200000"}
    world.configure(hook("look", "env; ls -l /proc/$$/fd", "session_start"))
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(address.replace("@", "\0"))
        manager.settimeout(20)

        def hear(word):
            return wait_for(lambda: (text := manager.recv(200).decode()).startswith(word) and text)

        settings = [f"--setenv={name}={value}" for name, value in passed.items()]
        activate = [need("systemd-socket-activate"), "-l", world.socket, *settings]
        world.start([*activate, BIN / "hookd", "serve"])
        for word in ("READY=1", "WATCHDOG=1", "WATCHDOG=1"):
            hear(word)

        (seen,) = world.fire("session_start").additional_context
        assert not any(word in seen for word in ("LISTEN_", "NOTIFY_", "WATCHDOG_", "socket:"))

        world.daemon.send_signal(signal.SIGHUP)
        assert "\nMONOTONIC_USEC=" in hear("RELOADING=1")
        hear("READY=1")
        world.daemon.terminate()
        hear("STOPPING=1")

    assert world.daemon.wait(20) == 0
    assert world.socket.exists(), "the socket is systemd's"


def verify(world, need, folder):
    units = [folder / name for name in UNITS]
    done = world.run("--user", "verify", *units, program=need("systemd-analyze"))
    return [line for line in done.stderr.splitlines() if "hookd." in line]


def test_systemd_accepts_the_shipped_units(world, need):
    assert verify(world, need, REPOSITORY / "systemd") == []


def test_install_writes_units_that_systemd_accepts_and_uninstall_removes_them(world, need):
    folder = world.home / ".config" / "systemd" / "user"
    env = {"ATOMCODE_HOME": str(world.home / "100% mine"), "XDG_STATE_HOME": "relative"}
    passed = {"https_proxy": "http://me:pw@127.0.0.1:9", "NO_PROXY": "a,b", "SSL_CERT_FILE": "/ca"}
    env |= passed | {"API_KEY": "secret"}

    world.run("install", "systemd", env=env)

    service = (folder / "hookd.service").read_text()
    assert f"ExecStart={BIN / 'hookd'} serve\n" in service
    assert f'Environment="ATOMCODE_HOME={world.home}/100%% mine"\n' in service
    assert "relative" not in service and "API_KEY" not in service
    assert all(f"Environment={name}={value}\n" in service for name, value in passed.items())
    assert (folder / "hookd.service").stat().st_mode & 0o077 == 0
    assert "KillMode=process\n" in service, "what a hook leaves running lives on"
    assert f"ListenStream={world.socket}\n" in (folder / "hookd.socket").read_text()
    assert verify(world, need, folder) == []
    again = world.json("install", "systemd", env=env)
    assert {file["action"] for file in again["files"]} == {"unchanged"}

    world.run("uninstall", "systemd")

    assert not any(os.path.exists(folder / name) for name in UNITS)
