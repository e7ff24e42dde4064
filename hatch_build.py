"""Builds hookd-relay into the wheel, or puts its Python stand-in there."""

import os
import platform
import re
import shlex
import shutil
import subprocess
import sysconfig
import tempfile
from typing import Any, NamedTuple

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

OLDEST_MACOS = {"arm64": "11.0", "x86_64": "10.13"}


class Target(NamedTuple):
    tag: str
    flags: list[str]  # Left out if the compiler refuses them.
    env: dict[str, str]


class RelayHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._scratch = tempfile.mkdtemp()
        sources = os.path.join(self.root, "protocol", "relay")
        relay = os.path.join(self._scratch, "hookd-relay")
        target = _target(sysconfig.get_platform())
        if _compile(os.path.join(sources, "relay.c"), relay, target):
            build_data.update(pure_python=False, tag=f"py3-none-{target.tag}")
        else:
            self.app.display_warning("No working C compiler: hookd-relay is the slower Python one.")
            shutil.copyfile(os.path.join(sources, "relay.py"), relay)
        os.chmod(relay, 0o755)
        build_data["shared_scripts"][relay] = "hookd-relay"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        shutil.rmtree(self._scratch)


def _target(python_platform: str) -> Target:
    if not python_platform.startswith("macosx-"):
        # A static program starts a quarter sooner, but not every toolchain can link one.
        return Target(re.sub(r"[-. ]", "_", python_platform.lower()), ["-static", "-s"], {})
    # Python's own version, such as 15.2, makes a tag that no installer takes. The relay is built
    # for one processor, even by a universal Python, and for the oldest system that can run it.
    processor = python_platform.rpartition("-")[2]
    if processor not in OLDEST_MACOS:
        processor = platform.machine()
    version = OLDEST_MACOS.get(processor, "11.0")
    tag = f"macosx_{version.replace('.', '_')}_{processor}"
    return Target(tag, ["-arch", processor], {"MACOSX_DEPLOYMENT_TARGET": version})


def _compile(source: str, output: str, target: Target) -> bool:
    compiler = shlex.split(os.environ.get("CC") or "cc")
    if not shutil.which(compiler[0]):
        return False
    for flags in (target.flags, []):
        command = [*compiler, "-O2", "-std=c11", *flags, source, "-o", output]
        if (
            subprocess.run(command, capture_output=True, env=os.environ | target.env).returncode
            == 0
        ):
            return os.path.exists(output)
    return False
