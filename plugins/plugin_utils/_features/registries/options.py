"""Reading wanted registries from a module's options or from variables."""

from __future__ import annotations

import itertools
from typing import Any

from ..._core import certificates, names
from ..._core.fields import Fields
from ..._core.findings import BadInput
from ..._core.registry import Access, ClientPair, Login, Mirror, Registry
from ..._runtimes.table import runtime_names

MAX_REGISTRIES = 1000


TRANSPORTS = ("https", "http", "unverified", "detect")


LOGIN_STORES = ("runtime", "kubelet")


_REMOVABLE = ("login", "ca", "client_cert")


_ACCESS_FIELDS = ("transport", "ca", "client_cert", "client_key", "username", "password", "remove")


MIRROR_FIELDS = ("url", *_ACCESS_FIELDS)


_OWN_FIELDS = ("ca_fingerprint", "login_store", "mirrors", "fallback", "image", "runtimes")


REGISTRY_FIELDS = ("name", "state", *_ACCESS_FIELDS, *_OWN_FIELDS)


def read_registries(fields: Fields, key: str) -> list[Registry]:
    entries = fields.items(key) or []
    check_count(entries, fields.label(key))
    registries = [
        read_registry(fields.nested(entry, REGISTRY_FIELDS, f"{key}[{index}]"))
        for index, entry in enumerate(entries)
    ]
    _check_agreement(registries)
    return registries


def check_count(entries: list[Any], label: str) -> None:
    if len(entries) > MAX_REGISTRIES:
        message = f"{label} has {len(entries)} entries, and the limit is {MAX_REGISTRIES}."
        raise BadInput(message, "Split them over several runs.")


def read_registry(fields: Fields) -> Registry:
    name = names.registry_name(fields.required("name"))
    runtimes = tuple(fields.choices("runtimes", runtime_names()))
    if fields.choice("state", ("present", "absent")) == "absent":
        return Registry(name, absent=True, runtimes=runtimes)
    mirrors = fields.items("mirrors")
    image = fields.text("image")
    return checked(
        Registry(
            name,
            access=read_access(fields),
            mirrors=None
            if mirrors is None
            else tuple(_read_mirror(fields, *each) for each in enumerate(mirrors)),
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
        raise BadInput(
            f"With no mirrors and `fallback: false`, nothing can be pulled from {name}.",
            "Add a mirror.",
        )
    if mirrors and len({mirror.url for mirror in mirrors}) < len(mirrors):
        raise BadInput(f"{name} lists the same mirror twice.", "Keep one.")
    if any(mirror.host in names.spellings(name) for mirror in mirrors or ()):
        fix = "Drop that mirror, and say how to reach the registry itself with `transport`."
        raise BadInput(f"{name} is listed as a mirror of itself.", fix)
    return registry


def read_access(fields: Fields, default_transport: str | None = None) -> Access:
    transport = fields.choice("transport", TRANSPORTS) or default_transport
    text, login = fields.text("ca_fingerprint"), read_login(fields)
    fingerprint = (
        certificates.read_fingerprint(text, fields.label("ca_fingerprint")) if text else None
    )
    access = Access(
        transport=transport,
        ca=_read_ca(fields, fingerprint),
        client=_read_client(fields),
        login=login,
        remove=frozenset(fields.choices("remove", _REMOVABLE)),
        ca_fingerprint=fingerprint,
        kubelet_keeps_login=fields.choice("login_store", LOGIN_STORES) == "kubelet"
        and login is not None,
    )
    has_ca = bool(access.given["ca"])
    if (transport == "http" and (has_ca or access.client)) or (
        transport == "unverified" and has_ca
    ):
        message = (
            f"{fields.label('transport')} is {transport}, which would leave the certificate unused."
        )
        raise BadInput(message, "Use the transport https, or drop the certificate.")
    for removed in sorted(access.remove):
        if access.given[removed]:
            raise BadInput(
                f"{fields.label('remove')} lists {removed}, which is also given.",
                "Keep one of the two.",
            )
    return access


def _read_ca(fields: Fields, fingerprint: str | None) -> str | None:
    """With a fingerprint, only that certificate of those that are given."""
    source = fields.pem("ca")
    if source is None:
        return None
    ca = certificates.read_certificates(source, fields.label("ca"))
    if fingerprint is None:
        return ca
    for certificate in certificates.describe(ca.encode()):
        if certificate.fingerprint == fingerprint:
            return certificate.pem
    message = f"No certificate in {fields.label('ca')} has the fingerprint in {fields.label('ca_fingerprint')}."
    raise BadInput(message, "Check both, or give only one of them.")


def read_login(fields: Fields) -> Login | None:
    username, password = (
        fields.text("username") or "",
        (fields.secret("password") or "").rstrip("\r\n"),
    )
    if username and not password:
        message = f"{fields.label('username')} is given without {fields.label('password')}."
        raise BadInput(message, "Add the password, from a vault or with -e @file.")
    if ":" in username or not username.isprintable():
        raise BadInput(
            f"{fields.label('username')} has a colon or a control character.",
            "Check the user name.",
        )
    return Login(username, password) if password else None


def _read_client(fields: Fields) -> ClientPair | None:
    certificate, key = fields.pem("client_cert"), fields.pem("client_key")
    if certificate is None and key is None:
        return None
    if certificate is None or key is None:
        raise BadInput(f"{fields.label('client_cert')} and client_key go together.", "Give both.")
    return ClientPair(*certificates.read_client_pair(certificate, key, fields.label("client_cert")))


def _read_mirror(registry: Fields, index: int, entry: Any) -> Mirror:
    fields = registry.nested(
        {"url": entry} if isinstance(entry, str) else entry, MIRROR_FIELDS, f"mirrors[{index}]"
    )
    given = fields.required("url")
    access = read_access(fields)
    url = names.mirror_url(
        f"http://{given}" if access.transport == "http" and "://" not in given else given
    )
    allowed = (None, "http") if url.startswith("http://") else (None, "https", "unverified")
    if access.transport not in allowed or (url.startswith("http://") and access.needs_tls_settings):
        fix = "Let the URL's scheme choose HTTP or HTTPS; `transport: unverified` and certificates need https://."
        raise BadInput(f"The settings of the mirror {url} do not fit its URL.", fix)
    return Mirror(url, access)


def _check_agreement(registries: list[Registry]) -> None:
    seen: dict[str, list[Registry]] = {}
    contacts: dict[str, dict[tuple[tuple[str, ...], Access | None], Registry]] = {}
    for registry in registries:
        for other in seen.setdefault(registry.name, []):
            if _may_meet(registry, other):
                fix = "Merge the entries, or give each its own `runtimes`."
                raise BadInput(f"{registry.name} is listed twice.", fix)
        seen[registry.name].append(registry)
        for host, access in registry.contacts:
            contacts.setdefault(host, {})[
                registry.runtimes, None if registry.absent else access
            ] = registry
    for host, said in contacts.items():
        for first, second in itertools.combinations(said, 2):
            if _may_meet(said[first], said[second]) and (
                what := _disagreement(first[1], second[1])
            ):
                fix = (
                    "Say the same of it everywhere, or say it once: a node keeps one for each host."
                )
                raise BadInput(f"The list disagrees with itself about the {what} of {host}.", fix)


def _may_meet(one: Registry, other: Registry) -> bool:
    return not (one.runtimes and other.runtimes) or bool({*one.runtimes} & {*other.runtimes})


def _disagreement(one: Access | None, other: Access | None) -> str | None:
    """None stands for `state: absent`."""
    one, other = (
        Access("https", remove=frozenset(_REMOVABLE)) if each is None else each
        for each in (one, other)
    )
    if {one.transport, other.transport} == {"https", "unverified"}:
        return "transport"
    for what in _REMOVABLE:
        given = {each.given[what] for each in (one, other)} - {None}
        if len(given) > 1 or (given and what in one.remove | other.remove):
            return what
    return None
