# Copyright (c) The nodemend maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: _rollout
short_description: Private. The hosts and batches of a rollout's later plays
description:
  - Used by this collection's playbooks, since a play's hosts cannot depend on variables that an
    earlier play has set.
author: []
options:
  _terms:
    description:
      - V(changing) and V(serial) for the play that applies, V(reporting) for the one that reports.
      - V(with_cluster) for the batch size of a diagnosis that is given a cluster.
    required: true
"""

RETURN = r"""
_raw:
  description: Host patterns, or batch sizes.
  type: list
"""

from typing import Any

from ansible.plugins.lookup import LookupBase

from ..plugin_utils._report.host_patterns import exact_pattern
from ..plugin_utils._rollout.late_imports import import_for_cluster_diagnosis
from ..plugin_utils._rollout.rollout import Rollout, in_inventory_order

_NOBODY = ["!all"]


class LookupModule(LookupBase):  # type: ignore[misc]
    def run(
        self, terms: list[str], variables: dict[str, Any] | None = None, **kwargs: Any
    ) -> list[str] | list[int]:
        if terms == ["with_cluster"]:
            import_for_cluster_diagnosis()
            return ["100%"]
        groups = (variables or {}).get("groups", {})
        inventory = list(groups.get("all", ()))
        rollout = Rollout.latest()
        if terms == ["reporting"]:
            return _patterns(_reporting_hosts(rollout, inventory))

        batches = rollout.batches(inventory)
        if terms == ["serial"]:
            return [len(batch) for batch in batches] or [1]
        patterns = []
        for batch in batches:
            patterns += _patterns(batch)
        return patterns or _NOBODY


def _reporting_hosts(rollout: Rollout, inventory: list[str]) -> list[str]:
    """Return the nodes that must fail after the report. Without any, one host will do for it."""
    results = rollout.results()
    if not results:
        return ["localhost", *inventory]
    planned = in_inventory_order(results, inventory)
    failing = [node for node in planned if results[node].fails_run]
    return failing or planned[:1]


def _patterns(nodes: list[str]) -> list[str]:
    # Without the comma, Ansible would split the pattern at spaces and colons.
    return [f"{exact_pattern(node)}," for node in nodes]
