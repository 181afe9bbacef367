"""Changing a service's flags, with one restart however many requests have a part in it."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from ....module_utils._files import Json
from ....module_utils._protocol.journal import HealthCheck
from ..._core.catalogue import Code
from ..._core.disruptions import Disruption
from ..._core.findings import BadInput, Refusal
from ..._formats.flags import Flags
from ..._formats.text import BOM
from .. import services
from ..daemon import Daemon
from ..draft import Draft
from ..plan import Plan
from ..restart_wishes import Action
from .disruptions import UnreadSettings
from .unit import Unit

# A kubelet answers on its health port before it has started its cgroup manager, which can still end it.
_STEADY_SECONDS = 5
# Repeats of these add up. Of any other flag, the last wins.
_ADDS_UP = re.compile(
    r"cluster-dns|feature-gates|node-labels|register-with-taints|tls-cipher-suites|allowed-unsafe-sysctls|vmodule"
    r"|enforce-node-allocatable|eviction-(hard|soft|soft-grace-period|minimum-reclaim)|(kube|system|qos)-reserved"
    r"|reserved-memory|manifest-url-header|.*-policy-options"
)


@dataclass(frozen=True)
class WakesFlags(Disruption):
    place: str

    def describe(self) -> str:
        return f"a broken continuation is mended at {self.place}"


class FlagsUnit(Unit, ABC):
    def __init__(self, plan: Plan, daemon: Daemon) -> None:
        super().__init__(plan, daemon)
        self._wanted: dict[str, str | None] = {}  # None for a flag that must be absent
        self.needs_restart = False

    @classmethod
    def of(cls, plan: Plan, daemon: Daemon) -> FlagsUnit:
        """The one that all of a plan's requests share."""
        return plan.before.remember(("service change", daemon.id), lambda: cls(plan, daemon))

    def set_flags(self, flags: Mapping[str, str], absent: Collection[str] = ()) -> None:
        """Names are canonical: dashes inside, none in front."""
        files, daemon = self.plan.files, self.daemon
        wanted: dict[str, str | None] = {**flags, **dict.fromkeys(absent)}
        for name, value in wanted.items():
            if self._wanted.setdefault(name, value) != value:
                message = (
                    f"Two of the settings given want different things of --{name} on {daemon.kind}."
                )
                raise BadInput(message, "Take it out of the kubelet flags, or make them agree.")
        if _unmet(services.next_flags(files, daemon), wanted):
            self._mend_continuations()
            self._edit(wanted)
        elif daemon.process and _unmet(services.current_flags(files, daemon), wanted):
            self._mend_continuations()
            self.needs_restart = True
        self.requested_flags |= wanted.keys()
        if self.needs_restart:
            self._refuse_hidden_flags()
            self.plan.restarts.want(self.daemon, "restart")
        elif self.plan.settings.activate:
            for finding in services.broken_continuations(files, daemon):
                self.plan.add(finding)

    def _refuse_hidden_flags(self) -> None:
        """systemd skips a byte-order mark in a unit, but in an environment file takes it for part of a name."""
        files = self.plan.files
        service = services.read_service(files, self.daemon)
        if service is None:
            return
        marked = {
            each.path
            for each in service.env_files
            if (files.content(each.path) or b"").startswith(BOM)
        }
        for word in service.words:
            source = (
                service.environment[word.source.variable].source if word.source.variable else None
            )
            if source and source.line == 1 and source.path in marked:
                message = f"{source.path} starts with a byte-order mark, so systemd ignores {source.variable} there."
                raise Refusal(
                    Code.BAD_FILE, message, "Save it as UTF-8 without the mark, then run again."
                )

    def _edit(self, wanted: Mapping[str, str | None]) -> None:
        files, daemon = self.plan.files, self.daemon
        service = services.read_service(files, daemon)
        written = service.flags() if service else Flags([])
        unmet = _unmet(services.next_flags(files, daemon), wanted)
        absent = [name for name in unmet if wanted[name] is None]
        if service and (hidden := [name for name in absent if name not in written]):
            message = (
                f"--{hidden[0]} comes from the program that {daemon.id} starts, not from the unit."
            )
            raise Refusal(Code.KUBELET_FLAG, message, "Remove it there.", service.executable)
        flags = {
            name: [
                *(
                    []
                    if _ADDS_UP.fullmatch(name)
                    else (each.value for each in written.all(name)[:-1])
                ),
                wanted[name],
            ]
            for name in unmet
            if name not in absent
        }
        self.needs_daemon_reload |= services.edit_flags(files, daemon, flags, absent)
        self.needs_restart = True

    def _mend_continuations(self) -> None:
        """Mending wakes flags that nobody asked for today, so it takes consent."""
        plan, daemon = self.plan, self.daemon
        broken = services.broken_continuations(plan.files, daemon)
        if not broken:
            return
        if not (plan.settings.allow_disruption and services.mend_continuations(plan.files, daemon)):
            finding = broken[0]
            offer = " Or have it mended, and those flags woken, with `-e nodemend_allow_disruption=true`."
            fix = finding.fix + ("" if plan.settings.allow_disruption else offer)
            raise Refusal(finding.code, finding.message, fix, finding.evidence)
        plan.disruptions += [WakesFlags(finding.evidence) for finding in broken]
        self.needs_daemon_reload = True

    def config_files(self, files: Draft) -> list[str]:
        return []

    def pending_edits(self, action: Action = "restart") -> list[UnreadSettings]:
        pending = services.pending_flags(self.plan.before, self.daemon)
        flags = tuple(f"--{name}" for name in pending if name not in self._wanted)
        return [UnreadSettings(self.daemon.id, flags)] if flags else []

    @property
    def was_working(self) -> bool:
        return self.daemon.process is not None

    def health(self, files: Draft, action: Action) -> list[Json]:
        return [self.answers(files), *([self._confirmation()] if files is self.plan.files else [])]

    @abstractmethod
    def answers(self, files: Draft) -> HealthCheck:
        """Return the check that the daemon serves once it has started with these files."""

    def _confirmation(self) -> Json:
        service = services.read_service(self.plan.files, self.daemon)
        written = service.flags() if service else Flags([])
        winners = [written.all(name)[-1] for name in self._wanted if name in written]
        return {
            "type": "service",
            "unit": self.daemon.id,
            "has": [
                each.spelling + ("" if each.value is None else f"={each.value}") for each in winners
            ],
            "lacks": [f"--{name}" for name, value in self._wanted.items() if value is None],
            "steady": _STEADY_SECONDS,
        }


def _unmet(flags: Flags, wanted: Mapping[str, str | None]) -> list[str]:
    def value(name: str) -> str | None:
        if name in flags and _ADDS_UP.fullmatch(name):
            return ",".join(each.value or "" for each in flags.all(name))
        return flags.get(name)

    return [name for name in wanted if value(name) != wanted[name]]
