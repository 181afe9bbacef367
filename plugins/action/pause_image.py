from __future__ import annotations

from ..plugin_utils._flow.action import ModuleAction
from ..plugin_utils._plan import Request
from ..plugin_utils._requests.pause_image import PauseImage
from ..plugin_utils._wanted.fields import Fields
from ..plugin_utils._wanted.pause_image import read_pause_image
from ..plugin_utils._wanted.settings import CHANGE_OPTIONS
from ..plugin_utils._wanted.variables import ACCESS


class ActionModule(ModuleAction):
    OPTIONS = ("image", *ACCESS, "store_login", "runtime", "prove", *CHANGE_OPTIONS)

    def requests(self, options: Fields) -> list[Request]:
        return [PauseImage(*read_pause_image(options, "image"))]
