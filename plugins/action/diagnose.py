from __future__ import annotations

from ..plugin_utils._core.fields import Fields
from ..plugin_utils._core.node_result import NodeResult
from ..plugin_utils._planning.requests import Request
from ..plugin_utils._playbooks.diagnose import INPUTS, WANTED, read_diagnosis
from ..plugin_utils._rollout.action import ModuleAction, TaskResult


class ActionModule(ModuleAction):
    OPTIONS = (*INPUTS, "wanted")

    def requests(self, options: Fields) -> list[Request]:
        wanted = options.nested(options.mapping("wanted"), WANTED, "wanted")
        return [read_diagnosis(options, wanted)]

    def failure_keys(self, result: NodeResult) -> TaskResult:
        if result.is_over_threshold:
            return {"failed": True, "msg": str(result.gravest_finding)}
        return super().failure_keys(result)
