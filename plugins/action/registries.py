from __future__ import annotations

from ..plugin_utils._flow.action import ModuleAction
from ..plugin_utils._plan import Request
from ..plugin_utils._requests.registries import Registries
from ..plugin_utils._wanted.fields import Fields
from ..plugin_utils._wanted.pause_image import pause_image_requests
from ..plugin_utils._wanted.registries import read_registries
from ..plugin_utils._wanted.settings import CHANGE_OPTIONS


class ActionModule(ModuleAction):
    OPTIONS = ("registries", "pause_image", "runtime", "prove", *CHANGE_OPTIONS)

    def requests(self, options: Fields) -> list[Request]:
        options.require_any("registries", "pause_image")
        registries = read_registries(options, "registries")
        return [*([Registries(registries)] if registries else []), *pause_image_requests(options)]
