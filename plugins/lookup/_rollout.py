# Copyright (c) The nodemend maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: _rollout
short_description: Private. The hosts and batches of a rollout's later plays
description:
  - Used by this collection's playbooks, since a play's hosts cannot depend on variables that an earlier play has set.
author: The nodemend maintainers (!UNKNOWN)
options:
  _terms:
    description: V(changing) and V(serial) for the play that applies, V(reporting) for the one that reports.
    required: true
"""

RETURN = r"""
_raw:
  description: Host names, or batch sizes.
  type: list
"""

from typing import Any

from ansible.plugins.lookup import LookupBase

from ..plugin_utils._flow.rollout import Rollout

_NOBODY = ["!all"]


class LookupModule(LookupBase):  # type: ignore[misc]
    def run(self, terms: list[str], variables: dict[str, Any] | None = None, **kwargs: Any) -> list[Any]:
        inventory = list((variables or {}).get("groups", {}).get("all", ()))
        if terms == ["reporting"]:
            # With no host planned, any other must do to say so: the report never connects to it.
            return Rollout().reporters(inventory) or ["localhost", *inventory]
        batches = Rollout().batches(inventory)
        if terms == ["serial"]:
            return [len(batch) for batch in batches] or [1]
        return [node for batch in batches for node in batch] or _NOBODY
