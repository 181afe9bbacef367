"""URLs, taken apart once."""

import base64
import ipaddress
import re
from typing import Optional, Tuple, Union
from urllib.parse import quote, unquote, urlsplit

IpAddress = Union[ipaddress.IPv4Address, ipaddress.IPv6Address]

_DEFAULT_PORTS = {"http": 80, "https": 443, "socks5": 1080, "socks5h": 1080}
_HOST_NAME = re.compile(r"[a-z0-9_.-]{1,254}")
_SAFE_IN_TARGET = "!$%&'()*+,/:;=?@[]~"


def parse_ip(value: Union[str, bytes]) -> Optional[IpAddress]:
    try:
        address = ipaddress.ip_address(value)
    except ValueError:
        return None
    if isinstance(address, ipaddress.IPv6Address) and address.ipv4_mapped:
        return address.ipv4_mapped
    return address


def basic_authorization(username: str, password: str) -> str:
    return "Basic " + base64.b64encode(f"{username}:{password}".encode()).decode()


class Address:
    """Raises ValueError for what is not a URL. As text it is host:port, which is safe to show."""

    def __init__(self, url: str) -> None:
        parts = urlsplit(url)
        self.scheme = parts.scheme
        self.host = (parts.hostname or "").lower()
        if not re.fullmatch(r"[\x00-\x7f]*", self.host):
            self.host = self.host.encode("idna").decode()
        self.ip = parse_ip(self.host)
        is_host = self.ip is not None or _HOST_NAME.fullmatch(self.host) is not None
        if self.scheme not in _DEFAULT_PORTS or not is_host:
            raise ValueError("not a URL")
        self.port = parts.port or _DEFAULT_PORTS[self.scheme]
        self._bracketed = f"[{self.host}]" if ":" in self.host else self.host
        self.authority = str(self) if parts.port else self._bracketed
        self.origin = (self.scheme, self.host, self.port)
        self.path = parts.path or "/"
        target = f"{self.path}?{parts.query}" if parts.query else self.path
        self.target = quote(target, safe=_SAFE_IN_TARGET, errors="replace")
        self.url = f"{self.scheme}://{self.authority}{self.target}"
        self.login: Optional[Tuple[str, str]] = None
        if parts.username is not None:
            self.login = (unquote(parts.username), unquote(parts.password or ""))

    def __str__(self) -> str:
        return f"{self._bracketed}:{self.port}"
