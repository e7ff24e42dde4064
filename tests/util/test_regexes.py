"""A module's own regexes are compiled on first use."""

import importlib
import re

import pytest

from hookd.util import regexes


def test_every_regex_of_the_daemon_compiles():
    importlib.import_module("hookd.server.daemon")

    assert len(regexes.compile_all()) > 100


def test_a_regex_is_compiled_only_when_it_is_used(monkeypatch):
    monkeypatch.setattr(regexes, "_made", [])
    sound, broken = regexes.lazy_regex("a+", re.IGNORECASE), regexes.lazy_regex("(")

    assert [sound.search("bAa")[0], sound.search("a")[0], broken.pattern] == ["Aa", "a", "("]
    with pytest.raises(re.error):
        broken.search("")
