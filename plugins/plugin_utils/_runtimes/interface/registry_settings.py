"""The part of a runtime that reads and edits its registries."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence

from ..._core import names
from ..._core.findings import Finding
from ..._core.registry import Login, Registry
from ..._core.route import Endpoint, Route, describe_route
from ..._planning.draft import Draft


class RegistrySettings(ABC):
    """`files` is `plan.before` for the node as it is, or `plan.files` for the node afterwards."""

    @abstractmethod
    def configured(self, files: Draft) -> set[str]:
        """Return the registries that have settings of their own."""

    @abstractmethod
    def route(self, files: Draft, name: str) -> Route:
        """Return the endpoints that a pull tries, in order."""

    @abstractmethod
    def set_registries(self, registries: Sequence[Registry]) -> None:
        """Edit `plan.files`. Absent registries come first, and no transport is `detect`."""

    def is_as_shipped(self, files: Draft, name: str) -> bool:
        """Return whether a registry has just the settings that its distribution comes with."""
        return False

    def pull_login(self, files: Draft, name: str) -> Login | None:
        """Return a login that the runtime does not keep itself, which each pull must bring."""
        return None

    def takes_ca_for(self, name: str, endpoint: Endpoint) -> bool:
        """Without this, the CA of that endpoint of a registry must be trusted by the whole host."""
        return True

    def cannot_show_reach(self) -> str | None:
        """Return why asking this runtime for a missing image tells nothing, if that is so."""
        return None

    def unreadable_settings(self, files: Draft, name: str) -> Finding | None:
        """Return the fault for which it ignores or misreads a registry's settings, if any."""
        return None

    def is_unsafe_to_ask(self, files: Draft, name: str) -> bool:
        """Return whether any pull from this registry would crash the daemon."""
        return False

    def describe_routes(self, files: Draft, registries: Iterable[str]) -> dict[str, str]:
        descriptions = {}
        for name in sorted(registries):
            route = self.route(files, name)
            if route or name != names.EVERY_OTHER:
                descriptions[name] = describe_route(name, route)
        return descriptions
