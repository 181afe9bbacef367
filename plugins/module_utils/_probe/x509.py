"""The names, dates and purposes of a certificate.

The ssl module shows none of them for one that it does not trust.
"""

import binascii
import re
import time
from typing import Dict, List, Tuple

from .address import Address, parse_ip

_PEM = re.compile(
    r"-----BEGIN CERTIFICATE-----([A-Za-z0-9+/=\s]+)-----END CERTIFICATE-----", re.ASCII
)
_EMPTY_SEQUENCE = b"\x30\x00"

# Tags
_UTC_TIME = 0x17
_DNS_NAME = 0x82
_IP_ADDRESS = 0x87
_VERSION = 0xA0
_EXTENSIONS = 0xA3

# Object identifiers
_ALTERNATIVE_NAMES = b"\x55\x1d\x11"
_EXTENDED_KEY_USAGE = b"\x55\x1d\x25"
_ANY_PURPOSE = b"\x55\x1d\x25\x00"
_SERVER_PURPOSE = b"\x2b\x06\x01\x05\x05\x07\x03\x01"
_SHA1_SIGNATURES = (
    b"\x2a\x86\x48\x86\xf7\x0d\x01\x01\x05",  # with RSA
    b"\x2a\x86\x48\xce\x3d\x04\x01",  # with ECDSA
)

Element = Tuple[int, bytes]  # its tag and its content


def pem_certificates(text: str) -> List[bytes]:
    """Return each certificate as DER. As in Go, other blocks and broken ones are skipped."""
    certificates = []
    for body in _PEM.findall(text):
        try:
            certificates.append(binascii.a2b_base64(body))
        except binascii.Error:
            continue
    return certificates


def elements(data: bytes) -> List[Element]:
    """Split DER into the elements that follow one another in it."""
    parsed = []
    position = 0
    while position < len(data):
        tag, size = data[position : position + 2]
        position += 2
        if size & 0x80:
            digits = size & 0x7F
            size = int.from_bytes(data[position : position + digits], "big")
            position += digits
        parsed.append((tag, data[position : position + size]))
        position += size
    if position > len(data):
        raise ValueError("a DER element is cut short")
    return parsed


def _inside(data: bytes) -> List[Element]:
    ((_tag, content),) = elements(data)
    return elements(content)


def _moment(element: Element) -> str:
    """Return a time as YYYYMMDDHHMMSS, which sorts by time."""
    tag, content = element
    text = content.decode("ascii")
    if tag == _UTC_TIME:
        century = "19" if text >= "50" else "20"
        text = century + text
    return text[:14]


def _extensions(optional_fields: List[Element]) -> Dict[bytes, bytes]:
    """Return the value of each extension by its object identifier."""
    extensions = {}
    for _tag, extension in _inside(dict(optional_fields).get(_EXTENSIONS, _EMPTY_SEQUENCE)):
        identifier, *_critical, value = elements(extension)
        extensions[identifier[1]] = value[1]
    return extensions


class Certificate:
    """Raises ValueError for DER that is not a certificate."""

    def __init__(self, der: bytes) -> None:
        (_tag, signed), _algorithm, _signature = _inside(der)
        fields = [element for element in elements(signed) if element[0] != _VERSION]
        serial, algorithm, issuer, validity, subject, _key, *optional = fields
        self.has_negative_serial = serial[1] >= b"\x80"
        self.is_signed_with_sha1 = any(
            content in _SHA1_SIGNATURES for _tag, content in elements(algorithm[1])
        )
        self.issuer = issuer[1]
        self.subject = subject[1]
        not_before, not_after = elements(validity[1])
        self._not_before = _moment(not_before)
        self.not_after = _moment(not_after)
        extensions = _extensions(optional)
        self._names = _inside(extensions.get(_ALTERNATIVE_NAMES, _EMPTY_SEQUENCE))
        usages = _inside(extensions.get(_EXTENDED_KEY_USAGE, _EMPTY_SEQUENCE))
        purposes = {purpose for _tag, purpose in usages}
        self.is_for_servers = not purposes or bool(purposes & {_SERVER_PURPOSE, _ANY_PURPOSE})

    def is_current(self) -> bool:
        return self._not_before <= time.strftime("%Y%m%d%H%M%S", time.gmtime()) <= self.not_after

    def covers(self, address: Address) -> bool:
        """Tell whether the certificate is for this host, by Go's rules.

        The Common Name never counts, an IP address matches only an IP entry, and `*` counts only as
        the whole first label.
        """
        if address.ip:
            ips = [parse_ip(name) for tag, name in self._names if tag == _IP_ADDRESS]
            return address.ip in ips
        names = [name.decode("latin-1").lower() for tag, name in self._names if tag == _DNS_NAME]
        host = address.host.rstrip(".")
        wildcard = "*." + host.partition(".")[2]
        return host in names or wildcard in names
