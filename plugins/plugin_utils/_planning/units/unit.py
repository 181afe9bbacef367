"""A systemd service, as the restart planner sees it. Runtimes and the other daemons that we know refine this."""

from __future__ import annotations

import posixpath

from ....module_utils._files import Json
from ..._core.catalogue import Code
from ..._core.disruptions import Disruption
from ..._core.findings import Finding
from .. import services
from ..daemon import Daemon
from ..draft import Draft
from ..plan import Plan
from ..restart_wishes import Action
from .disruptions import UnreadSettings

# Process start times are only as exact as the clock tick, and the clock may have been stepped since.
_CLOCK_SLACK = 0.05
_STEADY_SECONDS = 3
# A service that has run for less may be between two crashes.
_SETTLED_SECONDS = 60
_CONFIG_FLAGS = ("config", "config-file", "c")


class Unit:
    """Methods that take `files` answer for that draft: `plan.before` is the node now, `plan.files` the node after."""

    is_runtime = False

    def __init__(self, plan: Plan, daemon: Daemon) -> None:
        self.plan = plan
        self.daemon = daemon
        self.needs_daemon_reload = False
        self.requested_flags: set[str] = (
            set()
        )  # an earlier edit of these is what the request wants anyway

    # What it reads

    def config_files(self, files: Draft) -> list[str]:
        """The files that the daemon reads only when it starts or reloads, besides its unit's."""
        flags = services.current_flags(files, self.daemon)
        named = [flags.get(name) or "" for name in _CONFIG_FLAGS]
        return [path for path in named if posixpath.isabs(path) and not files.is_directory(path)]

    def config_directories(self) -> list[str]:
        """Those from which the loss of a file changes its settings."""
        return []

    @property
    def read_files_at(self) -> float:
        """When the running daemon read its files, as it started."""
        process = self.daemon.process
        return float(process["started"] + _CLOCK_SLACK) if process else float("inf")

    def pending_edits(self, action: Action = "restart") -> list[UnreadSettings]:
        """Settings that are seen to differ between the files and the running daemon, besides those requested."""
        return []

    def reports_on(self, path: str, action: Action) -> bool:
        """The daemon reports all that the action takes from this path, so `pending_edits` has any difference."""
        return False

    # What state it is in

    def why_left_alone(self) -> Finding | None:
        """Why it gets its files and no activation, if that is so."""
        if not self.daemon.is_stopped:
            return None
        message = f"{self.daemon.id} is stopped and stays stopped, so its settings are not proven."
        fix = f"They take effect with `systemctl start {self.daemon.id}`."
        return Finding(Code.SERVICE_STOPPED, "warning", message, fix)

    @property
    def is_slow(self) -> bool:
        """It runs and has not answered in time, so nothing is known of what it does."""
        return self.daemon.is_slow

    @property
    def was_working(self) -> bool:
        """An undo must then find it healthy again."""
        daemon = self.daemon
        if not daemon.unit or daemon.unit["state"] != "active":
            return False
        age = self.plan.snapshot.now - daemon.process["started"] if daemon.process else 0
        return age > _SETTLED_SECONDS or services.is_oneshot(self.plan.before, daemon)

    # What a restart does

    @property
    def stops_its_containers(self) -> bool:
        """It does so itself when it ends, wherever their monitors run."""
        return False

    def moved_storage(self) -> list[str]:
        """The settings, changed by this plan, with which it would no longer find the containers that it has."""
        return []

    def displaced_pods(self) -> list[Disruption]:
        """What it would do to running pods once it has this plan's settings."""
        return []

    @property
    def serves_api(self) -> bool:
        """Kubernetes's API on this node pauses while it restarts."""
        return self.daemon.id in ("kube-apiserver.service", "etcd.service")

    @property
    def belongs_to_control_plane(self) -> bool:
        return self.serves_api

    @property
    def route_wait(self) -> int:
        """Seconds for which its launcher will wait for a default route that the node lacks."""
        return 0

    @property
    def can_reload(self) -> bool:
        """A reload does now what it should."""
        return True

    # How it is checked

    def validations(self) -> list[Json]:
        """Checks by the daemon's own program that it would start with the files as they are on the disk."""
        return []

    def health(self, files: Draft, action: Action) -> list[Json]:
        """For a oneshot service, systemctl's own verdict is all that there is."""
        if services.is_oneshot(self.plan.before, self.daemon):
            return []
        return [
            {
                "type": "service",
                "unit": self.daemon.id,
                "steady": _STEADY_SECONDS if action == "restart" else 0,
            }
        ]

    def reload_through(self, files: Draft) -> Json | None:
        """A file's `path`, and the `content` that it must hold during a reload if that is not its own."""
        return None
