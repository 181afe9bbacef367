"""What every runtime's planner provides, and what they share: choosing the least disruptive activation."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import ClassVar, Literal

from ...module_utils._files import Json
from ...module_utils._probe_rules import network_variables
from .. import _services as services
from .._draft import Draft
from .._findings import Finding, Refusal
from .._kubelet import Kubelet
from .._plan import Plan, unit_activation
from .._snapshot import Daemon, Version, parse_version
from .._wanted.registries import Login, Registry
from .logins import LoginFiles, search_order
from .route import Route

Action = Literal["reload", "restart"]

# Process start times are only as exact as the clock tick, and the clock may have been stepped since.
_CLOCK_SLACK = 0.05


class Runtime(ABC):
    """Methods that take `files` answer for that draft: `plan.before` is the node now, `plan.files` the node after."""

    name: ClassVar[str]
    engine: ClassVar[str]
    refresh: ClassVar[Action] = "restart"  # makes the daemon read its registry settings again

    def __init__(self, plan: Plan, daemon: Daemon, kubelet: Kubelet | None) -> None:
        self.plan = plan
        self.daemon = daemon
        self.kubelet = kubelet
        self.is_contradicted = False  # the running daemon does not do what its files say
        self.must_serve = False  # the request needs pulls to work, so a daemon that is down is started again
        self.needs_daemon_reload = False
        self.is_settled = False  # a request has planned the activation itself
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

    @property
    def pins_sandbox_image(self) -> bool:
        """It tells the kubelet to spare the pause image when collecting garbage."""
        return False

    def required_action(self) -> Action | None:
        """What the edits need in order to take effect."""
        return "restart" if self.plan.files.is_changed(*self.config_files(self.plan.files)) else None

    def validations(self) -> list[Json]:
        """Checks by the daemon's own program that it would start with the files as they are on the disk."""
        return []

    def pending_edits(self) -> list[str]:
        """Settings that are seen to differ between the files and the running daemon, besides those requested."""
        return []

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
            message = f"The version of {self.name} could not be found, and its settings depend on it."
            raise Refusal("unsupported", message, f"Check that `{self.daemon.binary or self.name} --version` works.")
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
        return LoginFiles(search_order(self.kubelet.root, daemon.process["cwd"] if daemon.process else "/", home))

    @property
    def is_usable(self) -> bool:
        """It runs, or will once the plan has been carried out."""
        return self.plan.settings.activate and not self.daemon.is_stopped

    def unsupported(self, what: str, way_out: str) -> Refusal:
        fix = f"{way_out} To leave such nodes out, give the entry a `runtimes` list."
        return Refusal("unsupported", f"{self.name} {self.daemon.version} cannot {what}.", fix)

    def files_newer_than_daemon(self, clock: Literal["modified", "touched"] = "modified") -> list[str]:
        """`touched` also sees a file that was copied in with its old date, but so it does a mere chmod."""
        process = self.daemon.process
        found = {path: self.plan.snapshot.file(path) for path in self.config_files(self.plan.before)}
        started = process["started"] + _CLOCK_SLACK if process else float("inf")
        return [path for path, file in found.items() if file and file[clock] > started]

    def settle(self) -> None:
        """Plan the activation, once all edits are made."""
        if self.is_settled:
            return
        action = self.required_action()
        if self.must_serve and not self.daemon.is_ready:
            action = "restart"
        elif self.is_contradicted:
            action = action or self.refresh
        if not self.is_usable:
            self.plan.validations += self.validations() if action else []
            self._leave_stopped(action)
        elif action:
            self.activate(action)
        else:
            self._doubt_freshness()

    def activate(self, action: Action) -> None:
        if not self.daemon.unit:
            message = f"{self.name} needs a {action}, but no systemd unit runs it."
            fix = "Write the files alone with `-e nodemend_activate=false` (`activate`), and restart it yourself."
            raise Refusal("unsupported", message, fix)
        self.plan.validations += self.validations()
        self.plan.disruptions += self.disruptions(action)
        must_be_idle = self.restart_stops_containers and not self.plan.settings.allow_disruption
        if action == "restart" and must_be_idle and self.daemon.is_ready:
            self.plan.preflight.append({"type": "idle", **self.api})
        if action == "restart" and self.daemon.is_ready and not self.is_contradicted:
            self._note_newer_files("The restart also takes up whatever was edited since the daemon started.")
        self.plan.activate(*self.activations(action))

    def activations(self, action: Action) -> tuple[Json, Json]:
        """The activation and its undo."""
        unit, reload = self.daemon.unit or {}, self.needs_daemon_reload
        return (
            unit_activation(unit, action, self.health(self.plan.files), daemon_reload=reload, was_down=False),
            unit_activation(
                unit, action, self.health(self.plan.before), daemon_reload=reload, was_down=not self.was_working
            ),
        )

    @property
    def was_working(self) -> bool:
        """An undo must then find it healthy again."""
        return self.daemon.is_ready

    def health(self, files: Draft) -> list[Json]:
        return [{"type": "cri", "socket": self.socket}, *self.kubelet_health()]

    def kubelet_health(self) -> list[Json]:
        daemon = self.kubelet.daemon if self.kubelet else None
        if daemon and daemon.unit and daemon.live.get("health_port"):
            return [{"type": "service", "unit": daemon.id, "health_port": daemon.live["health_port"]}]
        return []

    @property
    def restart_stops_containers(self) -> bool:
        return (self.daemon.unit or {}).get("kill_mode") not in ("process", "none")

    def disruptions(self, action: Action) -> list[str]:
        found = self.pending_edits() if self.daemon.is_ready else []
        if action == "reload":
            return found
        daemon = self.daemon
        if self.restart_stops_containers and daemon.containers:
            found.append(f"restarting {daemon.id} stops {_containers(daemon.containers)}")
        if daemon.installed_version and parse_version(daemon.installed_version) != parse_version(daemon.version):
            found.append(f"restarting {daemon.id} moves it from {daemon.version} to {daemon.installed_version}")
        for docker in self.plan.snapshot.of_kind("docker"):
            is_bound = docker.id in (daemon.unit or {}).get("dependents", ())
            if is_bound and docker.containers and not docker.live.get("config", {}).get("live-restore"):
                found.append(f"restarting {daemon.id} restarts {docker.id}, and stops {_containers(docker.containers)}")
        return found

    def _leave_stopped(self, action: Action | None) -> None:
        if self.plan.settings.activate and (action or self.must_serve):
            self.plan.is_pending = True
            message = f"{self.daemon.id} is stopped and stays stopped, so its settings are not proven."
            self.plan.warn("service-stopped", message, f"They take effect with `systemctl start {self.daemon.id}`.")

    @property
    def reads_request_only_at_start(self) -> bool:
        return self.refresh == "restart"

    def _doubt_freshness(self) -> None:
        """File times alone justify no restart, but they do justify one after a proof has failed."""
        if self.reads_request_only_at_start:
            self._note_newer_files("It may not have read its settings.")
        if not (self.must_serve and self.plan.proofs and self.daemon.unit and self.files_newer_than_daemon("touched")):
            return
        if self.plan.settings.allow_disruption or not self.disruptions(self.refresh):
            forward, undo = self.activations(self.refresh)
            self.plan.offer_remedy({**forward, "validations": self.validations()}, undo)

    def _note_newer_files(self, consequence: str) -> None:
        if newer := self.files_newer_than_daemon():
            message = f"{self.name} is older than its configuration. {consequence}"
            self.plan.note("stale-daemon", message, evidence=", ".join(newer))


def _containers(count: int) -> str:
    return f"{count} running container{'' if count == 1 else 's'}"
