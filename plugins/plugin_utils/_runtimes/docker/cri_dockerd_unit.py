"""The unit of cri-dockerd."""

from __future__ import annotations

from ....module_utils._protocol.journal import HealthCheck
from ..._planning import services
from ..._planning.draft import Draft
from ..._planning.kubelet import socket_path
from ..._planning.units.flags_unit import FlagsUnit

_DEFAULT_SOCKET = "/run/cri-dockerd.sock"


class CriDockerdUnit(FlagsUnit):
    def answers(self, files: Draft) -> HealthCheck:
        flags = services.next_flags(files, self.daemon)
        endpoint = flags.get("container-runtime-endpoint") or _DEFAULT_SOCKET
        if endpoint.startswith("fd:"):
            return {"type": "cri", "socket": self.daemon.socket or _DEFAULT_SOCKET}
        # It binds its own socket under a passing name, which is all that /proc shows.
        return {"type": "cri", "socket": socket_path(endpoint)}
