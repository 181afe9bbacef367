from __future__ import annotations

from ..plugin_utils._core.fields import Fields
from ..plugin_utils._features.pause_image.options import pause_image_requests
from ..plugin_utils._features.registries.change import Registries
from ..plugin_utils._features.registries.options import read_exclusive, read_registries
from ..plugin_utils._flow.options import CHANGE_OPTIONS
from ..plugin_utils._planning.requests import Request
from ..plugin_utils._rollout.action import ModuleAction


class ActionModule(ModuleAction):
    OPTIONS = ("registries", "exclusive", "pause_image", "runtime", "prove", *CHANGE_OPTIONS)

    def requests(self, options: Fields) -> list[Request]:
        options.require_any("registries", "pause_image")
        requests: list[Request] = []
        registries = read_registries(options, "registries")
        exclusive = read_exclusive(options, "registries")
        if registries or exclusive:
            change = Registries(registries, exclusive=exclusive)
            change.optional = not registries and "pause_image" in options
            requests.append(change)
        requests += pause_image_requests(options)
        return requests
