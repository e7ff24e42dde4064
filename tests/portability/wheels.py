"""Builds hookd's wheel as a Python on another system would."""

import sys

from tests.support.world import REPOSITORY


def build_wheel(world, platform, compiler, **env):
    folder = world.root / "dist"
    env |= {"_PYTHON_HOST_PLATFORM": platform, "CC": compiler}
    arguments = ["-m", "hatchling", "build", "--target", "wheel", "--directory", folder]
    world.run(*arguments, program=sys.executable, cwd=REPOSITORY, env=env)
    (wheel,) = folder.glob("*.whl")
    return wheel
