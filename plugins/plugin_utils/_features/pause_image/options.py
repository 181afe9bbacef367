"""Reading the wanted pause image from options or variables."""

from __future__ import annotations

from ..._core.fields import Fields
from ..._core.findings import BadInput
from ..._core.registry import Access
from ..._planning.requests import Change
from ..registries.docker_hub import access_for_image
from ..registries.options import read_access
from .change import PauseImage
from .name import PauseName


def pause_image_requests(variables: Fields) -> list[Change]:
    """Empty if `pause_image` is unset."""
    return (
        [PauseImage(*read_pause_image(variables, "pause_image"))]
        if variables.text("pause_image")
        else []
    )


def read_pause_image(fields: Fields, key: str) -> tuple[PauseName, Access, bool]:
    """The name, how its registry is reached, and whether to store the login."""
    name = PauseName.parse(fields.required(key))
    access, store_login = read_access(fields), fields.flag("store_login") is not False
    if not name.names_registry:
        access = access_for_image(fields, key, access)
    if not store_login and not access.login:
        message = f"{fields.label('store_login')} is false, but there is no login to pull with."
        raise BadInput(
            message, f"Give {fields.label('username')} and {fields.label('password')}, or drop it."
        )
    if not store_login and access.kubelet_keeps_login:
        message = f"{fields.label('store_login')} is false, but {fields.label('login_store')} says where to store it."
        raise BadInput(message, "Keep one of the two.")
    return name, access, store_login
