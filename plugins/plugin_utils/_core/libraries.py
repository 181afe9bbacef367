"""Refusing work that takes a Python library which the controller lacks."""

from __future__ import annotations

from . import controller
from .catalogue import Code
from .findings import Refusal


def require(name: str) -> None:
    shortfall = controller.shortfall(name)
    if shortfall is None:
        return
    fix = (
        f"Install it beside Ansible: `{controller.pip_command(name)}`, "
        f"or `pipx inject ansible-core {name}`. Nodes do not need it. {controller.IN_AWX}"
    )
    raise Refusal(Code.MISSING_LIBRARY, shortfall, fix)
