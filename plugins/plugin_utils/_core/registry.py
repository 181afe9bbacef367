"""The wanted state of registries. None always means: as the node has it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from ...module_utils._probe.x509 import pem_certificates
from . import certificates, names
from .findings import BadInput
from .references import Unfilled


@dataclass(frozen=True)
class Login:
    """A wanted login may lack its user name, to rotate the password of the node's own login."""

    username: str
    password: str = field(repr=False)
    is_bound: bool = field(default=False, compare=False)  # it came from an AWX credential


@dataclass(frozen=True)
class ClientPair:
    certificate: str
    key: str = field(repr=False)

    @property
    def pem(self) -> str:
        return self.certificate + self.key

    @staticmethod
    def in_text(text: str) -> ClientPair | None:
        """Return the pair that a node's files hold, in the form that a given one has."""
        if not text:
            return None
        try:
            return ClientPair(*certificates.read_client_pair(text.encode(), text.encode(), "it"))
        except BadInput:
            return None

    def is_in(self, text: str) -> bool:
        """Return whether a node's files hold this pair. A key can be encoded in several ways."""
        if text == self.pem:
            return True
        # TLS sends the chain in the order of the file, which `in_text` would correct.
        is_in_order = pem_certificates(text) == pem_certificates(self.certificate)
        return is_in_order and self == ClientPair.in_text(text)


@dataclass(frozen=True)
class Access:
    """How one host is to be spoken to."""

    transport: str | None = None
    ca: str | None = None
    client: ClientPair | None = None
    login: Login | None = None
    remove: frozenset[str] = frozenset()
    ca_fingerprint: str | None = None  # planning turns it into `ca`
    kubelet_keeps_login: bool = False
    reuse: frozenset[str] = frozenset()  # planning turns these into `login` and `client`
    # Planning turns these into `login` and `client` too, so that no mark is sent for a secret.
    unfilled_password: Unfilled | None = None
    unfilled_key: Unfilled | None = None

    @property
    def changes_tls(self) -> bool:
        return bool(self.transport or self.ca or self.client or self.remove - {"login"})

    @property
    def needs_tls_settings(self) -> bool:
        return bool(self.transport == "unverified" or self.ca or self.client)

    @property
    def given(self) -> dict[str, object]:
        """Return what was given, under the words that `remove` takes."""
        return {
            "login": self.login,
            "ca": self.ca or self.ca_fingerprint,
            "client_cert": self.client,
        }

    def joined(self, other: Access) -> Access:
        """Return both wishes as one. Where they differ, `other` wins."""
        return Access(
            transport=other.transport or self.transport,
            ca=other.ca or self.ca,
            client=other.client or self.client,
            login=other.login or self.login,
            remove=other.remove | self.remove,
        )


@dataclass(frozen=True)
class Mirror:
    url: str
    access: Access = Access()

    @property
    def host(self) -> str:
        return names.host_of(self.url)


@dataclass(frozen=True)
class Registry:
    name: str
    access: Access = Access()
    absent: bool = False
    mirrors: tuple[Mirror, ...] | None = None
    fallback: bool | None = None
    image: names.Image | None = None
    runtimes: tuple[str, ...] = ()
    unmanaged: bool = False  # it is listed only so that `exclusive` leaves it alone

    def is_for(self, runtime: str, engine: str) -> bool:
        return not self.runtimes or runtime in self.runtimes or engine in self.runtimes

    @property
    def proven_name(self) -> str:
        """Return the registry that its proof is about. That of "*" is the image's."""
        return self.image.registry if self.image else self.name

    @property
    def contacts(self) -> list[tuple[str, Access]]:
        """Return each host that is contacted for this registry, with what is wanted for it.

        Two mirrors may share a host.
        """
        contacts = [(mirror.host, mirror.access) for mirror in self.mirrors or ()]
        if self.name != names.EVERY_OTHER:
            contacts.append((names.api_host(self.name), self.access))
        return contacts

    @property
    def hosts(self) -> dict[str, Access]:
        return by_host([self])


def by_host(registries: Sequence[Registry]) -> dict[str, Access]:
    """Return all that is wanted for each host, whichever entry or mirror says it."""
    wanted: dict[str, Access] = {}
    for registry in registries:
        for host, access in registry.contacts:
            if host in wanted:
                wanted[host] = wanted[host].joined(access)
            else:
                wanted[host] = access
    return wanted


def with_shared_certificates(registries: Sequence[Registry]) -> list[Registry]:
    """Give each HTTPS mirror what the list says about its host elsewhere.

    This is for runtimes that do not keep their settings by host.
    """
    hosts = by_host(registries)
    completed = []
    for registry in registries:
        if registry.mirrors:
            mirrors = [_with_host_access(mirror, hosts[mirror.host]) for mirror in registry.mirrors]
            registry = replace(registry, mirrors=tuple(mirrors))
        completed.append(registry)
    return completed


def _with_host_access(mirror: Mirror, host_access: Access) -> Mirror:
    if not mirror.url.startswith("https://"):
        return mirror
    access = replace(host_access, login=mirror.access.login)
    if access.transport == "http":
        access = replace(access, transport=mirror.access.transport)
    return replace(mirror, access=access)
