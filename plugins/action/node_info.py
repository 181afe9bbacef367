from __future__ import annotations

from ..plugin_utils._core.fields import Fields
from ..plugin_utils._features.node_info import NodeInfo
from ..plugin_utils._planning.requests import Request
from ..plugin_utils._rollout.action import ModuleAction


class ActionModule(ModuleAction):
    OPTIONS = ("runtime",)

    def requests(self, options: Fields) -> list[Request]:
        return [NodeInfo()]
