"""Files of certificates, as PEM or as a Java key store.

Each certificate goes by its hexadecimal SHA-256.
"""

import base64
import hashlib
import re
import struct
from typing import Collection, List, NamedTuple, Optional, Tuple

from .._files import sha256

_PEM = re.compile(
    rb"-----BEGIN ((?:TRUSTED )?CERTIFICATE)-----([\sA-Za-z0-9+/=]+)-----END \1-----\r?\n?"
)
_KEY_STORE = b"\xfe\xed\xfe\xed\x00\x00\x00\x02"
_TRUSTED_CERTIFICATE = b"\x00\x00\x00\x02"
# A key store ends in a checksum over these and its content. Every system's has this password.
_CHECKSUM_START = "changeit".encode("utf-16-be") + b"Mighty Aphrodite"
_CHECKSUM_SIZE = 20


class _Item(NamedTuple):
    digest: str
    text: bytes  # as the file has it


def digests(content: bytes) -> List[str]:
    return [item.digest for item in _items(content)]


def edited(content: bytes, remove: Collection[str], add: Collection[str], source: bytes) -> bytes:
    """Return `content` without some certificates, and with others from `source`, of its format."""
    added = [item.text for item in _items(source) if item.digest in add]
    if content.startswith(_KEY_STORE):
        kept = [item.text for item in _items(content) if item.digest not in remove]
        body = _KEY_STORE + struct.pack(">I", len(kept + added)) + b"".join(kept + added)
        return body + _checksum(body)
    for item in _items(content):
        if item.digest in remove:
            content = content.replace(item.text, b"")
    for text in added:
        if content and not content.endswith(b"\n"):
            content += b"\n"
        content += text
    return content


def _items(content: bytes) -> List[_Item]:
    if content.startswith(_KEY_STORE):
        return _key_store_items(content)
    items = []
    for match in _PEM.finditer(content):
        der = _decoded(match.group(2))
        if der:
            items.append(_Item(sha256(der), match.group()))
    return items


def _decoded(body: bytes) -> Optional[bytes]:
    try:
        der = base64.b64decode(body)
    except ValueError:
        return None
    # A trusted certificate has OpenSSL's own settings after its DER.
    has_two_length_bytes = der[1:2] == b"\x82"
    if has_two_length_bytes:
        return der[: 4 + int.from_bytes(der[2:4], "big")]
    return der


def _checksum(body: bytes) -> bytes:
    return hashlib.sha1(_CHECKSUM_START + body).digest()


def _key_store_items(content: bytes) -> List[_Item]:
    """Return nothing for a store that holds keys or has another password, so none is edited."""
    body = content[:-_CHECKSUM_SIZE]
    if _checksum(body) != content[-_CHECKSUM_SIZE:]:
        return []
    items = []
    start = len(_KEY_STORE) + 4
    while start < len(body):
        if not body.startswith(_TRUSTED_CERTIFICATE, start):
            return []
        _alias, date_start = _field(body, start + 4, 2)
        _kind, der_start = _field(body, date_start + 8, 2)
        der, end = _field(body, der_start, 4)
        items.append(_Item(sha256(der), body[start:end]))
        start = end
    return items


def _field(body: bytes, start: int, length_size: int) -> Tuple[bytes, int]:
    """Return the value that follows its own length, and where it ends."""
    value_start = start + length_size
    end = value_start + int.from_bytes(body[start:value_start], "big")
    return body[value_start:end], end
