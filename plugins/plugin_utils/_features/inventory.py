"""What the features share in writing a change out as inventory variables."""

from __future__ import annotations

from .._core.fields import Fields
from .._core.registry import Access


def ca_as_given(variables: Fields) -> str | None:
    """Return the option `ca` as one text, which reads back as the same CAs."""
    return ",".join(variables.pem_sources("ca")) or None


def ca_file(ca: str | None) -> str | None:
    """Return the path to show for the option `ca`, which may have been given as PEM text."""
    if ca and "-----BEGIN" in ca:
        return "files/ca.pem"
    return ca


def access_settings(access: Access, transport: str | None, ca: str | None) -> dict[str, object]:
    """Return the keys of an entry in `nodemend_registries` that say how to reach the registry.

    `transport` is the one that was asked for or detected, and `ca` is the option as it was given.
    """
    settings: dict[str, object] = {}
    if transport:
        settings["transport"] = transport
    if access.ca and ca:
        settings["ca"] = ca_file(ca)
    if access.ca_fingerprint:
        settings["ca_fingerprint"] = access.ca_fingerprint
    if access.login and not access.login.is_bound:
        if access.login.username:
            settings["username"] = access.login.username
        settings["password"] = "{{ vault_registry_password }}"
    if access.kubelet_keeps_login:
        settings["login_store"] = "kubelet"
    return settings
