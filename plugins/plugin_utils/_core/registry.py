"""The wanted state of registries. None always means: as the node has it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from . import names


@dataclass(frozen=True)
class Login:
    """A wanted login may lack its user name, to rotate the password of the one that the node has."""

    username: str
    password: str = field(repr=False)


@dataclass(frozen=True)
class ClientPair:
    certificate: str
    key: str = field(repr=False)

    @property
    def pem(self) -> str:
        return self.certificate + self.key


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

    @property
    def changes_tls(self) -> bool:
        return bool(self.transport or self.ca or self.client or self.remove - {"login"})

    @property
    def needs_tls_settings(self) -> bool:
        return bool(self.transport == "unverified" or self.ca or self.client)

    @property
    def given(self) -> dict[str, object]:
        """By the words that `remove` takes."""
        return {
            "login": self.login,
            "ca": self.ca or self.ca_fingerprint,
            "client_cert": self.client,
        }

    def joined(self, other: Access) -> Access:
        return Access(
            other.transport or self.transport,
            other.ca or self.ca,
            other.client or self.client,
            other.login or self.login,
            other.remove | self.remove,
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

    @property
    def proven_name(self) -> str:
        """The registry that its proof is about. That of "*" is the image's."""
        return self.image.registry if self.image else self.name

    @property
    def contacts(self) -> list[tuple[str, Access]]:
        """Each host that is contacted for this registry, with what is wanted for it. Two mirrors may share one."""
        own = [] if self.name == names.EVERY_OTHER else [(names.api_host(self.name), self.access)]
        return [*((mirror.host, mirror.access) for mirror in self.mirrors or ()), *own]

    @property
    def hosts(self) -> dict[str, Access]:
        return by_host([self])


def by_host(registries: Sequence[Registry]) -> dict[str, Access]:
    """All that is wanted for each host, whichever entry or mirror says it."""
    found: dict[str, Access] = {}
    for host, access in (contact for registry in registries for contact in registry.contacts):
        found[host] = found[host].joined(access) if host in found else access
    return found


def with_shared_certificates(registries: Sequence[Registry]) -> list[Registry]:
    """Give each HTTPS mirror what the list says about its host elsewhere, for runtimes that do not go by host."""
    hosts = by_host(registries)

    def shared(mirror: Mirror) -> Mirror:
        access = replace(hosts[mirror.host], login=mirror.access.login)
        access = (
            replace(access, transport=mirror.access.transport)
            if access.transport == "http"
            else access
        )
        return replace(mirror, access=access) if mirror.url.startswith("https://") else mirror

    return [
        replace(each, mirrors=tuple(map(shared, each.mirrors))) if each.mirrors else each
        for each in registries
    ]
