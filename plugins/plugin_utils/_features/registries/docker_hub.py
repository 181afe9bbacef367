"""An image with no registry in its name is on Docker Hub. Often, though, one was forgotten."""

from __future__ import annotations

import re
from dataclasses import replace

from ..._core import names
from ..._core.fields import Fields
from ..._core.findings import BadInput
from ..._core.registry import Access

# A runtime reads a host with no dot, and a port, as an official image and its tag.
_HOST_AND_PORT = re.compile(r"[^/]+:(?:80|\d{3,5})")


def access_for_image(fields: Fields, key: str, access: Access) -> Access:
    """Return `access` as it applies to the registry of the image in `key`.

    Docker Hub's security is lowered only if the operator names it.
    """
    image_text = fields.required(key)
    if names.has_registry(image_text):
        return access

    if access.transport in ("http", "unverified"):
        raise not_named(fields, key, f"{fields.label('transport')}={access.transport}")
    for certificate_key in ("ca", "ca_fingerprint"):
        if certificate_key in fields:
            raise not_named(fields, key, fields.label(certificate_key))
    if access.login and _HOST_AND_PORT.fullmatch(image_text):
        raise not_named(fields, key, "the login")

    if access.transport == "detect":
        return replace(access, transport=None)
    return access


def not_named(fields: Fields, key: str, setting: str) -> BadInput:
    """Return the error for a setting that would apply to Docker Hub, which was not named."""
    message = f"{fields.label(key)} has no registry in it, so {setting} would apply to Docker Hub."
    fix = (
        "Start it with its registry, as in registry.test:5000/team/app:1. "
        "If Docker Hub is meant, write docker.io/."
    )
    return BadInput(message, fix)
