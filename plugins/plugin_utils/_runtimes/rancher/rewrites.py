"""The `rewrite` rules of registries.yaml, by which a mirror is asked for another repository."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

from ....module_utils._protocol.probes import ProbeSpec
from ..._core.names import Image
from ..._core.route import Endpoint

# Each rule is a pattern and its replacement.
Rewrites = tuple[tuple[str, str], ...]

# In a replacement, Go writes a group as $1 or ${name}.
_GO_GROUP = re.compile(r"\$\{?(\w+)\}?")


@dataclass(frozen=True)
class RewritingEndpoint(Endpoint):
    rewrites: Rewrites = ()

    @property
    def beyond_an_entry(self) -> list[str]:
        return [*super().beyond_an_entry, "`rewrite` rules"]

    def probe_spec(self, name: str, image: Image | None) -> ProbeSpec:
        if image:
            image = replace(image, repository=self._rewrite(image.repository))
        return super().probe_spec(name, image)

    def _rewrite(self, repository: str) -> str:
        """Apply the first rule that changes the repository."""
        for pattern, go_replacement in self.rewrites:
            replacement = _GO_GROUP.sub(r"\\g<\1>", go_replacement)
            try:
                rewritten = re.sub(pattern, replacement, repository)
            except (re.error, IndexError):
                continue
            if rewritten != repository:
                return rewritten
        return repository
