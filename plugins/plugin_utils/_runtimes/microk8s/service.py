"""The units of the MicroK8s snap, each of which starts through a launcher script."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ....module_utils._files import Json
from ..._core.catalogue import Code
from ..._core.disruptions import Disruption
from ..._core.findings import Finding
from ..._core.versions import parse_version
from ..._formats.flags import canonical, values_of
from ..._planning.daemon import Daemon
from ..._planning.draft import Draft
from ..._planning.plan import Plan
from ..._planning.restart_wishes import Action
from ..._planning.units.admission import displaced_pods
from ..._planning.units.unit import Unit
from .snap import ARGS, COMPONENTS, Snap, SnapKubelet

CONTROL_PLANE = (
    "kube-apiserver",
    "kube-scheduler",
    "kube-controller-manager",
    "etcd",
    "k8s-dqlite",
)
# Up to 1.24, these launchers wait this many seconds for a default route. Later ones wait for ten.
_ROUTE_WAITS = {"containerd": 120, "apiserver": 120, "proxy": 120, "kubelite": 240}
# What a launcher is given to rewrite its files, where it cannot be seen when it gave way to its daemon.
_LAUNCHER_SECONDS = 2
_CLOCK_TICK = 0.02
# A launcher runs for a while before its daemon has read a flag, so one without a health port is watched for longer.
_STEADY_SECONDS, _STEADY_SECONDS_UNASKED = 5, 10
_DEFAULT_HEALTH_PORT = 10248


class SnapUnit(Unit):
    """What holds for containerd's unit and for the others."""

    @property
    def snap(self) -> Snap:
        return self.plan.before.remember("snap", lambda: Snap(self.plan.before))

    @property
    def short_name(self) -> str:
        return self.daemon.id.removeprefix("snap.microk8s.daemon-").removesuffix(".service")

    @property
    def read_files_at(self) -> float:
        """A launcher rewrites some of its files before it starts its daemon, under the same process id."""
        launched = (self.daemon.process or {}).get("second_thread_started")
        return launched + _CLOCK_TICK if launched else super().read_files_at + _LAUNCHER_SECONDS

    def why_left_alone(self) -> Finding | None:
        # A restart of kubelite would even clear the marker.
        if self.snap.is_stopped:
            message = "MicroK8s is stopped and stays stopped, so its settings are not proven."
            return Finding(
                Code.SERVICE_STOPPED, "warning", message, "They take effect with `microk8s start`."
            )
        return super().why_left_alone()

    @property
    def belongs_to_control_plane(self) -> bool:
        return not self.snap.is_worker

    @property
    def serves_api(self) -> bool:
        restarted = {self.daemon.id, *self.daemon.dependents}
        return not self.snap.is_worker and any(
            self.snap.unit_of(service) in restarted for service in CONTROL_PLANE
        )

    @property
    def route_wait(self) -> int:
        version = parse_version(self.snap.version)
        if self.plan.snapshot.has_default_route or not version or version >= (1, 25):
            return 0
        return _ROUTE_WAITS.get(self.short_name, 0)


class SnapService(SnapUnit):
    """Any of them but containerd's."""

    def __init__(self, plan: Plan, daemon: Daemon) -> None:
        super().__init__(plan, daemon)
        self._must_have: list[str] = []
        self._must_lack: list[str] = []

    def expect_flags(self, flags: Mapping[str, str | list[str]], absent: Sequence[str]) -> None:
        """On its command line after the restart. Of a flag with a variable in it, only the name is compared."""
        for name, values in flags.items():
            for value in values_of(values):
                flag = f"--{canonical(name)}"
                self._must_have.append(f"{flag}={value}" if value and "$" not in value else flag)
        self._must_lack += [f"--{canonical(name)}" for name in absent]

    def config_files(self, files: Draft) -> list[str]:
        services = [
            service for service in COMPONENTS if self.snap.unit_of(service) == self.daemon.id
        ]
        paths = [
            f"{ARGS}/{name}" for name in (*services, self.short_name, f"{self.short_name}-env")
        ]
        kubelet = self._kubelet(files)
        paths += kubelet.config_paths if kubelet else []
        return [path for path in dict.fromkeys(paths) if not files.is_directory(path)]

    def _kubelet(self, files: Draft) -> SnapKubelet | None:
        has_kubelet = self.daemon.id == self.snap.unit_of("kubelet")
        return SnapKubelet.find(self.plan.snapshot, files) if has_kubelet else None

    def displaced_pods(self) -> list[Disruption]:
        old, new = self._kubelet(self.plan.before), self._kubelet(self.plan.files)
        return displaced_pods(self.plan.snapshot, old, new) if old and new else []

    @property
    def was_working(self) -> bool:
        kubelet = self._kubelet(self.plan.before)
        # Discovery sees no flag of kubelite's, so it can have asked only on the default port.
        was_asked = kubelet is not None and kubelet.health_port == _DEFAULT_HEALTH_PORT
        was_unwell = was_asked and not self.daemon.health_port
        return (self.daemon.unit or {}).get("state") == "active" and not was_unwell

    def health(self, files: Draft, action: Action) -> list[Json]:
        kubelet = self._kubelet(files)
        port = kubelet.health_port if kubelet else None
        steady = _STEADY_SECONDS if port else _STEADY_SECONDS_UNASKED
        check: Json = {
            "type": "service",
            "unit": self.daemon.id,
            "health_port": port,
            "steady": steady,
        }
        if files is self.plan.files and (self._must_have or self._must_lack):
            check |= {"has": self._must_have, "lacks": self._must_lack}
        return [check]
