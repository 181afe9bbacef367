"""TLS settings that accept what a Go program on this node would accept."""

import hashlib
import os
import ssl
import sys
import threading
from contextlib import suppress
from typing import IO, Dict, Iterable, List, Optional, Tuple

from .failure import Failure
from .x509 import pem_certificates

# Bundles, directories, and the SHA-256 of any roots to leave out.
RootPlaces = Tuple[Tuple[str, ...], Tuple[str, ...], Tuple[str, ...]]

_BUNDLES = (
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/pki/tls/cacert.pem",
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
    "/etc/ssl/cert.pem",
)
_DIRECTORIES = ("/etc/ssl/certs", "/etc/pki/tls/certs")
_FILE_LIMIT = 16 * 1024 * 1024
# OpenSSL flags that older Pythons have no name for.
_PARTIAL_CHAIN, _LEGACY_SERVER_CONNECT, _NO_TLS_1_3 = 0x80000, 0x4, 0x20000000

_lock = threading.Lock()
_roots: Dict[RootPlaces, List[bytes]] = {}
_trusts: Dict[Tuple[bool, str, str, Optional[RootPlaces]], "Trust"] = {}


def forget_roots() -> None:
    """A change may have rewritten the trust store since this process read it."""
    with _lock:
        _roots.clear()
        _trusts.clear()


def root_places(env: Dict[str, str], without: Iterable[str] = ()) -> RootPlaces:
    bundle, directories = env.get("SSL_CERT_FILE"), env.get("SSL_CERT_DIR")
    bundles = (bundle,) if bundle else _BUNDLES
    return bundles, tuple(directories.split(":")) if directories else _DIRECTORIES, tuple(without)


def _read_roots(places: RootPlaces) -> List[bytes]:
    bundles, directories, without = places
    paths = [path for path in bundles if os.path.isfile(path)][:1]
    for directory in directories:
        with suppress(OSError):
            paths += [os.path.join(directory, name) for name in sorted(os.listdir(directory))]
    roots: Dict[bytes, None] = {}
    for path in filter(os.path.isfile, paths):
        with suppress(OSError), open(path, encoding="latin-1") as file:
            roots.update(dict.fromkeys(pem_certificates(file.read(_FILE_LIMIT))))
    return [root for root in roots if hashlib.sha256(root).hexdigest() not in without]


def _nameless_file() -> IO[bytes]:
    if hasattr(os, "memfd_create"):
        with suppress(OSError):
            return os.fdopen(os.memfd_create("client"), "w+b")
    import tempfile

    return tempfile.TemporaryFile(dir="/dev/shm" if os.access("/dev/shm", os.W_OK) else None)


class Trust:
    """An SSL context. It checks the chain alone: Python's idea of a matching name is not Go's."""

    def __init__(self, verify: bool, ca: str, client: str, places: Optional[RootPlaces]) -> None:
        self._unloaded = places
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        self.context.check_hostname = False
        self.context.verify_mode = ssl.CERT_REQUIRED if verify else ssl.CERT_NONE
        self.context.verify_flags |= _PARTIAL_CHAIN
        self.context.options |= _LEGACY_SERVER_CONNECT
        if sys.version_info[:2] < (3, 10):
            self.context.options |= ssl.OP_NO_TLSv1 | ssl.OP_NO_TLSv1_1
        with suppress(ssl.SSLError):  # OpenSSL 1.0 has no levels.
            self.context.set_ciphers("DEFAULT:@SECLEVEL=1")
        self._add(pem_certificates(ca))
        if client:
            self._present(client)

    def load_system_roots(self) -> None:
        """Slow, so it waits until a server has shown that it speaks TLS."""
        if self._unloaded is None:
            return
        with _lock:
            if self._unloaded is not None:
                if self._unloaded not in _roots:
                    _roots[self._unloaded] = _read_roots(self._unloaded)
                self._add(_roots[self._unloaded])
                self._unloaded = None

    def _add(self, certificates: Iterable[bytes]) -> None:
        for der in certificates:
            with suppress(ssl.SSLError, ValueError):
                self.context.load_verify_locations(cadata=der)

    def _present(self, client: str) -> None:
        with _nameless_file() as file:
            file.write(client.encode())
            file.flush()
            try:
                # Without a password, OpenSSL would ask a terminal for one.
                self.context.load_cert_chain(f"/proc/self/fd/{file.fileno()}", password=b"")
            except ssl.SSLError:
                detail = "The client certificate and key are not a matching, unencrypted PEM pair."
                raise Failure("client-certificate", "tls", detail) from None


def onlooker_trust() -> Trust:
    """For seeing a whole chain on an old Python: TLS 1.2 sends it in the clear."""
    trust = Trust(False, "", "", None)
    if hasattr(trust.context, "maximum_version"):
        trust.context.maximum_version = ssl.TLSVersion.TLSv1_2
    else:
        trust.context.options |= _NO_TLS_1_3
    return trust


def shared_trust(verify: bool, ca: str = "", client: str = "", places: Optional[RootPlaces] = None) -> Trust:
    key = (verify, ca, client, places)
    return _trusts.get(key) or _trusts.setdefault(key, Trust(*key))
