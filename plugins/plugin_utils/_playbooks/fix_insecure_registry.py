"""fix_insecure_registry: the named registries, by the narrowest transport that works."""

from __future__ import annotations

from .._core.fields import Fields
from .._core.registry import Registry
from .._features.registries.change import Registries
from .._features.registries.named import named_registries
from .._features.registries.suggestion import SuggestRegistries
from .._planning.requests import Request
from .variables import NAMED_REGISTRIES, SETTINGS

VARIABLES = (*NAMED_REGISTRIES, *SETTINGS)


def requests(variables: Fields) -> list[Request]:
    registries = named_registries(variables, default_transport="detect")
    return [
        RememberedRegistries(registries, variables.text("ca"))
        if registries
        else SuggestRegistries()
    ]


class RememberedRegistries(Registries):
    """Also writes out the inventory entry that makes the fix permanent."""

    def __init__(self, registries: list[Registry], ca: str | None) -> None:
        super().__init__(registries)
        self._ca = "files/ca.pem" if ca and "-----BEGIN" in ca else ca

    def as_inventory(self) -> dict[str, object]:
        inventory: dict[str, object] = {}
        entries = []
        for registry in self.registries:
            login = registry.access.login
            entry = {
                "name": registry.name,
                "state": "absent" if registry.absent else None,
                "transport": self.transports[registry.name],
                "ca": self._ca if registry.access.ca else None,
                "ca_fingerprint": registry.access.ca_fingerprint,
                "username": login and login.username,
                "password": login and "{{ vault_registry_password }}",
                "login_store": "kubelet" if registry.access.kubelet_keeps_login else None,
            }
            entries.append({key: value for key, value in entry.items() if value})
        inventory["nodemend_registries"] = entries
        return inventory
