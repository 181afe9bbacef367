"""What every runtime's planner provides, and what they share."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import ClassVar, Literal

from ....module_utils._files import Json
from ....module_utils._probe_rules import network_variables
from ..._core import names
from ..._core.catalogue import Code
from ..._core.findings import Finding, Refusal
from ..._core.registry import Login, Registry
from ..._core.route import Route, describe_route
from ..._core.versions import Version, parse_version
from ..._planning import services
from ..._planning.daemon import Daemon
from ..._planning.draft import Draft
from ..._planning.kubelet import Kubelet
from ..._planning.plan import Plan
from ..._planning.restart_wishes import Action
from ..._planning.units.unit import Unit
from ..shared.logins import LoginFiles, search_order


class Runtime(Unit, ABC):
    is_runtime = True
    name: ClassVar[str]
    engine: ClassVar[str]
    refresh: ClassVar[Action] = "restart"  # makes the daemon read its registry settings again

    def __init__(self, plan: Plan, daemon: Daemon, kubelet: Kubelet | None) -> None:
        super().__init__(plan, daemon)
        self.kubelet = kubelet
        self.is_contradicted = False  # the running daemon does not do what its files say
        self.must_serve = (
            False  # the request needs pulls to work, so a daemon that is down is started again
        )
        self.proves_pause_image = (
            False  # a request sets the pause image, and shows that the node can have it
        )
        self.named: set[str] = set()  # the registries and hosts that the request is about

    @classmethod
    def own_kubelet(cls, plan: Plan, daemon: Daemon) -> Kubelet | None:
        """The kubelet that a distribution brings along. It may be set to use some other runtime."""
        return None

    @classmethod
    def brings_runtime(cls, plan: Plan, daemon: Daemon) -> bool:
        """A distribution can be told to use another runtime, or to run no pods at all."""
        return True

    @abstractmethod
    def config_files(self, files: Draft) -> list[str]:
        """The files that the daemon reads only when it starts or reloads."""

    @abstractmethod
    def configured(self, files: Draft) -> set[str]:
        """The registries that have settings of their own."""

    @abstractmethod
    def route(self, files: Draft, name: str) -> Route:
        """The endpoints that a pull tries, in order."""

    @abstractmethod
    def set_registries(self, registries: Sequence[Registry]) -> None:
        """Edit `plan.files`. Absent registries come first, and no transport is `detect` any more."""

    @abstractmethod
    def sandbox_image(self, files: Draft) -> str | None:
        """The pause image as the files spell it, or else this version's default. None if that is not known."""

    @abstractmethod
    def set_sandbox_image(self, image: str) -> None:
        """Edit `plan.files`, where this runtime really reads it."""

    def sandbox_route(self, files: Draft, name: str) -> Route:
        """Like `route`, with the logins that the runtime finds by itself: the kubelet sends none for a sandbox."""
        return self.route(files, name)

    def store_sandbox_login(self, name: str, login: Login) -> None:
        """Called after `set_registries` has stored the same login, for a runtime that looks elsewhere for this one."""
        return

    def cgroup_driver(self, files: Draft) -> str | None:
        """`systemd` or `cgroupfs`. None if that is not known."""
        return None

    @property
    def pins_sandbox_image(self) -> bool:
        """It tells the kubelet to spare the pause image when collecting garbage."""
        return False

    def required_action(self) -> Action | None:
        """What the edits need in order to take effect."""
        return (
            "restart" if self.plan.files.is_changed(*self.config_files(self.plan.files)) else None
        )

    def pull_login(self, files: Draft, name: str) -> Login | None:
        """A login that the runtime does not keep itself, and must be sent with each pull."""
        return None

    def cannot_show_reach(self) -> str | None:
        """Why asking this runtime for a missing image tells nothing, if that is so."""
        return None

    def audit(self) -> Iterator[Finding]:
        """For diagnosis: faults that are particular to this runtime."""
        return iter(())

    def describe(self, files: Draft) -> Json:
        """Extra facts for `node_info`."""
        return {}

    @property
    def version(self) -> Version:
        version = parse_version(self.daemon.installed_version or self.daemon.version)
        if version is None:
            message = (
                f"The version of {self.name} could not be found, and its settings depend on it."
            )
            raise Refusal(
                Code.UNSUPPORTED,
                message,
                f"Check that `{self.daemon.binary or self.name} --version` works.",
            )
        return version

    @property
    def socket(self) -> str:
        return self.daemon.socket or ""

    @property
    def api(self) -> Json:
        """The part of a check that says whom to ask."""
        return {"api": self.daemon.api, "socket": self.socket}

    @property
    def network_environment(self) -> dict[str, str]:
        return network_variables(services.environment(self.plan.files, self.daemon))

    @property
    def kubelet_logins(self) -> LoginFiles | None:
        """What the kubelet finds here it sends with a pull, in place of whatever the runtime has stored."""
        if not self.kubelet:
            return None
        daemon = self.kubelet.daemon
        home = services.environment(self.plan.before, daemon).get("HOME")
        return LoginFiles(search_order(self.kubelet.root, daemon.working_directory, home))

    @property
    def is_usable(self) -> bool:
        """It runs, or will once the plan has been carried out."""
        return self.plan.settings.activate and not self.why_left_alone()

    def unsupported(self, what: str, way_out: str) -> Refusal:
        fix = f"{way_out} To leave such nodes out, give the entry a `runtimes` list."
        return Refusal(Code.UNSUPPORTED, f"{self.name} {self.daemon.version} cannot {what}.", fix)

    def files_newer_than_daemon(
        self, clock: Literal["modified", "touched"] = "modified"
    ) -> list[str]:
        """`touched` also sees a file that was copied in with its old date, but so it does a mere chmod."""
        found = {
            path: self.plan.snapshot.file(path) for path in self.config_files(self.plan.before)
        }
        return [path for path, file in found.items() if file and file[clock] > self.read_files_at]

    def ask_for_activation(self) -> None:
        """Tell the restart planner the least that the edits need, once they are all made."""
        action = self.required_action()
        if self.must_serve and not (self.daemon.is_ready and self.is_usable):
            action = "restart"
        elif self.is_contradicted:
            action = action or self.refresh
        if action:
            self.plan.restarts.want(self.daemon, action)
        elif self.is_usable:
            self._doubt_freshness()

    @property
    def was_working(self) -> bool:
        return self.daemon.is_ready

    @property
    def can_reload(self) -> bool:
        return self.daemon.is_ready

    def health(self, files: Draft, action: Action) -> list[Json]:
        return [{"type": "cri", "socket": self.socket}, *self.kubelet_health()]

    def kubelet_health(self) -> list[Json]:
        daemon = self.kubelet.daemon if self.kubelet else None
        if daemon and daemon.unit and daemon.health_port:
            return [{"type": "service", "unit": daemon.id, "health_port": daemon.health_port}]
        return []

    @property
    def reads_request_only_at_start(self) -> bool:
        return self.refresh == "restart"

    def _doubt_freshness(self) -> None:
        """File times alone justify no restart, but they do justify one after a proof has failed."""
        newer = self.files_newer_than_daemon() if self.reads_request_only_at_start else []
        if newer:
            message = (
                f"{self.name} is older than its configuration. It may not have read its settings."
            )
            fix = f"If they are not in force, review them and restart {self.daemon.id}."
            self.plan.note(Code.STALE_DAEMON, message, fix, ", ".join(newer))
        if self.must_serve and self.plan.work.proofs and self.files_newer_than_daemon("touched"):
            self.plan.restarts.want_if_proof_fails(self.daemon, self.refresh)


def routes(runtime: Runtime, files: Draft, registries: Iterable[str]) -> dict[str, str]:
    found = ((name, runtime.route(files, name)) for name in sorted(registries))
    return {
        name: describe_route(name, route)
        for name, route in found
        if route or name != names.EVERY_OTHER
    }
