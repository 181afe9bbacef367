"""A node's variables as data, in which certificates and secrets still have types of their own."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote

from .._core.certificates import Certificate, hex_digits

# Ansible would take a file in any other folder for an inventory.
CERTIFICATES = "group_vars/all/certificates"

Variables = dict[str, Any]  # by their names without the prefix


@dataclass(frozen=True)
class PemFile:
    stem: str  # the same certificate always has the same one
    text: str

    @classmethod
    def of(cls, certificate: Certificate) -> PemFile:
        common_name = re.search(r"CN=([^,]*)", certificate.subject)
        name = slug(common_name[1] if common_name else "") or "certificate"
        return cls(f"{name}_{hex_digits(certificate.fingerprint)[:16]}", certificate.pem)

    @property
    def path(self) -> str:
        return f"{CERTIFICATES}/{self.stem}.pem"


@dataclass(frozen=True)
class Secret:
    purpose: str  # in words; the same on every node
    stem: str  # for the name of its reference
    value: str = field(repr=False)
    is_key: bool = False  # its certificate says which one it is
    before: str = ""  # the text around it
    after: str = ""

    def is_filled_by(self, text: str) -> bool:
        """A key may be given as a file, and a proxy's login with or without its escapes."""
        text = text.rstrip("\r\n")
        is_in_url = bool(self.after)
        return self.is_key or text == self.value or (is_in_url and text == unquote(self.value))


@dataclass
class NodeState:
    engines: list[str]
    # What gives a new node the same pulls.
    portable: Variables = field(default_factory=dict)
    # The same, less whatever `apply` would edit this node for.
    own: Variables = field(default_factory=dict)


def slug(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "_", text.lower())[:40].strip("_")


def converted(data: Any, convert: Callable[[PemFile | Secret], object]) -> Any:
    if isinstance(data, dict):
        return {key: converted(value, convert) for key, value in data.items()}
    if isinstance(data, list):
        return [converted(item, convert) for item in data]
    return convert(data) if isinstance(data, (PemFile, Secret)) else data


def parts_of(data: Any) -> Iterator[PemFile | Secret]:
    if isinstance(data, (dict, list)):
        for item in data.values() if isinstance(data, dict) else data:
            yield from parts_of(item)
    elif isinstance(data, (PemFile, Secret)):
        yield data


def spelt_out(part: PemFile | Secret) -> str:
    """Return what `apply` gets for it once the references are filled in."""
    return part.text if isinstance(part, PemFile) else part.before + part.value + part.after
