"""Which proxy Go's httpproxy package would choose, and the way through it."""

import ipaddress
import re
import struct
from typing import Dict, Optional

from .._clients.http1 import Response, encode_request
from .._clients.wire import Reader
from .address import Address, basic_authorization, parse_ip
from .connection import Connection
from .failure import Failure


def _variable(env: Dict[str, str], name: str) -> str:
    return env.get(name) or env.get(name.lower()) or ""


def choose_proxy(target: Address, env: Dict[str, str]) -> Optional[Address]:
    setting = _variable(env, f"{target.scheme.upper()}_PROXY")
    if not setting or target.host == "localhost" or (target.ip and target.ip.is_loopback):
        return None
    if any(_exempts(entry.strip().lower(), target) for entry in _variable(env, "NO_PROXY").split(",")):
        return None
    try:
        return Address(setting if "://" in setting else f"http://{setting}")
    except ValueError:
        raise Failure("proxy", "proxy", f"The runtime's {target.scheme.upper()}_PROXY is not a usable URL.") from None


def _exempts(entry: str, target: Address) -> bool:
    if entry == "*":
        return True
    if re.fullmatch(r"[^/]+/[0-9]+", entry):
        try:
            return target.ip is not None and target.ip in ipaddress.ip_network(entry, strict=False)
        except ValueError:
            return False
    with_port = re.fullmatch(r"\[(.*)\]:([^:]*)", entry) or re.fullmatch(r"([^:]*):([^:]*)", entry)
    host, port = with_port.groups() if with_port else (entry, "")
    if not host or port not in ("", str(target.port)):
        return False
    if target.ip:
        return parse_ip(host) == target.ip
    if host.startswith((".", "*.")):
        return target.host.endswith(host[host.index(".") :])
    return target.host == host or target.host.endswith(f".{host}")


def proxy_headers(proxy: Address) -> Dict[str, str]:
    return {"Proxy-Authorization": basic_authorization(*proxy.login)} if proxy.login else {}


def forwards(proxy: Optional[Address], target: Address) -> bool:
    """Whether the proxy takes the request itself, rather than opening a tunnel for it."""
    return proxy is not None and target.scheme == "http" and proxy.scheme in ("http", "https")


def open_tunnel(connection: Connection, proxy: Address, target: Address) -> None:
    reader = Reader(connection.receive, 65536)
    if proxy.scheme.startswith("socks"):
        _open_socks_tunnel(connection, reader, proxy, target)
        return
    connection.send(encode_request("CONNECT", str(target), {"Host": str(target), **proxy_headers(proxy)}))
    status = Response(reader, "CONNECT").status
    if status != 200:
        raise refusal(proxy, target, status)


def refusal(proxy: Address, target: Address, status: int) -> Failure:
    if status == 407:
        problem = "rejected its login" if proxy.login else "needs a login"
        return Failure("proxy", "proxy", f"The proxy {proxy} {problem} (HTTP 407).")
    return Failure("proxy", "proxy", f"The proxy {proxy} did not connect to {target} (HTTP {status}).")


def _counted(text: str) -> bytes:
    data = text.encode()[:255]
    return bytes([len(data)]) + data


def _open_socks_tunnel(connection: Connection, reader: Reader, proxy: Address, target: Address) -> None:
    """RFC 1928, with the login of RFC 1929."""
    connection.send(b"\x05\x02\x00\x02" if proxy.login else b"\x05\x01\x00")
    method = reader.exactly(2)
    admitted = method == b"\x05\x00"
    if method == b"\x05\x02" and proxy.login:
        connection.send(b"\x01" + b"".join(map(_counted, proxy.login)))
        admitted = reader.exactly(2)[1] == 0
    if not admitted:
        raise Failure("proxy", "proxy", f"The SOCKS proxy {proxy} did not admit this node.")
    host = b"\x03" + _counted(target.host)
    if target.ip:
        host = (b"\x01" if target.ip.version == 4 else b"\x04") + target.ip.packed
    connection.send(b"\x05\x01\x00" + host + struct.pack(">H", target.port))
    _version, error, _reserved, kind = reader.exactly(4)
    if error:
        raise Failure("proxy", "proxy", f"The SOCKS proxy {proxy} did not connect to {target} (error {error}).")
    reader.exactly(({1: 4, 4: 16}.get(kind) or reader.exactly(1)[0]) + 2)
