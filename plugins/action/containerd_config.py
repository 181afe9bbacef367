from __future__ import annotations

from ..plugin_utils._flow.action import ModuleAction
from ..plugin_utils._plan import Request
from ..plugin_utils._requests.containerd_config import ContainerdConfig
from ..plugin_utils._wanted.fields import Fields
from ..plugin_utils._wanted.settings import CHANGE_OPTIONS


class ActionModule(ModuleAction):
    OPTIONS = ("settings", "absent", *CHANGE_OPTIONS)

    def requests(self, options: Fields) -> list[Request]:
        options.require_any("settings", "absent")
        return [ContainerdConfig(options.mapping("settings"), options.words("absent"))]
