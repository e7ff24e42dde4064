"""Which proxy a request goes through, by the usual variables.

httpx reads them too, but one entry that it cannot use, such as an IPv6 range, fails every request.
"""

import contextlib
import ipaddress
import re
from urllib.parse import urlsplit

from hookd.util.regexes import lazy_regex

# Desktops write `socks://`. httpx has the proxy resolve names under either spelling.
_SOCKS = lazy_regex(r"^socks(?:5h)?://", re.IGNORECASE)


def proxy_for(url: str, proxies: dict[str, str]) -> str | None:
    """`proxies` is as `urllib.request.getproxies` gives them. Loopback never has a proxy."""
    parts = urlsplit(url)
    proxy = (proxies.get(parts.scheme) or proxies.get("all") or "").strip()
    exceptions = re.split(r"[\s,;]+", f"localhost,127.0.0.0/8,::1,{proxies.get('no', '')}".lower())
    port = parts.port or (443 if parts.scheme == "https" else 80)
    if not proxy or any(_covers(one, parts.hostname or "", port) for one in exceptions if one):
        return None
    return _SOCKS.sub("socks5://", proxy) if "://" in proxy else f"http://{proxy}"


def _covers(exception: str, host: str, port: int) -> bool:
    if exception == "*":
        return True
    exception = exception.rpartition("://")[2]
    for name in {exception, exception.removesuffix(f":{port}")}:
        name = re.sub(r"[\[\]]", "", name).lstrip("*.")
        with contextlib.suppress(ValueError):
            if ipaddress.ip_address(host) in ipaddress.ip_network(name, strict=False):
                return True
        if f".{host.rstrip('.')}".endswith(f".{name}"):
            return True
    return False
