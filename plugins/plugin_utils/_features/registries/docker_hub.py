"""An image's name with no registry in it means Docker Hub. Often, though, its registry was forgotten."""

from __future__ import annotations

import re
from dataclasses import replace

from ..._core import names
from ..._core.fields import Fields
from ..._core.findings import BadInput
from ..._core.registry import Access

# A host with no dot, and a port: to a runtime, an official image and its tag.
_HOST_AND_PORT = re.compile(r"[^/]+:(?:80|\d{3,5})")


def access_for_image(fields: Fields, key: str, access: Access) -> Access:
    """`access` as it applies to the registry of the image in `key`. Docker Hub is weakened only where it is named."""
    written = fields.required(key)
    if names.has_registry(written):
        return access
    if access.transport in ("http", "unverified"):
        raise unnamed(fields, key, f"{fields.label('transport')}={access.transport}")
    for certificate in ("ca", "ca_fingerprint"):
        if certificate in fields:
            raise unnamed(fields, key, fields.label(certificate))
    if access.login and _HOST_AND_PORT.fullmatch(written):
        raise unnamed(fields, key, "the login")
    return replace(access, transport=None) if access.transport == "detect" else access


def unnamed(fields: Fields, key: str, setting: str) -> BadInput:
    message = f"{fields.label(key)} has no registry in it, so {setting} would apply to Docker Hub."
    fix = "Start it with its registry, as in registry.test:5000/team/app:1. If Docker Hub is meant, write docker.io/."
    return BadInput(message, fix)
