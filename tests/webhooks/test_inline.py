import base64
import json
import re
import subprocess
import sys
import time

from standardwebhooks import Webhook

from tests.support.world import REPOSITORY, hook, table, wait_for, webhook

SECRET = "whsec_" + base64.b64encode(b"a secret of thirty-two bytes....").decode()


def env_file(world, text):
    world.write(world.settings.with_name("env"), text)


def test_a_webhook_denies_and_its_signature_verifies(daemon, receiver):
    env_file(daemon, f'\ufeff# Mine.\r\nexport SECRET="{SECRET}"\r\nKEY=k3y # why\r\n')
    keys = {"secret": "${SECRET}", "method": "put", "headers": {"X-Key": "Key ${KEY}"}}
    daemon.configure(webhook(receiver.url, "pölicy\n", "before_tool", **keys))
    receiver.reply = (200, {"result": "deny", "message": "Not today."})

    decision = daemon.tool("run_shell_command", {"command": "rm é"})

    assert (decision.permission, decision.reason) == ("deny", "[pölicy\n] Not today.")
    (request,) = receiver.requests
    body = Webhook(SECRET).verify(request.raw, request.headers)
    assert (body["event"], body["trigger"]) == ("pre_tool_execution", "before_tool")
    assert body["context"]["tool_name"] == "bash"
    assert json.loads(body["context"]["tool_args"]) == {"command": "rm é"}
    assert (request.method, request.headers["x-key"]) == ("PUT", "Key k3y")
    assert request.headers["x-atomcode-hook"] == "p%C3%B6licy%0A"


def test_the_receiver_in_the_docs_works(daemon):
    path = REPOSITORY / "examples/webhooks/receiver.py"
    process = daemon.spawn(
        [sys.executable, path, 0], env={"SECRET": SECRET}, stdout=subprocess.PIPE
    )
    url = f"http://127.0.0.1:{int(process.stdout.readline())}"

    daemon.configure(webhook(url, secret=SECRET))
    assert daemon.bash("git push --force").is_denied
    assert [run.outcome for run in daemon.bash("git push").hooks] == ["ok"]
    daemon.configure(webhook(url, secret="whsec_" + "A" * 32))
    assert "HTTP 401" in daemon.bash().system_messages[0]


def test_replies_warn_modify_or_add_context(daemon, receiver):
    daemon.configure(webhook(receiver.url, trigger="pre_tool, system_prompt, UserPromptSubmit"))
    receiver.replies = [
        (200, {"result": "warning", "message": "Hm."}),
        (200, {"result": "modify", "modified_content": '{"command": "ls -l"}'}),
        (204, b""),
        (200, {"result": "ok", "modified_content": "Be brief."}),
        (200, {"result": "deny"}),
    ]

    assert daemon.bash().system_messages == ["[policy] Hm."]
    assert daemon.bash().updated_input == {"command": "ls -l"}
    assert not daemon.bash().has_decision
    assert daemon.fire("system_prompt").additional_context == ["Be brief."]
    assert daemon.prompt().is_denied


def test_a_bad_reply_fails_that_webhook_alone(daemon, receiver, receivers):
    elsewhere = receivers()
    for reply, cause in [
        (receiver.drip, "timed out"),
        ((307, b"", {"Location": elsewhere.url}), "redirect"),
        ((200, b" " * 2_000_000), "max_output_bytes"),
        ((200, b'{"result": "de'), "malformed"),
        ((200, {"result": "modify"}), "not a JSON object"),
        ((200, {"result": "dney"}), "dney"),
        ((403, b""), "HTTP 403"),
        (lambda handler: handler.wfile.write(b"not http\r\n\r\n"), "failed"),
    ]:
        daemon.configure(
            webhook(receiver.url, timeout_secs=1, description=cause), hook("other", ":")
        )
        receiver.reply = reply

        decision = daemon.bash()

        assert cause in decision.system_messages[0]
        assert (decision.permission, decision.hooks[1].outcome) == (None, "ok")
    assert not elsewhere.requests


def test_retries_back_off_and_keep_their_id(daemon, receiver):
    daemon.configure(webhook(receiver.url))
    receiver.replies = [(503, b""), (500, b"", {"Set-Cookie": "a=b"}), (200, {"result": "deny"})]

    assert daemon.bash().is_denied

    first, second, third = receiver.requests
    assert second.at - first.at >= 0.09
    assert third.at - second.at >= 0.19
    assert first.headers["webhook-id"] == third.headers["webhook-id"]
    assert "cookie" not in third.headers


def test_an_endpoint_that_is_down_costs_one_timeout_and_still_fails_closed(daemon, receiver):
    daemon.configure(webhook(receiver.url, timeout_secs=0.5, on_failure="block"))
    receiver.reply = receiver.hang

    decisions = [daemon.bash() for _ in range(10)]

    assert all(one.is_denied and one.has_blocking_errors for one in decisions)
    assert "it is down" in decisions[-1].reason
    assert len(receiver.requests) == 1
    receiver.reply = (200, b"")
    wait_for(lambda: time.sleep(0.2) or not daemon.bash().is_denied)


def test_bad_config_is_a_diagnostic_that_quotes_no_secret(daemon, receiver):
    daemon.configure(
        webhook("ftp://user:hunter2@x", "scheme"),
        webhook(receiver.url + "/${NOWHERE}", "variable", on_failure="block"),
        webhook(receiver.url, "secret", secret="hunter2 !"),
        webhook(receiver.url, "header", headers={"X": "hunter2\r\nY: 1"}),
        table("[[async_webhooks]]", name="alone", url=receiver.url),
        table(
            "[[async_webhooks]]", name="zero", trigger="stop", url=receiver.url, flush_interval_ms=0
        ),
    )

    printed = daemon.run("check", code=1).stdout

    for cause in ("http://", "NOWHERE", "base64", "header", "`trigger`", "flush_interval_ms"):
        assert cause in printed
    assert "hunter2" not in printed
    assert daemon.bash().is_denied
    assert not receiver.requests


def test_variables_reload_and_reach_neither_hooks_nor_the_log(daemon, receiver):
    env_file(daemon, "WORD=first-value")
    daemon.configure(webhook(receiver.url + "/${WORD}"), hook("see", "env > seen"))
    receiver.reply = (200, {"result": "deny", "message": "You sent first-value."})

    assert daemon.record_of(daemon.bash())["reason"] == "[policy] You sent [masked]."
    assert "first-value" not in (daemon.project / "seen").read_text()
    assert "first-value" not in daemon.run("test", "policy").stdout + daemon.run("list").stdout
    env_file(daemon, "WORD=second-value")
    wait_for(lambda: daemon.bash() and receiver.requests[-1].path == "/hook/second-value")


def test_an_untrusted_project_sends_nothing(daemon, receiver):
    daemon.write(".hookd.toml", webhook(receiver.url))

    assert 'webhook "policy"' in daemon.bash().system_messages[0]
    assert "untrusted" in daemon.run("test", "policy", code=1).stderr
    assert not receiver.requests


def test_claude_codes_http_handlers_speak_its_dialect(daemon, receiver):
    handler = {
        "type": "http",
        "url": receiver.url,
        "headers": {"X": "$A/${B}"},
        "allowedEnvVars": ["A"],
    }
    daemon.write(daemon.home / "a.json", json.dumps({"hooks": {"Stop": [{"hooks": [handler]}]}}))
    daemon.configure('include = ["~/a.json"]')
    receiver.reply = (200, {"decision": "block", "reason": "Go on."})

    assert daemon.fire("stop", env={"A": "1", "B": "2"}).reason.endswith("Go on.")
    (request,) = receiver.requests
    assert (request.body["hook_event_name"], request.headers["x"]) == ("Stop", "1/")


def test_hookd_test_shows_the_exchange(world, receiver):
    world.configure(webhook(receiver.url, headers={"Authorization": "Basic abcdefgh"}))
    receiver.reply = (200, {"result": "deny", "message": "No."})

    shown = world.json("test", "policy", "rm x")

    assert (shown["status"], shown["outcome"]) == (200, "deny")
    assert "rm x" in shown["body"]
    assert shown["headers"]["Authorization"] == "[masked]"


def test_a_variable_in_the_shells_spelling_gets_a_warning(world):
    world.configure(webhook("http://localhost/${A:-b}", headers={"X": "Bearer $TOKEN"}))

    assert world.run("check").stdout.count("only ${NAME} is a variable") == 2


def test_calls_that_time_out_together_are_one_failure_and_a_reload_ends_the_pause(daemon, receiver):
    daemon.configure(webhook(receiver.url, timeout_secs=1))
    receiver.reply = receiver.hang
    with daemon.connect() as connection, connection.makefile() as replies:
        connection.sendall(b"".join(map(daemon.request, range(4))))
        assert all("timed out" in replies.readline() for _ in range(4))
    receiver.reply = (200, {"result": "deny"})

    assert re.search("next try is in [1-5] s", daemon.bash().system_messages[0])
    assert "timed out" in daemon.client.status().failing_webhooks[0].error
    assert daemon.client.reload().failing_webhooks == []
    assert daemon.bash().is_denied
