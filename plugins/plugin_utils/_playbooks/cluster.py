"""The variables that name a cluster, which every playbook reads."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .._core.fields import Fields
from .._core.findings import BadInput
from .variables import PODS

if TYPE_CHECKING:
    from .._cluster.kubeconfig import Source

_NEED_A_CLUSTER = ("context", *PODS)


def read_cluster(variables: Fields) -> Source | None:
    """Return None unless one is asked for: a default kubeconfig may be some other cluster's."""
    is_wanted = variables.flag("cluster")
    if is_wanted is False and "pull_secret" in variables:
        message = f"{variables.label('pull_secret')} needs the cluster, which is turned off."
        raise BadInput(message, "To prove without it, give `-e nodemend_pull_secret=`.")
    if is_wanted is False:
        return None
    path = variables.text("kubeconfig")
    if path or is_wanted:
        from .._cluster.kubeconfig import Source

        return Source(path, variables.text("context"))

    given = [name for name in _NEED_A_CLUSTER if name in variables]
    if variables.flag("drain"):
        given.append("drain")
    if given:
        fix = "Give `-e nodemend_kubeconfig=FILE`, or `-e nodemend_cluster=true`."
        raise BadInput(f"{variables.label(given[0])} needs a cluster.", fix)
    return None
