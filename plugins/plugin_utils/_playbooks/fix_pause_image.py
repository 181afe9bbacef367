"""fix_pause_image, and the role pause_image."""

from __future__ import annotations

from .._core.fields import Fields
from .._core.findings import BadInput
from .._features.inventory import ca_as_given
from .._features.pause_image.inventory import RememberedPauseImage
from .._features.pause_image.options import read_pause_image
from .._planning.requests import Request
from .variables import ACCESS, PAUSE_IMAGE, SETTINGS

VARIABLES = (*PAUSE_IMAGE, *ACCESS, *SETTINGS)


def requests(variables: Fields) -> list[Request]:
    if not variables.text("pause_image"):
        fix = (
            "Name it, such as `-e nodemend_pause_image=harbor.test/k8s/pause:3.10`, "
            "or name only its registry."
        )
        raise BadInput("No pause image was given.", fix)
    name, access, store_login = read_pause_image(variables, "pause_image")
    return [RememberedPauseImage(name, access, store_login, ca_as_given(variables))]
