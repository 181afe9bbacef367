"""One daemon of the node, as it was observed."""

from __future__ import annotations

from dataclasses import dataclass, field

from ...module_utils._files import Json


@dataclass(frozen=True, eq=False)
class Daemon:
    """One runtime, kubelet or helper, as `module_utils/_discovery/daemons.py` found it."""

    id: str
    kind: str
    api: str | None
    unit: Json | None
    process: Json | None
    env: dict[str, str]
    binary: str | None
    socket: str | None
    live: Json
    shims: int
    version: str | None
    installed_version: str | None = None
    default_config: str | None = None  # what a containerd 1.x prints as its defaults, if a file is newer than it
    binary_identity: list[int] | None = None
    env_digests: dict[str, str] = field(default_factory=dict)  # of every variable that its process has
    # Containers' monitors on the node, by whether they run in this unit's cgroup.
    monitors_inside: int = 0
    monitors_outside: int = 0

    @classmethod
    def described_as(cls, found: Json) -> Daemon:
        return cls(**{key: value for key, value in found.items() if key != "paths"})

    @property
    def is_stopped(self) -> bool:
        """Not running because nobody asked it to, as opposed to failing to start."""
        return not self.process and (self.unit is None or self.unit["state"] in ("inactive", "deactivating"))

    @property
    def is_ready(self) -> bool:
        return bool(self.live.get("ready"))

    @property
    def containers(self) -> int:
        return int(self.live.get("containers") or self.shims)
