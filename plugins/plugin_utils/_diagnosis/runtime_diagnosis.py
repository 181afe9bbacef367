"""The examination of one runtime: its audit, then each pull that there is a reason to walk."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from .._core.catalogue import Code
from .._core.findings import Finding
from .._core.names import valid_registry
from .._features.kubelet_args import audit_kubelet
from .._features.pause_image.audit import audit_pause_image
from .._guards.cgroup_drivers import disagreement
from .._runtimes.interface.runtime import Runtime
from .._runtimes.interface.unread_setting import UnreadSetting
from . import daemons, expiry, pause, pull_findings, pull_targets, unread_settings
from .audits import audit_of
from .check_runner import CheckRunner
from .pull_targets import MOST_PULL_TARGETS, PullTarget
from .pull_trace import PullTrace, walk
from .remedies import with_rehearsed_fix, with_rehearsed_setting_fix


class RuntimeDiagnosis:
    def __init__(self, checks: CheckRunner, runtime: Runtime) -> None:
        self._checks = checks
        self._runtime = runtime
        self._strays: list[UnreadSetting] = []
        self.walks: list[PullTrace] = []

    def run(self, asked: Sequence[PullTarget], vague_error: str | None) -> None:
        """`vague_error` is the code of a pasted error that names no registry."""
        check, gather, runtime = self._checks.check, self._checks.gather, self._runtime
        if daemons.is_unused(runtime) and not asked:
            note = Finding(
                Code.SERVICE_STOPPED,
                "note",
                f"{runtime.name} is installed but not in use, so it is left out.",
            )
            check("the runtime", lambda: [note])
            return
        has_bad_files = self._audit()
        if not runtime.daemon.is_ready and not has_bad_files:
            check("the daemon's log", daemons.why_down, runtime.plan, runtime.daemon, runtime.name)
        self._strays = gather("settings that nothing reads", self._own_strays)
        self._strays += gather(
            "other runtimes' settings", unread_settings.of_other_runtimes, runtime
        )
        check("settings that nothing reads", self._stray_findings)

        pause_image = next(iter(gather("the pause image", lambda: [pause.image_of(runtime)])), None)
        followed = [*asked, *gather("the journal", self._logged)]
        of_pause = [
            each
            for each in followed
            if each.is_sandbox or (each.image and each.image == pause_image)
        ]
        followed = [each for each in followed if each not in of_pause or not pause_image]
        found = []
        for lead in self._capped(
            [*followed, *gather("the node's registries", self._suspects, vague_error)]
        ):
            found += check(
                f"the pull from {lead.registry}", self._follow, replace(lead, is_sandbox=False)
            )
        gather(
            "the pause image", pause.stand_in_copy, runtime
        )  # asked now, to share the second look
        check("the pause image", pause.audit, runtime, of_pause)
        found += check("the pause image", audit_pause_image, runtime)
        is_known_stale = any(
            each.code == Code.STALE_DAEMON and each.severity != "note" for each in found
        )
        if not (is_known_stale or has_bad_files):  # a restart into bad files is no advice to give
            check("the running daemon", daemons.staleness, runtime)
        check("certificates", expiry.of_registries, runtime)
        self._examine_kubelet()

    def _audit(self) -> bool:
        """Whether it found an error."""
        found = []
        for file_check in audit_of(self._runtime).file_checks():
            found += self._checks.check(file_check.subject, self._rehearsed, file_check.run)
        return any(each.severity == "error" for each in found)

    def _examine_kubelet(self) -> None:
        check, runtime, kubelet = self._checks.check, self._runtime, self._runtime.kubelet
        if not kubelet:
            return
        check("the kubelet", audit_of(runtime).version_faults, kubelet)
        check("the kubelet", audit_kubelet, runtime.plan, kubelet)
        check("the cgroup driver", self._rehearsed, self._cgroup_driver_faults)
        daemon = kubelet.daemon
        # A kubelet exits by itself while its runtime is down.
        is_failing = (
            daemon is not runtime.daemon and not daemon.health_port and not daemon.is_stopped
        )
        if (
            is_failing
            and runtime.daemon.is_ready
            and not self._checks.has(Code.KUBELET_FLAG, Code.CGROUP_DRIVER)
        ):
            check("the kubelet's log", daemons.why_kubelet_fails, runtime.plan, daemon)

    def _rehearsed(self, find: Callable[[], Iterable[Finding]]) -> Iterator[Finding]:
        for finding in find():
            yield with_rehearsed_fix(self._runtime.plan, finding)

    def _cgroup_driver_faults(self) -> Iterable[Finding]:
        runtime = self._runtime
        drivers = runtime.kubelet and disagreement(runtime, runtime.plan.before, runtime.kubelet)
        if not drivers:
            return ()
        return audit_of(runtime).cgroup_driver_faults(drivers.of_runtime, drivers.of_kubelet)

    def _own_strays(self) -> Iterator[UnreadSetting]:
        for setting in audit_of(self._runtime).unread_settings():
            yield with_rehearsed_setting_fix(self._runtime.plan, setting)

    def _stray_findings(self) -> Iterator[Finding]:
        """Another runtime's setting is worth a note only where it is the registry's only one, and serves nobody."""
        runtime = self._runtime
        configured = runtime.configured(runtime.plan.before)
        for each in self._strays:
            if each.severity != "note" or (
                each.registry not in configured and not self._serves_another(each)
            ):
                yield each.finding

    def _serves_another(self, stray: UnreadSetting) -> bool:
        return any(daemon.kind == stray.reader for daemon in self._runtime.plan.chosen)

    def _logged(self) -> list[PullTarget]:
        runtime = self._runtime
        units = [*([runtime.kubelet.daemon.id] if runtime.kubelet else []), runtime.daemon.id]
        return pull_targets.from_journal(runtime.plan.snapshot, dict.fromkeys(units))

    def _suspects(self, vague_error: str | None) -> Iterator[PullTarget]:
        """Registries whose settings may not be in force; and for a vague error, all that have settings."""
        runtime = self._runtime
        suspects = [each.registry for each in self._strays if not self._serves_another(each)]
        pending = runtime.pending_edits() if runtime.daemon.is_ready else []
        is_behind = runtime.refresh == "restart" and bool(runtime.files_newer_than_daemon())
        if vague_error or pending or is_behind:
            configured = sorted(runtime.configured(runtime.plan.before))
            suspects += sorted(
                configured, key=lambda name: all(name not in edit.registries for edit in pending)
            )
            suspects += self._mirror_hosts(configured) if vague_error else []
        for name in filter(None, map(valid_registry, suspects)):
            yield PullTarget(name, source="suspect", reported=vague_error)

    def _mirror_hosts(self, configured: list[str]) -> Iterator[str]:
        """A registry that is set up only as another's mirror fails when an image names it."""
        for name in configured[:MOST_PULL_TARGETS]:
            route = self._runtime.route(self._runtime.plan.before, name)
            yield from (each.host for each in route if not each.serves(name))

    def _capped(self, found: list[PullTarget]) -> list[PullTarget]:
        """Whatever was named is walked. Of the rest, only so many."""
        named = [each for each in pull_targets.distinct(found) if each.source == "named"]
        rest = [each for each in pull_targets.distinct(found) if each.source != "named"]
        if left_out := [
            each.subject for each in rest[MOST_PULL_TARGETS:] if each.source != "suspect"
        ]:
            message = f"Only {MOST_PULL_TARGETS} failed pulls were walked. Name another with nodemend_image."
            note = Finding(
                Code.NOT_CHECKED, "note", message, evidence=", ".join(left_out[:MOST_PULL_TARGETS])
            )
            self._checks.check("the journal", lambda: [note])
        return named + rest[:MOST_PULL_TARGETS]

    def _follow(self, lead: PullTarget) -> Iterator[Finding]:
        self.walks.append(walk(self._runtime, lead))
        yield from pull_findings.judge(self.walks[-1], self._strays)
