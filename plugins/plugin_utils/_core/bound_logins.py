"""Logins that come with their registry's name, as AWX's credentials do, and serve it alone."""

from __future__ import annotations

from collections.abc import Mapping

from .catalogue import Code
from .findings import Finding
from .registry import Login


class BoundLogins:
    def __init__(self, by_registry: Mapping[str, Login]) -> None:
        self._by_registry = by_registry
        self._asked_for: set[str] = set()

    def take(self, registry: str) -> Login | None:
        self._asked_for.add(registry)
        return self._by_registry.get(registry)

    def as_options(self) -> list[dict[str, str]]:
        logins = self._by_registry.values()
        return [{"username": login.username, "password": login.password} for login in logins]

    def notes_on_unused(self) -> list[Finding]:
        return [_unused(name) for name in self._by_registry if name not in self._asked_for]


def _unused(registry: str) -> Finding:
    message = (
        f"The credential for {registry} was not used. It serves only a run that sets up "
        f"exactly {registry}, and gives it no other login."
    )
    return Finding(Code.UNUSED_LOGIN, "note", message)
