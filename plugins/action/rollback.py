from __future__ import annotations

from ..plugin_utils._core.fields import Fields
from ..plugin_utils._features.undo.rollback import rollback_request
from ..plugin_utils._flow.options import read_change
from ..plugin_utils._planning.requests import Request
from ..plugin_utils._rollout.action import ModuleAction


class ActionModule(ModuleAction):
    OPTIONS = ("change", "allow_disruption", "timeout")

    def requests(self, options: Fields) -> list[Request]:
        return [rollback_request(read_change(options))]
