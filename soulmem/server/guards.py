"""Checks each request's address, Host, Origin and size, and adds security headers."""

from collections.abc import Collection
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address
from urllib.parse import unquote, urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from soulmem.server.errors import ApiError
from soulmem.server.front_ends.media import RESENT_FACTOR, without_old_media

MAX_BODY = 4 * 1024 * 1024

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self' blob:; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def is_loopback(host: str) -> bool:
    """Return True if a host name or an address can only mean this machine."""
    address = _address(host)
    return address.is_loopback if address else host.lower() == "localhost"


@dataclass(frozen=True, slots=True)
class Guard:
    """ASGI middleware. With `local_only`, it refuses requests from other machines."""

    app: ASGIApp
    local_only: bool
    hosts: Collection[str]
    origins: Collection[str]
    max_body: int

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        allowed = self.max_body
        if scope["path"].endswith("/v1/chat/completions"):
            allowed *= RESENT_FACTOR
            receive = without_old_media(self._limited(receive, allowed), self.max_body)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        try:
            self._check(scope, allowed)
        except ApiError as refusal:
            await refusal.response()(scope, receive, send_with_headers)
        else:
            scope = {**scope, "path": _escaped_path(scope)}
            await self.app(scope, self._limited(receive, self.max_body), send_with_headers)

    def _limited(self, receive: Receive, allowed: int) -> Receive:
        received = 0

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            self._check_size(received, allowed)
            return message

        return receive_within_limit

    def _check(self, scope: Scope, allowed: int) -> None:
        headers = Headers(scope=scope)
        peer = _address(scope["client"][0]) if scope.get("client") else None
        if self.local_only and peer and not peer.is_loopback:
            message = "With no token, this server answers only its own machine. Give it a token."
            raise ApiError(403, "token_not_set", message)
        host = headers.get("host", "").lower()
        if not self._is_allowed_host(host):
            message = (
                f"This server does not answer to the host {host!r:.100}. "
                "Use localhost, or allow that name with --allow-host."
            )
            raise ApiError(403, "host_not_allowed", message)
        origin = headers.get("origin")
        own = (None, f"http://{host}", f"https://{host}")
        if origin not in own and origin not in self.origins:
            message = (
                f"The site {origin!r:.100} may not use this server. Allow it with --allow-origin."
            )
            raise ApiError(403, "origin_not_allowed", message)
        if (length := headers.get("content-length", "")).isdecimal():
            self._check_size(int(length[:20]), allowed)

    def _is_allowed_host(self, host: str) -> bool:
        """Check the Host header. This stops a site that points its own name at this machine."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
        except ValueError:
            return False
        by_address = not self.local_only and _address(name) is not None
        return is_loopback(name) or by_address or name in self.hosts or "*" in self.hosts

    def _check_size(self, size: int, allowed: int) -> None:
        if size > allowed:
            message = (
                f"The body is over the limit of {allowed:,} bytes. Send less, or raise --max-body."
            )
            raise ApiError(413, "body_too_large", message)


def _address(host: str) -> IPv4Address | IPv6Address | None:
    try:
        address = ip_address(host)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def _escaped_path(scope: Scope) -> str:
    """Return the path with slashes inside ids still escaped. `PathParam` unescapes them."""
    raw = (scope.get("raw_path") or b"").decode("latin-1")
    segments = map(unquote, raw.split("/")) if unquote(raw) == scope["path"] else None
    return "/".join(
        segment.replace("%", "%25").replace("/", "%2F")
        for segment in segments or scope["path"].split("/")
    )
