"""The request to mend what keeps pods from the API server and from each other, and the same look for diagnosis."""

from __future__ import annotations

from ....module_utils._protocol.questions import Question
from ..._core.catalogue import Code
from ..._core.findings import Finding, NotApplicable, Refusal, Severity
from ..._core.settings import Settings
from ..._core.wording import some_of
from ..._planning.plan import Plan
from ..._planning.requests import Change
from ..kubelet_args import KubeletArgs
from . import proof
from .causes import CAUSES, PATHS, REPORTS, Cause
from .host import question
from .host_ports import HostPorts
from .ports import listing, shared
from .survey import Fault, Repair, Survey, Wanted

_MOST_LISTENERS = 30
_GIVE_THE_RANGE = "Give the cluster's real pod range with `-e nodemend_pod_cidr=...` (`pod_cidr`)."


class PodNetwork(Change):
    def __init__(self, wanted: Wanted, *, optional: bool = False) -> None:
        self.wanted = wanted
        self.optional = optional

    def questions(self, settings: Settings) -> list[Question]:
        return [question()] if settings.activate else []

    def paths(self) -> list[str]:
        return list(PATHS)

    def edit(self, plan: Plan) -> None:
        survey = self._survey = Survey(plan, self.wanted)
        if not survey.runs_kubernetes and (self.optional or not survey.has_pod_network):
            message = "This node has no kubelet, and no pod network."
            raise NotApplicable(
                Code.NO_POD_NETWORK,
                message,
                "Leave it out of the play, or install Kubernetes first.",
            )
        if complaint := survey.host.complaints.get("addresses"):
            message = "The node's own networks cannot be listed, so no range can be trusted safely."
            raise Refusal(
                Code.UNSUPPORTED,
                message,
                "Install iproute2 (iproute on RHEL), then run again.",
                complaint,
            )
        survey.look_in_named_namespaces()
        self._faults = [
            (cause, fault) for cause in (*CAUSES, *REPORTS) for fault in cause.find(survey)
        ]
        self._require_safe_range()
        self._repair = Repair(plan)
        for cause, fault in self._faults:
            self._handle(cause, fault)
        if self._repair.kubelet_flags:
            self._repair.requests.append(KubeletArgs(self._repair.kubelet_flags, are_known=True))
        for request in self._repair.requests:
            request.edit(plan)
        self._add_caveats(plan)
        self._name_listeners(plan)
        plan.returned["pod_network"] = {
            "pod_cidr": [str(network) for network in survey.networks],
            "service_cidr": [str(network) for network in survey.service_networks],
            "found": list(dict.fromkeys(cause.name for cause, _fault in self._faults)),
            "fixed": self._fixed,
        }

    def verify(self, plan: Plan) -> None:
        for request in self._repair.requests:
            request.verify(plan)
        if not plan.settings.prove:
            plan.work.proof_levels.append("none")
            return
        left = [
            (cause, fault)
            for cause, fault in self._faults
            if cause.can_cut_off_api and not self._mends(cause, fault)
        ]
        skipped = [cause.name for cause, _fault in left if cause.name in self.wanted.skip]
        if skipped and proof.failed_attempts(self._survey):
            proof.give_up(self._survey, f"it is closed now, and {skipped[0]} is skipped")
            return
        suspects = [
            str(_as_advice(cause, fault)) for cause, fault in left if fault.severity != "note"
        ]
        proof.add_proof(self._survey, suspects, restarts_proxy="proxy-mode" in self._fixed)

    def _mends(self, cause: Cause, fault: Fault) -> bool:
        return fault.mend is not None and cause.name not in self.wanted.skip

    @property
    def _fixed(self) -> list[str]:
        return list(
            dict.fromkeys(cause.name for cause, fault in self._faults if self._mends(cause, fault))
        )

    @property
    def _opens_firewall(self) -> bool:
        return any(
            fault.opens_firewall and self._mends(cause, fault) for cause, fault in self._faults
        )

    def _require_safe_range(self) -> None:
        survey = self._survey
        if (self.wanted.pod_cidr or self._opens_firewall) and (hazards := survey.hazards()):
            message = (
                "The pod range holds more than pods, so the firewall would open to other hosts too."
            )
            fix = f"{_GIVE_THE_RANGE} If this is the real one, move the pods to a range that nothing else uses."
            raise Refusal(Code.POD_NETWORK, message, fix, "; ".join(hazards))
        if self.wanted.pod_cidr and survey.pod_ranges.misses_pods(survey.host):
            stray = next(
                pod for pod in survey.host.pods if not any(pod in each for each in survey.networks)
            )
            evidence = f"{', '.join(map(str, self.wanted.pod_cidr))} was given; a pod has {stray}"
            raise Refusal(
                Code.POD_NETWORK,
                "The node's pods are not in the range that was given.",
                _GIVE_THE_RANGE,
                evidence,
            )

    def _handle(self, cause: Cause, fault: Fault) -> None:
        plan = self._repair.plan
        if fault.mend is None:
            plan.add(_as_advice(cause, fault))
        elif cause.name in self.wanted.skip:
            plan.warn(
                cause.code,
                fault.message,
                f"Left alone, since {cause.name} is skipped.",
                fault.evidence,
            )
        else:
            fault.mend(self._repair)
            plan.note(cause.code, f"{fault.message} {fault.remedy}", evidence=fault.evidence)

    def _name_listeners(self, plan: Plan) -> None:
        reachable = self._repair.reachable_ports
        if reachable and (closed := HostPorts(self._survey).closed_listeners(reachable)):
            message = "Other programs listen on the host, and stay closed to pods."
            fix = f"If pods need one, name it, as in `-e nodemend_pod_host_ports={closed[0].port}` (`pod_host_ports`)."
            plan.note(
                Code.POD_NETWORK,
                message,
                fix,
                some_of(list(dict.fromkeys(map(str, closed))), _MOST_LISTENERS),
            )
        if self._opens_firewall and (
            exposed := shared(self.wanted.pod_host_ports, HostPorts(self._survey).datastore)
        ):
            message = "The ports that were asked for include those of the cluster's datastore."
            plan.warn(
                Code.POD_NETWORK,
                message,
                "Unless that is meant, roll back and leave them out.",
                listing(exposed),
            )

    def _add_caveats(self, plan: Plan) -> None:
        ranges = self._survey.pod_ranges
        if self._opens_firewall and ranges.is_one_nodes_share:
            message = "The range that was found may be only this node's share, which leaves out pods on other nodes."
            plan.warn(Code.POD_NETWORK, message, _GIVE_THE_RANGE, str(ranges))
        if not self._survey.host.has_ipv6 and any(
            network.version == 6 for network in self.wanted.pod_cidr
        ):
            plan.note(
                Code.POD_NETWORK, "IPv6 is off on this node, so the IPv6 pod range is left out."
            )
        if not plan.settings.activate:
            message = "Firewalls and NetworkManager are checked only while they run."
            plan.note(Code.POD_NETWORK, message, "Run again on the started node.")


def _as_advice(cause: Cause, fault: Fault) -> Finding:
    """An error is for what fails a run, and whether this one fails is for the proof to say."""
    severity: Severity = "note" if fault.severity == "note" else "warning"
    return Finding(cause.code, severity, fault.message, fault.remedy, fault.evidence)
