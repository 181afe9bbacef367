from __future__ import annotations

from ..plugin_utils._flow.action import ModuleAction
from ..plugin_utils._plan import Request
from ..plugin_utils._requests.node_info import NodeInfo
from ..plugin_utils._wanted.fields import Fields


class ActionModule(ModuleAction):
    OPTIONS = ("runtime",)

    def requests(self, options: Fields) -> list[Request]:
        return [NodeInfo()]
