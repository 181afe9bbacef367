"""Advice that names a variable, spelt so that the playbook in question will read it.

Any advice may name an option as `-e nodemend_NAME=VALUE`, in backticks. That is its one notation.
"""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass, replace

from .._core.findings import Finding
from .._core.fixes import RunPlaybook
from .variables import (
    ACCESS,
    CA_TRUST,
    DIAGNOSIS,
    NAMED_REGISTRIES,
    PAUSE_IMAGE,
    POD_NETWORK,
    PREFIX,
    PROXY,
    ROLLOUT,
)

_OPTION = re.compile(rf"`-e {PREFIX}(?P<name>\w+)=(?P<value>[^`]*)`")
# In the lists of wanted state, these variables are keys of an entry.
_KEYS_BY_LIST = {
    "registries": {name: name for name in (*ACCESS, "image", "state")},
    "trusted_cas": {name: name.removeprefix("ca_") for name in CA_TRUST},
}
# Any other variable is one that every changing playbook reads.
_READERS = (
    ("fix_insecure_registry", NAMED_REGISTRIES),
    ("fix_pause_image", PAUSE_IMAGE),
    ("fix_ca_trust", CA_TRUST),
    ("fix_pod_network", POD_NETWORK),
    ("fix_proxy", PROXY),
    ("diagnose", DIAGNOSIS),
)


@dataclass(frozen=True)
class Vocabulary:
    playbook: str
    reads: Collection[str]
    given: Collection[str]

    def respelt(self, finding: Finding) -> Finding:
        fix = finding.fix
        if isinstance(fix, RunPlaybook) and self.playbook == "diagnose":
            return finding  # its words are about that command

        def spelling(option: re.Match[str]) -> str:
            return self._spelling(option, finding)

        if isinstance(fix, str):
            fix = _OPTION.sub(spelling, fix)
        return replace(finding, message=_OPTION.sub(spelling, finding.message), fix=fix)

    def _spelling(self, option: re.Match[str], finding: Finding) -> str:
        name = option["name"]
        if name in self.reads or name in ROLLOUT:
            return option[0]
        places = [
            f"`{_KEYS_BY_LIST[variable][name]}: {option['value']}` "
            f"in its entry of {PREFIX}{variable}"
            for variable in self._lists_with(name, finding)
        ]
        if places:
            return ", or ".join(places)
        reader = next((playbook for playbook, names in _READERS if name in names), "apply")
        return f"{option[0]} to playbooks/{reader}.yml"

    def _lists_with(self, name: str, finding: Finding) -> list[str]:
        """Return the lists of wanted state in which the option may belong."""
        lists = [
            variable
            for variable, keys in _KEYS_BY_LIST.items()
            if name in keys and variable in self.reads
        ]
        in_use = [variable for variable in lists if variable in self.given]
        if finding.entry or not in_use:
            return lists[:1]
        return in_use
