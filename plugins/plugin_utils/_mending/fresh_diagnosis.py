"""Diagnosing a node again, before and after its change, to see which faults it still has."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import replace

from ...module_utils import _limits as limits
from .._core.catalogue import Code
from .._core.cluster_facts import ClusterFacts
from .._core.findings import Finding
from .._core.fixes import RunPlaybook
from .._core.names import Image, valid_image, valid_registry
from .._core.node_result import NodeResult
from .._core.settings import Settings
from .._core.stuck_pods import PodPull
from .._core.tables import as_list
from .._core.wording import first_sentence
from .._diagnosis.pod_targets import with_those_of_cluster
from .._diagnosis.pull_targets import PullTarget
from .._diagnosis.query import Diagnose
from .._flow import flow
from .._flow.node import Node
from .diagnosis import NodeDiagnosis
from .supplies import server_of
from .vocabulary import is_free_form, is_wanted_state, wishes

# These look for the fault themselves, and change nothing on a node that lacks it.
_SELF_CHECKING = ("fix_pod_network", "migrate_containerd")
# These decide whom a node trusts, and where its images come from.
_CHOICES = (
    "ca_endpoints",
    "ca_fingerprint",
    "pause_image",
    "preload",
    "proxy",
    "state",
    "transport",
)


def diagnose_again(node: Node, settings: Settings, diagnosis: NodeDiagnosis) -> NodeResult:
    pulled = {target.image for target in diagnosis.pulls if target.image}
    of_remedies = [target for target in _targets_of(diagnosis.runs) if target.image not in pulled]
    targets = [*diagnosis.pulls, *of_remedies][: limits.DIAGNOSED.most]
    query = Diagnose(
        targets,
        network=diagnosis.network,
        needed=list(_copied_images(diagnosis)),
        origins=[fault.server for fault in diagnosis.faults if fault.server],
        upgrade_to=diagnosis.upgrade_to,
    )
    as_diagnosed = replace(settings, allow_disruption=False, drain=False, warnings=())
    return flow.prepare(node, as_diagnosed, [query], []).result


def for_mend(cluster: ClusterFacts, diagnosis: NodeDiagnosis) -> ClusterFacts:
    """Return the facts with the diagnosed pulls, as their pods or `pull_secret` would make them."""
    cluster = replace(cluster, is_for_mend=True)
    targets = with_those_of_cluster(diagnosis.pulls, cluster)
    # The operator's secret comes before the pods' own.
    pulls = [
        PodPull(target.image, target.keyring)
        for target in sorted(targets, key=lambda target: target.source == "pod")
        if target.image and target.keyring
    ]
    return replace(cluster, pulls=tuple(pulls))


def _targets_of(runs: list[RunPlaybook]) -> Iterator[PullTarget]:
    for run in runs:
        image = valid_image(str(run.variables.get("image") or ""))
        registry = valid_registry(str(run.variables.get("registry") or ""))
        if image:
            yield PullTarget(image.registry, image)
        elif registry:
            yield PullTarget(registry)


def _copied_images(diagnosis: NodeDiagnosis) -> Iterator[Image]:
    """Yield the images that were missed though no pull failed, as under the policy Never."""
    pulled = {target.image for target in diagnosis.pulls}
    for fault in diagnosis.faults:
        if fault.code == Code.MISPLACED_IMAGE and isinstance(fault.fix, RunPlaybook):
            entries = as_list(fault.fix.variables.get("preload"))
            images = [
                valid_image(str(each.get("name"))) for each in entries if isinstance(each, dict)
            ]
            yield from (image for image in images if image and image not in pulled)


def needs_confirming(run: RunPlaybook) -> bool:
    return run.playbook not in _SELF_CHECKING and not is_wanted_state(run)


def is_confirmed(fault: Finding, fresh: NodeResult) -> bool:
    """Return whether the node as it is now calls for the fault's remedy."""
    findings = found_again(fault, fresh.findings) or fresh.findings
    proposed = [
        _what_it_chooses(each.fix) for each in findings if isinstance(each.fix, RunPlaybook)
    ]
    return isinstance(fault.fix, RunPlaybook) and _what_it_chooses(fault.fix) in proposed


def _what_it_chooses(run: RunPlaybook) -> str:
    """The rest may differ, as between a pull that is named and one that was only logged."""
    chosen = wishes(run)
    if not is_free_form(run):
        chosen = {name: value for name, value in chosen.items() if name in _CHOICES}
    return json.dumps([run.playbook, server_of(run), chosen], sort_keys=True, default=str)


def found_again(fault: Finding, findings: list[Finding]) -> list[Finding]:
    cause = cause_of(fault)
    return [each for each in findings if each.code == fault.code and cause_of(each) == cause]


def cause_of(fault: Finding) -> str:
    """Return the first sentence of its message. The others may be advice, which AWX rewords."""
    return first_sentence(fault.message)
