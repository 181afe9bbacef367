"""NetworkManager's unit, which the pod network's fix reloads."""

from __future__ import annotations

from ..draft import Draft
from .unit import Unit

MAIN_FILE = "/etc/NetworkManager/NetworkManager.conf"
DROP_IN_DIRECTORY = "/etc/NetworkManager/conf.d"


class NetworkManager(Unit):
    def config_files(self, files: Draft) -> list[str]:
        return [MAIN_FILE, *files.glob(f"{DROP_IN_DIRECTORY}/*.conf")]

    def config_directories(self) -> list[str]:
        return [DROP_IN_DIRECTORY]

    @property
    def was_working(self) -> bool:
        return bool(self.daemon.process)
