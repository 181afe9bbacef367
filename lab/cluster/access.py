"""ServiceAccounts with given rights, and kubeconfig files."""

from __future__ import annotations

import base64
import secrets
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import yaml

from .manifests import Manifest

_RBAC = "rbac.authorization.k8s.io"


class Account(NamedTuple):
    name: str
    namespace: str


def grant(rights: str | Sequence[Manifest], namespace: str) -> tuple[Account, list[Manifest]]:
    """Return an account, and the objects that make it and give it these rights."""
    account = Account(f"lab-{secrets.token_hex(4)}", "default")
    if isinstance(rights, str):
        documents = filter(None, yaml.safe_load_all(rights))
        given = [manifest for each in documents for manifest in each.get("items", [each])]
    else:
        given = [_role(account.name, rights, namespace)]
    for manifest in given:
        if manifest["kind"] == "ServiceAccount":
            metadata = manifest["metadata"]
            return Account(metadata["name"], metadata.get("namespace", "default")), given
    own = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": account._asdict()}
    roles = [manifest for manifest in given if manifest["kind"] in ("Role", "ClusterRole")]
    return account, [*given, own, *(_binding(role, account) for role in roles)]


def _role(name: str, rules: Sequence[Manifest], namespace: str) -> Manifest:
    return {
        "apiVersion": f"{_RBAC}/v1",
        "kind": "Role" if namespace else "ClusterRole",
        "metadata": {"name": name, "namespace": namespace},
        "rules": list(rules),
    }


def _binding(role: Manifest, account: Account) -> Manifest:
    name = role["metadata"]["name"]
    namespace = role["metadata"].get("namespace", "")
    return {
        "apiVersion": f"{_RBAC}/v1",
        "kind": f"{role['kind']}Binding",
        "metadata": {"name": f"{account.name}-{name}", "namespace": namespace},
        "roleRef": {"apiGroup": _RBAC, "kind": role["kind"], "name": name},
        "subjects": [{"kind": "ServiceAccount", **account._asdict()}],
    }


def kubeconfig(url: str, ca: bytes, user: Mapping[str, str]) -> str:
    cluster = {"server": url, "certificate-authority-data": base64.b64encode(ca).decode()}
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "lab", "cluster": cluster}],
        "users": [{"name": "lab", "user": dict(user)}],
        "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "lab"}}],
        "current-context": "lab",
    }
    return yaml.safe_dump(config)
