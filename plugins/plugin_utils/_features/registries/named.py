"""The registries that one run names, with `nodemend_registry` or `nodemend_image`."""

from __future__ import annotations

from ....module_utils import _limits as limits
from ..._core import names
from ..._core.fields import Fields
from ..._core.findings import BadInput
from ..._core.registry import Registry
from . import docker_hub
from .options import check_entry, is_absent, read_access, with_bound_login


def named_registries(fields: Fields, default_transport: str | None = None) -> list[Registry]:
    """Return the registries of `nodemend_registry`, or else that of `nodemend_image`."""
    image_text = fields.text("image")
    image = names.image(image_text) if image_text else None

    wanted_names = _listed_names(fields)
    is_named_by_image = False
    if image and not wanted_names:
        wanted_names = [image.registry]
        is_named_by_image = True

    if is_absent(fields):
        if is_named_by_image and not names.has_registry(fields.required("image")):
            raise docker_hub.not_named(fields, "image", f"{fields.label('state')}=absent")
        return [Registry(name, absent=True) for name in wanted_names]

    access = read_access(fields, default_transport)
    if is_named_by_image:
        access = docker_hub.access_for_image(fields, "image", access)
    if access.login and len(wanted_names) > 1:
        message = (
            "A login is for one registry, "
            f"and {fields.label('registry')} names {len(wanted_names)}."
        )
        fix = f"Run once for each, or list them in {fields.label('registries')} and use `apply`."
        raise BadInput(message, fix)

    registries = []
    for name in wanted_names:
        own_access = with_bound_login(fields, name, access)
        registry = Registry(name, own_access, image=_image_to_prove_with(name, image, wanted_names))
        check_entry(registry)
        registries.append(registry)
    return registries


def _listed_names(fields: Fields) -> list[str]:
    words = fields.words("registry", limits.REGISTRIES)
    listed = [names.registry_name(word) for word in words]
    return list(dict.fromkeys(listed))


def _image_to_prove_with(
    name: str, image: names.Image | None, wanted_names: list[str]
) -> names.Image | None:
    if image is None or image.registry == name:
        return image
    # An image that is on none of them goes to the first, for `check_entry` to judge.
    if name == wanted_names[0] and image.registry not in wanted_names:
        return image
    return None
