"""The query for what is wrong with a node. It looks at the node three times at most."""

from __future__ import annotations

import copy
import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from ...module_utils._protocol.questions import Question
from .._core.catalogue import Code
from .._core.cluster_facts import ClusterFacts
from .._core.findings import SEVERITIES, Finding, NotApplicable, Severity
from .._core.names import EVERY_OTHER, Image
from .._core.node_result import PodStart
from .._core.settings import Settings
from .._core.stuck_pods import NodePods
from .._core.upgrade_targets import Targets
from .._explain.fault import Fault
from .._explain.parsed_errors import parse_errors
from .._features.ca_trust import audit as ca_trust_audit
from .._features.pod_network.audit import AUDIT_PATHS, audit_pod_network
from .._features.pod_network.change import PodNetwork
from .._features.pod_network.state import PodNetworkOptions
from .._features.runtime_proxy.change import first_questions as proxy_questions
from .._guards.lent_logins import given_secret
from .._planning.cgroups import ONLY_UNDER_CGROUP_V2
from .._planning.plan import Plan
from .._planning.questions import running_images_question
from .._planning.requests import Change, Query
from .._planning.snapshot import Snapshot
from .._runtimes import likely_places
from .._runtimes.interface.kubelet_startup import SWAPS
from .._runtimes.interface.runtime import Runtime
from .._runtimes.selection import select
from . import (
    drift,
    ineffective_settings,
    kubeadm,
    kubelet_settings,
    pasted_errors,
    pause_image_pull,
    pod_targets,
    progress_deadline,
    pull_targets,
    secret_faults,
    unexplained,
    unpulled_images,
)
from .audits import audit_paths
from .check_runner import CheckRunner
from .dockers_errors import DockersErrors
from .pod_verdicts import PodCheck
from .pods import FAILING_SANDBOXES
from .pull_targets import MOST_PULL_TARGETS, PullTarget
from .runtime_diagnosis import NO_RUNTIME_IN_USE, RuntimeDiagnosis
from .sandbox import pasted as pasted_sandbox_errors
from .sandbox.causes import PATHS as SANDBOX_PATHS
from .startup.check import StartCheck
from .startup.failing import TROUBLES, UNSTEADY_UNITS
from .startup.state import SIGNS_OF_DAMAGE
from .tracing import likely_questions

THRESHOLDS = ("never", *SEVERITIES)

# One is usual. A file that was not read ahead costs another.
_MOST_FURTHER_LOOKS = 2


class Diagnose(Query):
    def __init__(
        self,
        named: Sequence[PullTarget] = (),
        error: str | None = None,
        wanted: Sequence[Change] = (),
        fail_on: str = "never",
        network: PodNetworkOptions | None = None,
        *,
        may_pull: bool = False,
        needed: Sequence[Image] = (),
        origins: Sequence[str] = (),
        upgrade_to: Targets = (),
    ) -> None:
        """`wanted` is what `apply` would ask for, and `network` is what is told of pods' ranges.

        `needed` are images that the node must have, since their pods never pull.
        `origins` are servers that some other program than a runtime failed to verify.
        """
        self._named = named
        self._needed = needed
        self._given_origins = origins
        self._stuck: NodePods | None = None
        self._wanted = wanted
        self._fail_on = fail_on
        self._upgrade_to = upgrade_to
        self._may_pull = may_pull
        self._network = network or PodNetworkOptions()
        self._further_looks: Counter[Snapshot] = Counter()
        self._read_error(error or "")

    def _read_error(self, text: str) -> None:
        self._error_text = text
        self._errors = parse_errors(text)
        self._unpulled = [*self._needed, *unpulled_images.images_in(text)]
        targets = [self._with_pasted_error(target) for target in self._named]
        targets += pull_targets.from_errors(self._errors, "pasted")
        self._targets = pull_targets.distinct(targets)
        pasted = [error.fault.origin for error in self._errors if error.fault.origin]
        self._origins = list(dict.fromkeys([*self._given_origins, *pasted]))[:MOST_PULL_TARGETS]

    def in_cluster(self, cluster: ClusterFacts) -> Diagnose:
        query = copy.copy(self)
        # For `mend`, what a pod's events say is no better than pasted text.
        if cluster.pods and not cluster.is_for_mend:
            query._stuck = cluster.pods
            texts = (self._error_text, pod_targets.sandbox_words(cluster.pods))
            query._read_error("\n\n".join(filter(None, texts)))
        query._targets = pod_targets.with_those_of_cluster(query._targets, cluster)
        return query

    def _with_pasted_error(self, target: PullTarget) -> PullTarget:
        """An error that is pasted beside a name is about that name, unless it has its own."""
        for error in self._errors:
            fault = error.fault
            is_of_a_pull = fault.code in pasted_errors.PULL_FAULTS and not fault.origin
            if fault.registry in (target.registry, None) and (fault.is_late or is_of_a_pull):
                return target.with_fault(fault)
        return target

    def questions(self, settings: Settings) -> list[Question]:
        questions: list[Question] = [pull_targets.RECENT_PULLS, UNSTEADY_UNITS, FAILING_SANDBOXES]
        questions.append(unpulled_images.RECENT_REFUSALS)
        questions += [TROUBLES, SIGNS_OF_DAMAGE, progress_deadline.CANCELLED_PULLS]
        if self._error_text:
            questions.append(unexplained.RECENT_ERRORS)
        questions += PodNetwork(self._network).questions(settings)
        if self._upgrade_to:
            questions.append(running_images_question())
        questions += proxy_questions(settings)
        for target in self._targets[:MOST_PULL_TARGETS]:
            if not target.is_sandbox:
                questions += likely_questions(target)
        questions += [secret_faults.look_behind(each) for each in self._targets if each.keyring]
        questions += [ca_trust_audit.handshake(origin) for origin in self._origins]
        questions += drift.questions(self._wanted, settings)

        distinct = {json.dumps(question, sort_keys=True): question for question in questions}
        return list(distinct.values())

    def paths(self) -> list[str]:
        paths = [
            *audit_paths(),
            *likely_places.paths(),
            *ineffective_settings.PATHS,
            *ca_trust_audit.PATHS,
            *kubeadm.PATHS,
            *AUDIT_PATHS,
            *SANDBOX_PATHS,
            ONLY_UNDER_CGROUP_V2,
            *kubelet_settings.PATHS,
            SWAPS,
        ]
        for change in self._wanted:
            paths += change.paths()
        return paths

    def answer(self, plan: Plan) -> None:
        checks = CheckRunner()
        runtimes = checks.gather("the choice of runtime", _runtimes, plan, checks)
        checks.check("the kubelet's settings", kubelet_settings.faults, plan)
        checks.check("the deadline of pulls", progress_deadline.faults, plan)
        starts = StartCheck(checks, plan, runtimes, self._error_text)
        starts.run()
        faults = [error.fault for error in self._errors]
        of_docker = DockersErrors(plan, runtimes, faults, self._error_text)
        checks.check("the pasted error", of_docker.findings)
        asked = of_docker.others_among(self._targets)
        nameless = [fault for fault in self._nameless_faults() if fault not in of_docker.set_aside]
        traces = []
        verdicts = []
        # `mend` tries these again, and no pod waits for one that only the journal has.
        left_out = ("suspect", "journal") if self._stuck else ("suspect",)
        pods = PodCheck(checks, self._stuck or NodePods())
        for runtime in runtimes:
            diagnosis = RuntimeDiagnosis(checks, runtime, self._error_text, starts.explained)
            wanted = checks.gather("the inventory", drift.pull_targets, runtime, self._wanted)
            wanted = [pod_targets.with_secret(each, given_secret(plan.settings)) for each in wanted]
            targets = [replace(target, may_pull=self._may_pull) for target in asked + wanted]
            diagnosis.run(targets, self._vague_error(nameless))
            checks.check("unpulled images", unpulled_images.findings, runtime, self._unpulled)
            pods.take_in(runtime, diagnosis)
            starts.quote_beside_audit(runtime)
            starts.check_state(runtime, diagnosis.pods_start)
            verdicts.append(diagnosis.pods_start)
            traces += [trace for trace in diagnosis.traces if trace.target.source not in left_out]

        traced = [trace.target for trace in traces]
        checks.check("the pull secret", pod_targets.unused_secret, plan.settings, traced)
        for origin in self._origins:
            checks.check(f"the host's trust in {origin}", ca_trust_audit.host_trust, plan, origin)
        checks.check("the host's CAs", ca_trust_audit.expiring_anchors, plan)
        checks.check("the pod network", audit_pod_network, plan, self._network)
        self._account_for_errors(
            plan, checks, runtimes, nameless, is_explained=starts.explains_pasted
        )
        if self._wanted:
            checks.check("drift", drift.drift, plan, self._wanted)
        if self._upgrade_to:
            from .upgrade.check import UpgradeCheck  # most runs never need it

            UpgradeCheck(checks, plan, runtimes, self._upgrade_to, traces).run()
        pause_images = checks.gather("the pause image", pause_image_pull.images_of, runtimes)

        further_look = checks.further_look()
        if further_look and self._further_looks[plan.snapshot] < _MOST_FURTHER_LOOKS:
            self._further_looks[plan.snapshot] += 1
            raise further_look

        if self._stuck:
            plan.returned["pods"] = pods.conclude()
        for finding in checks.findings():
            plan.add(finding)
        plan.pods_start = PodStart.of_all(verdicts or [NO_RUNTIME_IN_USE])
        plan.work.record["registries"] += [trace.target.registry for trace in traces]
        plan.returned["pulls"] = [
            trace.as_dict() for trace in traces if trace.target.registry != EVERY_OTHER
        ]
        image_names = dict.fromkeys(str(image) for image in pause_images)
        plan.returned["pause_image"] = ", ".join(image_names) or None
        plan.returned["over_threshold"] = self._is_over_threshold(plan.findings)

    def _nameless_faults(self) -> list[Fault]:
        """Return the pasted faults that name no server."""
        faults = [error.fault for error in self._errors]
        return [fault for fault in faults if not (fault.registry or fault.origin)]

    def _vague_error(self, nameless: Sequence[Fault]) -> Code | None:
        """Return the code of a pasted pull error, if nothing tells which registry it is about."""
        if self._targets:
            return None
        for fault in nameless:
            if fault.code in pasted_errors.PULL_FAULTS:
                return fault.code
        return None

    def _account_for_errors(
        self,
        plan: Plan,
        checks: CheckRunner,
        runtimes: Sequence[Runtime],
        nameless: Sequence[Fault],
        *,
        is_explained: bool,
    ) -> None:
        """Match each pasted error that was not traced to a finding, or say that none fits."""
        still_logged = []
        if self._error_text:
            still_logged = checks.gather(
                "the pasted error", unexplained.still_logged, plan, self._error_text
            )
        checks.check("the pasted error", unexplained.findings, still_logged, checks)
        is_explained |= pasted_sandbox_errors.explains_text(checks, self._error_text)
        if self._error_text and not (self._errors or still_logged or is_explained):
            checks.add(pasted_errors.NOT_UNDERSTOOD)
        for fault in nameless:
            if unpulled_images.has_answered(runtimes, fault):
                continue
            for runtime in runtimes:
                checks.check("the pasted error", pasted_errors.missing_handler, runtime, fault)
            if not self._is_accounted_for(checks, fault):
                is_current = any(line.code == fault.code for line in still_logged)
                checks.add(pasted_errors.unaccounted(fault, is_still_logged=is_current))

    def _is_accounted_for(self, checks: CheckRunner, fault: Fault) -> bool:
        if fault.code == Code.CLUSTER_DNS:
            # A kubelet warns of this at each pod's start, so beside another error it is only noise.
            severity: Severity = "note" if len(self._errors) > 1 else "warning"
            if checks.raise_notes(Code.CLUSTER_DNS, severity):
                return True
        if self._targets and fault.code in (*pasted_errors.PULL_FAULTS, Code.IMAGE_NOT_FOUND):
            return True  # the trace of a named pull has answered it
        if pasted_sandbox_errors.explains_fault(checks, fault):
            return True
        return checks.has(*pasted_errors.related_codes(fault.code))

    def _is_over_threshold(self, findings: list[Finding]) -> bool:
        if self._fail_on == "never":
            return False
        threshold = THRESHOLDS.index(self._fail_on)
        return any(THRESHOLDS.index(finding.severity) >= threshold for finding in findings)


def _runtimes(plan: Plan, checks: CheckRunner) -> list[Runtime]:
    if kubelet_settings.asks_wrong_socket(plan):
        return []  # whatever is wrong with that runtime is beside the point
    try:
        return select(plan)
    except NotApplicable as reason:
        checks.add(Finding(reason.finding.code, "note", reason.finding.message))
        return []
