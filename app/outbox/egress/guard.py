"""Which destinations may be called. The address that is judged here is the one that is connected to."""

import re
import socket
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Annotated

import httpx2
from pydantic import AfterValidator, StringConstraints, WithJsonSchema

from app.kernel.model import fault
from app.kernel.refusal import FieldError

Address = IPv4Address | IPv6Address
Resolver = Callable[[str], Sequence[str]]

# Written out, because what `ipaddress` calls global differs between Python's patch releases.
_NOT_PUBLIC = [
    ip_network(each)
    for each in (
        *("0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16", "172.16.0.0/12"),
        *("192.0.0.0/24", "192.0.2.0/24", "192.88.99.0/24", "192.168.0.0/16", "198.18.0.0/15", "198.51.100.0/24"),
        *("203.0.113.0/24", "224.0.0.0/3"),
        # A public address that Azure keeps for a machine's own platform services.
        "168.63.129.16/32",
        # All but global unicast; and within that, tunnels that embed any IPv4 address, and examples.
        *("::/3", "4000::/2", "8000::/1", "2001::/23", "2001:db8::/32", "2002::/16", "3fff::/20"),
    )
]
_EMBED_IPV4 = (ip_network("::ffff:0:0/96"), ip_network("64:ff9b::/96"))
_HOST_NAME = re.compile(r"([a-z0-9_-]{1,63}\.)*[a-z][a-z0-9_-]{0,62}\.?")
_ALLOWING = "The operator can allow a network with ATTESTARY_EGRESS_ALLOWED_NETWORKS."
_EXPLAINED = {
    "address-not-allowed": f"This is a private or reserved address. {_ALLOWING}",
    "https-required": f"Use https. Plain http is only for a receiver inside an allowed network. {_ALLOWING}",
}


class Undeliverable(Exception):
    """No answer was had. The code is all that is logged or shown, since a URL can be a secret."""

    def __init__(self, code: str) -> None:
        super().__init__(code)
        self.code = code


def system_resolver(host: str) -> list[str]:
    return [str(found[4][0]) for found in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]


@dataclass(frozen=True, slots=True)
class Guard:
    # The operator's exceptions, such as 10.8.0.0/16.
    allowed_networks: tuple[str, ...] = ()
    resolver: Resolver = system_resolver

    def addresses(self, host: str, *, secure: bool) -> list[Address]:
        """Look a host up, once. One bad address among good ones refuses it, or a failover would lead there."""
        try:
            found = [literal] if (literal := _literal(host)) else [ip_address(each) for each in self.resolver(host)]
        except (OSError, ValueError):
            found = []
        if not found:
            raise Undeliverable("name-not-resolved")
        for address in found:
            if code := self._against(address, secure=secure):
                raise Undeliverable(code)
        return list(dict.fromkeys(found))

    def faults(self, url: str, at: str) -> list[FieldError]:
        """What can be told without a lookup. A name is judged each time it is called."""
        parsed = httpx2.URL(url)
        secure = parsed.scheme == "https"
        if literal := _literal(parsed.host):
            code = self._against(literal, secure=secure)
        else:
            code = None if secure or self.allowed_networks else "https-required"
        return [FieldError(at, code, _EXPLAINED[code])] if code else []

    def _against(self, address: Address, *, secure: bool) -> str | None:
        if any(address in network for network in _EMBED_IPV4):
            address = IPv4Address(int(address) & 0xFFFFFFFF)
        if any(address in ip_network(network) for network in self.allowed_networks):
            return None
        if any(address in network for network in _NOT_PUBLIC):
            return "address-not-allowed"
        return None if secure else "https-required"


def _literal(host: str) -> Address | None:
    try:
        return ip_address(host)
    except ValueError:
        return None


def _well_formed(url: str) -> str:
    try:
        parsed = httpx2.URL(url)
        host = parsed.host and parsed.raw_host.decode()
    except (httpx2.InvalidURL, ValueError):
        raise fault("invalid-url", "Send a URL such as https://erp.example/hooks/approvals.") from None
    known_host = _HOST_NAME.fullmatch(host) or (_literal(host) and "%" not in host)
    if parsed.scheme not in ("https", "http") or not known_host or re.search(r"\s", url):
        raise fault("invalid-url", "Send a URL such as https://erp.example/hooks/approvals.")
    if parsed.port is not None and not 0 < parsed.port < 2**16:
        raise fault("invalid-url", "A port is a number from 1 to 65535.")
    if parsed.userinfo or "#" in url:
        raise fault("invalid-url", "Leave out the user name, the password and anything from a # on.")
    return url


Url = Annotated[
    str,
    StringConstraints(max_length=2000),
    AfterValidator(_well_formed),
    WithJsonSchema({"type": "string", "format": "uri", "maxLength": 2000}),
]
