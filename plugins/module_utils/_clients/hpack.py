"""HTTP/2 header compression (RFC 7541): a whole decoder, and an encoder of literals only."""

from functools import lru_cache
from typing import Dict, Iterable, Iterator, List, Tuple

from .errors import MalformedReply
from .protobuf import varint

Header = Tuple[str, str]

_TABLE_SIZE = 4096
_ENTRY_OVERHEAD = 32
_STATIC_ENTRIES = (
    ":authority|:method=GET|:method=POST|:path=/|:path=/index.html|:scheme=http|:scheme=https|"
    ":status=200|:status=204|:status=206|:status=304|:status=400|:status=404|:status=500|"
    "accept-charset|accept-encoding=gzip, deflate|accept-language|accept-ranges|accept|"
    "access-control-allow-origin|age|allow|authorization|cache-control|content-disposition|"
    "content-encoding|content-language|content-length|content-location|content-range|content-type|"
    "cookie|date|etag|expect|expires|from|host|if-match|if-modified-since|if-none-match|if-range|"
    "if-unmodified-since|last-modified|link|location|max-forwards|proxy-authenticate|"
    "proxy-authorization|range|referer|refresh|retry-after|server|set-cookie|"
    "strict-transport-security|transfer-encoding|user-agent|vary|via|www-authenticate"
)


def _static_table() -> List[Header]:
    table = []
    for entry in _STATIC_ENTRIES.split("|"):
        name, _equals_sign, value = entry.partition("=")
        table.append((name, value))
    return table


_STATIC_TABLE = _static_table()

# The Huffman code is canonical, so each symbol's length in bits defines it.
_SYMBOLS_BY_LENGTH = {
    5: b"012aceiost",
    6: b" %-./3456789=A_bdfghlmnpru",
    7: b":BCDEFGHIJKLMNOPQRSTUVWYjkqvwxyz",
    8: b"&*,;XZ",
    10: b'!"()?',
    11: b"'+|",
    12: b"#>",
    13: b"\x00$@[]~",
    14: b"^}",
    15: b"<`{",
    19: b"\\\xc3\xd0",
    20: b"\x80\x82\x83\xa2\xb8\xc2\xe0\xe2",
    21: b"\x99\xa1\xa7\xac\xb0\xb1\xb3\xd1\xd8\xd9\xe3\xe5\xe6",
    22: (
        b"\x81\x84\x85\x86\x88\x92\x9a\x9c\xa0\xa3\xa4\xa9\xaa\xad\xb2\xb5"
        b"\xb9\xba\xbb\xbd\xbe\xc4\xc6\xe4\xe8\xe9"
    ),
    23: (
        b"\x01\x87\x89\x8a\x8b\x8c\x8d\x8f\x93\x95\x96\x97\x98\x9b\x9d\x9e"
        b"\xa5\xa6\xa8\xae\xaf\xb4\xb6\xb7\xbc\xbf\xc5\xe7\xef"
    ),
    24: b"\t\x8e\x90\x91\x94\x9f\xab\xce\xd7\xe1\xec\xed",
    25: b"\xc7\xcf\xea\xeb",
    26: b"\xc0\xc1\xc8\xc9\xca\xcd\xd2\xd5\xda\xdb\xee\xf0\xf2\xf3\xff",
    27: b"\xcb\xcc\xd3\xd4\xd6\xdd\xde\xdf\xf1\xf4\xf5\xf6\xf7\xf8\xfa\xfb\xfc\xfd\xfe",
    28: (
        b"\x02\x03\x04\x05\x06\x07\x08\x0b\x0c\x0e\x0f\x10\x11\x12\x13\x14"
        b"\x15\x17\x18\x19\x1a\x1b\x1c\x1d\x1e\x1f\x7f\xdc\xf9"
    ),
    30: b"\n\r\x16",
}


@lru_cache(maxsize=1)
def _huffman_symbols() -> Dict[int, int]:
    """Return the symbols by their code, which carries a leading 1 bit to mark its length."""
    symbols = {}
    code = 1
    for length in range(1, 31):
        code <<= 1
        for symbol in _SYMBOLS_BY_LENGTH.get(length, b""):
            symbols[code] = symbol
            code += 1
    return symbols


def _decode_huffman(data: bytes) -> bytes:
    symbols = _huffman_symbols()
    decoded = bytearray()
    code = 1
    for byte in data:
        for shift in range(7, -1, -1):
            bit = (byte >> shift) & 1
            code = (code << 1) | bit
            if code in symbols:
                decoded.append(symbols[code])
                code = 1
        if code >> 30:
            raise MalformedReply("a header holds an unknown Huffman code")
    # What is left must be at most seven bits, all of them ones.
    if code > 0xFF or code & (code + 1):
        raise MalformedReply("a header has wrong Huffman padding")
    return bytes(decoded)


def _next_byte(block: Iterator[int]) -> int:
    byte = next(block, None)
    if byte is None:
        raise MalformedReply("a header block is cut short")
    return byte


def _read_integer(first: int, mask: int, block: Iterator[int]) -> int:
    value = first & mask
    if value < mask:
        return value
    for shift in range(0, 35, 7):
        byte = _next_byte(block)
        value += (byte & 0x7F) << shift
        if byte < 0x80:
            return value
    raise MalformedReply("a number in a header block is too large")


def _read_string(block: Iterator[int]) -> str:
    first = _next_byte(block)
    length = _read_integer(first, 0x7F, block)
    data = bytes(_next_byte(block) for _index in range(length))
    if first & 0x80:
        data = _decode_huffman(data)
    return data.decode("latin-1")


def _encode_string(text: str) -> bytes:
    data = text.encode("latin-1")
    if len(data) < 0x7F:
        return bytes([len(data)]) + data
    return b"\x7f" + varint(len(data) - 0x7F) + data


def encode(headers: Iterable[Header]) -> bytes:
    return b"".join(b"\0" + _encode_string(name) + _encode_string(value) for name, value in headers)


class Decoder:
    """Decodes one connection's header blocks in order. Text is Latin-1, which keeps every byte."""

    def __init__(self) -> None:
        self._table: List[Header] = []
        self._capacity = _TABLE_SIZE

    def decode(self, data: bytes) -> List[Header]:
        headers = []
        block = iter(data)
        for first in block:
            if first & 0x80:  # an entry of the table
                headers.append(self._entry(_read_integer(first, 0x7F, block)))
            elif first & 0x40:  # a literal that joins the table
                headers.append(self._literal(_read_integer(first, 0x3F, block), block))
                self._table.insert(0, headers[-1])
                self._evict()
            elif first & 0x20:  # a new size for the table
                self._capacity = _read_integer(first, 0x1F, block)
                if self._capacity > _TABLE_SIZE:
                    raise MalformedReply("the header table is larger than agreed")
                self._evict()
            else:  # any other literal
                headers.append(self._literal(_read_integer(first, 0x0F, block), block))
        return headers

    def _literal(self, index: int, block: Iterator[int]) -> Header:
        name = self._entry(index)[0] if index else _read_string(block)
        return name, _read_string(block)

    def _entry(self, index: int) -> Header:
        entries = _STATIC_TABLE + self._table
        if not 1 <= index <= len(entries):
            raise MalformedReply(f"the header table has no entry {index}")
        return entries[index - 1]

    def _evict(self) -> None:
        while self._table_size() > self._capacity:
            self._table.pop()

    def _table_size(self) -> int:
        return sum(len(name) + len(value) + _ENTRY_OVERHEAD for name, value in self._table)
