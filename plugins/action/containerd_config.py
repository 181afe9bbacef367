from __future__ import annotations

from ..plugin_utils._core.fields import Fields
from ..plugin_utils._features.containerd_config import ContainerdConfig
from ..plugin_utils._flow.options import CHANGE_OPTIONS
from ..plugin_utils._planning.requests import Request
from ..plugin_utils._rollout.action import ModuleAction


class ActionModule(ModuleAction):
    OPTIONS = ("settings", "absent", *CHANGE_OPTIONS)

    def requests(self, options: Fields) -> list[Request]:
        options.require_any("settings", "absent")
        return [ContainerdConfig(options.settings("settings"), options.words("absent"))]
