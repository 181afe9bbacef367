"""What the operator has encrypted is a secret, whatever its key."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from ansible.plugins.test.core import vault_encrypted


def vaulted_values(value: Any) -> Iterator[str]:
    """Takes options or variables as Ansible has them, since plain data no longer shows what was encrypted."""
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, (list, tuple)):
        for item in value:
            yield from vaulted_values(item)
    elif vault_encrypted(value):
        yield str(value).strip()
