import contextlib
import json
import math
import shutil
import socket
import subprocess
import threading
import time
from collections import Counter

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from hookd.journal import counters
from tests.support.world import REPOSITORY, hook, wait_for, webhook

EXAMPLES = REPOSITORY / "examples/monitoring"
ODD_NAME = 'a "b"} 1\nhookd_forged{x="\\'


def get(url, **params):
    return httpx.get(url, params=params, trust_env=False, timeout=20)


def serving(daemon, *parts):
    daemon.configure("metrics_listen = '127.0.0.1:0'\n", *parts)
    return wait_for(lambda: daemon.records("serving metrics"))[-1]["port"]


def samples(text, name):
    families = text_string_to_metric_families(text)
    return [one for family in families for one in family.samples if one.name == name]


def test_promtool_passes_the_example_config_and_the_alerts_tests(world, need):
    for args in (("check", "config", "prometheus.yml"), ("test", "rules", "alerts_test.yml")):
        world.run(*args, program=need("promtool"), cwd=EXAMPLES)


def test_prometheus_scrapes_a_daemon_under_load(daemon, receiver, need):
    receiver.reply = (503, b"")
    fails = hook(ODD_NAME, "exit 1", "stop")
    port = serving(daemon, fails, webhook(receiver.url, trigger="stop"))
    daemon.add_rule("no-zap", event="bash", action="block", pattern="zap")
    config = (EXAMPLES / "prometheus.yml").read_text().replace("9464", str(port))
    daemon.write("prometheus.yml", config.replace("15s", "500ms"))
    shutil.copy(EXAMPLES / "alerts.yml", daemon.project)
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=data"]
    flags.append(f"--web.listen-address={address}")
    daemon.spawn([need("prometheus"), *flags], stderr=subprocess.DEVNULL)

    def query(expression):
        with contextlib.suppress(httpx.TransportError, ValueError):
            return get(f"http://{address}/api/v1/query", query=expression).json()["data"]["result"]
        return []

    def is_scraped_under_load():
        for number in range(200):
            daemon.bash("ls" if number % 7 else "zap", agent=("claude", "codex", None)[number % 3])
        daemon.fire("stop")
        return query("changes(hookd_decisions_total[1m]) >= 3")

    wait_for(is_scraped_under_load, 90)
    daemon.record_of(daemon.bash())

    keys = ("agent", "event", "permission")
    logged = Counter(tuple(r[key] or "none" for key in keys) for r in daemon.records("decision"))

    def scraped():
        found = query("hookd_decisions_total")
        return {tuple(map(one["metric"].get, keys)): int(one["value"][1]) for one in found}

    wait_for(lambda: scraped() == logged)
    (total,) = query("sum(hookd_decision_duration_seconds_count)")
    assert int(total["value"][1]) == logged.total()
    (alert,) = wait_for(lambda: query('ALERTS{alertstate="firing"}'))
    assert (alert["metric"]["alertname"], alert["metric"]["hook"]) == (
        "HookdGuardFailing",
        ODD_NAME,
    )
    for panel in json.loads((EXAMPLES / "dashboard.json").read_text())["panels"]:
        (target,) = panel["targets"]
        found = query(target["expr"].replace("$instance", ".*").replace("$__rate_interval", "2m"))
        assert any(not math.isnan(float(one["value"][1])) for one in found), panel["title"]
    printed = daemon.run("metrics").stdout
    daemon.run("check", "metrics", program=need("promtool"), input=printed)
    assert str(daemon.root) not in printed
    assert not samples(printed, "hookd_forged")
    assert samples(printed, "hookd_outbox_oldest_age_seconds")[0].value > 0


def test_label_sets_are_bounded(daemon):
    daemon.configure(hook("global", ":", "stop"), hook("broken"))
    for number in range(counters.MAX_HOOKS + 20):
        daemon.write(
            f".claude/hookify.r{number}.local.md", "---\nevent: bash\npattern: zap\n---\n."
        )
    daemon.trust()  # Only about 100 untrusted rules may match one call.
    daemon.bash("zap", agent="/home/me/agent")
    for number in range(100):
        daemon.bash(agent=f"agent{number}")
    daemon.fire("stop")

    text = daemon.client.call("metrics", {}, str)

    agents = {one.labels["agent"] for one in samples(text, "hookd_decisions_total")}
    hooks = {one.labels["hook"]: one.value for one in samples(text, "hookd_hook_outcomes_total")}
    assert len(agents - {"other", "none"}) == counters.MAX_AGENTS
    assert "/home" not in text
    assert (len(hooks), hooks["other"], hooks["global"]) == (counters.MAX_HOOKS + 2, 20, 1)
    assert samples(text, "hookd_config_errors")[0].value == 1


def test_a_port_in_use_is_reported_and_taken_once_it_is_free(daemon):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        daemon.configure(f"metrics_listen = {port}\n", hook("no", "exit 2"))

        assert "in use" in wait_for(lambda: daemon.client.status().metrics_problem)
        assert "in use" in daemon.run("status").stdout + daemon.run("doctor", code=1).stdout
        assert daemon.bash().is_denied

    assert wait_for(lambda: daemon.records("serving metrics"))[0]["address"] == "127.0.0.1"
    assert get(f"http://127.0.0.1:{port}/other").status_code == 404
    assert httpx.post(f"http://127.0.0.1:{port}/metrics", trust_env=False).status_code == 405
    daemon.configure("metrics_listen = 'everywhere'")
    assert "an IP address and a port" in daemon.run("check", code=1).stdout
    with pytest.raises(httpx.TransportError):
        wait_for(lambda: not get(f"http://127.0.0.1:{port}/metrics"))


def test_slow_and_endless_scrapers_hold_up_no_decision_and_no_sound_scrape(daemon):
    port, done = serving(daemon), threading.Event()

    def pester(request):
        while not done.is_set():
            with (
                contextlib.suppress(OSError),
                socket.create_connection(("127.0.0.1", port), 2) as one,
            ):
                one.sendall(request)
                one.recv(65536)

    requests = [b"GET /metrics HTTP/1.1\r\n\r\n"] * 4 + [b"GET /" + b"x" * 1_000_000]
    threads = [threading.Thread(target=pester, args=(one,)) for one in requests]
    with contextlib.ExitStack() as stack:
        for _ in range(40):
            stack.enter_context(socket.create_connection(("127.0.0.1", port))).sendall(b"GET /met")
        for thread in threads:
            thread.start()
            stack.callback(thread.join)
        stack.callback(done.set)

        wait_for(lambda: daemon.records("scraper dropped"))
        started = time.monotonic()
        for _ in range(200):
            daemon.bash()
        assert time.monotonic() - started < 5
        text = get(f"http://127.0.0.1:{port}/metrics").text

    assert samples(text, "hookd_decisions_total")[0].value == 200
    assert len(daemon.records("scraper dropped")) == 1
