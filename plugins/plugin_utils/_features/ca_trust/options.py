"""Reading the wanted CAs from a module's options or from variables."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime, timezone

from ....module_utils import _limits as limits
from ....module_utils._probe.address import Address
from ..._core.certificates import Certificate, certificates_in, read_certificates, read_fingerprint
from ..._core.fields import Fields
from ..._core.findings import BadInput, require_within
from ..._planning.requests import Change
from .change import CaTrust
from .wanted import NAME_PATTERN, TrustedCa

OPTIONS = ("ca", "fingerprint", "name", "endpoints", "service", "scope", "state")

_MOST_CERTIFICATES_SHOWN = 5
_SERVICE_STEM = re.compile(r"\w[\w.@-]{0,200}", re.ASCII)
_OTHER_UNITS = (".socket", ".timer", ".target", ".mount", ".path", ".slice", ".scope")


def trusted_cas_requests(variables: Fields) -> list[Change]:
    """Return one request for all of `nodemend_trusted_cas`, so that the store is refreshed once."""
    entries = variables.items("trusted_cas") or []
    fix = "Put several certificates into one entry."
    require_within(limits.TRUSTED_CAS, len(entries), variables.label("trusted_cas"), fix)
    wanted_cas = []
    for index, values in enumerate(entries):
        fields = variables.nested(values, OPTIONS, f"trusted_cas[{index}]")
        wanted_cas.append(read_trusted_ca(fields))
    if not wanted_cas:
        return []
    _require_distinct_names(wanted_cas, variables.label("trusted_cas"))
    return [CaTrust(wanted_cas, optional=True)]


def read_trusted_ca(fields: Fields, spelling: Mapping[str, str] | None = None) -> TrustedCa:
    """Read one CA. `spelling` gives the key of each option that does not go by its own name."""
    key_of = {option: option for option in OPTIONS}
    if spelling:
        key_of.update(spelling)

    absent = fields.choice("state", ("present", "absent")) == "absent"
    if absent:
        fields.require_any("ca", key_of["fingerprint"], key_of["name"])
    else:
        fields.require_any("ca", key_of["fingerprint"], key_of["endpoints"])
    fingerprint = _read_fingerprint(fields, key_of["fingerprint"])
    wanted = TrustedCa(
        certificates=_read_certificates(fields, fingerprint),
        fingerprint=fingerprint,
        name=_read_name(fields, key_of["name"]),
        endpoints=_read_endpoints(fields, key_of["endpoints"]),
        service=_read_service(fields, key_of["service"]),
        for_host=fields.choice(key_of["scope"], ("host", "service")) != "service",
        absent=absent,
        asked_at=datetime.now(timezone.utc),
    )

    if not wanted.for_host and not wanted.service:
        fix = f"Name its unit in {fields.label(key_of['service'])}."
        raise BadInput("The scope service needs a service.", fix)
    if absent:
        return wanted
    if wanted.certificates:
        _require_not_all_expired(wanted, fields.label("ca"))
    elif not wanted.endpoints:
        fix = (
            f"Give {fields.label(key_of['endpoints'])} to fetch it from, "
            f"or the certificate as {fields.label('ca')}."
        )
        raise BadInput("A fingerprint alone is not a certificate.", fix)
    return wanted


def _require_distinct_names(wanted_cas: Sequence[TrustedCa], label: str) -> None:
    """Refuse a name that is used twice in one store: the host's, or one service's."""
    uses: Counter[tuple[str, str | None]] = Counter()
    for wanted in wanted_cas:
        if wanted.name:
            store = None if wanted.for_host else wanted.service
            uses[wanted.name, store] += 1
    for (name, _store), count in uses.items():
        if count > 1:
            fix = (
                "A name stands for one set of certificates. Use two names, or put both in one file."
            )
            raise BadInput(f"{label} has the name {name} twice.", fix)


def _require_not_all_expired(wanted: TrustedCa, label: str) -> None:
    newest = max(wanted.certificates, key=lambda certificate: certificate.not_after)
    if newest.not_after < wanted.asked_at:
        message = (
            f"{label} ({newest.subject}) expired on {newest.not_after:%Y-%m-%d}, "
            "so trusting it cannot help."
        )
        raise BadInput(message, "Give the CA that replaced it.")


def _read_fingerprint(fields: Fields, key: str) -> str | None:
    text = fields.text(key)
    if not text:
        return None
    return read_fingerprint(text, fields.label(key))


def _read_certificates(fields: Fields, fingerprint: str | None) -> tuple[Certificate, ...]:
    """Return the certificates in `ca`. A fingerprint picks one of them."""
    source = fields.pem("ca")
    if source is None:
        return ()
    label = fields.label("ca")
    given = certificates_in(read_certificates(source, label).encode())
    fix = "Give only your own: the public roots are kept."
    require_within(limits.CERTIFICATES, len(given), label, fix)
    if fingerprint is None:
        return tuple(given)

    for certificate in given:
        if certificate.fingerprint == fingerprint:
            return (certificate,)
    held = "; ".join(
        f"{certificate.subject} (SHA-256 {certificate.fingerprint})"
        for certificate in given[:_MOST_CERTIFICATES_SHOWN]
    )
    message = f"No certificate in {label} has the given fingerprint."
    raise BadInput(message, f"Check both. It holds {held}.")


def _read_name(fields: Fields, key: str) -> str | None:
    text = fields.text(key)
    if not text:
        return None
    name = text.lower()
    if not re.fullmatch(NAME_PATTERN, name):
        fix = "Use up to 64 letters, digits, dots, dashes and underscores."
        raise BadInput(f"{fields.label(key)} cannot be part of a file name.", fix)
    return name


def _read_service(fields: Fields, key: str) -> str | None:
    name = fields.text(key)
    if name is None:
        return None
    stem = name.removesuffix(".service")
    is_template = stem.endswith("@")
    if is_template or name.endswith(_OTHER_UNITS) or not _SERVICE_STEM.fullmatch(stem):
        fix = "Name one, such as virtual-kubelet or agent@blue.service."
        raise BadInput(f"{fields.label(key)} is not the name of a systemd service.", fix)
    return f"{stem}.service"


def _read_endpoints(fields: Fields, key: str) -> tuple[str, ...]:
    label = fields.label(key)
    origins = [_origin(url, label) for url in fields.words(key)]
    distinct = tuple(dict.fromkeys(origins))
    require_within(limits.CA_ENDPOINTS, len(distinct), label, "Name one of each kind.")
    return distinct


def _origin(url: str, label: str) -> str:
    """Return the URL without its path and query. A handshake needs none, and they may be secret."""
    scheme, separator, after_scheme = url.partition("://")
    if not separator:
        after_scheme = url
    authority = re.split(r"[/?#]", after_scheme)[0]
    if "@" in authority:
        fix = "Leave it out: a handshake needs none."
        raise BadInput(f"A URL in {label} has a login in it.", fix)
    try:
        address = Address(f"https://{authority}")
    except ValueError:
        fix = "Write it like https://keystone.test:5000/v3."
        raise BadInput(f"A URL in {label} does not have a valid host and port.", fix) from None

    origin = f"https://{address.authority}"
    if not separator:
        fix = (
            f"Start it with {origin}, here and in the program's own settings, such as OS_AUTH_URL."
        )
        raise BadInput(f"A URL in {label} has no scheme, and Go programs do not supply one.", fix)
    if scheme.lower() != "https":
        fix = f"If the server speaks TLS, write {origin}."
        raise BadInput(f"A URL in {label} does not start with https://, so no CA is involved.", fix)
    return origin
