"""HTTP requests by the runtime's route: its proxy, its trust, and redirects that leak no login."""

import re
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, Any, Callable, Dict, Iterator, List, NamedTuple, Optional, Tuple
from urllib.parse import urljoin

from .._clients.errors import ClientError, MalformedReply
from .._clients.http1 import Response, encode_request
from .._clients.wire import MIB, Deadline, Reader
from .._commands import IMPORTING
from .address import Address
from .connection import Connection, describe, dial
from .failure import Failure
from .proxy import choose_proxy, forwards, open_tunnel, proxy_headers, refusal

if TYPE_CHECKING:
    from .tls import TlsChannel

_MOST_REDIRECTS = 5
_REPLY_LIMIT = 5 * MIB  # Runtimes take manifests of up to 4 MiB.
# The pages with which Go, nginx and Apache turn a request away.
_WANTS_TLS = re.compile(rb"HTTP request to an HTTPS server|HTTP request was sent to HTTPS|plain HTTP to an SSL")
_WANTS_CERTIFICATE = re.compile(rb"No required SSL certificate|The SSL certificate error")


class Reply(NamedTuple):
    address: Address
    response: Response
    body: bytes


@contextmanager
def _step(step: str, address: Address) -> Iterator[None]:
    try:
        yield
    except (OSError, ClientError) as error:
        raise Failure("unreachable", step, f"{address} gave no usable answer: {describe(error)}.") from None


class Session:
    """One probe's requests. It keeps what the result reports."""

    def __init__(self, root: Address, spec: Dict[str, Any], env: Dict[str, str], timeout: float) -> None:
        self.root = root
        self._spec = spec
        self._env = env
        self._deadline = Deadline(timeout)
        self.authorizations: Dict[Tuple[str, str, int], str] = {}
        self.host = root.host
        self.status: Optional[int] = None
        self.proxy: Optional[Address] = None
        self.certificates: List[bytes] = []

    def is_registry(self, address: Address) -> bool:
        """Whether an address is the registry itself, or its upgrade to HTTPS."""
        upgraded = (self.root.scheme, address.scheme, address.host) == ("http", "https", self.root.host)
        return upgraded or address.origin == self.root.origin

    def handshake(self) -> None:
        with ExitStack() as cleanup, _step("tls", self.root):
            self._open_tls(self.root, cleanup).await_verdict(self._deadline)

    def request(self, method: str, url: str, accept: str = "*/*") -> Reply:
        for _hop in range(_MOST_REDIRECTS + 1):
            address = self.locate(url)
            try:
                reply = self._exchange(method, address, accept)
            except Failure as failure:
                if address.origin != self.root.origin and failure.code in ("http-registry", "https-registry"):
                    failure.code = "unreachable"  # Changing the registry's transport would not mend another server.
                raise
            location = reply.response.header("location")
            if reply.response.status not in (301, 302, 303, 307, 308) or not location:
                return reply
            try:
                url = urljoin(address.url, location)
            except ValueError:
                url = ""
        raise Failure("unreachable", "http", f"{self.root} redirects more than {_MOST_REDIRECTS} times.")

    def locate(self, url: str) -> Address:
        with suppress(ValueError):
            address = Address(url)
            if address.scheme in ("http", "https"):
                return address
        raise Failure("unreachable", "http", f"{self.root} refers to something that is not an HTTP URL.")

    def _exchange(self, method: str, address: Address, accept: str) -> Reply:
        self.host = address.host
        headers = {"Host": address.authority, "User-Agent": "nodemend", "Accept": accept}
        if self.is_registry(address):
            headers.update((name.title(), str(value)) for name, value in (self._spec.get("headers") or {}).items())
        if address.origin in self.authorizations:
            headers["Authorization"] = self.authorizations[address.origin]
        with ExitStack() as cleanup, _step("http", address):
            connection = self._open_tls(address, cleanup) if address.scheme == "https" else self._open(address, cleanup)
            try:
                response = self._ask(connection, method, address, headers)
            except (MalformedReply, ConnectionResetError):
                if address.scheme == "http" and self._speaks_tls(address, cleanup):
                    raise Failure("https-registry", "http", f"{address} speaks HTTPS, not plain HTTP.") from None
                raise
            self.status = response.status
            reply = Reply(address, response, response.body() if response.status in (200, 400) else b"")
        self._check_front_end(reply)
        return reply

    def _ask(self, connection: Connection, method: str, address: Address, headers: Dict[str, str]) -> Response:
        target, headers = address.target, {**headers, "Connection": "close"}
        proxy = choose_proxy(address, self._env)
        if proxy and forwards(proxy, address):
            target = address.url
            headers.update(proxy_headers(proxy))
        try:
            request = encode_request(method, target, headers)
        except ValueError:
            raise Failure("unreachable", "http", f"A header for {address} holds a forbidden character.") from None
        connection.send(request)
        return Response(Reader(connection.receive, _REPLY_LIMIT), method)

    def _check_front_end(self, reply: Reply) -> None:
        address, status = reply.address, reply.response.status
        proxy = choose_proxy(address, self._env)
        if proxy and forwards(proxy, address) and status in (407, 502, 503, 504):
            raise refusal(proxy, address, status)
        if status == 400 and address.scheme == "http" and _WANTS_TLS.search(reply.body):
            raise Failure("https-registry", "http", f"{address} speaks HTTPS, not plain HTTP.")
        if status == 400 and _WANTS_CERTIFICATE.search(reply.body):
            raise Failure("client-certificate", "tls", f"{address} demands a client certificate that it trusts.")

    def _open(self, address: Address, cleanup: ExitStack) -> Connection:
        proxy = choose_proxy(address, self._env)
        if proxy is None:
            return dial(address, self._deadline, cleanup)
        self.proxy = proxy
        try:
            with _step("proxy", proxy):
                connection = self._open_proxy(proxy, cleanup)
                if not forwards(proxy, address):
                    open_tunnel(connection, proxy, address)
                return connection
        except Failure as failure:
            lead = "" if failure.code == "proxy" else "The proxy is unusable: "
            raise Failure("proxy", "proxy", lead + failure.detail) from None

    def _open_proxy(self, proxy: Address, cleanup: ExitStack) -> Connection:
        if proxy.scheme == "https":
            return self._secure(lambda: dial(proxy, self._deadline, cleanup), proxy, self._spec)
        return dial(proxy, self._deadline, cleanup)

    def _secure(self, connect: Callable[[], Connection], address: Address, spec: Dict[str, Any]) -> "TlsChannel":
        with IMPORTING:
            from .verification import secure  # A node with only plain registries never imports ssl.

        return secure(connect, address, spec, self._env)

    def _open_tls(self, address: Address, cleanup: ExitStack) -> "TlsChannel":
        with IMPORTING:
            from .tls import NotTls

        with _step("tls", address):
            try:
                channel = self._secure(lambda: self._open(address, cleanup), address, self._spec)
            except NotTls as error:
                cleanup.close()
                if error.first_bytes.startswith(b"HTTP/") or self._speaks_http(address, cleanup):
                    raise Failure("http-registry", "tls", f"{address} speaks plain HTTP, not HTTPS.") from None
                raise
        self.certificates = self.certificates or channel.chain()
        return channel

    def _speaks_http(self, address: Address, cleanup: ExitStack) -> bool:
        """Some servers answer a TLS greeting with a bare error page."""
        with suppress(Failure, OSError, ClientError):
            self._ask(self._open(address, cleanup), "HEAD", address, {"Host": address.authority})
            return True
        return False

    def _speaks_tls(self, address: Address, cleanup: ExitStack) -> bool:
        """Some servers answer plain HTTP with an alert, or just hang up."""
        try:
            self._secure(lambda: self._open(address, cleanup), address, {"verify": False})
        except Failure as failure:
            return bool(failure.certificates)
        except (OSError, ClientError):
            return False
        return True
