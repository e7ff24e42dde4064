"""One HTTP exchange, on a pooled client. Only this module imports httpx."""

import os
import time
from typing import TYPE_CHECKING

import anyio
import anyio.to_thread
import msgspec

from hookd.concurrency.timeouts import time_limit
from hookd.webhooks.proxies import proxy_for

if TYPE_CHECKING:
    import httpx

MAX_CONNECTIONS = 512
MAX_RETRY_AFTER_S = 3600
_RETRYABLE_CLIENT_ERRORS = (408, 425, 429)


class Request(msgspec.Struct, frozen=True):
    method: str
    url: str
    headers: dict[str, str]
    body: bytes


class Exchange(msgspec.Struct, frozen=True):
    """`error` never quotes the request, whose URL and headers may hold secrets."""

    status: int | None = None
    body: bytes = b""
    error: str | None = None
    timed_out: bool = False
    retry_after_s: float | None = None

    @property
    def was_accepted(self) -> bool:
        return self.status is not None and 200 <= self.status < 300

    @property
    def was_refused(self) -> bool:
        """Whether sending the same again is pointless."""
        return 400 <= (self.status or 0) < 500 and self.status not in _RETRYABLE_CLIENT_ERRORS

    @property
    def is_worth_retrying(self) -> bool:
        return self.status is None or (self.status >= 400 and not self.was_refused)


class Http:
    def __init__(self) -> None:
        self._clients: dict[str | None, httpx.AsyncClient] = {}  # By proxy.
        self._proxies: dict[str, str] = {}
        self._making = anyio.Lock()

    async def warm_up(self) -> None:
        """Make the first client, which takes a tenth of a second."""
        if not self._clients:
            self._proxies = await anyio.to_thread.run_sync(_environment_proxies)
            await self._client(None)

    async def _client(self, proxy: str | None) -> "httpx.AsyncClient":
        if proxy not in self._clients:
            async with self._making:
                if proxy not in self._clients:
                    self._clients[proxy] = await anyio.to_thread.run_sync(_make_client, proxy)
        return self._clients[proxy]

    async def send(self, request: Request, *, timeout_s: float, max_bytes: int) -> Exchange:
        await self.warm_up()
        try:
            client = await self._client(proxy_for(request.url, self._proxies))
        except Exception:  # httpx raises several kinds, which may quote the proxy's password.
            return Exchange(error="the proxy variable is not an http, https or socks5 address")
        # httpx's own timeouts start afresh with every byte.
        with time_limit(timeout_s):
            try:
                return await self._exchange(client, request, max_bytes)
            except Exception as error:  # httpx lets some through, such as those of SOCKS.
                return Exchange(error=_cause(error))
        return Exchange(error=f"timed out after {timeout_s:.3g} s", timed_out=True)

    async def _exchange(
        self, client: "httpx.AsyncClient", request: Request, max_bytes: int
    ) -> Exchange:
        headers = {name.encode(): value.encode() for name, value in request.headers.items()}
        async with client.stream(
            request.method, request.url, headers=headers, content=request.body
        ) as response:
            status, body = response.status_code, bytearray()
            async for chunk in response.aiter_raw():
                body += chunk
                if len(body) > max_bytes:
                    error = f"its reply passed the limit of {max_bytes} bytes (max_output_bytes)"
                    return Exchange(status, error=error)
        if response.is_success:
            return Exchange(status, bytes(body))
        note = ", a redirect, which is not followed" if 300 <= status < 400 else ""
        wait_s = _seconds(response.headers.get("retry-after"))
        return Exchange(status, bytes(body), f"HTTP {status}{note}", retry_after_s=wait_s)


def _environment_proxies() -> dict[str, str]:
    import urllib.request

    return urllib.request.getproxies()


def _make_client(proxy: str | None) -> "httpx.AsyncClient":
    import http.cookiejar
    import ssl

    import httpx

    return httpx.AsyncClient(
        timeout=None,
        verify=ssl.create_default_context(),  # The system's roots, and so a company's own.
        cookies=http.cookiejar.CookieJar(http.cookiejar.DefaultCookiePolicy(allowed_domains=[])),
        headers={"Accept-Encoding": "identity"},  # So that the size limit is the real size.
        limits=httpx.Limits(max_connections=MAX_CONNECTIONS, max_keepalive_connections=32),
        proxy=proxy,
        trust_env=False,
    )


def _cause(error: BaseException) -> str:
    kind = type(error).__name__
    inner: BaseException | None = error
    while inner:
        if message := getattr(inner, "verify_message", None):
            return f"the certificate is not valid ({message.partition(',')[0]})"
        if isinstance(inner, OSError) and inner.errno and "SSL" not in type(inner).__name__:
            cause = os.strerror(inner.errno) if inner.errno > 0 else inner.strerror
            return f"cannot reach it ({cause})"
        if isinstance(inner, BaseExceptionGroup):
            inner = inner.exceptions[0]
        else:
            inner = inner.__cause__ or inner.__context__
    return f"the request failed ({kind})"


def _seconds(retry_after: str | None) -> float | None:
    import email.utils

    if retry_after and retry_after.strip().isdecimal():
        return min(float(retry_after), MAX_RETRY_AFTER_S)
    try:
        moment = email.utils.parsedate_to_datetime(retry_after or "").timestamp()
    except (ValueError, OverflowError):
        return None
    return max(0, min(moment - time.time(), MAX_RETRY_AFTER_S))
