"""Reading wanted registries from a module's options or from variables."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from ....module_utils import _limits as limits
from ..._core import certificates, names, references
from ..._core.fields import Fields
from ..._core.findings import BadInput, Refusals, require_within
from ..._core.registry import Access, ClientPair, Login, Mirror, Registry
from ..._runtimes.table import runtime_names
from .agreement import REMOVABLE, check_agreement
from .exclusive import Exclusive

_SPLIT = "Split them over several runs."
_FEWER_MIRRORS = "List fewer, or split the registries over several runs."
TRANSPORTS = ("https", "http", "unverified", "detect")
LOGIN_STORES = ("runtime", "kubelet")

_STATES = ("present", "absent")
_STATES_IN_A_LIST = (*_STATES, "unmanaged")
_REMOVABLE_FROM_MIRROR = (*REMOVABLE, "digests_only")
_REMOVABLE_FROM_REGISTRY = (*_REMOVABLE_FROM_MIRROR, "path")
_REUSABLE = ("login", "client_cert")

_ACCESS_FIELDS = (
    "transport",
    "ca",
    "ca_fingerprint",
    "client_cert",
    "client_key",
    "username",
    "password",
    "reuse",
    "remove",
)
MIRROR_FIELDS = ("url", *_ACCESS_FIELDS)
REGISTRY_FIELDS = (
    "name",
    "state",
    *_ACCESS_FIELDS,
    "login_store",
    "mirrors",
    "fallback",
    "image",
    "runtimes",
)


def read_registries(fields: Fields, key: str) -> list[Registry]:
    """Return the entries that ask for something."""
    return [entry for entry in _read_entries(fields, key) if not entry.unmanaged]


def read_exclusive(fields: Fields, key: str) -> Exclusive | None:
    if not fields.flag("exclusive"):
        return None
    return Exclusive(fields.label(key), _read_entries(fields, key))


def _read_entries(fields: Fields, key: str) -> list[Registry]:
    entries = fields.items(key) or []
    require_within(limits.REGISTRIES, len(entries), fields.label(key), _SPLIT)
    require_within(limits.MIRRORS, _count_mirrors(entries), fields.label(key), _FEWER_MIRRORS)
    registries = []
    refusals = Refusals()
    for index, entry in enumerate(entries):
        place = f"{key}[{index}]"
        with refusals.gathered(), _said_of(fields.label(place)):
            registries.append(
                read_registry(fields.nested(entry, REGISTRY_FIELDS, place), _STATES_IN_A_LIST)
            )
    refusals.raise_any()
    check_agreement(registries)
    return registries


def _count_mirrors(entries: list[object]) -> int:
    listed = [entry.get("mirrors") for entry in entries if isinstance(entry, dict)]
    return sum(len(mirrors) for mirrors in listed if isinstance(mirrors, list))


@contextmanager
def _said_of(label: str) -> Iterator[None]:
    try:
        yield
    except BadInput as refusal:
        refusal.findings = [finding.said_of(label) for finding in refusal.findings]
        raise


def read_registry(fields: Fields, states: Sequence[str] = _STATES) -> Registry:
    name = names.registry_name(fields.required("name"))
    runtimes = tuple(fields.choices("runtimes", runtime_names()))
    state = fields.choice("state", states)
    if state == "absent":
        return Registry(name, absent=True, runtimes=runtimes)
    if state == "unmanaged":
        return Registry(name, unmanaged=True, runtimes=runtimes)

    mirror_entries = fields.items("mirrors")
    image_text = fields.text("image")
    registry = Registry(
        name,
        access=with_bound_login(fields, name, read_access(fields)),
        mirrors=_read_mirrors(fields, mirror_entries),
        fallback=fields.flag("fallback"),
        image=names.image(image_text) if image_text else None,
        runtimes=runtimes,
    )
    check_entry(registry)
    return registry


def is_absent(fields: Fields) -> bool:
    return fields.choice("state", _STATES) == "absent"


def check_entry(registry: Registry) -> None:
    """Raise BadInput if the parts of one entry do not fit together."""
    name = registry.name
    if name == names.EVERY_OTHER and registry.access != Access():
        fix = "Name each registry that needs a transport, CA or login, or give those to a mirror."
        raise BadInput('The entry "*" can only have mirrors.', fix)

    image = registry.image
    if image and name not in (image.registry, names.EVERY_OTHER):
        message = f"The image {image} is on {image.registry}, so it proves nothing about {name}."
        raise BadInput(message, "Name an image on that registry, with the same host and port.")

    mirrors = registry.mirrors
    if mirrors is None:
        return
    if not mirrors and registry.fallback is False:
        message = f"With no mirrors and `fallback: false`, nothing can be pulled from {name}."
        raise BadInput(message, "Add a mirror.")
    if len({mirror.url for mirror in mirrors}) < len(mirrors):
        raise BadInput(f"{name} lists the same mirror twice.", "Keep one.")
    if any(mirror.host in names.spellings(name) for mirror in mirrors):
        fix = "Drop that mirror, and say how to reach the registry itself with `transport`."
        raise BadInput(f"{name} is listed as a mirror of itself.", fix)


def read_access(
    fields: Fields,
    default_transport: str | None = None,
    removable: tuple[str, ...] = _REMOVABLE_FROM_REGISTRY,
) -> Access:
    transport = fields.choice("transport", TRANSPORTS) or default_transport
    fingerprint_text = fields.text("ca_fingerprint")
    unfilled_password = _unfilled_password(fields)
    unfilled_key = _unfilled_key(fields)
    login = None if unfilled_password else read_login(fields)
    fingerprint = None
    if fingerprint_text:
        label = fields.label("ca_fingerprint")
        fingerprint = certificates.read_fingerprint(fingerprint_text, label)
    ca = _read_ca(fields, fingerprint)
    client = None if unfilled_key else _read_client_pair(fields)
    remove = frozenset(fields.choices("remove", removable))
    reuse = frozenset(fields.choices("reuse", _REUSABLE))
    login_store = fields.choice("login_store", LOGIN_STORES)
    has_login = bool(login or unfilled_password) or "login" in reuse

    access = Access(
        transport=transport,
        ca=ca,
        client=client,
        login=login,
        remove=remove,
        ca_fingerprint=fingerprint,
        kubelet_keeps_login=has_login and login_store == "kubelet",
        reuse=reuse,
        unfilled_password=unfilled_password,
        unfilled_key=unfilled_key,
    )
    _check_access(fields, access)
    return access


def with_bound_login(fields: Fields, name: str, access: Access) -> Access:
    """Add the login that is bound to this registry, unless the entry has its own or wants none."""
    if access.login or "login" in access.remove | access.reuse:
        return access
    login = fields.bound_logins.take(name)
    if login is None:
        return access
    is_for_kubelet = fields.choice("login_store", LOGIN_STORES) == "kubelet"
    return replace(access, login=login, kubelet_keeps_login=is_for_kubelet)


def _check_access(fields: Fields, access: Access) -> None:
    is_ca_unused = access.given["ca"] and access.transport in ("http", "unverified")
    has_client = access.client or "client_cert" in access.reuse
    is_client_unused = has_client and access.transport == "http"
    if is_ca_unused or is_client_unused:
        message = (
            f"{fields.label('transport')} is {access.transport}, "
            "which would leave the certificate unused."
        )
        raise BadInput(message, "Use the transport https, or drop the certificate.")

    for setting in sorted(access.remove):
        if access.given.get(setting):
            message = f"{fields.label('remove')} lists {setting}, which is also given."
            raise BadInput(message, "Keep one of the two.")
    for setting in sorted(access.reuse):
        if access.given[setting] or setting in access.remove:
            message = f"{fields.label('reuse')} lists {setting}, which is also given or removed."
            raise BadInput(message, "Keep one of the two.")


def _read_ca(fields: Fields, fingerprint: str | None) -> str | None:
    """Return the given certificates as PEM, or with a fingerprint only the one that has it."""
    source = fields.pem("ca")
    if source is None:
        return None
    ca = certificates.read_certificates(source, fields.label("ca"))
    if fingerprint is None:
        return ca

    for certificate in certificates.certificates_in(ca.encode()):
        if certificate.fingerprint == fingerprint:
            return certificate.pem
    message = (
        f"No certificate in {fields.label('ca')} "
        f"has the fingerprint in {fields.label('ca_fingerprint')}."
    )
    raise BadInput(message, "Check both, or give only one of them.")


def _unfilled_password(fields: Fields) -> references.Unfilled | None:
    name = references.unfilled_name(fields.secret("password"))
    return references.Unfilled(name, fields.required("username")) if name else None


def _unfilled_key(fields: Fields) -> references.Unfilled | None:
    name = references.unfilled_name(fields.text("client_key"))
    if name is None:
        return None
    chain = certificates.read_certificates(
        fields.pem("client_cert") or b"", fields.label("client_cert")
    )
    return references.Unfilled(name, chain)


def read_login(fields: Fields) -> Login | None:
    username = fields.text("username") or ""
    password = (fields.secret("password") or "").rstrip("\r\n")
    if username and not password:
        message = f"{fields.label('username')} is given without {fields.label('password')}."
        raise BadInput(message, "Add the password, from a vault or with -e @file.")
    if ":" in username or not username.isprintable():
        message = f"{fields.label('username')} has a colon or a control character."
        raise BadInput(message, "Check the user name.")
    if not password:
        return None
    return Login(username, password)


def _read_client_pair(fields: Fields) -> ClientPair | None:
    certificate = fields.pem("client_cert")
    key = fields.private_key("client_key")
    if certificate is None and key is None:
        return None
    label = fields.label("client_cert")
    if certificate is None or key is None:
        raise BadInput(f"{label} and client_key go together.", "Give both.")
    certificate_pem, key_pem = certificates.read_client_pair(certificate, key, label)
    return ClientPair(certificate_pem, key_pem)


def _read_mirrors(fields: Fields, entries: list[object] | None) -> tuple[Mirror, ...] | None:
    if entries is None:
        return None
    require_within(limits.MIRRORS, len(entries), fields.label("mirrors"), _FEWER_MIRRORS)
    mirrors = []
    for index, entry in enumerate(entries):
        values = {"url": entry} if isinstance(entry, str) else entry
        mirrors.append(_read_mirror(fields.nested(values, MIRROR_FIELDS, f"mirrors[{index}]")))
    return tuple(mirrors)


def _read_mirror(fields: Fields) -> Mirror:
    url = fields.required("url")
    access = read_access(fields, removable=_REMOVABLE_FROM_MIRROR)
    if access.transport == "http" and "://" not in url:
        url = f"http://{url}"
    url = names.mirror_url(url)

    if not _fits_scheme(access, url):
        fix = (
            "Let the URL's scheme choose HTTP or HTTPS; "
            "`transport: unverified` and certificates need https://."
        )
        raise BadInput(f"The settings of the mirror {url} do not fit its URL.", fix)
    return Mirror(url, access)


def _fits_scheme(access: Access, url: str) -> bool:
    if url.startswith("http://"):
        wants_certificate = access.ca_fingerprint or "client_cert" in access.reuse
        is_plain = not (access.needs_tls_settings or wants_certificate)
        return access.transport in (None, "http") and is_plain
    return access.transport in (None, "https", "unverified")
