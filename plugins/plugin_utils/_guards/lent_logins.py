"""Logins from a pull secret. They come with one pull, as a pod's do, and are stored nowhere."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

from ...module_utils._protocol.daemons import KubeletLogins, PullLogin
from .._core.catalogue import Code
from .._core.findings import Finding
from .._core.keyrings import Keyring, PullSecret, keyring_for
from .._core.names import Image
from .._core.registry import Login
from .._core.route import Endpoint, Route
from .._core.settings import Settings


def given_secret(settings: Settings) -> PullSecret | None:
    return settings.cluster.pull_secret if settings.cluster else None


def keyring_of(secret: PullSecret, image: Image) -> Keyring:
    return keyring_for(f"{image.registry}/{image.repository}", [secret])


def useless_secret(secret: PullSecret, subject: str) -> Finding:
    fix = "Name a secret that has a login for it, or leave nodemend_pull_secret out."
    return Finding(Code.PULL_SECRET, "error", str(secret.unusable_for(subject)), fix)


def with_lent_logins(
    route: Route,
    name: str,
    logins: Sequence[Login],
    *,
    then_those_of_node: bool = False,
    node_login: Login | None = None,
    unless: Collection[Endpoint] = (),
) -> Route:
    """Return the route with these logins for the registry itself. Our probes give a mirror none.

    `node_login` is the one that the kubelet finds on the node. One that the runtime keeps is not
    used for a pull that brings its own.
    """
    first, *others = logins
    more: KubeletLogins = {"stored": [_as_sent(login) for login in others], "providers": []}
    if then_those_of_node:
        more["stored"] += [_as_sent(node_login)] if node_login else []
        found = next((each.more_logins for each in route if each.more_logins), None)
        if found:
            more = {"stored": more["stored"] + found["stored"], "providers": found["providers"]}
    further = more if more["stored"] or more["providers"] else None
    return tuple(
        replace(each, login=first, more_logins=further)
        if each.serves(name) and each not in unless
        else each
        for each in route
    )


def _as_sent(login: Login) -> PullLogin:
    return {"username": login.username, "password": login.password}
