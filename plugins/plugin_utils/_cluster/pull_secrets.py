"""Reading one pull secret, as the kubelet does. Nothing of its content is ever quoted."""

from __future__ import annotations

import base64
import json
from typing import Any

from ...module_utils import _limits as limits
from .._core.fields import Fields
from .._core.findings import BadInput
from .._core.keyrings import Entry, PullSecret, index_key
from .._core.registry import Login
from .api import Api
from .object_names import as_word, is_name, is_namespace

_CONFIG_JSON = "kubernetes.io/dockerconfigjson"
_DATA_KEYS = {_CONFIG_JSON: ".dockerconfigjson", "kubernetes.io/dockercfg": ".dockercfg"}


class _Malformed(Exception):
    pass


def given_name(fields: Fields) -> str | None:
    """Return the `pull_secret` option. A wrong one is not shown, as it may be the secret itself."""
    text = fields.text("pull_secret")
    if not text:
        return None
    namespace, _slash, name = text.partition("/")
    if not (is_namespace(namespace) and is_name(name)):
        message = f"{fields.label('pull_secret')} is not the name of a secret with its namespace."
        raise BadInput(message, "Write NAMESPACE/NAME, as in shop/regcred.")
    return text


def read_secret(api: Api, full_name: str) -> PullSecret:
    namespace, _slash, name = full_name.partition("/")
    # The API server lets a pod name anything at all as its secret.
    is_possible = is_namespace(namespace) and is_name(name)
    found = api.find(f"/api/v1/namespaces/{namespace}/secrets/{name}") if is_possible else None
    return secret_from(full_name, found)


def secret_from(name: str, found: dict[str, Any] | None) -> PullSecret:
    if found is None:
        return PullSecret(name, flaw="missing")
    kind = found.get("type") or "Opaque"
    if kind not in _DATA_KEYS:
        return PullSecret(name, flaw="wrong-type", detail=as_word(kind))
    try:
        config = _config(found.get("data") or {}, _DATA_KEYS[kind])
        auths = _table(_field(config, "auths"), "`auths`") if kind == _CONFIG_JSON else config
        if len(auths) > limits.SECRET_ENTRIES.most:
            detail = f"it has more than {limits.SECRET_ENTRIES}"
            return PullSecret(name, flaw="unread", detail=detail)
        entries = [Entry(index_key(key), _login(entry)) for key, entry in auths.items()]
    except _Malformed as flaw:
        return PullSecret(name, flaw="malformed", detail=str(flaw))
    return PullSecret(name, tuple(entries))


def _config(data: dict[str, str], key: str) -> dict[str, object]:
    try:
        return _table(json.loads(base64.b64decode(data.get(key) or "e30=")), f"its {key}")
    except (ValueError, RecursionError):
        raise _Malformed(f"its {key} is not JSON") from None


def _table(value: object, what: str) -> dict[str, object]:
    if value is None:
        return {}
    if not isinstance(value, dict):
        raise _Malformed(f"{what} is not a mapping")
    return value


def _field(table: dict[str, object], name: str) -> object:
    """Go matches the names of fields in any case, and the last one wins."""
    return {key.lower(): value for key, value in table.items()}.get(name)


def _text(entry: dict[str, object], name: str) -> str:
    value = _field(entry, name)
    if value is not None and not isinstance(value, str):
        raise _Malformed(f"a `{name}` is not text")
    return (value or "").encode(errors="replace").decode()


def _login(value: object) -> Login:
    entry = _table(value, "a registry's entry")
    login = Login(_text(entry, "username"), _text(entry, "password"))
    auth = _text(entry, "auth").replace("\n", "").replace("\r", "")
    if not auth:
        return login
    padding = "" if auth.endswith("=") else "=" * (-len(auth) % 4)
    try:
        decoded = base64.b64decode(auth + padding, validate=True).decode(errors="replace")
        username, password = decoded.split(":", 1)
    except ValueError:
        raise _Malformed("an `auth` is not USER:PASSWORD in base64") from None
    return Login(username, password)
