"""Builds hookd-relay into the wheel, or puts its Python stand-in there."""

import os
import shlex
import shutil
import subprocess
import sysconfig
import tempfile
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class RelayHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._scratch = tempfile.mkdtemp()
        sources = os.path.join(self.root, "protocol", "relay")
        relay = os.path.join(self._scratch, "hookd-relay")
        if _compile(os.path.join(sources, "relay.c"), relay):
            platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
            build_data.update(pure_python=False, tag=f"py3-none-{platform}")
        else:
            self.app.display_warning("No working C compiler: hookd-relay is the slower Python one.")
            shutil.copyfile(os.path.join(sources, "relay.py"), relay)
        os.chmod(relay, 0o755)
        build_data["shared_scripts"][relay] = "hookd-relay"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        shutil.rmtree(self._scratch)


def _compile(source: str, target: str) -> bool:
    compiler = shlex.split(os.environ.get("CC") or "cc")
    if not shutil.which(compiler[0]):
        return False
    # A static program starts a quarter sooner, but not every toolchain can link one.
    for linking in (["-static", "-s"], []):
        command = [*compiler, "-O2", "-std=c11", *linking, source, "-o", target]
        if subprocess.run(command, capture_output=True).returncode == 0:
            return os.path.exists(target)
    return False
