"""HTTP connections that neither go stale nor linger, and the proxy that they go through."""

import ipaddress
import resource
import socket
import urllib.request
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import aiohttp

from pagemill.gateway.spawn import is_loopback

# A peer that vanishes while we wait for its reply is noticed in a minute. macOS has no TCP_KEEPIDLE.
_KEEPALIVE = {"TCP_KEEPIDLE": 30, "TCP_KEEPALIVE": 30, "TCP_KEEPINTVL": 10, "TCP_KEEPCNT": 3}


def allow_many_connections() -> None:
    """Every waiting request holds one, and the usual limit of 1,024 open files is too few for many replicas."""
    with suppress(ValueError, OSError):
        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 1 << 20) if most > 0 else 10_240, most))


def _watched_socket(address: Any) -> socket.socket:
    made = socket.socket(*address[:3])
    made.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name, value in _KEEPALIVE.items():
        with suppress(AttributeError, OSError):
            made.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
    return made


class _Response(aiohttp.ClientResponse):
    def close(self) -> None:
        """A plain close stays open until a stalled server has read the rest of the request, which it then runs."""
        if self.connection and self.connection.transport:
            self.connection.transport.abort()
        super().close()


def open_session(headers: dict[str, str], *, idle_s: float, connect_s: float) -> aiohttp.ClientSession:
    """With an `idle_s` of 0, each request has a new connection. A reply may take any time."""
    reuse: dict[str, Any] = {"keepalive_timeout": idle_s} if idle_s else {"force_close": True}
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, socket_factory=_watched_socket, **reuse),
        timeout=aiohttp.ClientTimeout(total=None, sock_connect=connect_s),
        headers={"content-type": "application/json"} | headers,
        cookie_jar=aiohttp.DummyCookieJar(),
        response_class=_Response,
    )


def _in_network(host: str, network: str) -> bool:
    try:
        return ipaddress.ip_address(host) in ipaddress.ip_network(network.strip(), strict=False)
    except ValueError:
        return False


def proxy_for(url: str) -> str | None:
    """By HTTPS_PROXY, HTTP_PROXY, ALL_PROXY and NO_PROXY. aiohttp's own way would also send what ~/.netrc holds."""
    parts, proxies = urlsplit(url), urllib.request.getproxies()
    host, proxy = parts.hostname or "", proxies.get(parts.scheme) or proxies.get("all")
    if not proxy or is_loopback(host) or urllib.request.proxy_bypass(parts.netloc):
        return None
    if proxy.startswith("socks") or any(_in_network(host, entry) for entry in proxies.get("no", "").split(",")):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"
