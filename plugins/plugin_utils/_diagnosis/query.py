"""The request to find what is wrong with a node. It changes nothing, and looks at the node at most twice."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ...module_utils._protocol.questions import Question
from .._core.catalogue import Code
from .._core.findings import SEVERITIES, Finding, NotApplicable
from .._core.settings import Settings
from .._explain.parsed_errors import ParsedError, parse_errors
from .._features.ca_trust import audit as ca_trust_audit
from .._features.pod_network.audit import AUDIT_PATHS, audit_pod_network
from .._features.pod_network.change import PodNetwork
from .._features.pod_network.survey import Wanted
from .._planning.plan import Plan
from .._planning.requests import Query, Request
from .._planning.snapshot import Snapshot
from .._runtimes.interface.runtime import Runtime
from .._runtimes.selection import select
from . import drift, ineffective_settings, kubeadm, pasted, pause, proxies, pull_targets
from .audits import audit_paths
from .check_runner import CheckRunner
from .pull_targets import MOST_PULL_TARGETS, PullTarget
from .pull_trace import likely_questions
from .runtime_diagnosis import RuntimeDiagnosis

THRESHOLDS = ("never", *SEVERITIES)


class Diagnose(Query):
    def __init__(
        self,
        named: Sequence[PullTarget] = (),
        error: str | None = None,
        wanted: Sequence[Request] = (),
        fail_on: str = "never",
        network: Wanted | None = None,
    ) -> None:
        """`wanted` is what `apply` would ask for, and `network` what is told of the pod network."""
        self._has_error = bool(error)
        self._seen = parse_errors(error or "")
        self._leads = pull_targets.distinct(
            [*self._with_reports(named), *pull_targets.from_errors(self._seen, "pasted")]
        )
        self._origins = list(
            dict.fromkeys(each.fault.origin for each in self._seen if each.fault.origin)
        )[:MOST_PULL_TARGETS]
        self._wanted = wanted
        self._fail_on = fail_on
        self._network = network or Wanted()
        self._looked_again_at: Snapshot | None = None

    def _with_reports(self, named: Sequence[PullTarget]) -> Iterator[PullTarget]:
        """An error that is pasted beside a name is about that name, unless it has one of its own."""
        for lead in named:
            about = (
                each.fault for each in self._seen if each.fault.registry in (lead.registry, None)
            )
            of_pulls = (
                each
                for each in about
                if each.is_late or (each.code in pasted.PULL_FAULTS and not each.origin)
            )
            fault = next(of_pulls, None)
            yield pull_targets.with_fault(lead, fault) if fault else lead

    def questions(self, settings: Settings) -> list[Question]:
        first = [lead for lead in self._leads[:MOST_PULL_TARGETS] if not lead.is_sandbox]
        asked = [
            pull_targets.RECENT_PULLS,
            *PodNetwork(self._network).questions(settings),
            *(question for lead in first for question in likely_questions(lead)),
            *map(ca_trust_audit.handshake, self._origins),
            *drift.questions(self._wanted, settings),
        ]
        return [question for index, question in enumerate(asked) if question not in asked[:index]]

    def paths(self) -> list[str]:
        wanted = (path for request in self._wanted for path in request.paths())
        own = [
            *audit_paths(),
            *ineffective_settings.PATHS,
            *proxies.paths(),
            *ca_trust_audit.PATHS,
            *kubeadm.PATHS,
        ]
        return [*own, *AUDIT_PATHS, *wanted]

    def answer(self, plan: Plan) -> None:
        checks = CheckRunner()
        runtimes = checks.gather("the choice of runtime", self._runtimes, plan, checks)
        examinations = [RuntimeDiagnosis(checks, runtime) for runtime in runtimes]
        for examination in examinations:
            examination.run(self._leads, self._vague_error())
        for origin in self._origins:
            checks.check(f"the host's trust in {origin}", ca_trust_audit.host_trust, plan, origin)
        checks.check("the host's CAs", ca_trust_audit.expiring_anchors, plan)
        checks.check("the pod network", audit_pod_network, plan, self._network)
        self._account_for_error(checks, runtimes)
        if self._wanted:
            checks.check("drift", drift.drift, plan, self._wanted)
        pause_images = checks.gather(
            "the pause image", lambda: filter(None, map(pause.image_of, runtimes))
        )
        if checks.missing and self._looked_again_at is not plan.snapshot:
            self._looked_again_at = plan.snapshot
            raise checks.missing

        plan.findings += checks.findings()
        walks = [
            walk for each in examinations for walk in each.walks if walk.lead.source != "suspect"
        ]
        plan.work.record["registries"] += [walk.lead.registry for walk in walks]
        plan.returned["pulls"] = [walk.as_dict() for walk in walks]
        plan.returned["pause_image"] = ", ".join(dict.fromkeys(map(str, pause_images))) or None
        plan.returned["over_threshold"] = any(map(self._meets_threshold, plan.findings))

    def _runtimes(self, plan: Plan, checks: CheckRunner) -> list[Runtime]:
        try:
            return select(plan)
        except NotApplicable as reason:
            note = Finding(reason.finding.code, "note", reason.finding.message)
            checks.check("the choice of runtime", lambda: [note])
            return []

    def _is_nameless(self, seen: ParsedError) -> bool:
        return not (seen.fault.registry or seen.fault.origin)

    def _vague_error(self) -> str | None:
        codes = (each.fault.code for each in self._seen if self._is_nameless(each))
        return (
            None
            if self._leads
            else next((code for code in codes if code in pasted.PULL_FAULTS), None)
        )

    def _account_for_error(self, checks: CheckRunner, runtimes: Sequence[Runtime]) -> None:
        """A pasted error that names a server has been walked. Any other must match a finding, or is said not to."""
        if self._has_error and not self._seen:
            checks.check("the pasted error", pasted.not_understood)
        for seen in filter(self._is_nameless, self._seen):
            for runtime in runtimes:
                checks.check("the pasted error", pasted.missing_handler, runtime, seen)
            # A kubelet warns of this at each pod's start, so beside another error it is only noise.
            if seen.fault.code == Code.CLUSTER_DNS and checks.confirm(
                Code.CLUSTER_DNS, "note" if self._seen[1:] else "warning"
            ):
                continue
            is_walked = bool(self._leads) and seen.fault.code in (
                *pasted.PULL_FAULTS,
                Code.IMAGE_NOT_FOUND,
            )
            if not is_walked and not checks.has(*pasted.related_codes(seen.fault.code)):
                checks.check("the pasted error", pasted.not_seen, seen)

    def _meets_threshold(self, finding: Finding) -> bool:
        return self._fail_on != "never" and THRESHOLDS.index(finding.severity) >= THRESHOLDS.index(
            self._fail_on
        )
