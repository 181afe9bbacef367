"""Docker knows nothing of pods. The shim in front of it chooses the pause image, and finds the login for it."""

from __future__ import annotations

from collections.abc import Sequence

from ..._core import names
from ..._core.registry import Registry
from ..._core.versions import Version, parse_version
from ..._formats.flags import Flags
from ..._planning import services
from ..._planning.daemon import Daemon
from ..._planning.draft import Draft
from ..._planning.kubelet import DOCKERSHIM, PAUSE_FLAG, Kubelet, socket_path
from ..._planning.plan import Plan
from ..._planning.units.kubelet_unit import KubeletUnit
from ..interface.distribution import OwnShim
from ..interface.runtime import Runtime
from ..shared.logins import LoginFiles, search_order
from ..table import distribution_with_kubelet
from .cri_dockerd_unit import CriDockerdUnit

Defaults = tuple[tuple[Version, str], ...]

_DOCKERSHIM_DEFAULTS: Defaults = (
    ((1, 23), "k8s.gcr.io/pause:3.6"),
    ((1, 22), "k8s.gcr.io/pause:3.5"),
    ((1, 21), "k8s.gcr.io/pause:3.4.1"),
    ((1, 18), "k8s.gcr.io/pause:3.2"),
    ((1, 10), "k8s.gcr.io/pause:3.1"),
)
_CRI_DOCKERD_DEFAULTS: Defaults = (
    ((0, 3, 17), "registry.k8s.io/pause:3.10"),
    ((0, 3, 10), "registry.k8s.io/pause:3.9"),
    ((0, 2, 6), "registry.k8s.io/pause:3.6"),
    ((0, 2, 1), "k8s.gcr.io/pause:3.6"),
    ((0, 2), "k8s.gcr.io/pause:3.1"),
)


def find_shim(docker: Runtime) -> Shim | None:
    plan, kubelet = docker.plan, docker.kubelet
    declaration = distribution_with_kubelet(kubelet.daemon) if kubelet else None
    if kubelet and declaration:
        own_shim = declaration.distribution(plan, kubelet.daemon).own_shim(kubelet)
        if own_shim:
            return BundledShim(plan, kubelet.daemon, own_shim)
    if kubelet and docker.kubelet_logins and kubelet.endpoint == DOCKERSHIM:
        return Dockershim(plan, kubelet, docker.kubelet_logins)
    endpoint = kubelet.endpoint if kubelet else None
    found = plan.snapshot.of_kind("cri-dockerd")
    found.sort(key=lambda each: (socket_path(each.socket or "") != endpoint, each.is_stopped))
    return CriDockerd(plan, found[0]) if found else None


class Shim:
    pins_image = False

    def __init__(
        self, plan: Plan, daemon: Daemon, logins: LoginFiles, version: Version, defaults: Defaults
    ) -> None:
        self.logins = logins
        self._plan = plan
        self._daemon = daemon
        self._default = next((image for since, image in defaults if version >= since), None)
        self._registry: str | None = None  # that of the pause image, if the request sets one

    def image(self, files: Draft) -> str | None:
        return self._chosen_by(services.next_flags(files, self._daemon))

    @property
    def running_image(self) -> str | None:
        return self._chosen_by(services.current_flags(self._plan.before, self._daemon))

    def _chosen_by(self, flags: Flags) -> str | None:
        return flags.get(PAUSE_FLAG) or self._default

    def set_image(self, image: str) -> None:
        self._registry = names.image(image).registry
        unit_class = KubeletUnit if self._daemon.kind == "kubelet" else CriDockerdUnit
        unit_class.of(self._plan, self._daemon).set_flags({PAUSE_FLAG: image})

    def follow(self, registries: Sequence[Registry]) -> None:
        """Keep the shim's own copy of a login from outliving the one that it was made from."""
        for registry in registries:
            if registry.access.login:
                self.logins.rotate(self._plan.files, registry.name, registry.access.login)
            elif registry.absent or "login" in registry.access.remove:
                self.logins.remove(self._plan.files, registry.name)

    def ask_for_activation(self) -> None:
        if self._registry is None:
            return
        plan = self._plan
        # For five minutes it remembers the logins that it found, or that it found none.
        has_new_login = self.logins.get(plan.before, self._registry) != self.logins.get(
            plan.files, self._registry
        )
        if has_new_login and self._daemon.unit:
            plan.restarts.want(self._daemon, "restart")


class Dockershim(Shim):
    """Part of the kubelet, up to 1.23."""

    def __init__(self, plan: Plan, kubelet: Kubelet, logins: LoginFiles) -> None:
        super().__init__(plan, kubelet.daemon, logins, kubelet.version, _DOCKERSHIM_DEFAULTS)
        self._kubelet = kubelet
        self._is_in_a_snap = kubelet.daemon.kind != "kubelet"

    def image(self, files: Draft) -> str | None:
        return self.running_image if self._is_in_a_snap else super().image(files)

    @property
    def running_image(self) -> str | None:
        return self._chosen_by(self._kubelet.flags)

    def set_image(self, image: str) -> None:
        """MicroK8s keeps the flag in an args file, which the request edits along with any kubelet's flag."""
        if not self._is_in_a_snap:
            super().set_image(image)


class CriDockerd(Shim):
    """It looks for logins as the kubelet does, but never in the kubelet's directory."""

    def __init__(self, plan: Plan, daemon: Daemon) -> None:
        home = services.environment(plan.before, daemon).get("HOME", "").rstrip("/")
        paths = search_order(None, daemon.working_directory, home)
        version = parse_version(daemon.version) or ()
        super().__init__(
            plan,
            daemon,
            LoginFiles(paths, f"{home}/.docker/config.json"),
            version,
            _CRI_DOCKERD_DEFAULTS,
        )
        self.pins_image = version >= (0, 3, 10)


class BundledShim(CriDockerd):
    """The cri-dockerd inside a distribution, which has its own option for the pause image."""

    def __init__(self, plan: Plan, daemon: Daemon, own_shim: OwnShim) -> None:
        super().__init__(plan, daemon)
        self.pins_image = False  # its version cannot be seen
        self._own_shim = own_shim

    def image(self, files: Draft) -> str | None:
        return self._own_shim.pause_image(files)

    @property
    def running_image(self) -> str | None:
        return None

    def set_image(self, image: str) -> None:
        self._registry = names.image(image).registry
        self._own_shim.set_pause_image(image)
