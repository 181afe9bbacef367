"""The kernel's tables of sockets, as /proc prints them."""

import contextlib
import re
import socket
import struct
from typing import Iterator


def rows(path: str) -> Iterator[str]:
    """Yield the lines of a table, which may be too long to read whole. A missing one has none."""
    with contextlib.suppress(OSError), open(path, encoding="ascii") as table:
        yield from table


def decode_address(digits: str) -> str:
    """Decode an address as /proc prints it: in 32-bit words, in the machine's own byte order."""
    words = [struct.pack("=I", int(word, 16)) for word in re.findall(".{8}", digits)]
    family = socket.AF_INET if len(words) == 1 else socket.AF_INET6
    address = socket.inet_ntop(family, b"".join(words))
    return re.sub(r"^::ffff:(?=\d+\.)", "", address)


def has_peer(address: str, port: int) -> bool:
    """Return whether a socket in this thread's network namespace is connected to that one."""
    remote_end = re.compile(rf" *\d+: \S+ (\w+):{port:04X} ")
    for table in ("tcp", "tcp6"):
        for match in map(remote_end.match, rows(f"/proc/thread-self/net/{table}")):
            if match and decode_address(match.group(1)) == address:
                return True
    return False
