"""Changing the flags of a kubelet or of cri-dockerd, with one restart however many requests have a part in it."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping

from ..module_utils._files import Json
from . import _services as services
from ._draft import Draft
from ._findings import BadInput, Refusal
from ._formats.flags import Flags
from ._formats.text import BOM
from ._kubelet import Kubelet, socket_path
from ._plan import Plan, unit_activation
from ._snapshot import Daemon

CODE = "kubelet-flag"
# A kubelet answers on its health port before it has started its cgroup manager, which can still end it.
_STEADY_SECONDS = 5
# Repeats of these add up. Of any other flag, the last wins.
_ADDS_UP = re.compile(
    r"cluster-dns|feature-gates|node-labels|register-with-taints|tls-cipher-suites|allowed-unsafe-sysctls|vmodule"
    r"|enforce-node-allocatable|eviction-(hard|soft|soft-grace-period|minimum-reclaim)|(kube|system|qos)-reserved"
    r"|reserved-memory|manifest-url-header|.*-policy-options"
)


def reload_units(plan: Plan) -> None:
    reload = {"name": "daemon-reload", "action": "command", "argv": ["systemctl", "daemon-reload"]}
    plan.activate(reload, reload)


def restart_if_running(plan: Plan, unit_name: str) -> None:
    """For a stopped service this does nothing now. A rollback repeats it, and by then it may have been started."""
    argv = ["systemctl", "try-restart", "--no-block", unit_name]
    restart = {"name": f"try-restart.{unit_name}", "action": "command", "argv": argv}
    plan.activate(restart, restart)


class ServiceChange:
    def __init__(self, plan: Plan, daemon: Daemon) -> None:
        self._plan = plan
        self._daemon = daemon
        self._wanted: dict[str, str | None] = {}  # None for a flag that must be absent
        self._needs_daemon_reload = False
        self._is_settled = False
        self.needs_restart = False

    @classmethod
    def of(cls, plan: Plan, daemon: Daemon) -> ServiceChange:
        """The one that all of a plan's requests share."""
        return plan.before.remember(("service change", daemon.id), lambda: cls(plan, daemon))

    def set_flags(self, flags: Mapping[str, str], absent: Collection[str] = ()) -> None:
        """Names are canonical: dashes inside, none in front."""
        files, daemon = self._plan.files, self._daemon
        wanted: dict[str, str | None] = {**flags, **dict.fromkeys(absent)}
        for name, value in wanted.items():
            if self._wanted.setdefault(name, value) != value:
                message = f"Two of the settings given want different things of --{name} on {daemon.kind}."
                raise BadInput(message, "Take it out of the kubelet flags, or make them agree.")
        if _unmet(services.next_flags(files, daemon), wanted):
            self._mend_continuations()
            self._edit(wanted)
        elif daemon.process and _unmet(services.current_flags(files, daemon), wanted):
            self._mend_continuations()
            self.needs_restart = True
        if self.needs_restart:
            self._refuse_hidden_flags()

    def _refuse_hidden_flags(self) -> None:
        """systemd skips a byte-order mark in a unit, but in an environment file takes it for part of a name."""
        files = self._plan.files
        service = services.read_service(files, self._daemon)
        if service is None:
            return
        marked = {each.path for each in service.env_files if (files.content(each.path) or b"").startswith(BOM)}
        for word in service.words:
            source = service.environment[word.source.variable].source if word.source.variable else None
            if source and source.line == 1 and source.path in marked:
                message = f"{source.path} starts with a byte-order mark, so systemd ignores {source.variable} there."
                raise Refusal("bad-file", message, "Save it as UTF-8 without the mark, then run again.")

    def _edit(self, wanted: Mapping[str, str | None]) -> None:
        files, daemon = self._plan.files, self._daemon
        service = services.read_service(files, daemon)
        written = service.flags() if service else Flags([])
        unmet = _unmet(services.next_flags(files, daemon), wanted)
        absent = [name for name in unmet if wanted[name] is None]
        if service and (hidden := [name for name in absent if name not in written]):
            message = f"--{hidden[0]} comes from the program that {daemon.id} starts, not from the unit."
            raise Refusal(CODE, message, "Remove it there.", service.executable)
        flags = {
            name: [*([] if _ADDS_UP.fullmatch(name) else (each.value for each in written.all(name)[:-1])), wanted[name]]
            for name in unmet
            if name not in absent
        }
        self._needs_daemon_reload |= services.edit_flags(files, daemon, flags, absent)
        self.needs_restart = True

    def _mend_continuations(self) -> None:
        """Mending wakes flags that nobody asked for today, so it takes consent."""
        plan, daemon = self._plan, self._daemon
        broken = services.broken_continuations(plan.files, daemon)
        if not broken:
            return
        if not (plan.settings.allow_disruption and services.mend_continuations(plan.files, daemon)):
            finding = broken[0]
            offer = " Or have it mended, and those flags woken, with `-e nodemend_allow_disruption=true`."
            fix = finding.fix + ("" if plan.settings.allow_disruption else offer)
            raise Refusal(finding.code, finding.message, fix, finding.evidence)
        plan.disruptions += [f"a broken continuation is mended at {finding.evidence}" for finding in broken]
        self._needs_daemon_reload = True

    def settle(self) -> None:
        """Plan the restart, once all edits are made."""
        plan, daemon, unit = self._plan, self._daemon, self._daemon.unit
        if self._is_settled or not plan.settings.activate:
            return
        if not self.needs_restart:
            for finding in services.broken_continuations(plan.files, daemon):
                plan.add(finding)
            return
        self._is_settled = True
        if not unit:
            message = f"{daemon.kind} needs a restart, but no systemd unit runs it."
            fix = "Write the files alone with `-e nodemend_activate=false` (`activate`), and restart it yourself."
            raise Refusal("unsupported", message, fix)
        daemon_reload = self._needs_daemon_reload or unit["needs_daemon_reload"]
        if reason := self._why_not_to_start():
            plan.is_pending = True
            plan.warn("service-stopped", f"{daemon.id} {reason}, so its settings are not proven.")
            if self._needs_daemon_reload:
                reload_units(plan)
            restart_if_running(plan, daemon.id)
            return
        plan.disruptions += self._disruptions()
        self._start_runtimes_first()
        forward = [*self._health(plan.files), self._confirmation()]
        plan.activate(
            unit_activation(unit, "restart", forward, daemon_reload=daemon_reload, was_down=False),
            unit_activation(
                unit, "restart", self._health(plan.before), daemon_reload=daemon_reload, was_down=not self._is_up
            ),
        )

    def _why_not_to_start(self) -> str | None:
        plan, daemon = self._plan, self._daemon
        if daemon.is_stopped:
            return "is stopped and stays stopped"
        drafts = (plan.before, plan.files) if daemon.kind == "kubelet" else ()
        if drafts and not any(Kubelet(files, daemon).is_configured for files in drafts):
            return "cannot start until the node joins a cluster"
        return None

    @property
    def _is_up(self) -> bool:
        daemon = self._daemon
        can_answer = daemon.kind == "kubelet" and Kubelet(self._plan.before, daemon).health_port
        return bool(daemon.process and (daemon.live.get("health_port") or not can_answer))

    def _disruptions(self) -> list[str]:
        daemon = self._daemon
        found = []
        if pending := [name for name in services.pending_flags(self._plan.before, daemon) if name not in self._wanted]:
            found.append(f"restarting {daemon.id} takes up an earlier edit of --{', --'.join(pending)}")
        if daemon.process and daemon.process["binary_replaced"]:
            found.append(f"restarting {daemon.id} moves it to a program that was installed since it started")
        return found

    def _start_runtimes_first(self) -> None:
        """Otherwise this service goes first, since a runtime's own restart ends by checking on the kubelet."""
        for runtime in self._plan.runtimes.values():
            if runtime.must_serve and not runtime.daemon.is_ready and not runtime.is_settled:
                runtime.settle()
                runtime.is_settled = True

    def _health(self, files: Draft) -> list[Json]:
        daemon = self._daemon
        if daemon.kind != "kubelet":
            # Unless systemd gives it its socket, it binds one under a passing name, which is all that /proc shows.
            endpoint = services.next_flags(files, daemon).get("container-runtime-endpoint") or "/run/cri-dockerd.sock"
            return [{"type": "cri", "socket": daemon.socket if endpoint.startswith("fd:") else socket_path(endpoint)}]
        return [{"type": "service", "unit": daemon.id, "health_port": Kubelet.at_next_start(files, daemon).health_port}]

    def _confirmation(self) -> Json:
        service = services.read_service(self._plan.files, self._daemon)
        written = service.flags() if service else Flags([])
        winners = [written.all(name)[-1] for name in self._wanted if name in written]
        return {
            "type": "service",
            "unit": self._daemon.id,
            "has": [each.spelling + ("" if each.value is None else f"={each.value}") for each in winners],
            "lacks": [f"--{name}" for name, value in self._wanted.items() if value is None],
            "steady": _STEADY_SECONDS,
        }


def _unmet(flags: Flags, wanted: Mapping[str, str | None]) -> list[str]:
    def value(name: str) -> str | None:
        if name in flags and _ADDS_UP.fullmatch(name):
            return ",".join(each.value or "" for each in flags.all(name))
        return flags.get(name)

    return [name for name in wanted if value(name) != wanted[name]]
