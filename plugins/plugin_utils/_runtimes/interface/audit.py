"""What diagnosis asks of a runtime's own folder. By default, nothing is wrong."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Generic, NamedTuple, TypeVar

from ..._core.findings import Finding
from ..._core.names import EVERY_OTHER, Image, valid_registry
from ..._core.route import Endpoint, Route
from ..._planning.kubelet import Kubelet
from .runtime import Runtime
from .sandbox_setup import SandboxSetup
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

    def inexpressible(self) -> Iterable[tuple[str, str]]:
        """Return what counts for pulls, is in no route and has no variable, each with its place."""
        return ()

    def restated_edits(self) -> dict[str, object]:
        """Return variables of `apply` that say again what the daemon has not read yet."""
        edited = {name for edit in self.runtime.pending_edits() for name in edit.registries}
        valid = [name for name in sorted(edited) if name in (EVERY_OTHER, valid_registry(name))]
        return {"registries": [{"name": name} for name in valid]} if valid else {}

    def borrowed_directories(self) -> list[str]:
        """Return the directories of other runtimes that this one reads too."""
        return []

    def missing_handler(self, name: str) -> Iterable[Finding]:
        """Return a finding if it lacks the runtime handler that a pasted error names."""
        return ()

    def is_cri_switched_off(self) -> bool:
        return False

    def sandbox_setup(self) -> SandboxSetup:
        return SandboxSetup()

    # Beside its kubelet

    def version_faults(self, kubelet: Kubelet) -> Iterable[Finding]:
        return ()

    # A pull that fails

    def unpacking_faults(self) -> Iterable[Finding]:
        """Return those of its files' faults with which it can unpack no image."""
        return ()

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

    def file_for(self, name: str) -> str:
        """Return the file in which a registry's settings would count."""
        return self.runtime.config_files(self.files)[0]

    def hosts_with_logins(self) -> list[str]:
        """Return the hosts of its stored logins, if it looks one up by the host it contacts."""
        return []
