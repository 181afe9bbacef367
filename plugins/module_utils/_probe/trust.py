"""TLS settings that accept what a Go program on this node would accept."""

import os
import ssl
import sys
import tempfile
import threading
from contextlib import suppress
from typing import IO, Dict, Iterable, List, NamedTuple, Optional, Tuple

from .. import _limits as limits
from .._files import sha256
from .failure import ProbeFailure
from .x509 import pem_certificates


class RootPlaces(NamedTuple):
    bundles: Tuple[str, ...]  # only the first that exists is read
    directories: Tuple[str, ...]
    without: Tuple[str, ...]  # the SHA-256 of each root to leave out


_BUNDLES = (
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/pki/tls/cacert.pem",
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
    "/etc/ssl/cert.pem",
)
_DIRECTORIES = ("/etc/ssl/certs", "/etc/pki/tls/certs")
# OpenSSL flags that older Pythons have no name for.
_PARTIAL_CHAIN = 0x80000
_LEGACY_SERVER_CONNECT = 0x4
_NO_TLS_1_3 = 0x20000000

_lock = threading.Lock()
_roots: Dict[RootPlaces, List[bytes]] = {}
_trusts: Dict[Tuple[bool, str, str, Optional[RootPlaces]], "Trust"] = {}


def forget_roots() -> None:
    """Forget what this process has read of the trust store."""
    with _lock:
        _roots.clear()
        _trusts.clear()


def root_places(env: Dict[str, str], without: Iterable[str] = ()) -> RootPlaces:
    bundles: Tuple[str, ...] = _BUNDLES
    if env.get("SSL_CERT_FILE"):
        bundles = (env["SSL_CERT_FILE"],)
    directories: Tuple[str, ...] = _DIRECTORIES
    if env.get("SSL_CERT_DIR"):
        directories = tuple(env["SSL_CERT_DIR"].split(":"))
    return RootPlaces(bundles, directories, tuple(without))


def _root_files(places: RootPlaces) -> List[str]:
    paths = []
    for bundle in places.bundles:
        if os.path.isfile(bundle):
            paths.append(bundle)
            break
    for directory in places.directories:
        with suppress(OSError):
            paths += [os.path.join(directory, name) for name in sorted(os.listdir(directory))]
    return [path for path in paths if os.path.isfile(path)]


def _read_roots(places: RootPlaces) -> List[bytes]:
    roots = []
    for path in _root_files(places):
        with suppress(OSError), open(path, encoding="latin-1") as file:
            roots += pem_certificates(file.read(limits.TRUST_BUNDLE.most))
    distinct_roots = dict.fromkeys(roots)
    return [root for root in distinct_roots if sha256(root) not in places.without]


def _nameless_file() -> IO[bytes]:
    if hasattr(os, "memfd_create"):
        with suppress(OSError):
            return os.fdopen(os.memfd_create("client"), "w+b")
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
        with suppress(ssl.SSLError):  # OpenSSL 1.0 has no levels
            self.context.set_ciphers("DEFAULT:@SECLEVEL=1")
        self._add(pem_certificates(ca))
        if client:
            self._present(client)

    def load_system_roots(self) -> None:
        """Load the node's roots. That is slow, so it waits until a server is seen to speak TLS."""
        if self._unloaded is None:
            return
        with _lock:
            places = self._unloaded
            if places is None:
                return  # another thread has just loaded them
            if places not in _roots:
                _roots[places] = _read_roots(places)
            self._add(_roots[places])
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
                raise ProbeFailure("client-certificate", "tls", detail) from None


def onlooker_trust() -> Trust:
    """Return settings that show an old Python a whole chain: TLS 1.2 sends it in the clear."""
    trust = Trust(False, "", "", None)
    if hasattr(trust.context, "maximum_version"):
        trust.context.maximum_version = ssl.TLSVersion.TLSv1_2
    else:
        trust.context.options |= _NO_TLS_1_3
    return trust


def shared_trust(
    verify: bool, ca: str = "", client: str = "", places: Optional[RootPlaces] = None
) -> Trust:
    key = (verify, ca, client, places)
    trust = _trusts.get(key)
    if trust is None:
        # If two threads get here at once, both use the one that is stored first.
        trust = _trusts.setdefault(key, Trust(verify, ca, client, places))
    return trust
