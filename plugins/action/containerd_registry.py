from __future__ import annotations

from ..plugin_utils._core.fields import Fields
from ..plugin_utils._features.registries.change import Registries
from ..plugin_utils._features.registries.options import REGISTRY_FIELDS, read_registry
from ..plugin_utils._flow.options import CHANGE_OPTIONS
from ..plugin_utils._planning.requests import Request
from ..plugin_utils._rollout.action import ModuleAction

_REGISTRY_OPTIONS = [name for name in REGISTRY_FIELDS if name != "runtimes"]


class ActionModule(ModuleAction):
    OPTIONS = (*_REGISTRY_OPTIONS, "method", "prove", *CHANGE_OPTIONS)

    def requests(self, options: Fields) -> list[Request]:
        return [Registries([read_registry(options)], runtime="containerd")]
