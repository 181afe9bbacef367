"""Choosing which of a node's remedies to apply, and planning them as one transaction."""

from __future__ import annotations

from dataclasses import dataclass, replace

from .._core.catalogue import Code
from .._core.findings import SEVERITIES, Finding, Refusal
from .._core.fixes import RunPlaybook
from .._core.node_result import NodeResult
from .._core.settings import Settings
from .._flow import flow
from .._flow.flow import Prepared
from .._flow.node import Node
from .._planning.plan import Plan
from .._planning.requests import Change
from .._runtimes.table import runtime_names
from .account import Account, Remedy
from .diagnosis import NodeDiagnosis
from .fresh_diagnosis import diagnose_again, for_mend, is_confirmed, needs_confirming
from .merging import RequestReader, requests_for
from .supplies import Supplies
from .vocabulary import is_exclusive, is_free_form, is_wanted_state

_MOST_TRIED_ALONE = 20  # each costs a look at the node
_UNCONFIRMED = "The node as it is now does not call for this remedy, so diagnose it again."
_PAUSE_IMAGE_UNUSED = (
    "The pause image that was given is not used, since the diagnosis was made without it. "
    "Run playbooks/fix_pause_image.yml to set it."
)
_NOT_EXCLUSIVE = (
    "Its remedy takes away the registries that the inventory does not list, "
    "so `mend` needs nodemend_exclusive to be true, as `diagnose` had it."
)
_NOT_DIAGNOSED = Finding(
    Code.NOT_CHECKED, "note", "The diagnosis did not look at this node, so it was left alone."
)


class _NoChange(Change):
    """Planning any change begins with undoing one that was interrupted."""

    def edit(self, plan: Plan) -> None:
        pass


@dataclass(frozen=True)
class Mending:
    diagnosis: NodeDiagnosis
    supplies: Supplies
    read_requests: RequestReader
    is_exclusive: bool = False

    def prepare(self, node: Node, settings: Settings, secrets: list[str]) -> Prepared:
        remedies = _remedies_of(self.diagnosis)
        remarks = (*settings.warnings, *self.supplies.notes_on_unused())
        if not self.diagnosis.was_seen:
            remarks += (_NOT_DIAGNOSED,)
        settings = replace(settings, runtime=_runtime(settings, remedies), warnings=remarks)
        if settings.cluster:
            settings = replace(settings, cluster=for_mend(settings.cluster, self.diagnosis))
        account = Account(self.diagnosis, settings, secrets)
        self._tell_of_unused_pause_image(account)
        remedies = self._supplied(remedies, account)
        if any(needs_confirming(remedy.run) for remedy in remedies):
            fresh = diagnose_again(node, settings, self.diagnosis)
            if not fresh.has_plan:
                return Prepared(fresh, sequel=account.settle)
            if any(finding.code == Code.INTERRUPTED for finding in fresh.findings):
                return self._prepare_recovery(node, settings, secrets)
            account.seen = fresh
            remedies = self._confirmed(remedies, fresh, account)

        # Nothing is asked of a node for which there is nothing to do.
        prepared = Prepared(NodeResult(settings.change, "skipped", list(settings.warnings)))
        if account.seen:
            prepared = Prepared(
                replace(account.seen, findings=list(settings.warnings), returned={})
            )
        if remedies:
            prepared = self._plan_what_fits(node, remedies, account) or prepared
        return replace(prepared, sequel=account.settle)

    def _prepare_recovery(self, node: Node, settings: Settings, secrets: list[str]) -> Prepared:
        """A half-made change can hide the fault. The flow prepares again once that is undone."""
        recovery = flow.prepare(node, settings, [_NoChange()], secrets)
        has_ended_meanwhile = recovery.result.status == "ok"
        return self.prepare(node, settings, secrets) if has_ended_meanwhile else recovery

    def _tell_of_unused_pause_image(self, account: Account) -> None:
        if self.supplies.has_pause_image and not any(map(is_wanted_state, self.diagnosis.runs)):
            for fault in self.diagnosis.faults:
                if fault.code == Code.PAUSE_IMAGE and not fault.remedy:
                    account.leave(fault, _PAUSE_IMAGE_UNUSED)

    def _supplied(self, remedies: list[Remedy], account: Account) -> list[Remedy]:
        supplied = []
        for fault, run in remedies:
            lack = self.supplies.lack(run)
            if is_exclusive(run) and not self.is_exclusive:
                lack = _NOT_EXCLUSIVE
            if lack:
                account.leave(fault, lack)
                continue
            variables = {**run.variables, **self.supplies.variables_for(run)}
            given = {name: value for name, value in variables.items() if value is not None}
            supplied.append(Remedy(fault, replace(run, variables=given)))
        return supplied

    def _confirmed(
        self, remedies: list[Remedy], fresh: NodeResult, account: Account
    ) -> list[Remedy]:
        confirmed = []
        for remedy in remedies:
            is_called_for = not needs_confirming(remedy.run) or is_confirmed(remedy.fault, fresh)
            if is_called_for or self._is_malformed(remedy.run):
                confirmed.append(remedy)
            else:
                account.leave_if_still_found(remedy.fault, _UNCONFIRMED)
        return confirmed

    def _is_malformed(self, run: RunPlaybook) -> bool:
        """Such a run goes on to planning, which refuses it and says why."""
        if is_free_form(run):
            return False
        try:
            self.read_requests(run)
        except Refusal:
            return True
        return False

    def _plan_what_fits(
        self, node: Node, remedies: list[Remedy], account: Account
    ) -> Prepared | None:
        """Plan all the remedies or, if that is refused, those that are not."""
        together = self._plan(node, remedies, account)
        if not _is_refused(together):
            account.applied = remedies
            return together
        if len(remedies) == 1 or len(remedies) > _MOST_TRIED_ALONE:
            account.refuse(remedies, together.result)
            return together

        accepted = None
        for remedy in remedies:
            attempt = self._plan(node, [*account.applied, remedy], account)
            if _is_refused(attempt):
                account.refuse([remedy], attempt.result)
            else:
                account.applied.append(remedy)
                accepted = attempt
        return accepted or together

    def _plan(self, node: Node, remedies: list[Remedy], account: Account) -> Prepared:
        settings = account.settings
        try:
            requests = requests_for([remedy.run for remedy in remedies], self.read_requests)
        except Refusal as refusal:
            return Prepared(NodeResult(settings.change, "refused", refusal.findings))
        return flow.prepare(node, settings, requests, account.secrets)


def _is_refused(prepared: Prepared) -> bool:
    """A node that could not be looked at has not refused any remedy."""
    result = prepared.result
    if result.has_plan or result.status == "unreachable":
        return False
    return bool(prepared.machine) or result.gravest_finding.code == Code.BAD_INPUT


def _remedies_of(diagnosis: NodeDiagnosis) -> list[Remedy]:
    """The errors' come first, so that they win over a warning's."""
    faults = sorted(diagnosis.faults, key=lambda each: -SEVERITIES.index(each.severity))
    return [Remedy(fault, fault.fix) for fault in faults if isinstance(fault.fix, RunPlaybook)]


def _runtime(settings: Settings, remedies: list[Remedy]) -> str:
    """Return the runtime that was diagnosed, unless the operator names one."""
    for remedy in remedies:
        diagnosed = remedy.run.variables.get("runtime")
        if settings.runtime == "auto" and diagnosed in ("all", *runtime_names()):
            return str(diagnosed)
    return settings.runtime
