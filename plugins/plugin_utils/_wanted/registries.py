"""The wanted state of registries. None always means: as the node has it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from .. import _certificates as certificates
from .. import _names as names
from .._findings import BadInput
from .fields import Fields
from .settings import RUNTIMES

MAX_REGISTRIES = 1000
TRANSPORTS = ("https", "http", "unverified", "detect")
_REMOVABLE = ("login", "ca", "client_cert")
_ACCESS_FIELDS = ("transport", "ca", "client_cert", "client_key", "username", "password", "remove")
MIRROR_FIELDS = ("url", *_ACCESS_FIELDS)
REGISTRY_FIELDS = ("name", "state", *_ACCESS_FIELDS, "mirrors", "fallback", "image", "runtimes")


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

    @property
    def changes_tls(self) -> bool:
        return bool(self.transport or self.ca or self.client or self.remove - {"login"})

    @property
    def needs_tls_settings(self) -> bool:
        return bool(self.transport == "unverified" or self.ca or self.client)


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
    def hosts(self) -> dict[str, Access]:
        """Each host that is contacted for this registry, with what is wanted for it."""
        own = {} if self.name == names.EVERY_OTHER else {names.api_host(self.name): self.access}
        return {**{mirror.host: mirror.access for mirror in self.mirrors or ()}, **own}


def read_registries(fields: Fields, key: str) -> list[Registry]:
    entries = fields.items(key) or []
    check_count(entries, fields.label(key))
    registries = [
        read_registry(fields.nested(entry, REGISTRY_FIELDS, f"{key}[{index}]")) for index, entry in enumerate(entries)
    ]
    _check_agreement(registries)
    return registries


def check_count(entries: list[Any], label: str) -> None:
    if len(entries) > MAX_REGISTRIES:
        message = f"{label} has {len(entries)} entries, and the limit is {MAX_REGISTRIES}."
        raise BadInput(message, "Split them over several runs.")


def read_registry(fields: Fields) -> Registry:
    name = names.registry_name(fields.required("name"))
    runtimes = tuple(fields.choices("runtimes", RUNTIMES))
    if fields.choice("state", ("present", "absent")) == "absent":
        return Registry(name, absent=True, runtimes=runtimes)
    mirrors = fields.items("mirrors")
    image = fields.text("image")
    return checked(
        Registry(
            name,
            access=read_access(fields),
            mirrors=None if mirrors is None else tuple(_read_mirror(fields, *each) for each in enumerate(mirrors)),
            fallback=fields.flag("fallback"),
            image=names.image(image) if image else None,
            runtimes=runtimes,
        )
    )


def checked(registry: Registry) -> Registry:
    name, mirrors = registry.name, registry.mirrors
    if name == names.EVERY_OTHER and registry.access != Access():
        fix = "Name each registry that needs a transport, CA or login, or give those to a mirror."
        raise BadInput('The entry "*" can only have mirrors.', fix)
    if registry.image and name not in (registry.image.registry, names.EVERY_OTHER):
        message = f"The image {registry.image} is on {registry.image.registry}, so it proves nothing about {name}."
        raise BadInput(message, "Name an image on that registry, with the same host and port.")
    if registry.fallback is False and mirrors == ():
        raise BadInput(f"With no mirrors and `fallback: false`, nothing can be pulled from {name}.", "Add a mirror.")
    if mirrors and len({mirror.url for mirror in mirrors}) < len(mirrors):
        raise BadInput(f"{name} lists the same mirror twice.", "Keep one.")
    if any(mirror.host in names.spellings(name) for mirror in mirrors or ()):
        fix = "Drop that mirror, and say how to reach the registry itself with `transport`."
        raise BadInput(f"{name} is listed as a mirror of itself.", fix)
    return registry


def read_access(fields: Fields, default_transport: str | None = None) -> Access:
    transport = fields.choice("transport", TRANSPORTS) or default_transport
    ca = fields.pem("ca")
    access = Access(
        transport=transport,
        ca=certificates.read_certificates(ca, fields.label("ca")) if ca is not None else None,
        client=_read_client(fields),
        login=read_login(fields),
        remove=frozenset(fields.choices("remove", _REMOVABLE)),
    )
    if (transport == "http" and (access.ca or access.client)) or (transport == "unverified" and access.ca):
        message = f"{fields.label('transport')} is {transport}, which would leave the certificate unused."
        raise BadInput(message, "Use the transport https, or drop the certificate.")
    given = {"login": access.login, "ca": access.ca, "client_cert": access.client}
    for removed in sorted(access.remove):
        if given[removed]:
            raise BadInput(f"{fields.label('remove')} lists {removed}, which is also given.", "Keep one of the two.")
    return access


def read_login(fields: Fields) -> Login | None:
    username, password = fields.text("username") or "", (fields.secret("password") or "").rstrip("\r\n")
    if username and not password:
        message = f"{fields.label('username')} is given without {fields.label('password')}."
        raise BadInput(message, "Add the password, from a vault or with -e @file.")
    if ":" in username or not username.isprintable():
        raise BadInput(f"{fields.label('username')} has a colon or a control character.", "Check the user name.")
    return Login(username, password) if password else None


def _read_client(fields: Fields) -> ClientPair | None:
    certificate, key = fields.pem("client_cert"), fields.pem("client_key")
    if certificate is None and key is None:
        return None
    if certificate is None or key is None:
        raise BadInput(f"{fields.label('client_cert')} and client_key go together.", "Give both.")
    return ClientPair(*certificates.read_client_pair(certificate, key, fields.label("client_cert")))


def _read_mirror(registry: Fields, index: int, entry: Any) -> Mirror:
    fields = registry.nested({"url": entry} if isinstance(entry, str) else entry, MIRROR_FIELDS, f"mirrors[{index}]")
    given = fields.required("url")
    access = read_access(fields)
    url = names.mirror_url(f"http://{given}" if access.transport == "http" and "://" not in given else given)
    allowed = (None, "http") if url.startswith("http://") else (None, "https", "unverified")
    if access.transport not in allowed or (url.startswith("http://") and access.needs_tls_settings):
        fix = "Let the URL's scheme choose HTTP or HTTPS; `transport: unverified` and certificates need https://."
        raise BadInput(f"The settings of the mirror {url} do not fit its URL.", fix)
    return Mirror(url, access)


def _check_agreement(registries: list[Registry]) -> None:
    seen: dict[str, list[Registry]] = {}
    logins: dict[str, Login] = {}
    for registry in registries:
        for other in seen.setdefault(registry.name, []):
            if not registry.runtimes or not other.runtimes or set(registry.runtimes) & set(other.runtimes):
                fix = "Merge the entries, or give each its own `runtimes`."
                raise BadInput(f"{registry.name} is listed twice.", fix)
        seen[registry.name].append(registry)
        for host, access in registry.hosts.items():
            if access.login and not registry.runtimes and logins.setdefault(host, access.login) != access.login:
                fix = "Use one login for it everywhere, since a node keeps one for each host."
                raise BadInput(f"{host} is given two different logins.", fix)
