"""What diagnosis asks of a runtime's own folder. By default, nothing is wrong."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Generic, NamedTuple, TypeVar

from ..._core.findings import Finding
from ..._core.names import Image
from ..._core.route import Endpoint, Route
from ..._planning.kubelet import Kubelet
from .runtime import Runtime
from .unread_setting import UnreadSetting

R_co = TypeVar("R_co", bound=Runtime, covariant=True)


class FileCheck(NamedTuple):
    """Each is run by itself, so that a file which one cannot read hides nothing from another."""

    subject: str  # names the check if it has to be left out
    run: Callable[[], Iterable[Finding]]


class Lookalike(NamedTuple):
    """A file in which people put registry settings by mistake."""

    path: str
    proper_path: str


class Audit(Generic[R_co]):
    """Where a fix is a `RunPlaybook`, diagnosis rehearses it before it is shown."""

    def __init__(self, runtime: R_co) -> None:
        self.runtime = runtime
        self.files = runtime.plan.before

    # The runtime by itself

    def file_checks(self) -> list[FileCheck]:
        return []

    def unread_settings(self) -> Iterable[UnreadSetting]:
        """Return the registry settings in its own files that it does not read."""
        return ()

    def borrowed_directories(self) -> list[str]:
        """Return the directories of other runtimes that this one reads too."""
        return []

    def missing_handler(self, name: str) -> Iterable[Finding]:
        """Return a finding if it lacks the runtime handler that a pasted error names."""
        return ()

    # Beside its kubelet

    def version_faults(self, kubelet: Kubelet) -> Iterable[Finding]:
        return ()

    def cgroup_driver_faults(self, of_runtime: str, of_kubelet: str) -> Iterable[Finding]:
        """Return what follows from the two having these different drivers."""
        return ()

    # A pull that fails

    def route_as_taken(self, name: str, image: Image | None, route: Route) -> Route:
        """Return the route that a pull really takes. Planners keep an entry as it was meant."""
        return route

    def wrong_paths(self, name: str, endpoint: Endpoint) -> Iterable[UnreadSetting]:
        """Return the reasons for which an endpoint may lack every image."""
        return ()

    def misread_entries(
        self, name: str, endpoint: Endpoint, code: str | None
    ) -> Iterable[UnreadSetting]:
        """Return the entries that do not do what was meant, and could cause this failure."""
        return ()

    def lookalike_files(self, name: str) -> Iterable[Lookalike]:
        return ()

    def hosts_with_logins(self) -> list[str]:
        """Return the hosts of its stored logins, if it looks one up by the host it contacts."""
        return []

    def where_to_set_proxy(self) -> str:
        return f"with `systemctl edit {self.runtime.daemon.id}`"
