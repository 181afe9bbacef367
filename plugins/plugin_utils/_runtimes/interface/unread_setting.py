"""A registry setting that someone wrote on the node, and that has no effect."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from ..._core import names
from ..._core.catalogue import Code
from ..._core.disruptions import Disruption, describe_all
from ..._core.findings import Finding, Severity
from ..._core.fixes import Fix
from ..._core.route import Route

_SET_IT_AGAIN = (
    "If pods need these settings, put them in nodemend_registries and run playbooks/apply.yml."
)


@dataclass(frozen=True)
class UnreadSetting:
    registry: str
    reason: str
    place: str
    fix: Fix = _SET_IT_AGAIN
    severity: Severity = "note"  # while no pull is seen to fail for it
    code: Code = Code.IGNORED_CONFIG
    is_login: bool = False
    is_decisive: bool = False  # no playbook mends the symptom while this stands
    reader: str | None = None  # the runtime that does read it
    source: str | None = None  # the file from which its values can be carried over
    restates: Finding | None = None  # the refusal to read its file
    disruptions: tuple[Disruption, ...] = ()  # those of the fix, which diagnosis fills in
    # The registry's route once the fix has put the setting in force. Diagnosis tries it.
    woken_route: Callable[[], Route] | None = field(default=None, compare=False)

    def covers(self, name: str) -> bool:
        return self.registry in (name, names.EVERY_OTHER)

    @property
    def finding(self) -> Finding:
        evidence = self.place
        if self.registry not in self.place:
            evidence += f" (for {self.registry})"
        if self.disruptions:
            evidence += f" (with the fix, {describe_all(self.disruptions)})"
        return Finding(self.code, self.severity, self.reason, self.fix, evidence, self.restates)
