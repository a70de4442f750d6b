"""Which names the server answers to.

Another site can point its own name at 127.0.0.1, and its page may then use a server there. Its
requests still carry that name in `Host`, which is how they are refused.
"""

import ipaddress
import re
import urllib.parse
from collections.abc import Collection

from starlette.datastructures import Headers
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from azjax.interfaces.web.schema import refusal

ANY = "*"
PATTERN = r"\*|(\*\.)?[^*]+"  # Starlette fails on any other, which no name could match.


def is_loopback(name: str) -> bool:
    """Whether a host name or an IP address can only mean this machine."""
    try:
        return ipaddress.ip_address(name).is_loopback
    except ValueError:
        return name == "localhost" or name.endswith(".localhost")


def host_name(address: str) -> str:
    """The name alone, of a `Host` header or a URL; empty if there is none.

    >>> host_name("[::1]:8080"), host_name("https://Lab.example.org/proxy/"), host_name("[")
    ('::1', 'lab.example.org', '')
    """
    try:
        parts = urllib.parse.urlsplit(address if "://" in address else f"//{address}")
    except ValueError:
        return ""
    return (parts.hostname or "").removesuffix(".")


class HostCheck:
    """Starlette's check of hosts, with the two things that it lacks.

    Every loopback name and address passes, which its patterns cannot say. And a refusal is a 403
    that names the way out, in place of its bare 400.

    Args:
        allowed: names, URLs, or the patterns `*` and `*.example.org`.
    """

    def __init__(self, app: ASGIApp, allowed: Collection[str]) -> None:
        names = [name for name in map(host_name, allowed) if re.fullmatch(PATTERN, name)]
        # As `Host` spells them: an IPv6 address is in brackets, and a name may end in a dot.
        self._patterns = [f"[{n}]" if ":" in n else n for n in names]
        self._patterns += [f"{name}." for name in names if name != ANY]
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        name = host_name(Headers(raw=scope.get("headers", [])).get("host", ""))

        async def admit(*_: object) -> None:
            await self._app(scope, receive, send)

        async def refuse(message: Message) -> None:
            if message["type"] == "http.response.start":
                way_out = f"start it with --allow-host {name:.255}"
                response = refusal(403, f"This server does not answer to '{name:.255}'; {way_out}.")
                await response(scope, receive, send)

        patterns = [ANY] if is_loopback(name) else self._patterns
        await TrustedHostMiddleware(admit, patterns, www_redirect=False)(scope, receive, refuse)
