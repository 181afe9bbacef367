"""The kinds of daemon that the controller has told the node to look for."""

from typing import TYPE_CHECKING, Dict, List

if TYPE_CHECKING:
    from .._protocol.daemons import DaemonFacts, DaemonKind

ANY_SERVICE: "DaemonKind" = {
    "name": "service",
    "units": [],
    "process": None,
    "binaries": [],
    "api": None,
    "socket": None,
    "paths": [],
    "one_off_commands": [],
    "default_config_command": [],
    "runs_kubelet": False,
    "reports_other_version": False,
    "verifies_by_address": False,
}


class Kinds:
    def __init__(self, kinds: List["DaemonKind"]) -> None:
        self.by_unit: Dict[str, "DaemonKind"] = {}
        self.by_process: Dict[str, "DaemonKind"] = {}
        self._by_name: Dict[str, "DaemonKind"] = {}
        for kind in kinds:
            self._by_name.setdefault(kind["name"], kind)
            for unit in kind["units"]:
                self.by_unit[unit] = kind
            if kind["process"]:
                self.by_process[kind["process"]] = kind

    def of(self, daemon: "DaemonFacts") -> "DaemonKind":
        return self._by_name.get(daemon["kind"], ANY_SERVICE)

    def serves_docker_api(self, process_name: str) -> bool:
        return process_name in self.by_process and self.by_process[process_name]["api"] == "docker"
