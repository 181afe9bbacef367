from __future__ import annotations

from typing import Any

from ..module_utils._files import Json
from ..plugin_utils._core.fields import Fields
from ..plugin_utils._core.findings import SEVERITIES
from ..plugin_utils._flow.results import read_finding
from ..plugin_utils._planning.requests import Request
from ..plugin_utils._playbooks.diagnose import INPUTS, WANTED, read_diagnosis
from ..plugin_utils._rollout.action import ModuleAction


class ActionModule(ModuleAction):
    OPTIONS = (*INPUTS, "wanted")

    def requests(self, options: Fields) -> list[Request]:
        wanted = options.nested(options.mapping("wanted"), WANTED, "wanted")
        return [read_diagnosis(options, wanted)]

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> Json:
        result = super().run(tmp, task_vars)
        if not result.get("over_threshold"):
            return result
        gravest = max(result["findings"], key=lambda finding: SEVERITIES.index(finding["severity"]))
        return {**result, "failed": True, "msg": str(read_finding(gravest))}
