"""Reading the wanted pause image from options or variables."""

from __future__ import annotations

from ..._core.fields import Fields
from ..._core.findings import BadInput
from ..._core.registry import Access
from ..._planning.requests import Change
from ..registries.docker_hub import access_for_image
from ..registries.options import read_access, with_bound_login
from .change import PauseImage
from .name import PauseName


def pause_image_requests(variables: Fields) -> list[Change]:
    """Return the change for `pause_image`, or none if that is not set."""
    if not variables.text("pause_image"):
        return []
    name, access, store_login = read_pause_image(variables, "pause_image")
    return [PauseImage(name, access, store_login)]


def read_pause_image(fields: Fields, key: str) -> tuple[PauseName, Access, bool]:
    """Return the name, how its registry is reached, and whether to store the login."""
    name = PauseName.parse(fields.required(key))
    access = read_access(fields)
    store_login = fields.flag("store_login") is not False
    if not name.names_registry:
        access = access_for_image(fields, key, access)
    access = with_bound_login(fields, name.registry, access)
    if not store_login:
        _check_unstored_login(fields, access)
    return name, access, store_login


def _check_unstored_login(fields: Fields, access: Access) -> None:
    label = fields.label("store_login")
    if not access.login:
        message = f"{label} is false, but there is no login to pull with."
        fix = f"Give {fields.label('username')} and {fields.label('password')}, or drop it."
        refusal = BadInput(message, fix)
        refusal.findings += fields.bound_logins.notes_on_unused()
        raise refusal
    if access.kubelet_keeps_login:
        message = f"{label} is false, but {fields.label('login_store')} says where to store it."
        raise BadInput(message, "Keep one of the two.")
