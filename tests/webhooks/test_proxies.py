import socketserver
import threading
from urllib.parse import urlsplit

import pytest

from hookd.webhooks.proxies import proxy_for
from tests.support.world import webhook

ODD_EXCEPTIONS = "localhost,fd00::/8, 10.0.0.0/8,*.corp.test,[fe80::1],one.test:8080,<local>,"


class Socks(socketserver.StreamRequestHandler):
    """Takes one SOCKS5 connection, and answers its request itself with a deny."""

    def handle(self):
        self.rfile.read(self.rfile.read(2)[1])
        self.wfile.write(b"\5\0")
        host = self.rfile.read(self.rfile.read(5)[4] + 2)[:-2].decode()
        self.wfile.write(b"\5\0\0\1" + bytes(6))
        self.rfile.readline()
        body = f'{{"result": "deny", "message": "{host}"}}'
        self.wfile.write(f"HTTP/1.1 200 OK\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())
        self.rfile.read()


@pytest.mark.parametrize(
    ("url", "is_direct"),
    [
        *((f"http://{host}/", True) for host in ("127.0.0.2:1", "[::1]", "a.localhost")),
        *((f"http://{host}/", True) for host in ("[fd00::1]", "10.1.2.3", "[fe80::1]:80")),
        *((f"http://{host}/", True) for host in ("A.corp.test", "corp.test", "one.test:8080")),
        *((f"http://{host}/", False) for host in ("11.0.0.1", "notcorp.test", "one.test")),
    ],
)
def test_no_proxy_takes_names_ports_and_ranges(url, is_direct):
    proxy = proxy_for(url, {"all": "proxy.test:3128", "no": ODD_EXCEPTIONS})

    assert proxy == (None if is_direct else "http://proxy.test:3128")


def test_socks_carries_a_request_and_loopback_goes_past_it(world, receiver):
    world.configure(webhook("http://policy.test/", "far"), webhook(receiver.url, "near"))
    with socketserver.TCPServer(("127.0.0.1", 0), Socks) as socks:
        threading.Thread(target=socks.handle_request, daemon=True).start()
        proxy = f"socks5://127.0.0.1:{socks.server_address[1]}"

        decision = world.start(env={"ALL_PROXY": proxy, "NO_PROXY": ODD_EXCEPTIONS}).bash()

    assert decision.reason == "[far] policy.test"
    assert [run.outcome for run in decision.hooks] == ["deny", "ok"]


def test_an_unusable_proxy_fails_only_what_needs_it(world, receiver):
    urls = {"bad": "https://policy.test/", "plain": "http://policy.test/x"}
    world.configure(*(webhook(url, name, retries=0) for name, url in urls.items()))
    env = {"https_proxy": "socks4://me:hunter2@127.0.0.1:1"}

    decision = world.start(env=env | {"http_proxy": urlsplit(receiver.url).netloc}).bash()

    (message,) = decision.system_messages
    assert "proxy variable" in message
    assert "hunter2" not in message
    assert receiver.requests[0].path == "http://policy.test/x"
