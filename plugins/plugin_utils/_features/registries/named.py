"""The registries that one run names, with `nodemend_registry` or `nodemend_image`."""

from __future__ import annotations

from ..._core import names
from ..._core.fields import Fields
from ..._core.findings import BadInput
from ..._core.registry import Registry
from . import docker_hub
from .options import check_count, checked, read_access


def named_registries(fields: Fields, default_transport: str | None = None) -> list[Registry]:
    """The registries of `nodemend_registry`, or else that of `nodemend_image`."""
    image = names.image(text) if (text := fields.text("image")) else None
    listed = fields.words("registry")
    check_count(listed, fields.label("registry"))
    wanted = list(dict.fromkeys(map(names.registry_name, listed))) or (
        [image.registry] if image else []
    )
    if fields.choice("state", ("present", "absent")) == "absent":
        if text and not listed and not names.has_registry(text):
            raise docker_hub.unnamed(fields, "image", f"{fields.label('state')}=absent")
        return [Registry(name, absent=True) for name in wanted]
    access = read_access(fields, default_transport)
    if image and not listed:
        access = docker_hub.access_for_image(fields, "image", access)
    if len(wanted) > 1 and access.login:
        message = (
            f"A login is for one registry, and {fields.label('registry')} names {len(wanted)}."
        )
        raise BadInput(
            message,
            f"Run once for each, or list them in {fields.label('registries')} and use `apply`.",
        )
    proven = image.registry if image and image.registry in wanted else wanted[0] if wanted else None
    return [
        checked(Registry(name, access, image=image if name == proven else None)) for name in wanted
    ]
