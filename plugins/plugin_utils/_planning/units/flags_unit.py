"""Changing a service's flags, with one restart however many requests have a part in it."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from ....module_utils._protocol.journal import HealthCheck
from ..._core.catalogue import Code
from ..._core.disruptions import Disruption
from ..._core.findings import BadInput, Refusal
from ..._formats.flags import Flags
from .. import services
from ..daemon import Daemon
from ..draft import Draft
from ..plan import Plan
from ..restart_wishes import Action
from .disruptions import UnreadSettings
from .unit import Unit

# A kubelet answers on its health port before it starts its cgroup manager, which can still end it.
_STEADY_SECONDS = 5
# Repeats of these add up. Of any other flag, the last wins.
_ADDS_UP = re.compile(
    r"cluster-dns|feature-gates|node-labels|register-with-taints|tls-cipher-suites"
    r"|allowed-unsafe-sysctls|vmodule|enforce-node-allocatable"
    r"|eviction-(hard|soft|soft-grace-period|minimum-reclaim)|(kube|system|qos)-reserved"
    r"|reserved-memory|manifest-url-header|.*-policy-options"
)

WantedFlags = dict[str, str | None]  # None for a flag that must be absent


@dataclass(frozen=True)
class WakesFlags(Disruption):
    place: str

    def describe(self) -> str:
        return f"a broken continuation is mended at {self.place}"


class FlagsUnit(Unit, ABC):
    def __init__(self, plan: Plan, daemon: Daemon) -> None:
        super().__init__(plan, daemon)
        self._wanted: WantedFlags = {}
        self.needs_restart = False

    @classmethod
    def of(cls, plan: Plan, daemon: Daemon) -> FlagsUnit:
        """Return the one that all of a plan's requests share."""
        return plan.before.remember(("flags unit", daemon.id), lambda: cls(plan, daemon))

    def set_flags(self, flags: Mapping[str, str], absent: Collection[str] = ()) -> None:
        """Names have dashes inside, and none in front."""
        files = self.plan.files
        daemon = self.daemon
        wanted: WantedFlags = {**flags, **dict.fromkeys(absent)}
        self._add_to_wanted(wanted)

        if _unmet(services.next_flags(files, daemon), wanted):
            self._mend_continuations()
            self._edit(wanted)
            self.needs_restart = True
        elif daemon.process and _unmet(services.current_flags(files, daemon), wanted):
            self._mend_continuations()
            self.needs_restart = True
        self.requested_flags.update(wanted)

        if self.needs_restart:
            self._refuse_hidden_flags()
            self.plan.restarts.want(daemon, "restart")
        elif self.plan.settings.activate:
            for finding in services.broken_continuations(files, daemon):
                self.plan.add(finding)

    def _add_to_wanted(self, wanted: WantedFlags) -> None:
        for name, value in wanted.items():
            if name in self._wanted and self._wanted[name] != value:
                message = (
                    "Two of the settings given want different things "
                    f"of --{name} on {self.daemon.kind}."
                )
                raise BadInput(message, "Take it out of the kubelet flags, or make them agree.")
            self._wanted[name] = value

    def _edit(self, wanted: WantedFlags) -> None:
        files = self.plan.files
        service = services.read_service(files, self.daemon)
        written = self._written_flags()

        to_set: dict[str, list[str | None]] = {}
        to_remove = []
        for name in _unmet(services.next_flags(files, self.daemon), wanted):
            if wanted[name] is None:
                to_remove.append(name)
            elif _ADDS_UP.fullmatch(name):
                to_set[name] = [wanted[name]]
            else:
                overridden = [flag.value for flag in written.all(name)[:-1]]
                to_set[name] = [*overridden, wanted[name]]

        for name in to_remove:
            if service and name not in written:
                message = (
                    f"--{name} comes from the program that {self.daemon.id} starts, "
                    "not from the unit."
                )
                raise Refusal(Code.KUBELET_FLAG, message, "Remove it there.", service.executable)
        if services.edit_flags(files, self.daemon, to_set, to_remove):
            self.needs_daemon_reload = True

    def _written_flags(self) -> Flags:
        service = services.read_service(self.plan.files, self.daemon)
        return service.flags() if service else Flags([])

    def _mend_continuations(self) -> None:
        """Mending wakes flags that nobody asked for today, so it takes consent."""
        plan = self.plan
        broken = services.broken_continuations(plan.files, self.daemon)
        if not broken:
            return
        if not plan.settings.allow_disruption:
            fix = (
                f"{broken[0].fix} Or have it mended, and those flags woken, "
                "with `-e nodemend_allow_disruption=true`."
            )
            raise Refusal.of(replace(broken[0], fix=fix))
        if not services.mend_continuations(plan.files, self.daemon):
            raise Refusal.of(broken[0])
        plan.disruptions += [WakesFlags(finding.evidence) for finding in broken]
        self.needs_daemon_reload = True

    def _refuse_hidden_flags(self) -> None:
        """In an environment file, systemd takes a byte-order mark for part of the first name."""
        files = self.plan.files
        service = services.read_service(files, self.daemon)
        if service is None:
            return
        marked_paths = [
            env_file.path
            for env_file in service.env_files
            if files.has_byte_order_mark(env_file.path)
        ]
        for word in service.words:
            if not word.source.variable:
                continue
            source = service.environment[word.source.variable].source
            if source.line == 1 and source.path in marked_paths:
                message = (
                    f"{source.path} starts with a byte-order mark, "
                    f"so systemd ignores {source.variable} there."
                )
                fix = "Save it as UTF-8 without the mark, then run again."
                raise Refusal(Code.BAD_FILE, message, fix)

    # For the restart planner

    def config_files(self, files: Draft) -> list[str]:
        return []

    def pending_edits(self, action: Action = "restart") -> list[UnreadSettings]:
        pending = services.pending_flags(self.plan.before, self.daemon)
        flags = tuple(f"--{name}" for name in pending if name not in self._wanted)
        return [UnreadSettings(self.daemon.id, flags)] if flags else []

    @property
    def was_working(self) -> bool:
        return self.daemon.process is not None

    def health(self, files: Draft, action: Action) -> list[HealthCheck]:
        checks = [self.answers(files)]
        if files is self.plan.files:
            checks.append(self._has_wanted_flags())
        return checks

    @abstractmethod
    def answers(self, files: Draft) -> HealthCheck:
        """Return the check that the daemon serves once it has started with these files."""

    def _has_wanted_flags(self) -> HealthCheck:
        written = self._written_flags()
        words = []
        for name in self._wanted:
            if name in written:
                flag = written.all(name)[-1]
                words.append(
                    flag.spelling if flag.value is None else f"{flag.spelling}={flag.value}"
                )
        return {
            "type": "service",
            "unit": self.daemon.id,
            "has": words,
            "lacks": [f"--{name}" for name, value in self._wanted.items() if value is None],
            "steady": _STEADY_SECONDS,
        }


def _unmet(flags: Flags, wanted: WantedFlags) -> list[str]:
    return [name for name, value in wanted.items() if _effective_value(flags, name) != value]


def _effective_value(flags: Flags, name: str) -> str | None:
    if name in flags and _ADDS_UP.fullmatch(name):
        return ",".join(flag.value or "" for flag in flags.all(name))
    return flags.get(name)
