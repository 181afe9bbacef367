from __future__ import annotations

from ..plugin_utils._flow.action import ModuleAction
from ..plugin_utils._plan import Request
from ..plugin_utils._requests.microk8s_args import Microk8sArgs
from ..plugin_utils._wanted.fields import Fields
from ..plugin_utils._wanted.settings import CHANGE_OPTIONS


class ActionModule(ModuleAction):
    OPTIONS = ("service", "flags", "variables", "absent", *CHANGE_OPTIONS)

    def requests(self, options: Fields) -> list[Request]:
        service = options.required("service")
        options.require_any("flags", "variables", "absent")
        return [Microk8sArgs(service, options.mapping("flags"), options.words("absent"), options.mapping("variables"))]
