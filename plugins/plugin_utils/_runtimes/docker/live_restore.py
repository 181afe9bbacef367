"""Keeping containers up over a restart, in a plan that also switches `live-restore` on or off.

Containers survive only if it is on both in the daemon that ends and in the one that starts. A
reload switches it and stops nothing, so it goes on before the restart, and off after it.
"""

from __future__ import annotations

import json

from ....module_utils._files import pack
from ....module_utils._protocol.journal import DockerCheck, InterimFile, UnitActivation
from .settings import DockerSettings

_KEY = "live-restore"


def around(restart: UnitActivation, settings: DockerSettings) -> list[UnitActivation]:
    """Return the activations that leave Docker with these settings, and its containers running."""
    is_on: DockerCheck = {
        "type": "docker",
        "socket": settings.docker.socket,
        "config": {_KEY: True},
    }
    bridged = restart.copy()
    bridged["reload_first"] = [is_on]
    if settings.switch(_KEY):
        return [bridged]

    bridged["via"] = _file_with(settings, is_on=True)
    bridged["checks"] = [is_on]
    switch_off = restart.copy()
    switch_off["action"] = "reload"
    switch_off["via"] = _file_with(settings, is_on=False)
    return [bridged, switch_off]


def _file_with(settings: DockerSettings, *, is_on: bool) -> InterimFile:
    content = json.dumps(settings.stated | {_KEY: is_on}, indent=2).encode()
    return {"path": settings.path, "content": pack(content)}
