"""HTTP requests by the runtime's route: its proxy, its trust, and redirects that leak no login."""

import re
import socket
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, Callable, Dict, Iterator, List, NamedTuple, Optional, Set, Tuple
from urllib.parse import urljoin

from .._clients.errors import ClientError, MalformedReply
from .._clients.http1 import Response, encode_request
from .._clients.wire import MIB, Connection, Deadline, Reader, json_object
from .address import Address
from .connection import describe, dial
from .failure import ProbeFailure
from .proxy import choose_proxy, forwards, open_tunnel, proxy_headers, refusal

if TYPE_CHECKING:
    from .._protocol.probes import Outdated, ProbeSpec, ProbeStep
    from .tls import TlsChannel

_MOST_REDIRECTS = 5
_REPLY_LIMIT = 5 * MIB  # runtimes take manifests of up to 4 MiB
# The pages with which Go, nginx and Apache turn a request away.
_WANTS_TLS = re.compile(
    rb"HTTP request to an HTTPS server|HTTP request was sent to HTTPS|plain HTTP to an SSL"
)
_WANTS_CERTIFICATE = re.compile(rb"No required SSL certificate|The SSL certificate error")


class Reply(NamedTuple):
    address: Address
    response: Response
    body: bytes

    @property
    def is_a_registrys(self) -> bool:
        """Tell a registry's own reply from that of a web server or a proxy in front of it."""
        headers = ("docker-distribution-api-version", "www-authenticate")
        if any(self.response.header(name) for name in headers):
            return True
        return isinstance(json_object(self.body).get("errors"), list)


@contextmanager
def _step(step: "ProbeStep", address: Address) -> Iterator[None]:
    try:
        yield
    except (OSError, ClientError) as error:
        detail = f"{address} gave no usable answer: {describe(error)}."
        # Some front ends hang up on clients that they do not know.
        is_doubtful = step != "proxy" and isinstance(error, ConnectionResetError)
        is_silent = isinstance(error, socket.timeout)
        raise ProbeFailure(
            "unreachable", step, detail, is_doubtful=is_doubtful, is_silent=is_silent
        ) from None


def _wants_https(address: Address) -> ProbeFailure:
    return ProbeFailure("https-registry", "http", f"{address} speaks HTTPS, not plain HTTP.")


class Session:
    """One probe's requests. It keeps what the result reports."""

    def __init__(
        self, root: Address, spec: "ProbeSpec", env: Dict[str, str], timeout: float
    ) -> None:
        self.root = root
        self._spec = spec
        self._env = env
        self._deadline = Deadline(timeout)
        self.authorizations: Dict[Tuple[str, str, int], str] = {}
        self.host = root.host
        self.status: Optional[int] = None
        self.got_token = False
        self.proxy: Optional[Address] = None
        self.certificates: List[bytes] = []
        self.outdated: Set[Outdated] = set()

    def is_registry(self, address: Address) -> bool:
        """Tell whether an address is the registry itself, or its upgrade to HTTPS."""
        if self.root.scheme == "http" and address.scheme == "https":
            return address.host == self.root.host
        return address.origin == self.root.origin

    def handshake(self) -> None:
        with ExitStack() as cleanup, _step("tls", self.root):
            self._open_tls(self.root, cleanup).await_verdict(self._deadline)

    def request(self, method: str, url: str, accept: str = "*/*") -> Reply:
        for _hop in range(_MOST_REDIRECTS + 1):
            address = self.locate(url)
            try:
                reply = self._exchange(method, address, accept)
            except ProbeFailure as failure:
                is_wrong_scheme = failure.code in ("http-registry", "https-registry")
                if is_wrong_scheme and address.origin != self.root.origin:
                    # Changing the registry's transport would not mend another server.
                    failure.code = "unreachable"
                raise
            location = reply.response.header("location")
            if reply.response.status not in (301, 302, 303, 307, 308) or not location:
                return reply
            try:
                url = urljoin(address.url, location)
            except ValueError:
                url = ""
        detail = f"{self.root} redirects more than {_MOST_REDIRECTS} times."
        raise ProbeFailure("unreachable", "http", detail)

    def locate(self, url: str) -> Address:
        with suppress(ValueError):
            address = Address(url)
            if address.scheme in ("http", "https"):
                return address
        detail = f"{self.root} refers to something that is not an HTTP URL."
        raise ProbeFailure("unreachable", "http", detail)

    def _exchange(self, method: str, address: Address, accept: str) -> Reply:
        self.host = address.host
        headers = self._headers_for(address, accept)
        with ExitStack() as cleanup, _step("http", address):
            connection: Connection
            if address.scheme == "https":
                connection = self._open_tls(address, cleanup)
            else:
                connection = self._open(address, cleanup)
            try:
                response = self._ask(connection, method, address, headers)
            except (MalformedReply, ConnectionResetError):
                if address.scheme == "http" and self._speaks_tls(address, cleanup):
                    raise _wants_https(address) from None
                raise
            self.status = response.status
            body = response.body() if response.status in (200, 400, 403, 404) else b""
        reply = Reply(address, response, body)
        self._check_front_end(reply)
        return reply

    def _headers_for(self, address: Address, accept: str) -> Dict[str, str]:
        headers = {"Host": address.authority, "User-Agent": "nodemend", "Accept": accept}
        given_headers = self._spec.get("headers")
        if given_headers and self.is_registry(address):
            for name, value in given_headers.items():
                headers[name.title()] = str(value)
        if address.origin in self.authorizations:
            headers["Authorization"] = self.authorizations[address.origin]
        return headers

    def _ask(
        self, connection: Connection, method: str, address: Address, headers: Dict[str, str]
    ) -> Response:
        target = address.target
        headers = {**headers, "Connection": "close"}
        proxy = choose_proxy(address, self._env)
        if proxy and forwards(proxy, address):
            target = address.url
            headers.update(proxy_headers(proxy))
        try:
            request = encode_request(method, target, headers)
        except ValueError:
            detail = f"A header for {address} holds a forbidden character."
            raise ProbeFailure("unreachable", "http", detail) from None
        connection.send(request)
        return Response(Reader(connection.receive, _REPLY_LIMIT), method)

    def _check_front_end(self, reply: Reply) -> None:
        """Raise for a reply that came from a proxy or a web server, and not from the registry."""
        address = reply.address
        status = reply.response.status
        proxy = choose_proxy(address, self._env)
        if proxy and forwards(proxy, address):
            is_proxys_own = status >= 400 and reply.response.header("x-squid-error")
            if is_proxys_own or status in (407, 502, 503, 504):
                raise refusal(proxy, address, status)
        if status == 400 and address.scheme == "http" and _WANTS_TLS.search(reply.body):
            raise _wants_https(address)
        if status == 400 and _WANTS_CERTIFICATE.search(reply.body):
            detail = f"{address} demands a client certificate that it trusts."
            raise ProbeFailure("client-certificate", "tls", detail)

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
        except ProbeFailure as failure:
            if failure.code == "proxy":
                raise
            detail = f"The proxy is unusable: {failure.detail}"
            raise ProbeFailure("proxy", "proxy", detail, bridge=failure.bridge) from None

    def _open_proxy(self, proxy: Address, cleanup: ExitStack) -> Connection:
        if proxy.scheme == "https":
            return self._secure(lambda: dial(proxy, self._deadline, cleanup), proxy, self._spec)
        return dial(proxy, self._deadline, cleanup)

    def _secure(
        self, connect: Callable[[], Connection], address: Address, spec: "ProbeSpec"
    ) -> "TlsChannel":
        # A node with only plain registries never imports ssl.
        from .verification import outdated_in, secure

        channel = secure(connect, address, spec, self._env)
        self.outdated.update(outdated_in(channel, spec))
        return channel

    def _open_tls(self, address: Address, cleanup: ExitStack) -> "TlsChannel":
        from .tls import NotTls

        with _step("tls", address):
            try:
                channel = self._secure(lambda: self._open(address, cleanup), address, self._spec)
            except NotTls as error:
                cleanup.close()
                if error.first_bytes.startswith(b"HTTP/") or self._speaks_http(address, cleanup):
                    detail = f"{address} speaks plain HTTP, not HTTPS."
                    raise ProbeFailure("http-registry", "tls", detail) from None
                raise
        if not self.certificates:
            self.certificates = channel.chain()
        return channel

    def _speaks_http(self, address: Address, cleanup: ExitStack) -> bool:
        """Try plain HTTP, since some servers answer a TLS greeting with a bare error page."""
        with suppress(ProbeFailure, OSError, ClientError):
            self._ask(self._open(address, cleanup), "HEAD", address, {"Host": address.authority})
            return True
        return False

    def _speaks_tls(self, address: Address, cleanup: ExitStack) -> bool:
        """Try TLS, since some servers answer plain HTTP with an alert, or just hang up."""
        unverified: "ProbeSpec" = {"url": address.url, "verify": False}
        try:
            self._secure(lambda: self._open(address, cleanup), address, unverified)
        except ProbeFailure as failure:
            return bool(failure.certificates)
        except (OSError, ClientError):
            return False
        return True
