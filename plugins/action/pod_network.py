from __future__ import annotations

from ..plugin_utils._flow.action import ModuleAction
from ..plugin_utils._plan import Request
from ..plugin_utils._requests.pod_network import PodNetwork
from ..plugin_utils._wanted import pod_network
from ..plugin_utils._wanted.fields import Fields
from ..plugin_utils._wanted.settings import CHANGE_OPTIONS


class ActionModule(ModuleAction):
    OPTIONS = (*pod_network.OPTIONS, "prove", *CHANGE_OPTIONS)

    def requests(self, options: Fields) -> list[Request]:
        return [PodNetwork(pod_network.read_options(options))]
