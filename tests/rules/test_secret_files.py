import pytest

from hookd.agents.calls import make_call
from hookd.analysis.disk import links
from hookd.rules.secret_files import concerns_secret_file, without_secret_text
from hookd_protocol import Event


def call_of(command, tool="Bash"):
    event = Event(event="pre_tool_use", cwd="/p", tool_name=tool, tool_input={"command": command})
    return make_call(event, 100)


@pytest.mark.parametrize(
    "call",
    [
        call_of("echo hunter2 >> .env.local"),
        call_of("echo hunter2 > ~/.aws/credentials"),
        call_of("cd ~/.aws && echo hunter2 | sudo tee -a credentials"),
        call_of('cat > "/my project/.env" <<E\nhunter2\nE'),
        call_of("cat >.env<<E\nhunter2\nE"),
        call_of('echo DB=hunter2 >> "$PWD"/.env'),
        call_of("sed -i s/old/hunter2/ .env"),
        call_of(["sh", "-c", "echo hunter2 > .env"]),
        call_of("echo hunter2 " + "word " * 1000 + "> .env"),
        call_of("apply_patch <<'E'\n*** Add File: id_rsa\n+hunter2\nE"),
        call_of("*** Add File: id_rsa\n+hunter2", "apply_patch"),
    ],
)
def test_text_for_a_secret_file_is_withheld(call):
    assert "hunter2" not in str(without_secret_text(call).tool_input)
    assert concerns_secret_file(call)


@pytest.mark.parametrize(
    "command", ["echo A=1 > .env.example", "echo x > credentials", "echo 'a > .env'", "cat .env"]
)
def test_other_commands_are_kept(command):
    assert without_secret_text(call_of(command)).tool_input == {"command": command}


def test_output_is_secret_only_if_a_secret_file_is_named_as_a_file():
    assert concerns_secret_file(call_of("cat '/my project/.env'"))
    assert not concerns_secret_file(call_of("git commit -m 'Ignore .env too'"))


def test_no_link_is_looked_up_on_a_file_system_that_may_hang(tmp_path, monkeypatch):
    (tmp_path / "link").symlink_to(".env")
    assert concerns_secret_file(call_of(f"cat {tmp_path}/link"))

    monkeypatch.setattr(links, "_remote_mounts", lambda _: {str(tmp_path): "0:1"})

    assert not concerns_secret_file(call_of(f"cat {tmp_path}/link"))
