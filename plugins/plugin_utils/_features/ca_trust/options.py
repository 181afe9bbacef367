"""Reading the wanted CAs from a module's options or from variables."""

from __future__ import annotations

import re
from collections.abc import Mapping
from datetime import datetime, timezone

from ....module_utils._probe.address import Address
from ..._core.certificates import Certificate, describe, read_certificates, read_fingerprint
from ..._core.fields import Fields
from ..._core.findings import BadInput
from ..._planning.requests import Change
from .change import CaTrust
from .wanted import NAME_PATTERN, TrustedCa

OPTIONS = ("ca", "fingerprint", "name", "endpoints", "service", "scope", "state")


_MOST_ENDPOINTS = 50


_MOST_CERTIFICATES = 200


_OTHER_UNITS = (".socket", ".timer", ".target", ".mount", ".path", ".slice", ".scope")


def trusted_cas_requests(variables: Fields) -> list[Change]:
    """One request for the whole of `nodemend_trusted_cas`, so that the store is refreshed once."""

    entries = [
        read_trusted_ca(variables.nested(values, OPTIONS, f"trusted_cas[{index}]"))
        for index, values in enumerate(variables.items("trusted_cas") or ())
    ]
    named = [(each.name, None if each.for_host else each.service) for each in entries if each.name]
    for name, service in named:
        if named.count((name, service)) > 1:
            fix = (
                "A name stands for one set of certificates. Use two names, or put both in one file."
            )
            raise BadInput(f"{variables.label('trusted_cas')} has the name {name} twice.", fix)
    return [CaTrust(entries, optional=True)] if entries else []


def read_trusted_ca(fields: Fields, spelling: Mapping[str, str] | None = None) -> TrustedCa:
    """`spelling` gives the variable for each option, where that is not the option's own name."""
    key = {option: option for option in OPTIONS} | dict(spelling or {})
    absent = fields.choice("state", ("present", "absent")) == "absent"
    fields.require_any("ca", key["fingerprint"], key["name" if absent else "endpoints"])
    text = fields.text(key["fingerprint"])
    fingerprint = read_fingerprint(text, fields.label(key["fingerprint"])) if text else None
    wanted = TrustedCa(
        certificates=_certificates(fields, fingerprint),
        fingerprint=fingerprint,
        name=_name(fields, key["name"]),
        endpoints=_endpoints(fields, key["endpoints"]),
        service=_service(fields, key["service"]),
        for_host=fields.choice(key["scope"], ("host", "service")) != "service",
        absent=absent,
        asked_at=datetime.now(timezone.utc),
    )
    if not (wanted.for_host or wanted.service):
        raise BadInput(
            "The scope service needs a service.",
            f"Name its unit in {fields.label(key['service'])}.",
        )
    if not (absent or wanted.certificates or wanted.endpoints):
        fix = f"Give {fields.label(key['endpoints'])} to fetch it from, or the certificate as {fields.label('ca')}."
        raise BadInput("A fingerprint alone is not a certificate.", fix)
    if wanted.certificates and not absent:
        _require_current(wanted, fields.label("ca"))
    return wanted


def _certificates(fields: Fields, fingerprint: str | None) -> tuple[Certificate, ...]:
    source, label = fields.pem("ca"), fields.label("ca")
    if source is None:
        return ()
    given = describe(read_certificates(source, label).encode())
    if len(given) > _MOST_CERTIFICATES:
        raise BadInput(
            f"{label} holds {len(given)} certificates.",
            "Give only your own: the public roots are kept.",
        )
    matching = tuple(each for each in given if fingerprint in (None, each.fingerprint))
    if not matching:
        held = "; ".join(f"{each.subject} (SHA-256 {each.fingerprint})" for each in given[:5])
        raise BadInput(
            f"No certificate in {label} has the given fingerprint.", f"Check both. It holds {held}."
        )
    return matching


def _require_current(wanted: TrustedCa, label: str) -> None:
    newest = max(wanted.certificates, key=lambda each: each.not_after)
    if newest.not_after < wanted.asked_at:
        message = f"{label} ({newest.subject}) expired on {newest.not_after:%Y-%m-%d}, so trusting it cannot help."
        raise BadInput(message, "Give the CA that replaced it.")


def _name(fields: Fields, key: str) -> str | None:
    name = fields.text(key)
    if name and not re.fullmatch(NAME_PATTERN, name.lower()):
        fix = "Use up to 64 letters, digits, dots, dashes and underscores."
        raise BadInput(f"{fields.label(key)} cannot be part of a file name.", fix)
    return name and name.lower()


def _service(fields: Fields, key: str) -> str | None:
    name = fields.text(key)
    if name is None:
        return None
    stem = name.removesuffix(".service")
    if (
        not re.fullmatch(r"\w[\w.@-]{0,200}", stem, re.ASCII)
        or name.endswith(_OTHER_UNITS)
        or stem.endswith("@")
    ):
        fix = "Name one, such as virtual-kubelet or agent@blue.service."
        raise BadInput(f"{fields.label(key)} is not the name of a systemd service.", fix)
    return f"{stem}.service"


def _endpoints(fields: Fields, key: str) -> tuple[str, ...]:
    urls = tuple(dict.fromkeys(_origin(word, fields.label(key)) for word in fields.words(key)))
    if len(urls) > _MOST_ENDPOINTS:
        raise BadInput(
            f"{fields.label(key)} names {len(urls)} servers.", f"Name at most {_MOST_ENDPOINTS}."
        )
    return urls


def _origin(url: str, label: str) -> str:
    """A handshake needs only the host and the port, and a path or a query may hold a token."""
    scheme, separator, rest = url.partition("://")
    authority = re.split(r"[/?#]", rest if separator else url)[0]
    if "@" in authority:
        raise BadInput(
            f"A URL in {label} has a login in it.", "Leave it out: a handshake needs none."
        )
    try:
        origin = f"https://{Address(f'https://{authority}').authority}"
    except ValueError:
        fix = "Write it like https://keystone.test:5000/v3."
        raise BadInput(f"A URL in {label} does not have a valid host and port.", fix) from None
    if not separator:
        fix = (
            f"Start it with {origin}, here and in the program's own settings, such as OS_AUTH_URL."
        )
        raise BadInput(f"A URL in {label} has no scheme, and Go programs do not supply one.", fix)
    if scheme.lower() != "https":
        fix = f"If the server speaks TLS, write {origin}."
        raise BadInput(f"A URL in {label} does not start with https://, so no CA is involved.", fix)
    return origin
