"""TLS over any connection.

It runs in memory, which shows what a server really sent, and lets TLS pass through TLS.
"""

import socket
import ssl
from contextlib import suppress
from typing import Dict, List, Optional

from .._clients.errors import MalformedReply
from .._clients.wire import Connection, Deadline
from .address import Address
from .failure import ProbeFailure
from .trust import Trust
from .x509 import pem_certificates

# Types of record
_ALERT = 21
_HANDSHAKE = 22
# Types of handshake message
_CERTIFICATE = 11
_CERTIFICATE_REQUEST = 13

_RECEIVE_LIMIT = 8 * 1024 * 1024
_VERDICT_SECONDS = 0.5


class NotTls(MalformedReply):
    def __init__(self, first_bytes: bytes) -> None:
        super().__init__("the reply is not TLS")
        self.first_bytes = first_bytes


class Unverified(Exception):
    def __init__(self, error: ssl.SSLError, chain: List[bytes]) -> None:
        super().__init__(getattr(error, "verify_message", "verification failed"))
        self.code: Optional[int] = getattr(error, "verify_code", None)  # Python 3.6 has none
        self.chain = chain


def _split(data: bytes, size: int) -> List[bytes]:
    """Return the items that each follow a length of `size` bytes."""
    items = []
    position = 0
    while position + size <= len(data):
        start = position + size
        position = start + int.from_bytes(data[position:start], "big")
        items.append(data[start:position])
    return items


def _clear_messages(records: bytes) -> Dict[int, bytes]:
    """Return, by type, the handshake messages that were sent before encryption began.

    Up to TLS 1.2 they include the certificates.
    """
    stream = bytearray()
    position = 0
    while records[position : position + 1] == bytes([_HANDSHAKE]):
        start = position + 5
        position = start + int.from_bytes(records[start - 2 : start], "big")
        stream += records[start:position]

    messages = {}
    position = 0
    while position + 4 <= len(stream):
        kind = stream[position]
        start = position + 4
        position = start + int.from_bytes(stream[start - 3 : start], "big")
        messages[kind] = bytes(stream[start:position])
    return messages


class TlsChannel(Connection):
    def __init__(self, below: Connection, address: Address, trust: Trust) -> None:
        self._below = below
        self._address = address
        self._trust = trust
        self._incoming = ssl.MemoryBIO()
        self._outgoing = ssl.MemoryBIO()
        name = None if address.ip else address.host.rstrip(".")
        self._tls = trust.context.wrap_bio(self._incoming, self._outgoing, server_hostname=name)
        self._received = bytearray()
        self._established = False

    def handshake(self) -> None:
        try:
            while not self._established:
                with suppress(ssl.SSLWantReadError):
                    self._tls.do_handshake()
                    self._established = True
                self._flush()
                if not self._established and not self._fill():
                    raise ConnectionResetError("the connection was closed")
        except ssl.SSLError as error:
            self._flush()
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise Unverified(error, self.chain()) from None
            raise self._failure(error) from None
        except ConnectionResetError as error:
            raise self._failure(error) from None

    def chain(self) -> List[bytes]:
        """Return the server's certificates.

        Under TLS 1.3, Python before 3.10 gives only the leaf of a finished handshake.
        """
        message = _clear_messages(bytes(self._received)).get(_CERTIFICATE, b"")
        sent = _split(message[3:], 3)
        if sent:
            return sent
        with suppress(AttributeError):  # this is public only from Python 3.13
            objects = self._tls._sslobj.get_unverified_chain() or []  # type: ignore[attr-defined]
            return pem_certificates("".join(certificate.public_bytes() for certificate in objects))
        try:
            leaf = self._tls.getpeercert(True)
        except ValueError:
            return []
        return [leaf] if leaf else []

    def uses_ecdhe(self) -> bool:
        """Go's only other key exchange is RSA, which it no longer offers from 1.22."""
        cipher = self._tls.cipher()
        return cipher is None or cipher[0].startswith(("ECDHE", "TLS_"))

    def send(self, data: bytes) -> None:
        self._tls.write(data)
        self._flush()

    def receive(self) -> bytes:
        while True:
            data = self._decrypt()
            if data is not None:
                return data
            if not self._fill():
                return b""

    def await_verdict(self, deadline: Deadline) -> None:
        """Wait a moment for TLS 1.3 to turn us away, which it does only after the handshake.

        Anything else that comes, or silence, is consent.
        """
        if self._tls.version() != "TLSv1.3":
            return
        deadline.shorten(_VERDICT_SECONDS)
        with suppress(socket.timeout):
            if self._incoming.pending or self._fill():
                self._decrypt()

    def _decrypt(self) -> Optional[bytes]:
        try:
            return self._tls.read(65536)
        except ssl.SSLWantReadError:
            self._flush()
            return None
        except ssl.SSLZeroReturnError:
            return b""
        except ssl.SSLError as error:
            raise self._failure(error) from None

    def _flush(self) -> None:
        pending = self._outgoing.read()
        if pending:
            self._below.send(pending)

    def _fill(self) -> bool:
        data = self._below.receive()
        if data and not self._received:
            if data[0] not in (_ALERT, _HANDSHAKE):
                raise NotTls(data)
            self._trust.load_system_roots()
        self._received += data
        if len(self._received) > _RECEIVE_LIMIT:
            raise ProbeFailure("unreachable", "tls", f"{self._address} sends without end.")
        self._incoming.write(data)
        return bool(data)

    def _failure(self, error: OSError) -> ProbeFailure:
        raw_reason = getattr(error, "reason", None) or error.strerror or error
        reason = str(raw_reason).lower().replace("_", " ")
        if self._established:
            turned_away = "alert" in reason and "internal" not in reason and "record" not in reason
        else:
            turned_away = _CERTIFICATE_REQUEST in _clear_messages(bytes(self._received))
        if turned_away:
            detail = f"{self._address} demands a client certificate that it trusts ({reason})."
            return ProbeFailure("client-certificate", "tls", detail, self.chain())
        detail = f"TLS with {self._address} failed: {reason}."
        # This node's OpenSSL may lack a protocol version or a cipher that Go has.
        return ProbeFailure("unreachable", "tls", detail, self.chain(), is_doubtful=True)
