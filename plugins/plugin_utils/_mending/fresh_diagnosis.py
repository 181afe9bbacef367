"""Diagnosing a node again, before and after its change, to see which faults it still has."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import replace

from ...module_utils import _limits as limits
from .._core.catalogue import Code
from .._core.findings import Finding
from .._core.fixes import RunPlaybook
from .._core.names import Image, valid_image, valid_registry
from .._core.node_result import NodeResult
from .._core.settings import Settings
from .._core.tables import as_list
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
_END_OF_SENTENCE = re.compile(r"(?<=\.) (?=[A-Z])")


def diagnose_again(node: Node, settings: Settings, diagnosis: NodeDiagnosis) -> NodeResult:
    targets = [*diagnosis.pulls, *_targets_of(diagnosis.runs)][: limits.DIAGNOSED.most]
    query = Diagnose(
        targets,
        network=diagnosis.network,
        needed=list(_copied_images(diagnosis)),
        origins=[fault.server for fault in diagnosis.faults if fault.server],
        upgrade_to=diagnosis.upgrade_to,
    )
    as_diagnosed = replace(settings, allow_disruption=False, drain=False, warnings=())
    return flow.prepare(node, as_diagnosed, [query], []).result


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
    return _END_OF_SENTENCE.split(fault.message, maxsplit=1)[0]
