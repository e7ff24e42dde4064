"""The tables of admin tools agree with the help of the programs that are on this machine."""

import pytest

from hookd.analysis.programs import PROGRAMS
from hookd.analysis.programs.options import options_of
from tests.analysis.programs.test_help import documented
from tests.analysis.test_commands import texts

# The command whose help is read, and a destructive line with a place for each of its options.
LINES = [
    ("docker", "docker {} volume rm a"),
    ("docker volume prune", "docker volume prune {}"),
    ("docker run", "docker run {} -v /:/host image"),
    ("docker-compose", "docker-compose {} down -v"),
    ("docker-compose down", "docker-compose down {} -v"),
    ("kubectl delete", "kubectl delete {} ns a"),
    ("kubectl drain", "kubectl drain {} node"),
    ("helm", "helm {} uninstall a"),
    ("helm uninstall", "helm uninstall {} a"),
    ("tofu apply", "tofu apply {} -auto-approve"),
    ("gh release delete", "gh release {} delete v1"),
    ("gh api", "gh api {} -X DELETE repos/a/b"),
    ("rclone sync", "rclone {} sync a remote:b"),
    ("psql", "psql {} -c 'drop table t'"),
    ("pg_restore", "pg_restore {} --clean -d app dump"),
    ("mariadb", "mariadb {} -e 'drop table t'"),
    ("mariadb-admin", "mariadb-admin {} drop a"),
    ("sqlite3", "sqlite3 {} app.db 'drop table t'"),
    ("redis-cli", "redis-cli {} flushall"),
    ("systemctl", "systemctl {} stop a"),
]
# With one of these, the line is rightly left alone.
HARMLESS = {"--help", "-help", "--dry-run", "--user"}
# These change what the line does, or are counters, which help shows as if they took a value.
SPECIAL = {
    "rclone": {"-n", "-i", "--interactive", "-v", "--verbose"},
    "tofu": {"-destroy", "-lock"},
}


@pytest.mark.parametrize(("command", "line"), LINES)
def test_no_option_hides_what_a_command_does(command, line, tmp_path):
    effect = texts(line.format(""), "effect")
    options = documented(command, tmp_path)
    for harmless in HARMLESS | SPECIAL.get(command.split()[0], set()):
        options.pop(harmless, None)

    given = [f"{name} value" if needs_value else name for name, needs_value in options.items()]

    assert effect
    assert [one for one in given if texts(line.format(one), "effect") != effect] == []


@pytest.mark.parametrize("command", [one for one, _ in LINES if one in PROGRAMS])
def test_a_row_gives_no_value_to_an_option_that_takes_none(command, tmp_path):
    listed = options_of(PROGRAMS[command].global_options)

    switches = [name for name, needs in documented(command, tmp_path).items() if not needs]

    assert [name for name in switches if name in listed and listed[name].takes == "="] == []


def test_no_option_makes_one_pod_look_like_several(tmp_path):
    wider = {"--all", "-A", "--all-namespaces", "-l", "--selector", "--field-selector", "--force"}
    options = documented("kubectl delete", tmp_path)

    given = [f"{name} 1" if needs else name for name, needs in options.items() if name not in wider]

    assert [one for one in given if texts(f"kubectl delete pod a {one}", "effect")] == []
