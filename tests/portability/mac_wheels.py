"""`make test-wheels` runs this. It shows that the relay builds for a Mac, not that it runs."""

import struct
import sys
import zipfile

import pytest

from tests.portability.wheels import build_wheel

MACH_O_64 = 0xFEEDFACF
CPU_TYPES = {0x0100000C: "arm64", 0x01000007: "x86_64"}
# The load commands that give the oldest system, and where in each the version is.
VERSION_OFFSETS = {0x32: 12, 0x24: 8}
# It takes its target from the flag and the variable that Apple's compiler takes it from.
COMPILER = f"""#!/bin/sh
for word; do
  shift
  case $word in
    -arch) ;;
    arm64) cpu=aarch64 ;;
    x86_64) cpu=x86_64 ;;
    *) set -- "$@" "$word" ;;
  esac
done
exec {sys.executable} -m ziglang cc -target "$cpu-macos.$MACOSX_DEPLOYMENT_TARGET" \\
  -Wall -Wextra -Werror "$@"
"""


def platform_of(program):
    magic, cpu, _, _, commands = struct.unpack_from("<5I", program)
    assert magic == MACH_O_64
    offset = 32
    for _ in range(commands):
        kind, size = struct.unpack_from("<2I", program, offset)
        if kind in VERSION_OFFSETS:
            _, minor, major = struct.unpack_from("<BBH", program, offset + VERSION_OFFSETS[kind])
            return f"macosx_{major}_{minor}_{CPU_TYPES[cpu]}"
        offset += size
    raise AssertionError("the program names no oldest system")


@pytest.mark.parametrize(("processor", "triple"), [("arm64", "aarch64"), ("x86_64", "x86_64")])
def test_the_tag_is_the_relays_and_installers_take_it(world, processor, triple):
    wheel = build_wheel(world, f"macosx-15.2-{processor}", str(world.script("cc", COMPILER)))

    with zipfile.ZipFile(wheel) as archive:
        (relay,) = (name for name in archive.namelist() if name.endswith("scripts/hookd-relay"))
        assert wheel.name.endswith(f"-py3-none-{platform_of(archive.read(relay))}.whl")
    for installer in (
        ["pip", "install", "--platform", f"macosx_15_0_{processor}"],
        ["uv", "pip", "install", "--python-platform", f"{triple}-apple-darwin"],
    ):
        target = world.root / installer[0]
        options = ["--no-index", "--no-deps", "--target", target]
        world.run("-m", *installer, *options, wheel, program=sys.executable)
        assert (target / "bin/hookd-relay").exists()
