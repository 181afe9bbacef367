from __future__ import annotations

from ..plugin_utils._flow.action import ModuleAction
from ..plugin_utils._plan import Request
from ..plugin_utils._requests.registries import Registries
from ..plugin_utils._wanted.fields import Fields
from ..plugin_utils._wanted.registries import REGISTRY_FIELDS, read_registry
from ..plugin_utils._wanted.settings import CHANGE_OPTIONS


class ActionModule(ModuleAction):
    OPTIONS = (*(name for name in REGISTRY_FIELDS if name != "runtimes"), "method", "prove", *CHANGE_OPTIONS)

    def requests(self, options: Fields) -> list[Request]:
        return [Registries([read_registry(options)], runtime="containerd")]
