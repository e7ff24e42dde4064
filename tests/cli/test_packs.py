"""`hookd packs`."""

from hookd.rules.packs import PACKS


def test_it_lists_every_pack_and_says_how_to_switch_them_on(world):
    printed = world.run("packs").stdout

    assert [line.split()[:2] for line in printed.splitlines()[1:-1]] == [[p, "off"] for p in PACKS]
    assert all(stops in printed for stops in PACKS.values())
    assert 'packs = ["all"]' in printed


def test_it_shows_what_is_on_locked_and_overridden(world):
    world.configure('packs = ["cloud"]\nlocked_packs = ["git"]\n')
    world.add_rule("cloud-delete-objects", root=world.home, enabled="false")

    packs = {pack["name"]: pack for pack in world.json("packs")["packs"]}

    assert [name for name, pack in packs.items() if pack["enabled"]] == ["git", "cloud"]
    assert [name for name, pack in packs.items() if pack["locked"]] == ["git"]
    assert (packs["cloud"]["rules_in_force"], packs["cloud"]["rules"]) == (1, 2)
    assert "1 of 2" in world.run("packs").stdout
