import pytest

from hookd.config.formats import atomcode_json, toml
from hookd.config.formats.parsed import Origin
from hookd.config.sources import parse_bytes
from hookd.config.switches import switch
from hookd.hooks.builtins import default_hook
from hookd.util import paths
from hookd_protocol import HookdError

RUNS = "trigger='stop'\ncommand='true'\n"
WEBHOOK = "[[webhooks]]\nname='x'\ntrigger='stop'\nurl='http://127.0.0.1'\n"
OFF = "enabled = false\n"
ENCODINGS = [str.encode, lambda text: ("\ufeff" + text.replace("\n", "\r\n")).encode()]


@pytest.mark.parametrize("encode", ENCODINGS, ids=["plain", "windows"])
@pytest.mark.parametrize(
    ("template", "before", "after"),
    [
        (f"[[hooks]]\nname='a'\n{RUNS}{WEBHOOK}[[hooks]]\nname='x'\n@{RUNS}", "", OFF),
        (f"[[Hooks]]\n  Name='x'\n@{RUNS}", "", f"  {OFF}"),
        (f"[[hooks]]\n{RUNS}name='x'@", "", "\nenabled = false"),
        (f"[[hooks]]\nname='x'\n{RUNS}'ENABLED'  =  @  # why\n", '"true"', "false"),
        ("hooks = [{name='x', trigger='stop', command='true'@}] # é\n", "", ", enabled = false"),
        ("[[hooks]]\nname='x'\n@trigger='stop'\ncommand='''\n[[ -f a ]]\n'''\n", "", OFF),
        ("[builtins.Turn_Stats] # why\n@locked=false\n\n# Next\n[builtins.a]\n", "", OFF),
        ("[builtins]\nturn-stats = @\n", "true", "false"),
        ("builtins.turn-stats.locked=false\n@", "", f"builtins.turn-stats.{OFF}"),
        ("builtins = {turn-stats = {locked=false,enabled=@}}\n", "true", "false"),
        ('{"Hooks":{"x":{@"event":"stop","command":"true"}}}', "", '"disabled": true,'),
        ('{"hooks":{"x":{"event":"stop","command":"a","Disabled" :@}}}\n', "null", "true"),
    ],
)
def test_only_the_switch_changes(tmp_path, template, before, after, encode):
    is_json = template.startswith("{")
    path = tmp_path / ("hooks.json" if is_json else "hookd.toml")
    path.write_bytes(data := encode(template.replace("@", before)))
    parsed = parse_bytes(data, Origin(str(path)), atomcode_json.parse if is_json else toml.parse)

    switch(parsed.hooks[-1], on=False)

    assert path.read_bytes() == encode(template.replace("@", after))


def test_both_tables_of_a_batched_webhook_are_switched(tmp_path):
    path, text = tmp_path / "hookd.toml", WEBHOOK + "[[async_webhooks]]\nname='x'\nurl='http://a'\n"
    path.write_text(text)

    switch(toml.parse(text, Origin(str(path))).hooks[0], on=False)

    assert path.read_text() == text.replace("name='x'\n", f"name='x'\n{OFF}")


def test_a_built_in_gets_a_table_in_the_users_file_if_that_stays_valid(tmp_path, monkeypatch):
    path = tmp_path / "hookd.toml"
    monkeypatch.setattr(paths, "settings_file", lambda: str(path))

    switch(default_hook("turn-stats"), on=False)
    assert path.read_text() == f"[builtins.turn-stats]\n{OFF}"

    path.write_text("builtins = {auto-commit = true}\n")
    with pytest.raises(HookdError, match="edit it by hand"):
        switch(default_hook("turn-stats"), on=False)
    assert path.read_text() == "builtins = {auto-commit = true}\n"
