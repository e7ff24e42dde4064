import platform

import pytest
from packaging.tags import mac_platforms
from packaging.utils import parse_wheel_filename

from tests.portability.wheels import build_wheel

THIS_MACHINE = platform.machine().replace("aarch64", "arm64")


@pytest.mark.parametrize(
    ("reported", "processor"),
    [
        ("macosx-15.2-arm64", "arm64"),
        ("macosx-13.6-x86_64", "x86_64"),
        ("macosx-10.9-universal2", THIS_MACHINE),
    ],
)
def test_a_mac_takes_the_wheel_and_the_other_kind_does_not(world, need, reported, processor):
    (tag,) = parse_wheel_filename(build_wheel(world, reported, need("cc")).name)[3]

    other = "x86_64" if processor == "arm64" else "arm64"
    assert tag.platform in mac_platforms((13, 6), processor)
    assert tag.platform not in mac_platforms((15, 2), other)
