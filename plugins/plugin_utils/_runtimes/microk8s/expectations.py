"""What a MicroK8s daemon must be seen to have once it has started with an edited file."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ....module_utils._files import sha256
from ....module_utils._protocol.journal import ServiceCheck
from ..._formats.flags import Wanted, canonical, values_of


@dataclass
class Expectations:
    checks: list[ServiceCheck] = field(default_factory=list)

    def flags(self, unit: str, wanted: Wanted, absent: Sequence[str], file: str | None) -> None:
        """Expect flags on its command line or, where that shows none, still in their `file`."""
        words = []
        for name, values in wanted.items():
            flag = f"--{canonical(name)}"
            for value in values_of(values):
                # We cannot know what a variable becomes, nor how a file quotes other characters.
                is_plain = value and "$" not in value and not (file and set(value) & set("\"'\\ "))
                words.append(f"{flag}={value}" if is_plain else flag)
        lacks = [f"--{canonical(name)}" for name in absent]
        check: ServiceCheck = {"type": "service", "unit": unit, "has": words, "lacks": lacks}
        if file:
            check["flags_file"] = file
        self.checks.append(check)

    def variables(self, unit: str, wanted: Mapping[str, str], absent: Sequence[str]) -> None:
        digests: dict[str, str | None] = dict.fromkeys(absent)
        digests.update({name: sha256(value.encode()) for name, value in wanted.items()})
        self.checks.append({"type": "service", "unit": unit, "variables": digests})

    @property
    def files(self) -> list[str]:
        return [check["flags_file"] for check in self.checks if "flags_file" in check]
