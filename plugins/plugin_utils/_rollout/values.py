"""Options and variables as Ansible has them: with tags, wrappers and vaulted parts."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from .ansible_internals import is_vaulted


def plain(value: object) -> Any:
    """Return the value in built-in types only, with its vaulted parts decrypted."""
    if isinstance(value, Mapping):
        return {plain(str(key)): plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [plain(item) for item in value]
    return json.loads(json.dumps(value, default=str))


def vaulted_values(value: object) -> list[str]:
    """Return the parts that the operator has encrypted. They are secrets, whatever their keys.

    Call this on the value that Ansible gave, since a plain one no longer shows what was encrypted.
    """
    if isinstance(value, Mapping):
        return vaulted_values(list(value.values()))
    if isinstance(value, (list, tuple)):
        secrets = []
        for item in value:
            secrets += vaulted_values(item)
        return secrets
    if is_vaulted(value):
        return [str(value).strip()]
    return []
