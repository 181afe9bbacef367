from __future__ import annotations

from ..plugin_utils._core.fields import Fields
from ..plugin_utils._flow.options import CHANGE_OPTIONS
from ..plugin_utils._planning.requests import Request
from ..plugin_utils._rollout.action import ModuleAction
from ..plugin_utils._runtimes.microk8s.args_change import Microk8sArgs


class ActionModule(ModuleAction):
    OPTIONS = ("service", "flags", "variables", "absent", *CHANGE_OPTIONS)

    def requests(self, options: Fields) -> list[Request]:
        service = options.required("service")
        options.require_any("flags", "variables", "absent")
        flags = options.settings("flags")
        absent = options.words("absent")
        variables = options.settings("variables")
        return [Microk8sArgs(service, flags, absent, variables)]
