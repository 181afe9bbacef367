"""fix_pause_image, and the role pause_image."""

from __future__ import annotations

from .._core.fields import Fields
from .._core.findings import BadInput
from .._features.pause_image.change import PauseImage
from .._features.pause_image.options import read_pause_image
from .._planning.requests import Request
from .variables import ACCESS, PAUSE_IMAGE, SETTINGS

VARIABLES = (*PAUSE_IMAGE, *ACCESS, *SETTINGS)


def requests(variables: Fields) -> list[Request]:
    if not variables.text("pause_image"):
        fix = "Name it, such as `-e nodemend_pause_image=harbor.test/k8s/pause:3.10`, or name only its registry."
        raise BadInput("No pause image was given.", fix)
    return [RememberedPauseImage(variables)]


class RememberedPauseImage(PauseImage):
    """Also writes out the inventory entries that make the fix permanent."""

    def __init__(self, variables: Fields) -> None:
        super().__init__(*read_pause_image(variables, "pause_image"))
        ca = variables.text("ca")
        self._ca = "files/ca.pem" if ca and "-----BEGIN" in ca else ca

    def as_inventory(self) -> dict[str, object]:
        inventory: dict[str, object] = {}
        login = self.stored.login
        entry = {
            "transport": self.transport,
            "ca": self._ca,
            "ca_fingerprint": self.stored.ca_fingerprint,
            "username": login and login.username,
            "password": login and "{{ vault_registry_password }}",
            "login_store": "kubelet" if self.stored.kubelet_keeps_login else None,
        }
        inventory["nodemend_pause_image"] = str(self.name)
        if given := {key: value for key, value in entry.items() if value}:
            inventory["nodemend_registries"] = [{"name": self.name.registry, **given}]
        return inventory
