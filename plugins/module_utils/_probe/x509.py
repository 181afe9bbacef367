"""The names, dates and purposes of a certificate. The ssl module shows none of them for one it does not trust."""

import binascii
import re
import time
from typing import Dict, List, Tuple

from .address import Address, parse_ip

_VERSION, _EXTENSIONS, _UTC_TIME, _DNS_NAME, _IP_ADDRESS = 0xA0, 0xA3, 0x17, 0x82, 0x87
_ALTERNATIVE_NAMES, _EXTENDED_KEY_USAGE = b"\x55\x1d\x11", b"\x55\x1d\x25"
_SERVER_PURPOSES = {b"\x2b\x06\x01\x05\x05\x07\x03\x01", b"\x55\x1d\x25\x00"}

Element = Tuple[int, bytes]


def pem_certificates(text: str) -> List[bytes]:
    """As in Go, any other block and any broken one is skipped."""
    certificates = []
    for body in re.findall(r"-----BEGIN CERTIFICATE-----([A-Za-z0-9+/=\s]+)-----END CERTIFICATE-----", text, re.ASCII):
        try:
            certificates.append(binascii.a2b_base64(body))
        except binascii.Error:
            continue
    return certificates


def elements(data: bytes) -> List[Element]:
    found = []
    position = 0
    while position < len(data):
        tag, size = data[position : position + 2]
        position += 2
        if size & 0x80:
            digits = size & 0x7F
            size = int.from_bytes(data[position : position + digits], "big")
            position += digits
        found.append((tag, data[position : position + size]))
        position += size
    if position > len(data):
        raise ValueError("a DER element is cut short")
    return found


def _inside(data: bytes) -> List[Element]:
    ((_tag, content),) = elements(data)
    return elements(content)


def _moment(element: Element) -> str:
    """As YYYYMMDDHHMMSS, which sorts by time."""
    tag, text = element[0], element[1].decode("ascii")
    if tag == _UTC_TIME:
        text = ("19" if text >= "50" else "20") + text
    return text[:14]


class Certificate:
    """Raises ValueError for anything else."""

    def __init__(self, der: bytes) -> None:
        (_tag, signed), _algorithm, _signature = _inside(der)
        fields = [element for element in elements(signed) if element[0] != _VERSION]
        _serial, _algorithm, issuer, validity, subject, _key, *optional = fields
        self.issuer, self.subject = issuer[1], subject[1]
        self._not_before, self._not_after = map(_moment, elements(validity[1]))
        extensions: Dict[bytes, bytes] = {}
        for _tag, extension in _inside(dict(optional).get(_EXTENSIONS, b"\x30\x00")):
            identifier, *_critical, value = elements(extension)
            extensions[identifier[1]] = value[1]
        self._names = _inside(extensions.get(_ALTERNATIVE_NAMES, b"\x30\x00"))
        purposes = {purpose for _tag, purpose in _inside(extensions.get(_EXTENDED_KEY_USAGE, b"\x30\x00"))}
        self.is_for_servers = not purposes or bool(purposes & _SERVER_PURPOSES)

    def is_current(self) -> bool:
        return self._not_before <= time.strftime("%Y%m%d%H%M%S", time.gmtime()) <= self._not_after

    def covers(self, address: Address) -> bool:
        """Go's rules: never the Common Name, an IP address only by an IP entry, `*` only as the whole first label."""
        if address.ip:
            return any(tag == _IP_ADDRESS and parse_ip(name) == address.ip for tag, name in self._names)
        host = address.host.rstrip(".")
        accepted = (host, "*." + host.partition(".")[2])
        return any(tag == _DNS_NAME and name.decode("latin-1").lower() in accepted for tag, name in self._names)
