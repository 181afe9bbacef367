"""What an operator can do about a finding: follow a sentence, or run one of our playbooks."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypedDict

_NEEDS_NO_QUOTING = re.compile(r"[\w.:/@,+\[\]-]+", re.ASCII)

# What only the operator has, and must add to a command.
Need = Literal["ca", "login"]


class RemedyData(TypedDict):
    """A finding's `remedy`, as results and report.json have it."""

    playbook: str
    variables: dict[str, object]
    needs: list[Need]


@dataclass(frozen=True)
class RunPlaybook:
    """A fix that is one run of a playbook. It becomes a command line only where it is shown."""

    playbook: str
    # Their names lack the prefix `nodemend_`.
    variables: Mapping[str, object] = field(default_factory=dict, hash=False)
    lead_in: str = ""  # the words before the command
    needs: tuple[Need, ...] = ()

    def __str__(self) -> str:
        return self.worded(["inventory"], "playbooks")

    @property
    def extra_variables(self) -> dict[str, object]:
        """Return what a command or a launch must give, by their full names."""
        variables = dict(self.variables)
        if self.playbook == "apply" and "registries" in variables:
            # This list replaces the inventory's, whose `exclusive` would take the others away.
            variables["exclusive"] = False
        return {f"nodemend_{name}": value for name, value in variables.items()}

    def as_remedy(self) -> RemedyData | None:
        """Return None for a run that mends nothing, or is only an example to fill in."""
        if self.playbook in ("diagnose", "mend", "rollback") or self.lead_in:
            return None
        variables = json.loads(json.dumps(dict(self.variables)))
        return {"playbook": self.playbook, "variables": variables, "needs": list(self.needs)}

    def worded(
        self, inventories: Sequence[str], directory: str | None, limit: str | None = None
    ) -> str:
        """Return text to paste. `directory` holds the playbooks; it is None once installed."""
        words = ["ansible-playbook"]
        for inventory in inventories:
            words += ["-i", inventory]
        if directory:
            words.append(f"{directory}/{self.playbook}.yml")
        else:
            words.append(f"nodemend.k8s.{self.playbook}")
        if limit:
            words += ["--limit", limit]
        for name, value in self.extra_variables.items():
            words += ["-e", _extra_variable(name, value)]

        command = shlex.join(words)
        if self.lead_in:
            return f"{self.lead_in} {command}"
        return command


Fix = str | RunPlaybook


def _extra_variable(name: str, value: object) -> str:
    if isinstance(value, bool):
        return f"{name}={str(value).lower()}"
    if isinstance(value, str) and _NEEDS_NO_QUOTING.fullmatch(value):
        return f"{name}={value}"
    # Ansible splits `-e name=value` at spaces, so anything else travels as JSON.
    return json.dumps({name: value})
