"""The variables that say which of a cluster's pods and secrets a playbook reads."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING

from .._cluster.pull_secrets import given_name
from .._cluster.wishes import PodWishes
from .._cluster.workloads import Scope
from .._core.fields import Fields

if TYPE_CHECKING:
    from .._mending.diagnosis import NodeDiagnosis

# With one of these, a diagnosis has a subject of its own, and can do without the pods.
_SUBJECTS = ("image", "registry", "error", "error_file", "upgrade_to")


def read_wishes(
    variables: Fields, reads: Collection[str], diagnosis: NodeDiagnosis | None
) -> PodWishes:
    """`diagnosis` is the one that `mend` was given."""
    secret = given_name(variables) if "pull_secret" in reads else None
    if "workload" not in reads:
        return PodWishes(secret)
    scope = Scope.read(variables)
    if diagnosis is None:
        has_subject = any(name in variables for name in _SUBJECTS)
        return PodWishes(secret, scope, may_go_without=has_subject and not scope.is_narrowed)
    if any(target.source == "pod" for target in diagnosis.pulls):
        return PodWishes(secret, scope, may_go_without=True, is_for_mend=True)
    return PodWishes(secret)
