from __future__ import annotations

from ..plugin_utils._core.fields import Fields
from ..plugin_utils._features.pause_image.change import PauseImage
from ..plugin_utils._features.pause_image.options import read_pause_image
from ..plugin_utils._flow.options import CHANGE_OPTIONS
from ..plugin_utils._planning.requests import Request
from ..plugin_utils._playbooks.variables import ACCESS
from ..plugin_utils._rollout.action import ModuleAction


class ActionModule(ModuleAction):
    OPTIONS = ("image", *ACCESS, "store_login", "runtime", "prove", *CHANGE_OPTIONS)

    def requests(self, options: Fields) -> list[Request]:
        return [PauseImage(*read_pause_image(options, "image"))]
