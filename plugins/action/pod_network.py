from __future__ import annotations

from ..plugin_utils._core.fields import Fields
from ..plugin_utils._features.pod_network.change import PodNetwork
from ..plugin_utils._features.pod_network.options import OPTIONS, read_options
from ..plugin_utils._flow.options import CHANGE_OPTIONS
from ..plugin_utils._planning.requests import Request
from ..plugin_utils._rollout.action import ModuleAction


class ActionModule(ModuleAction):
    OPTIONS = (*OPTIONS, "prove", *CHANGE_OPTIONS)

    def requests(self, options: Fields) -> list[Request]:
        return [PodNetwork(read_options(options))]
